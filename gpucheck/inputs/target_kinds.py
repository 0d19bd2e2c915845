"""Tells what a word of the command line names: a file, a folder, a conda package or a requirement."""

import os
import re
from pathlib import Path

from gpucheck.errors import InputError
from gpucheck.inputs import requirement_line
from gpucheck.inputs.docker.naming import has_dockerfile_name
from gpucheck.inputs.shell import recognition
from gpucheck.model.artifact import CONDA_SUFFIXES
from gpucheck.net.urls import file_name, is_remote, is_url, to_path
from gpucheck.parsing import read_text

# `os.path` answers False for an absurd name, where `Path` raises.
# ruff: noqa: PTH110, PTH112, PTH113

# A target with one of these endings is a file even where none exists; `ruamel.yaml` is a package.
_FILE_ENDING = re.compile(
    r"(\.(txt|in|lock|toml|json|html?|yml|sh|bash|ipynb)|environment\.yaml|^pipfile)$", re.IGNORECASE
)
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "pixi.lock", "conda-lock.yml")
_MANIFESTS = ("pixi.toml", "pyproject.toml", "requirements.txt", "environment.yml", "environment.yaml")
_PROJECT_FILES = _LOCK_FILES + _MANIFESTS


def is_shell_text(target: str) -> bool:
    return len(target.split()) > 1 and recognition.is_shell_text(target) and not os.path.exists(target)


def is_error_message(target: str) -> bool:
    """Say whether a target reads like a message: `ImportError:`, words around a colon, or a sentence."""
    if re.match(r"[^:]*[;@]", target) or _FILE_ENDING.search(target) or os.path.exists(target):
        return False
    is_prose = re.search(r"\w: |^\w*error:$|(^| )([a-z']+ ){3}", target, re.IGNORECASE)
    return is_prose is not None and not is_shell_text(target)


def is_release(target: str) -> bool:
    """Say whether a target is a folder of package files, such as `dist/`."""
    if not re.search(r"[/\\]|^\.", target):
        return False
    from gpucheck.inputs import release_folder

    return release_folder.is_release(target, _PROJECT_FILES)


def text_file(target: str) -> str | None:
    """Return the path or URL of the text file that a target names, if it names one."""
    name = file_name(target) if is_url(target) else target
    is_package_file = requirement_line.ARCHIVE.search(name.partition("[")[0]) or name.lower().endswith(CONDA_SUFFIXES)
    if is_package_file or has_channel(target) or is_release(target):
        return None
    if is_remote(target):
        return target if _FILE_ENDING.search(name) else None
    return target if target == "-" else _local_text_file(target)


def _local_text_file(target: str) -> str | None:
    is_file_url = target.startswith("file:")
    path = str(to_path(target)) if is_file_url else target
    is_spelled_as_path = requirement_line.is_reference(target) and (is_file_url or not is_url(target))
    if os.path.isdir(path):
        return _main_file(path, target) if is_spelled_as_path else None
    if os.path.exists(path) and (is_spelled_as_path or "." in path or _has_steps(path)):
        return path
    if re.fullmatch(r"(Docker|Container)file(\.\w+)?", path):
        return path
    return path if _FILE_ENDING.search(path) and not re.search(r"[<>=@;]|://", path) else None


def _has_steps(path: str) -> bool:
    """Say whether a file with a bare name, which could also be a package's, is a Dockerfile or a shell script."""
    if has_dockerfile_name(path):
        return True
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with Path(path).open("rb") as file:
        return recognition.is_script(path, file.readline(200).decode(errors="replace"))


def _main_file(folder: str, target: str) -> str:
    """Return the file that says best what a folder's project installs."""
    present = filter(Path.is_file, (Path(folder, name) for name in _PROJECT_FILES))
    found = min(present, key=_holds_only_settings, default=None)
    if found is None:
        raise InputError(
            f"{target}: the folder holds no lock, project or requirements file by its usual name, and no wheel or sdist"
        )
    return str(found)


def _holds_only_settings(file: Path) -> bool:
    """Many a pyproject.toml only configures a linter, beside a requirements.txt."""
    tables = r"^\s*\[(project\b|dependency-groups|tool\.(poetry|pixi|uv\.workspace))"
    return file.name == "pyproject.toml" and not re.search(tables, read_text(file), re.MULTILINE)


def has_channel(target: str) -> bool:
    """Say whether a target is like `conda-forge::cupy`. An IPv6 address has two colons too."""
    return re.search(r"::(?![\d\]:])", target) is not None


def is_conda_file(target: str, *, expects_conda: bool) -> bool:
    name = file_name(target).lower()
    if name.endswith(".tar.bz2"):
        # An sdist can be a .tar.bz2 too; a conda package has a build string after its version.
        return expects_conda or re.fullmatch(r".+-\d[^-]*-(\w*_)?\w*\d\w*\.tar\.bz2", name) is not None
    return name.endswith(".conda")


def is_also_project_folder(target: str) -> bool:
    """Say whether a bare name is also that of a folder with a project in it."""
    is_bare = file_name(target).lower() == target.lower()
    if not (is_bare and os.path.isdir(target)):
        return False
    return any(os.path.isfile(f"{target}/{name}") for name in _PROJECT_FILES) or is_release(f"{target}/")
