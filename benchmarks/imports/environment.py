"""Builds a virtual environment from hard links, so that each wheel is unpacked once however many stacks use it."""

import os
import venv
from pathlib import Path

from packaging.utils import parse_wheel_filename

from benchmarks.imports import pip
from benchmarks.imports.plan import Step
from benchmarks.imports.workspace import Workspace, appearing


def build_environment(folder: Path, steps: list[Step], workspace: Workspace) -> None:
    """Leave in `folder` what pip would: a later wheel overwrites files, and an upgrade removes the old release's."""
    sources: dict[str, str] = {}
    files_of: dict[str, dict[str, str]] = {}
    for step in steps:
        project = parse_wheel_filename(step.wheel)[0]
        for path in files_of.get(project, ()):
            sources.pop(path, None)
        files_of[project] = _files(step, workspace)
        sources |= files_of[project]
    venv.create(folder, symlinks=True)
    for parent in {path.rpartition("/")[0] for path in sources}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for path, source in sources.items():
        os.link(source, f"{folder}/{path}")


def _files(step: Step, workspace: Workspace) -> dict[str, str]:
    """Return each path that a step writes in an environment, with the unpacked file that belongs there."""
    root = workspace.unpacked(step.wheel)
    if not root.exists():
        _unpack(workspace.wheels / step.wheel, root)
    # Strings, because pathlib takes seconds over the 20,000 files of a stack with torch.
    found = (f"{parent}/{name}" for parent, _, names in os.walk(root) for name in names)
    return {
        file.removeprefix(f"{root}/"): file
        for file in found
        if step.requested or not file.endswith(".dist-info/REQUESTED")
    }


def _unpack(wheel: Path, root: Path) -> None:
    project, version, _, _ = parse_wheel_filename(wheel.name)
    with appearing(root) as draft:
        # By name and not by path, or pip would record the wheel as a direct URL.
        pip.install("--no-deps", "--ignore-installed", "--prefix", draft, "-f", wheel, f"{project}=={version}")
