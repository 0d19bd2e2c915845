"""Whether a file fits an interpreter and a platform, and every reason why it does not."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from packaging.tags import Tag

from gpucheck.model.artifact import Artifact, FileName, Kind
from gpucheck.model.machine import OS_NAMES, Machine, Platform, Python
from gpucheck.model.markers import python_satisfies
from gpucheck.model.mismatch import Aspect, Mismatch
from gpucheck.model.platforms import parse_platform
from gpucheck.rules.compatibility.tags import (
    IMPLEMENTATIONS,
    interpreter_of,
    oldest_system,
    platform_tags,
    python_takes,
)
from gpucheck.text import dotted

LAST_EASY_INSTALL_PYTHON = (3, 5)
_MAC_BUNDLES = {
    "universal2": {"x86_64", "aarch64"},
    "universal": {"x86_64", "i686", "ppc64"},
    "intel": {"x86_64", "i686"},
    "fat64": {"x86_64", "ppc64"},
    "fat3": {"x86_64", "i686"},
    "fat32": {"x86_64", "i686"},
    "fat": {"i686"},
}


def mismatches(artifact: Artifact, machine: Machine, *, ignore_caps: bool = False) -> tuple[Mismatch, ...]:
    """Return how a file misses a machine. That is empty exactly when the installer would take the file."""
    name, python = artifact.name, machine.python
    if name.kind in (Kind.WHEEL, Kind.VARIANT):
        found = _of_wheel(name.tags, python, machine.platform)
    else:
        found = tuple(_of_legacy_file(name, python, machine.platform))
    is_in_range = python_satisfies(python, artifact.requires_python, ignore_caps=ignore_caps)
    if not is_in_range and all(mismatch.aspect is not Aspect.PYTHON_VERSION for mismatch in found):
        found += (Mismatch(Aspect.PYTHON_VERSION, str(artifact.requires_python), dotted(python.version)),)
    if not _is_installable(name.kind, python):
        found += (Mismatch(Aspect.FORMAT, name.kind, "pip"),)
    return found


def distance(found: Iterable[Mismatch]) -> tuple[bool, bool, int]:
    """Return a key that orders near misses: the same OS first, then the same CPU, then the fewest mismatches."""
    aspects = [mismatch.aspect for mismatch in found]
    return Aspect.OS in aspects, Aspect.CPU in aspects, len(aspects)


def _is_installable(kind: Kind, python: Python) -> bool:
    if kind is Kind.EGG:
        return python.version[:2] <= LAST_EASY_INSTALL_PYTHON
    return kind in (Kind.WHEEL, Kind.SDIST)


@lru_cache(maxsize=4096)
def _of_wheel(tags: frozenset[Tag], python: Python, platform: Platform) -> tuple[Mismatch, ...]:
    """Return the mismatches of the tag that comes nearest. Of several manylinux tags, that is the lowest."""
    ordered = sorted(tags, key=lambda tag: (oldest_system(tag.platform), str(tag)))
    by_tag = ((*_of_python_tag(tag, python), *_of_platform_tag(tag.platform, platform)) for tag in ordered)
    return min(by_tag, key=distance)


def _of_legacy_file(name: FileName, python: Python, platform: Platform) -> Iterator[Mismatch]:
    if name.python and name.python != python.version[: len(name.python)]:
        yield Mismatch(Aspect.PYTHON_VERSION, dotted(name.python), dotted(python.version))
    if name.platform:
        yield from _of_platform_tag(name.platform, platform)


def _of_python_tag(tag: Tag, python: Python) -> Iterator[Mismatch]:
    if python_takes(python, tag.interpreter, tag.abi, pure=tag.platform == "any"):
        return
    family, version = interpreter_of(tag)
    is_open_ended = family == "py" or tag.abi.startswith("abi3")
    if not version:
        version_fits = True
    elif is_open_ended:
        version_fits = version[0] == python.version[0] and version <= python.version[:2]
    else:
        version_fits = version == python.version[: len(version)]
    if not version_fits:
        needs = f"{dotted(version)}+" if is_open_ended else dotted(version)
        yield Mismatch(Aspect.PYTHON_VERSION, needs, dotted(python.version))
    own_family = {"cpython": "cp", "pypy": "pp"}.get(python.implementation, python.implementation)
    if version_fits or family not in ("py", own_family):
        needs = f"{IMPLEMENTATIONS.get(family, tag.interpreter)} with ABI {tag.abi}"
        yield Mismatch(Aspect.PYTHON_ABI, needs, f"{python.label} with ABI {python.abi}")


@lru_cache(maxsize=4096)
def _of_platform_tag(tag: str, platform: Platform) -> tuple[Mismatch, ...]:
    if tag == "any" or tag in platform_tags(platform):
        return ()
    built = parse_platform(tag)
    if built is None or built.os == "other":
        return (Mismatch(Aspect.OS, tag, platform.label),)
    # Where nothing differs, it is a tag that no installer knows, such as manylinux1 on Arm or macosx_11_3.
    return tuple(_differences(built, platform)) or (Mismatch(_system_aspect(built), f"the tag {tag}", platform.tag),)


def _differences(built: Platform, platform: Platform) -> Iterator[Mismatch]:
    if built.os != platform.os:
        yield Mismatch(Aspect.OS, OS_NAMES[built.os], OS_NAMES[platform.os])
    runs_on = _MAC_BUNDLES.get(built.arch, {built.arch})
    if platform.arch not in runs_on and (built.arch, platform.arch) != ("armv7l", "armv8l"):
        yield Mismatch(Aspect.CPU, built.cpu, platform.cpu)
    if built.os == platform.os and built.version and platform.version:
        if built.libc != platform.libc or built.version > platform.version:
            yield Mismatch(_system_aspect(built), f"{_system(built)}+", _system(platform))


def _system(platform: Platform) -> str:
    """Name what a platform's version is of: the libc on Linux, else macOS."""
    return f"{platform.libc or 'macOS'} {dotted(platform.version or ())}"


def _system_aspect(built: Platform) -> Aspect:
    return Aspect.LIBC if built.libc else Aspect.OS
