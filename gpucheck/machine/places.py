"""Finds the machines in the places that `--machine` names: machine files, pasted reports, and folders of them."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from gpucheck import folders
from gpucheck.errors import InputError
from gpucheck.machine import machine_file
from gpucheck.model.machine import Machine, Platform, Python
from gpucheck.parsing import read_text

DefaultPython = Callable[[Platform], Python]  # It serves a machine file that names no Python.
_REPORT_SUFFIXES = (".txt", ".log", ".md")
_EXPECTED = (
    "expected the output of `nvidia-smi`, of `python -m torch.utils.collect_env` or of `vllm collect-env`, "
    "or a machine file, as `gpucheck --show-machine --format json` prints"
)


def load_all(places: Iterable[str | Machine], default_python: DefaultPython) -> list[Machine]:
    machines = []
    for place in places:
        if isinstance(place, Machine):
            machines.append(place)
        else:
            machines += (machine for found in _by_file(place, default_python).values() for machine in found)
    return machines


def names_by_file(places: Iterable[str], default_python: DefaultPython) -> dict[str, list[str | None]]:
    """Return the names of the machines in each file of these places."""
    files = (pair for place in places for pair in _by_file(place, default_python).items())
    return {file: [machine.name for machine in found] for file, found in files}


def _by_file(place: str, default_python: DefaultPython) -> dict[str, list[Machine]]:
    if "\n" in place:
        raise InputError("--machine takes a file's name, not its text; pipe the text to `--machine -`")
    if not os.path.isdir(place):  # noqa: PTH112  `Path` raises for an absurd name.
        return {place: _in_file(place, default_python)}
    try:
        paths = [path for path in folders.entries(Path(place)) if not path.is_dir()]
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}") from None
    saved = {path.stem for path in paths if _is_json(path)}
    found = {}
    for path in paths:
        is_report = path.suffix.lower() in _REPORT_SUFFIXES and path.stem not in saved
        if not (is_report or _is_json(path)):
            continue
        try:
            found[str(path)] = _in_file(str(path), default_python)
        except InputError:
            may_be_notes = is_report and (saved or path.suffix.lower() != ".txt")
            if not may_be_notes:
                raise
    if not found:
        raise InputError(f"{place}: the folder holds no machine file (*.json) and no report (*.txt, *.log, *.md)")
    return found


def _in_file(file: str, default_python: DefaultPython) -> list[Machine]:
    is_json = _is_json(Path(file))
    text = read_text(file, any_code_page=not is_json)
    if is_json or text.lstrip().startswith("{"):
        try:
            return [machine_file.load(text, file, default_python)]
        except InputError:  # A report can be in the JSON of an issue, or in Jira's `{code}`.
            if found := _reported(text, file):
                return found
            raise
    if not (found := _reported(text, file)):
        raise InputError(f"{'standard input' if file == '-' else file}: no machine is described here; {_EXPECTED}")
    return found


def _reported(text: str, file: str) -> list[Machine]:
    from gpucheck.machine.reports import machines

    return machines.read(text, "report" if file == "-" else Path(file).stem)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
