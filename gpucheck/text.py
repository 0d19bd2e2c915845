"""Small helpers for wording, and for keeping secrets and control codes out of it."""

import re
from collections.abc import Iterable
from functools import lru_cache

# What stands before the host, but for the `git@` that is no secret. A password may hold a `/`; a port may not.
_USERINFO = re.compile(r"(?<=://)(?!git@)(?:[^/\s]*|[^/\s:@]*:(?!\d+/)[^\s@]*)@")
_CONDA_TOKEN = re.compile(r"(://[^\s]*?/t/)[^/\s]+")
_QUERY = re.compile(r"(https?://[^\s?]+\?)[^\s#)'\"]+")


def redact(text: str) -> str:
    """Mask what a URL can hold of a secret: user and password, a conda token, a query."""
    if "://" not in text:
        return text
    text = _USERINFO.sub("****@", text)
    return _QUERY.sub(r"\1****", _CONDA_TOKEN.sub(r"\1****", text))


def printable(text: str) -> str:
    """One line of plain text, with control and formatting codes spelled out."""
    if text.isprintable():
        return text
    text = re.sub(r"[\r\n\t]+", " ", text)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def clip(text: str, limit: int = 200) -> str:
    """The text, cut short with `...` past the limit."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(items: Iterable[str], limit: int = 6, last: str = "and") -> str:
    """The items as `a, b and c`, each once; past the limit, the rest is counted."""
    words = list(dict.fromkeys(items))
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(number: int, noun: str) -> str:
    """A number with its noun: `1 package`, `3,000 packages`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def size_text(size: int) -> str:
    """A number of bytes as people read it: `2.1 GB`."""
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    if size >= 10**6:
        return f"{size / 10**6:.0f} MB"
    return f"{size / 1000:.0f} kB" if size >= 1000 else counted(size, "byte")


@lru_cache(maxsize=4096)
def numbers(text: str) -> tuple[int, ...]:
    """The leading dotted numbers of a version: `580.65.06-1` gives (580, 65, 6)."""
    match = re.match(r"[0-9]{1,18}(\.[0-9]{1,18})*", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def dotted(parts: Iterable[int]) -> str:
    """A version from its numbers: (12, 4) gives `12.4`."""
    return ".".join(map(str, parts))
