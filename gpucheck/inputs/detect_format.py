"""Tells input files apart, by name and content, and hands each to its reader."""

import re
from pathlib import Path

from gpucheck.errors import InputError
from gpucheck.inputs import requirements
from gpucheck.inputs.context import Reading
from gpucheck.net.urls import is_remote
from gpucheck.parsing import parse_json, parse_toml, parse_yaml

_TOML_NAME = re.compile(r".*\.toml|(uv|poetry|pdm)\.lock|.*\.py\.lock|pipfile")
_YAML_NAME = re.compile(r".*\.ya?ml|pixi\.lock")
_REFUSED = {
    "setup.py": "gpucheck runs no package code; give a pyproject.toml, a requirements file or a built wheel",
    "setup.cfg": "this format is not read; give a pyproject.toml, a requirements file or a built wheel",
    "pixi.toml": "a pixi manifest is not read; give the pixi.lock beside it",
}


def read(path: str, text: str, reading: Reading) -> None:
    name = Path(path).name.lower()
    if name in _REFUSED:
        raise InputError(f"{path}: {_REFUSED[name]}")
    is_toml = _TOML_NAME.fullmatch(name) or re.search(
        r"^(\[\[?[a-z][\w.-]*\]\]?\s*$|lock-version *=)", text, re.MULTILINE
    )
    is_yaml = _YAML_NAME.fullmatch(name) or re.search(r"^(dependencies|environments|package):", text, re.MULTILINE)
    is_json = name == "pipfile.lock" or text.lstrip().startswith("{")
    is_conda_list = re.search(r"^\s*@EXPLICIT\s*$|^# \$ conda create", text, re.MULTILINE | re.IGNORECASE)
    if is_remote(path) and (is_toml or is_yaml or is_json or is_conda_list):
        raise InputError(f"{path}: only a requirements file is read from a URL; download this one first")
    if is_conda_list or (not (is_toml or is_yaml or is_json) and (reading.request.conda or reading.request.channel)):
        from gpucheck.inputs import conda_files

        conda_files.read_list(path, text, reading)
    elif is_json and not _YAML_NAME.fullmatch(name):
        _read_json(path, text, reading)
    elif is_toml and not _YAML_NAME.fullmatch(name):
        _read_toml(path, text, reading)
    elif is_yaml:
        _read_yaml(path, text, reading)
    else:
        wanted = reading.wanted
        before = len(wanted.entries) + len(wanted.notes)
        requirements.read_file(path, reading, text=text)
        if len(wanted.entries) + len(wanted.notes) == before:
            reading.empty_files.append(path)


def _read_json(path: str, text: str, reading: Reading) -> None:
    from gpucheck.inputs import python_locks

    document = parse_json(text, path)
    if isinstance(document, dict) and "platform" in document and "_meta" not in document:
        raise InputError(f"{path}: this looks like a machine file; give it with --machine")
    if not isinstance(document, dict) or "_meta" not in document:
        raise InputError(f"{path}:1: this JSON is neither a Pipfile.lock nor saved index metadata")
    python_locks.read_pipfile_lock(path, text, document, reading)


def _read_toml(path: str, text: str, reading: Reading) -> None:
    from gpucheck.inputs import pipfile, pyproject, python_locks, uv_lock

    document = parse_toml(text, path)
    about = document.get("metadata")
    keys = about.keys() if isinstance(about, dict) else set()
    name = Path(path).name.lower()
    if "lock-version" in document or name.startswith("pylock."):
        reader = python_locks.read_pylock
    elif "lock_version" in keys or name == "pdm.lock":
        reader = python_locks.read_pdm
    elif "content-hash" in keys or "lock-version" in keys or name == "poetry.lock":
        reader = python_locks.read_poetry
    elif ("package" in document and "version" in document) or name == "uv.lock":
        reader = uv_lock.read
    elif name == "pipfile" or document.keys() >= {"source", "packages"}:
        reader = pipfile.read
    else:
        reader = pyproject.read
    reader(path, text, document, reading)


def _read_yaml(path: str, text: str, reading: Reading) -> None:
    from gpucheck.inputs import conda_files

    document = parse_yaml(text, path)
    readers = {
        "environments": conda_files.read_pixi,
        "package": conda_files.read_conda_lock,
        "dependencies": conda_files.read_environment,
    }
    reader = next((readers[key] for key in readers if isinstance(document, dict) and key in document), None)
    if reader is None:
        raise InputError(
            f"{path}:1: this YAML has no dependencies; expected an environment.yml, conda-lock.yml or pixi.lock"
        )
    reader(path, text, document, reading)
