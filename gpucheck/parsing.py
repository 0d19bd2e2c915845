"""Reads the user's files as people save them, with errors that name the file, the line and the cause."""

import codecs
import json
import re
import reprlib  # `repr` would spell out every alias of a YAML document that refers to itself.
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpucheck.errors import InputError
from gpucheck.text import clip, size_text

MAX_FILE_BYTES = 400 * 10**6  # conda-forge's largest repodata.json is the largest real input
_BOMS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark begins the same
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODING = re.compile(rb"(?:.*\n)?#.*coding[:=][ \t]*([-\w.]+)")


def read_text(path: str | Path) -> str:
    """`-` is standard input."""
    try:
        if path == "-":
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        elif Path(path).is_file() and Path(path).stat().st_size <= MAX_FILE_BYTES:
            content = Path(path).read_bytes()
        else:
            with Path(path).open("rb") as file:  # A pipe, or a device that may never end.
                content = file.read(MAX_FILE_BYTES + 1) if not Path(path).is_file() else None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if content is None or len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {size_text(MAX_FILE_BYTES)}")
    return decode(content, str(path))


def decode(content: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _BOMS if content.startswith(mark)), None)
    if encoding is None and b"\0" in content[:2] and content[:2] != b"\0\0":
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    if encoding is None and (declared := _CODING.match(content[:1000])):
        encoding = declared[1].decode()
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"{name}:1: unknown encoding {encoding}") from None
    except UnicodeError as error:
        if encoding is not None:
            start = getattr(error, "start", 0)
            line = content[:start].decode(encoding, "ignore").count("\n") + 1
            cause = f"{getattr(error, 'reason', error)} at byte {start}"
            raise InputError(f"{name}:{line}: damaged {encoding.upper()} text ({cause}); save it as UTF-8") from None
        text = content.decode("cp1252", "replace")  # What Windows editors call ANSI.
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}:{line}: not a text file (it holds a NUL byte)")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}: the JSON is nested too deeply, or holds an absurd number") from None


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = match[1] if (match := re.match(r"line (\d+)", place)) else text.count("\n") + 1
        raise InputError(f"{name}:{line}: not valid TOML ({clip(cause)})") from None
    except RecursionError:
        raise InputError(f"{name}: the TOML is nested too deeply") from None


def parse_yaml(text: str, name: str) -> Any:
    """Every scalar stays a string, so that version 3.10 is not 3.1."""
    import yaml

    # libyaml recurses in C, where too deep a document is a crash and not an exception.
    if re.search(r"(?:[\[{][^\]}]{0,40}?){200}|(?:[-?] +){200}", text) or re.search(r"(?m)^ {400}", text):
        raise InputError(f"{name}: the YAML is nested too deeply")
    try:
        return yaml.load(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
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
        raise TypeError(f"expected text, found {clip(reprlib.repr(value), 40)}")
    return value


def as_list(value: object) -> list[Any]:
    """YAML's empty value counts as an empty list."""
    if value in (None, ""):
        return []
    if not isinstance(value, list):
        raise TypeError(f"expected a list, found {clip(reprlib.repr(value), 40)}")
    return value


def as_texts(value: object) -> list[str]:
    return [as_text(item) for item in as_list(value)]


def line_numbers(text: str, pattern: str) -> list[int]:
    """The line of each match of a pattern, in order."""
    lines, line, position = [], 1, 0
    for match in re.finditer(pattern, text, re.MULTILINE):
        line += text.count("\n", position, match.start())
        position = match.start()
        lines.append(line)
    return lines


def line_of(text: str, *spellings: str) -> int | None:
    """The first line that holds one of the spellings, tried in order."""
    position = next((found for spelling in spellings if (found := text.find(spelling)) >= 0), None)
    return None if position is None else text.count("\n", 0, position) + 1
