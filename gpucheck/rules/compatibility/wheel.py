"""Whether a file fits an interpreter and a platform, and every reason why it does not."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from packaging.tags import Tag

from gpucheck.model.artifact import Artifact, FileName, Kind
from gpucheck.model.finding import Code
from gpucheck.model.machine import OS_NAMES, Machine, Platform, Python
from gpucheck.model.markers import python_satisfies
from gpucheck.model.platforms import parse_platform
from gpucheck.rules.compatibility.tags import platform_tags, python_takes
from gpucheck.text import dotted, listed

LAST_EASY_INSTALL_PYTHON = (3, 5)
_IMPLEMENTATIONS = {"cp": "CPython", "pp": "PyPy", "py": "Python", "ip": "IronPython", "jy": "Jython"}
_MAC_BUNDLES = {
    "universal2": {"x86_64", "aarch64"},
    "universal": {"x86_64", "i686", "ppc64"},
    "intel": {"x86_64", "i686"},
    "fat64": {"x86_64", "ppc64"},
    "fat3": {"x86_64", "i686"},
    "fat32": {"x86_64", "i686"},
    "fat": {"i686"},
}


class Fault(NamedTuple):
    code: Code
    needs: str
    has: str


def faults(artifact: Artifact, machine: Machine, *, ignore_caps: bool = False) -> tuple[Fault, ...]:
    """Empty exactly when the installer would take the file."""
    name, python = artifact.name, machine.python
    if name.kind in (Kind.WHEEL, Kind.VARIANT):
        found = _wheel_faults(name.tags, python, machine.platform)
    else:
        found = tuple(_legacy_faults(name, python, machine.platform))
    too_old_or_new = not python_satisfies(python, artifact.requires_python, ignore_caps=ignore_caps)
    if too_old_or_new and all(fault.code is not Code.PYTHON_VERSION for fault in found):
        found += (Fault(Code.PYTHON_VERSION, f"Python {artifact.requires_python}", dotted(python.version)),)
    if name.kind not in (Kind.WHEEL, Kind.SDIST) and not is_usable_egg(name, python):
        found += (Fault(Code.LEGACY_FORMAT, name.kind, "pip"),)
    return found


def is_usable_egg(name: FileName, python: Python) -> bool:
    return name.kind is Kind.EGG and python.version[:2] <= LAST_EASY_INSTALL_PYTHON


def distance(found: Iterable[Fault]) -> tuple[bool, bool, int]:
    """Orders near misses: the same OS first, then the same CPU, then the fewest faults."""
    codes = [fault.code for fault in found]
    return Code.OS in codes, Code.CPU_ARCH in codes, len(codes)


@lru_cache(maxsize=4096)
def _wheel_faults(tags: frozenset[Tag], python: Python, platform: Platform) -> tuple[Fault, ...]:
    # Of a wheel's manylinux tags, the lowest is the one to report; its name sorts it first.
    ordered = sorted(tags, key=lambda tag: (_minimum(tag.platform), str(tag)))
    each = ((*_python_faults(tag, python), *platform_faults(tag.platform, platform)) for tag in ordered)
    return min(each, key=distance)


def _minimum(tag: str) -> tuple[int, ...]:
    parsed = parse_platform(tag)
    return (parsed and parsed.version) or ()


def _python_faults(tag: Tag, python: Python) -> Iterator[Fault]:
    if python_takes(python, tag.interpreter, tag.abi, pure=tag.platform == "any"):
        return
    family, version = _interpreter(tag)
    open_ended = family == "py" or tag.abi.startswith("abi3")
    if not version:
        version_fits = True
    elif open_ended:
        version_fits = version[0] == python.version[0] and version <= python.version[:2]
    else:
        version_fits = version == python.version[: len(version)]
    if not version_fits:
        yield Fault(Code.PYTHON_VERSION, f"Python {dotted(version)}{'+' if open_ended else ''}", dotted(python.version))
    own_family = {"cpython": "cp", "pypy": "pp"}.get(python.implementation, python.implementation)
    if version_fits or family not in ("py", own_family):
        built_for = _IMPLEMENTATIONS.get(family, tag.interpreter)
        yield Fault(Code.PYTHON_ABI, f"{built_for} with ABI {tag.abi}", f"{python.label} with ABI {python.abi}")


def _interpreter(tag: Tag) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"([a-z]+)([0-9])_?([0-9]{1,3})?", tag.interpreter)
    return (match[1], tuple(int(part) for part in match.groups()[1:] if part)) if match else (tag.interpreter, ())


@lru_cache(maxsize=4096)
def platform_faults(tag: str, platform: Platform) -> tuple[Fault, ...]:
    if tag == "any" or tag in platform_tags(platform):
        return ()
    built = parse_platform(tag)
    if built is None or built.os == "other":
        return (Fault(Code.OS, tag, platform.label),)
    found = []
    if built.os != platform.os:
        found.append(Fault(Code.OS, OS_NAMES[built.os], OS_NAMES[platform.os]))
    runs_on = _MAC_BUNDLES.get(built.arch, {built.arch})
    if platform.arch not in runs_on and (built.arch, platform.arch) != ("armv7l", "armv8l"):
        found.append(Fault(Code.CPU_ARCH, built.cpu, platform.cpu))
    if built.os == platform.os and built.version and platform.version:
        family = built.libc or "macOS"
        if built.libc != platform.libc or built.version > platform.version:
            has = f"{platform.libc or 'macOS'} {dotted(platform.version)}"
            found.append(Fault(Code.LIBC if built.libc else Code.OS, f"{family} {dotted(built.version)}+", has))
    # What is left is a tag that no installer knows, such as manylinux1 on Arm or macosx_11_3.
    return tuple(found) or (Fault(Code.LIBC if built.libc else Code.OS, f"the tag {tag}", platform.tag),)


def _legacy_faults(name: FileName, python: Python, platform: Platform) -> Iterator[Fault]:
    if name.python and name.python != python.version[: len(name.python)]:
        yield Fault(Code.PYTHON_VERSION, f"Python {dotted(name.python)}", dotted(python.version))
    if name.platform:
        yield from platform_faults(name.platform, platform)


def describe_python(artifact: Artifact) -> str:
    """The Pythons that a file is for, in a few words."""
    if artifact.name.python:
        return dotted(artifact.name.python)
    versions = []
    for tag in sorted(artifact.name.tags, key=str):
        family, version = _interpreter(tag)
        if family != "py":
            flags = "+" if tag.abi.startswith("abi3") else "t" if tag.abi.endswith("t") else ""
            versions.append(
                f"{'' if family == 'cp' else _IMPLEMENTATIONS.get(family, family) + ' '}{dotted(version)}{flags}"
            )
    only_two = artifact.name.tags and all(tag.interpreter.startswith("py2") for tag in artifact.name.tags)
    return listed(versions, last="or") or ("2" if only_two else artifact.requires_python or "any")


def describe_platform(name: FileName) -> str:
    tag = min(name.platforms, key=lambda tag: (_minimum(tag), tag), default=None)
    built = parse_platform(tag) if tag else None
    if built is None:
        return tag or "any"
    return built.label + ("+" if built.version and built.os == "linux" else "")
