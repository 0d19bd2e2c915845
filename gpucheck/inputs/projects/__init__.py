"""Readers of project files: pyproject.toml, as pip, uv, Poetry and PDM take it, and Pipfile."""
