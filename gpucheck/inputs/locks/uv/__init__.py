"""uv.lock: what it installs, and whether it still matches its project. It begins at `reader.py`."""
