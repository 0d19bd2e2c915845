"""Runs pip without an index and without the user's configuration."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.imports import BenchmarkError


def unconfigured() -> list[str]:
    """Return the words that keep the user's indexes and proxies from a command, be it pip or gpucheck."""
    settings = [name for name in os.environ if name.startswith(("PIP_", "UV_")) or name.upper().endswith("_PROXY")]
    return ["env", *(f"--unset={name}" for name in sorted(settings)), f"PIP_CONFIG_FILE={os.devnull}"]


def install(*arguments: str | Path, python: Path | None = None) -> str:
    """Run `pip install` on local files, in the environment `python` if one is given, and return what it printed."""
    target = ["--python", str(python)] if python else []
    options = ["--no-index", "--no-compile", "--no-cache-dir", "--disable-pip-version-check"]
    command = [*unconfigured(), sys.executable, "-m", "pip", *target, "install", *options, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchmarkError(f"pip failed. If a wheel is missing, run with --download.\n{done.stderr.strip()}")
    return done.stdout
