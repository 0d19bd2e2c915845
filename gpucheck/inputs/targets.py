"""Reads every target and file of a run into one install."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gpucheck.config import installer
from gpucheck.config.configuration import Configuration
from gpucheck.config.installer import FromFiles
from gpucheck.errors import InputError
from gpucheck.inputs import detect_format, requirement_line, requirements
from gpucheck.inputs.context import Reading, requirement
from gpucheck.inputs.draft import Draft
from gpucheck.model.conda_record import CONDA_SUFFIXES
from gpucheck.model.plan import Plan
from gpucheck.model.request import Request
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import file_name, is_remote, is_url, to_path, to_url
from gpucheck.parsing import decode, read_text
from gpucheck.pypi import saved as saved_metadata
from gpucheck.pypi.saved import Saved
from gpucheck.text import listed

# A target with one of these endings is a file even where none exists; `ruamel.yaml` is a package.
_FILE_ENDING = re.compile(r"(\.(txt|in|lock|toml|json|html?|yml)|environment\.yaml|^pipfile)$", re.IGNORECASE)
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "pixi.lock", "conda-lock.yml")
_PROJECT_FILES = (*_LOCK_FILES, "pyproject.toml", "requirements.txt", "environment.yml", "environment.yaml")


class Inputs(NamedTuple):
    """Everything that the user's targets, files and configuration say."""

    plan: Plan
    saved: Saved
    http: HttpSettings


def read(request: Request, prefix: Path | None, fetch: Callable[[str], bytes]) -> Inputs:
    """`prefix` is the target environment, which may have a pip configuration of its own."""
    draft, saved = _read_targets(request, fetch)
    direct = tuple(entry.name for entry in draft.entries)
    files = FromFiles(draft.tool, draft.project_folder, direct, tuple(draft.index_options), tuple(draft.pins))
    config = installer.load(request, files, prefix)
    if draft.entries and not request.installed:
        _read_limits(config, draft, request, fetch)
    return Inputs(draft.plan(request, config.sources), saved, config.http)


def _read_targets(request: Request, fetch: Callable[[str], bytes]) -> tuple[Draft, Saved]:
    reading = Reading(request, fetch)
    wanted = reading.wanted
    if request.installer == "uv":
        wanted.tool = "uv pip"
    metadata_files, plain = list(request.metadata), []
    for target in map(str.strip, request.targets):
        if not target:
            raise InputError("a target is empty")
        path = _document(target)
        if path is None:
            plain.append(target)
        elif _is_saved_metadata(path, text := _text(path, reading)):
            metadata_files.append(path)
        else:
            detect_format.read(path, text, reading)
    saved = saved_metadata.load(metadata_files)
    is_conda = request.conda or bool(request.channel) or (bool(saved.repodata) and not saved.projects)
    is_conda |= any(map(_has_channel, plain))
    for path in request.requirement:
        detect_format.read(path, _text(path, reading), reading)
    if saved and not (plain or wanted.entries or wanted.conda or wanted.locks or request.installed):
        plain = [_only_project(saved, metadata_files[0])]
        wanted.ignores_installed = True  # The question is about the file.
    for target in plain:
        _read_plain(target, reading, is_conda=is_conda)
    for path in request.constraint:
        requirements.read_file(path, reading, as_constraints=True)
    _check(reading)
    return wanted, saved


def _read_limits(config: Configuration, wanted: Draft, request: Request, fetch: Callable[[str], bytes]) -> None:
    """The constraints and overrides of the installer's configuration."""
    for own, paths, texts in (
        (wanted.constraints, *config.constraints),
        (wanted.overrides, *config.overrides),
    ):
        reading = Reading(request, fetch, replace(wanted, constraints=own))
        for path in paths:
            place = str(to_path(path)) if path.startswith("file:") else path
            requirements.read_file(place, reading, as_constraints=True)
        known = {entry.requirement for entry in own}
        own += (
            UserRequirement(parsed, place) for text, place in texts if (parsed := requirement(text, place)) not in known
        )


def _text(path: str, reading: Reading) -> str:
    return decode(reading.fetch(path), path) if is_remote(path) else read_text(path)


