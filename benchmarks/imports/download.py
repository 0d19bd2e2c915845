"""Fetches the wheels and conda-forge libraries of stacks. Nothing else in the benchmark leaves loopback."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.imports import BenchmarkError
from benchmarks.imports.stack import Stack
from benchmarks.imports.workspace import Workspace


def download(stack: Stack, workspace: Workspace) -> None:
    """Fetch what a stack needs, with the user's own pip and micromamba configuration."""
    wheels = str(workspace.wheels)
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "-d", wheels, "-f", wheels]
    workspace.wheels.mkdir(parents=True, exist_ok=True)
    if stack.installed_first:
        _run([*pip, *stack.installed_first])
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(stack.resolved))
        _run([*pip, "-c", str(constraints), *(["--no-deps"] if stack.no_deps else []), *stack.install])
    prefix = workspace.conda_prefix(stack.conda_libraries)
    if stack.conda_libraries and not prefix.exists():
        channel = ["--override-channels", "-c", "conda-forge"]
        _run(["micromamba", "create", "--yes", "--quiet", "-p", str(prefix), *channel, *stack.conda_libraries])


def _run(command: list[str]) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchmarkError(f"could not run {shlex.join(command)}") from error
