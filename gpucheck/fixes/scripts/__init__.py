"""The fixes that edit a script or a Dockerfile. `line_edits.py` makes an edit, and checks it."""