def _document(target: str) -> str | None:
    """The text file that a target names, if it names one."""
    name = file_name(target) if is_url(target) else target
    if (
        requirement_line.ARCHIVE.search(name.partition("[")[0])
        or name.lower().endswith(CONDA_SUFFIXES)
        or _has_channel(target)
    ):
        return None
    if is_remote(target):
        return target if _FILE_ENDING.search(name) else None
    if target == "-":
        return target
    path = str(to_path(target)) if target.startswith("file:") else target
    is_path = requirement_line.is_reference(target) and (path != target or not is_url(target))
    if os.path.isdir(path):  # noqa: PTH112  # Path's raises on an absurd name.
        present = filter(Path.is_file, (Path(path, name) for name in _PROJECT_FILES if is_path))
        found = min(present, key=_holds_only_settings, default=None)
        if is_path and found is None:
            raise InputError(f"{target}: the folder holds no lock, project or requirements file by its usual name")
        return str(found) if found else None
    exists = os.path.exists(path) and (is_path or "." in path)  # noqa: PTH110
    return path if exists or (_FILE_ENDING.search(path) and not re.search(r"[<>=@;]|://", path)) else None


def _holds_only_settings(file: Path) -> bool:
    """Many a pyproject.toml only configures a linter, beside a requirements.txt."""
    tables = r"^\s*\[(project\b|dependency-groups|tool\.(poetry|uv\.workspace))"
    return file.name == "pyproject.toml" and not re.search(tables, read_text(file), re.MULTILINE)


def _is_saved_metadata(path: str, text: str) -> bool:
    is_lock = re.search(r'"_meta"\s*:', text[:2000]) or path.lower().endswith((".lock", ".toml", ".yml", ".yaml"))
    return path != "-" and not is_remote(path) and not is_lock and saved_metadata.is_metadata(text)


def _has_channel(target: str) -> bool:
    return re.search(r"::(?![\d\]:])", target) is not None


def _only_project(saved: Saved, path: str) -> str:
    names = set(saved.projects)
    if saved.repodata:
        from gpucheck.model.conda_record import records_in

        names |= {record["name"] for file, document in saved.repodata for record in records_in(document, file)}
    if len(names) != 1:
        raise InputError(f"{path}: it holds {listed(sorted(names), 3) or 'no package'}; name the package to check")
    return names.pop()


def _read_plain(target: str, reading: Reading, *, is_conda: bool) -> None:
    wanted = reading.wanted
    name = file_name(target).lower()
    # An sdist can be a .tar.bz2 too; a conda package has a build string after its version.
    is_conda_file = name.endswith(".conda") or (
        name.endswith(".tar.bz2")
        and (is_conda or re.fullmatch(r".+-\d[^-]*-(\w*_)?\w*\d\w*\.tar\.bz2", name) is not None)
    )
    if is_conda_file:
        if not is_remote(target) and not to_path(to_url(target)).is_file():
            raise InputError(f"{target}: No such file or directory")
        wanted.conda.append(CondaRequirement(to_url(target)))
    elif is_conda and not requirement_line.ARCHIVE.search(name):
        wanted.conda.append(CondaRequirement(target))
    else:
        wanted.entries += requirement_line.read(target, reading, None)
        if name == target.lower() and any(os.path.isfile(f"{target}/{file}") for file in _PROJECT_FILES):  # noqa: PTH113
            from gpucheck.model.problems.inputs import TakenAsName

            wanted.notes.append(TakenAsName(target=target))
        return
    wanted.tool = "conda"


def _check(reading: Reading) -> None:
    wanted, request = reading.wanted, reading.request
    for url in (request.index_url or "", *request.extra_index_url, *request.find_links):
        requirement_line.check_url(url, None)
    for kind, offered in reading.parts.items():
        if unknown := reading.asked(kind) - offered:
            hint = "; for a package's extras, write name[extra]" if kind == "extra" else ""
            known = (
                f"the files have {listed(sorted(offered), 20)}" if offered else f"no project or lock file has any{hint}"
            )
            raise InputError(f"--{kind} {listed(sorted(unknown))}: no such {kind}; {known}")
    is_empty = not (wanted.entries or wanted.conda or wanted.locks or wanted.notes or request.installed)
    if is_empty and reading.empty_files:
        raise InputError(f"{reading.empty_files[0]}: it names no package, so there is nothing to check")
    if request.constraint and not wanted.entries:
        raise InputError("--constraint limits pip requirements; it does not apply to lock files or conda specs")
    if request.installed and (wanted.locks or wanted.conda):
        raise InputError(
            "--installed checks an environment as it is; it takes package names, and no lock file or conda spec"
        )
