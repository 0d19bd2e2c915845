"""The system that a stack describes: this host, with some libraries hidden and others added."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.imports import BenchmarkError
from benchmarks.imports.stack import Stack
from benchmarks.imports.workspace import Workspace


def launcher(stack: Stack, workspace: Workspace, *, offline: bool = False) -> list[str]:
    """Return the words that put a command on the stack's system. With `offline`, it has no network."""
    return [*_namespace(stack, workspace, offline), "env", *_library_path(stack, workspace)]


def _namespace(stack: Stack, workspace: Workspace, offline: bool) -> list[str]:
    hidden = {file for folder in _library_folders() for pattern in stack.absent for file in folder.glob(pattern)}
    if not hidden and not offline:
        return []
    scratch = workspace.work / "mount"
    scratch.mkdir(parents=True, exist_ok=True)
    unshare = ["unshare", "--map-root-user", "--mount"]
    script = [sys.executable, "-I", "-S", str(Path(__file__).with_name("namespace.py")), f"--scratch={scratch}"]
    script += [f"--hide={file}" for file in sorted(hidden)]
    if offline:
        unshare.append("--net")
        script.append("--start-loopback")
    return [*unshare, *script, "--"]


def _library_path(stack: Stack, workspace: Workspace) -> list[str]:
    if not stack.conda_libraries:
        return ["-u", "LD_LIBRARY_PATH"]
    folder = workspace.conda_prefix(stack.conda_libraries) / "lib"
    if not folder.is_dir():
        raise BenchmarkError(f"{' '.join(stack.conda_libraries)} is not there yet; run with --download")
    return [f"LD_LIBRARY_PATH={folder}"]


@cache
def _library_folders() -> set[Path]:
    listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, check=True).stdout
    return {Path(folder).resolve() for folder in set(re.findall(r" => (/.*)/", os.fsdecode(listing)))}
