"""Reads the user's files as people save them, with errors that name the file, the line and the cause."""

import json
import math
import re
import reprlib  # `repr` would spell out every alias of a YAML document that refers to itself.
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from gpucheck.errors import InputError
from gpucheck.text import clip, size_text, with_safe_logins

MAX_FILE_BYTES = 400 * 10**6  # conda-forge's largest repodata.json is the largest real input
_NARROW_ENCODINGS = ["ascii", "utf_8", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]

Table = dict[str, Any]  # of a TOML, YAML or JSON document


def read_text(path: str | Path, *, any_code_page: bool = False) -> str:
    """Return the text of a user's file; `-` is standard input."""
    try:
        content = _piped(sys.stdin.buffer) if path == "-" else _read_bytes(Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if content is None or len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {size_text(MAX_FILE_BYTES)}")
    return decode(content, str(path), any_code_page=any_code_page)


@lru_cache(maxsize=1)
def _piped(stream: BinaryIO) -> bytes:
    """A stream gives its bytes once, and a matrix may read its inputs for each cell."""
    return stream.read(MAX_FILE_BYTES + 1)


def _read_bytes(path: Path) -> bytes | None:
    """None for a file that is known to be past the limit."""
    if path.is_file():
        return path.read_bytes() if path.stat().st_size <= MAX_FILE_BYTES else None
    with path.open("rb") as file:  # A pipe, or a device that may never end.
        return file.read(MAX_FILE_BYTES + 1)


def decode(content: bytes, name: str, *, any_code_page: bool = False) -> str:
    """Return a file's content as text with plain line ends, and with no password that a reader would cut in pieces.

    `any_code_page` is for text of which only the ASCII matters, such as a localised program's output.
    """
    from charset_normalizer import from_bytes

    narrow = [*_NARROW_ENCODINGS, "latin_1"] if any_code_page else _NARROW_ENCODINGS
    encodings = _WIDE_ENCODINGS if b"\0" in content else narrow  # `a!=1.0.0` is valid UTF-16 too.
    # These files are full of symbols, so no share of them may rule an encoding out.
    best = from_bytes(content, cp_isolation=encodings, preemptive_behaviour=False, threshold=math.inf).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{name}: not a text file, or damaged text; save it as UTF-8")
    return with_safe_logins(text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", ""))


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}: the JSON is nested too deeply, or holds an absurd number") from None


def parse_toml(text: str, name: str) -> Table:
    import tomli  # It reads TOML 1.1, as uv and pixi do, and tomllib does not.

    try:
        return tomli.loads(text)
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = match[1] if (match := re.match(r"line (\d+)", place)) else text.count("\n") + 1
        raise InputError(f"{name}:{line}: not valid TOML ({clip(cause)})") from None
    except RecursionError:
        raise InputError(f"{name}: the TOML is nested too deeply") from None


def parse_yaml(text: str, name: str) -> Any:
    """Return a YAML document. Every scalar stays a string, so that version 3.10 is not 3.1."""
    import yaml

    fastest: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

    class Loader(fastest, yaml.composer.Composer):  # type: ignore[misc]
        """libyaml's parser under PyYAML's composer. libyaml's own recurses in C, where deep nesting is a crash."""

        get_single_node = yaml.composer.Composer.get_single_node

        def __init__(self, stream: str) -> None:
            fastest.__init__(self, stream)
            yaml.composer.Composer.__init__(self)

    try:
        return Loader(text).get_single_data()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        raise InputError(f"{name}:{mark.line + 1 if mark else 1}: not valid YAML ({cause})") from None
    except RecursionError:
        raise InputError(f"{name}: the YAML is nested too deeply") from None


@contextmanager
def expecting(place: object, kind: str) -> Iterator[None]:
    """Turns a missing key or a value of the wrong type, met while walking a document, into an input error."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: not a valid {kind}: {error} is missing") from None
    except (TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{place}: not a valid {kind}: a value has the wrong type ({error})") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not a valid {kind}: {clip(str(error).partition(chr(10))[0])}") from None


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, found {_sample(value)}")
    return value


def as_flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError("expected true or false")
    return value


def as_list(value: object) -> list[Any]:
    """Return a list of a document. YAML's empty value counts as an empty list."""
    if value in (None, ""):
        return []
    if not isinstance(value, list):
        raise TypeError(f"expected a list, found {_sample(value)}")
    return value


def _sample(value: object) -> str:
    """The start of a value, for an error. `reprlib` cuts a long string in the middle, where a password may be."""
    shortener = reprlib.Repr()
    shortener.maxstring = 2000
    return clip(shortener.repr(value), 40)


def as_texts(value: object) -> list[str]:
    return [as_text(item) for item in as_list(value)]


def line_numbers(text: str, pattern: str) -> list[int]:
    """Return the line of each match of a pattern, in order."""
    lines, line, position = [], 1, 0
    for match in re.finditer(pattern, text, re.MULTILINE):
        line += text.count("\n", position, match.start())
        position = match.start()
        lines.append(line)
    return lines


def line_of(text: str, *spellings: str) -> int | None:
    """Return the first line that holds one of the spellings, tried in order."""
    position = next((found for spelling in spellings if (found := text.find(spelling)) >= 0), None)
    return None if position is None else text.count("\n", 0, position) + 1
