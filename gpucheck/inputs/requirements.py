"""Reads requirements and constraints files, in pip's grammar."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urljoin

from gpucheck.errors import InputError
from gpucheck.inputs import requirement_line
from gpucheck.inputs.context import Reading
from gpucheck.model.location import Location
from gpucheck.net.urls import is_remote, is_url, to_path, to_url
from gpucheck.parsing import decode, read_text
from gpucheck.text import clip

MAX_INCLUDE_DEPTH = 50
_SHORT = {
    "r": "requirement",
    "c": "constraint",
    "e": "editable",
    "i": "index-url",
    "f": "find-links",
    "C": "config-settings",
}
_LISTS_OF_NAMES = ("no-binary", "only-binary", "all-releases", "only-final")  # pip obeys these wherever they stand
_INDEX_VALUES = ("index-url", "extra-index-url", "find-links", "trusted-host", *_LISTS_OF_NAMES)
_INDEX_FLAGS = ("no-index", "pre", "prefer-binary")
_PER_REQUIREMENT = ("hash", "config-settings", "global-option", "install-option")
_WITH_VALUE = ("requirement", "constraint", "editable", "use-feature", *_INDEX_VALUES, *_PER_REQUIREMENT)
_ALL = (*_WITH_VALUE, *_INDEX_FLAGS, "require-hashes", "no-require-hashes")


def read_file(place: str, reading: Reading, *, as_constraints: bool = False, text: str | None = None) -> None:
    identity = place if is_url(place) or place == "-" else os.path.realpath(place)
    reading.open_files.append(identity)
    if text is None:
        text = decode(reading.fetch(place), place) if is_remote(place) else read_text(place)
    read_lines(logical_lines(text), place, reading, as_constraints=as_constraints)
    reading.open_files.pop()


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Continuations joined, then comments cut, then variables expanded; each with its first line's number."""
    pending: list[str] = []
    lines = [*text.split("\n"), ""]
    for number, line in enumerate(lines, 1):
        is_comment = line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment:
            pending.append(line.rstrip().removesuffix("\\"))
            continue
        whole = re.sub(r"(^|\s)#.*", "", "".join([*pending, f" {line}" if is_comment else line])).strip()
        if whole:
            yield (number - len(pending), re.sub(r"\$\{([A-Z0-9_]+)\}", lambda m: os.environ.get(m[1]) or m[0], whole))
        pending = []


def read_lines(lines: Iterable[tuple[int, str]], file: str, reading: Reading, *, as_constraints: bool = False) -> None:
    wanted = reading.wanted
    entries = wanted.constraints if as_constraints else wanted.entries
    for number, line in lines:
        place = Location("<stdin>" if file == "-" else file, number)
        start = re.search(r"(?:^|\s)-", line)
        text, options = (line[: start.start()], _options(line[start.start() :], place)) if start else (line, [])
        if text:
            wanted.index_options += (option for option in options if option[0] in _LISTS_OF_NAMES)
            if stray := [f"--{name}" for name, _ in options if name not in _PER_REQUIREMENT + _LISTS_OF_NAMES]:
                if reading.request.installer == "uv":
                    raise InputError(f"{place}: {stray[0]} has to stand on a line of its own")
                from gpucheck.model.problems.inputs import StrayOptions

                wanted.notes.append(StrayOptions(options=tuple(stray), location=place))
            hashes = frozenset(_hash(value, place) for name, value in options if name == "hash")
            entries += requirement_line.read(text, reading, place, hashes)
            continue
        for name, value in options:
            if name in ("requirement", "constraint"):
                _include(value, place, reading, as_constraints=name == "constraint")
            elif name == "editable":
                entries += requirement_line.read(
                    value if "@" in value or requirement_line.is_reference(value) else f"./{value}", reading, place
                )
            elif name in ("index-url", "extra-index-url", "find-links"):
                wanted.index_options.append((name, _beside(value, place, must_exist=True)))
            elif name in _INDEX_VALUES + _INDEX_FLAGS:
                wanted.index_options.append((name, value))
            elif name.endswith("require-hashes"):
                wanted.require_hashes = name == "require-hashes"
            elif name == "hash":
                raise InputError(f"{place}: --hash follows no requirement; is a backslash missing above?")


def _options(text: str, place: Location) -> list[tuple[str, str]]:
    try:
        # shlex is slow, lock-like files have thousands of hashes, and it would eat the backslashes of a path.
        words = shlex.split(text.replace("\\", "\\\\")) if "'" in text or '"' in text else text.split()
    except ValueError as error:
        raise InputError(f"{place}: its options cannot be read ({str(error).lower()})") from None
    options = []
    while words:
        word = words.pop(0)
        if word.startswith("--"):
            given, equals, value = word[2:].partition("=")
            names = [given.lower()] if given.lower() in _ALL else [name for name in _ALL if name.startswith(given)]
        else:
            equals = value = word[2:]
            names = [_SHORT[word[1]]] if word.startswith("-") and word[1:2] in _SHORT else []
        if len(names) != 1:
            raise InputError(f"{place}: {clip(word, 60)} is not an option of requirements files")
        if names[0] in _WITH_VALUE and not equals:
            if not words:
                raise InputError(f"{place}: {word} needs a value")
            value = words.pop(0)
        options.append((names[0], value))
    return options


def _hash(value: str, place: Location) -> str:
    if not re.fullmatch(r"sha(256|384|512):\w+", value, re.IGNORECASE):
        raise InputError(f"{place}: --hash={clip(value, 30)} is not of the form sha256:DIGEST")
    return value.lower()


def _beside(target: str, place: Location, *, must_exist: bool = False) -> str:
    """As a URL, relative to the file that names it."""
    requirement_line.check_url(target, place)
    if is_remote(place.file):
        try:
            url = urljoin(place.file, target)
        except ValueError:
            url = ""
        if not is_remote(url):
            raise InputError(f"{place}: a remote file may name only web addresses")
        return url
    url = to_url(target, Path(place.file).parent)
    return to_url(target) if must_exist and not is_url(target) and not to_path(url).exists() else url


def _include(target: str, place: Location, reading: Reading, *, as_constraints: bool) -> None:
    target = re.sub(r"^file:(?![/\\])", "", target)  # As environment files long spelled a relative path.
    url = _beside(target, place)
    file = (
        url
        if is_remote(url)
        else str(to_path(url))
        if is_url(target)
        else os.path.normpath(Path(place.file).parent / target)
    )
    if (file if is_remote(url) else os.path.realpath(file)) in reading.open_files:
        raise InputError(f"{place}: an include cycle: {target} is already being read")
    if len(reading.open_files) > MAX_INCLUDE_DEPTH:
        raise InputError(f"{place}: includes are nested more than {MAX_INCLUDE_DEPTH} deep")
    if not is_remote(url) and not os.path.exists(file):  # noqa: PTH110  # Path's raises on an absurd name.
        raise InputError(f"{place}: {file}: No such file or directory")
    read_file(file, reading, as_constraints=as_constraints)
