"""Runs pip without an index and without the user's configuration."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.imports import BenchmarkError


def unconfigured() -> dict[str, str]:
    """Return this process's variables, less those that would send pip or gpucheck anywhere but where they are told."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PIP_", "UV_")) and not name.upper().endswith("_PROXY")
    }
    return kept | {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}


def install(*arguments: str | Path, python: Path | None = None) -> str:
    """Run `pip install` on local files, in the environment `python` if one is given, and return what it printed."""
    target = ["--python", str(python)] if python else []
    options = ["--no-index", "--no-compile", "--no-cache-dir", "--disable-pip-version-check"]
    command = [sys.executable, "-m", "pip", *target, "install", *options, *map(str, arguments)]
    done = subprocess.run(command, env=unconfigured(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchmarkError(f"pip failed. If a wheel is missing, run with --download.\n{done.stderr.strip()}")
    return done.stdout
