"""uv's settings. `reader.py` adds them up."""
