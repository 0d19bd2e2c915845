"""Wheel tags: what one says, and those that a machine takes, in the installer's order of preference."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from packaging import tags
from packaging.tags import Tag

from gpucheck.model.machine import Platform, Python
from gpucheck.model.platforms import MANYLINUX_ALIASES, parse_platform

IMPLEMENTATIONS = {"cp": "CPython", "pp": "PyPy", "py": "Python", "ip": "IronPython", "jy": "Jython"}
# An unknown version fails nothing, so it is taken to be newer than any that exists.
_ANY_GLIBC, _ANY_MUSL, _ANY_MACOS = (2, 60), (1, 5), (35, 0)


class TagInterpreter(NamedTuple):
    """The first part of a tag: `cp312` is the family `cp` and the version (3, 12)."""

    family: str
    version: tuple[int, ...]


def interpreter_of(tag: Tag) -> TagInterpreter:
    match = re.fullmatch(r"([a-z]+)([0-9])_?([0-9]{1,3})?", tag.interpreter)
    if match is None:
        return TagInterpreter(tag.interpreter, ())
    return TagInterpreter(match[1], tuple(int(part) for part in (match[2], match[3]) if part))


def oldest_system(platform_tag: str) -> tuple[int, ...]:
    """Return the oldest libc or macOS that a platform tag runs on; empty if it names none."""
    platform = parse_platform(platform_tag)
    return platform.version if platform and platform.version else ()


@lru_cache(maxsize=256)
def platform_tags(platform: Platform) -> tuple[str, ...]:
    """Return the platform tags that a machine takes, the best first."""
    if platform.os == "linux":
        return tuple(_linux_tags(platform))
    if platform.os == "macos":
        major, minor = platform.version or _ANY_MACOS
        return tuple(tags.mac_platforms((major, minor), platform.cpu))
    if match := re.fullmatch(r"ios_(\d+)_(\d+)_(\w+)", platform.other_tag):
        return tuple(tags.ios_platforms((int(match[1]), int(match[2])), match[3]))
    if match := re.fullmatch(r"android_(\d+)_(\w+)", platform.other_tag):
        return tuple(tags.android_platforms(int(match[1]), match[2]))
    return (platform.tag,)


def _linux_tags(platform: Platform) -> Iterator[str]:
    arches = [platform.arch, "armv7l"] if platform.arch == "armv8l" else [platform.arch]
    yield from (f"linux_{arch}" for arch in arches)
    if platform.libc != "musl":
        for arch in arches:
            yield from _manylinux_tags(arch, platform.version or _ANY_GLIBC)
    if platform.libc != "glibc":
        major, newest = platform.version or _ANY_MUSL
        for arch in arches:
            yield from (f"musllinux_{major}_{minor}_{arch}" for minor in range(newest, -1, -1))


def _manylinux_tags(arch: str, glibc: tuple[int, ...]) -> Iterator[str]:
    major, newest = glibc
    oldest = 5 if arch in ("x86_64", "i686") else 17
    for minor in range(newest, oldest - 1, -1):
        yield f"manylinux_{major}_{minor}_{arch}"
        if alias := MANYLINUX_ALIASES.get((major, minor)):
            yield f"{alias}_{arch}"


def _ordered_tags(python: Python, platforms: tuple[str, ...]) -> Iterator[Tag]:
    version = python.version[:2]
    family = tags.INTERPRETER_SHORT_NAMES.get(python.implementation, python.implementation)
    interpreter = f"{family}{version[0]}{version[1]}"
    if python.implementation == "cpython":
        # From 3.8 a debug build loads ordinary extensions too.
        abis = [python.abi, python.abi.replace("d", "")] if version >= (3, 8) else [python.abi]
        yield from tags.cpython_tags(version, list(dict.fromkeys(abis)), platforms)
        yield from tags.compatible_tags(version, interpreter, platforms)
    else:
        yield from tags.generic_tags(interpreter, [python.abi], platforms)
        yield from tags.compatible_tags(version, "pp3" if python.implementation == "pypy" else None, platforms)


@lru_cache(maxsize=64)
def preferences(python: Python, platform: Platform) -> dict[Tag, int]:
    """Return each supported tag with its rank; 0 is the best."""
    ordered = dict.fromkeys(_ordered_tags(python, platform_tags(platform)))
    return {tag: rank for rank, tag in enumerate(ordered)}


@lru_cache(maxsize=4096)
def python_takes(python: Python, interpreter: str, abi: str, *, pure: bool) -> bool:
    """Whether the Python half of a tag fits, whatever its platform."""
    return Tag(interpreter, abi, "any" if pure else "some") in _python_halves(python)


@lru_cache(maxsize=64)
def _python_halves(python: Python) -> frozenset[Tag]:
    return frozenset(_ordered_tags(python, ("some",)))
