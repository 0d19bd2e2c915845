"""Reads the names of platforms: wheel tags and conda subdirs."""

import re

from gpucheck.model.machine import Platform
from gpucheck.text import numbers

MANYLINUX_ALIASES = {(2, 5): "manylinux1", (2, 12): "manylinux2010", (2, 17): "manylinux2014"}
_ARCH_ALIASES = {
    "amd64": "x86_64",
    "x64": "x86_64",
    "64": "x86_64",
    "arm64": "aarch64",
    "win32": "i686",
    "32": "i686",
    "x86": "i686",
    "i386": "i686",
    "i586": "i686",
}
_OTHER_SYSTEMS = ("ios_", "android_", "pyodide_", "pyemscripten_", "emscripten_", "freebsd_", "aix_")
KNOWN_ARCHES = frozenset(
    ("x86_64", "i686", "aarch64", "armv6l", "armv7l", "armv8l", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64")
)


def canonical_arch(name: str) -> str:
    """A CPU's name as Linux spells it."""
    return _ARCH_ALIASES.get(name.lower(), name.lower())


def parse_platform(text: str) -> Platform | None:
    """The platform that a wheel tag or a conda subdir names; None if it is neither."""
    tag = re.sub(r"[-.]", "_", text.strip().lower())
    return _linux(tag) or _not_linux(tag)


def _linux(tag: str) -> Platform | None:
    for version, alias in MANYLINUX_ALIASES.items():
        tag = tag.replace(f"{alias}_", f"manylinux_{version[0]}_{version[1]}_")
    if match := re.fullmatch(r"(many|musl)linux_(\d{1,3})_(\d{1,3})_(\w+)", tag):
        return Platform(
            os="linux",
            arch=canonical_arch(match[4]),
            libc="glibc" if match[1] == "many" else "musl",
            version=(int(match[2]), int(match[3])),
        )
    if match := re.fullmatch(r"linux_(\w+)", tag):
        return Platform(os="linux", arch=canonical_arch(match[1]))
    return None


def _not_linux(tag: str) -> Platform | None:
    if match := re.fullmatch(r"(?:macosx|osx)_(?:(\d{1,3}_\d{1,3})_)?(\w+)", tag):
        minimum = numbers(match[1].replace("_", ".")) if match[1] else None
        return Platform(os="macos", arch=canonical_arch(match[2]), version=minimum)
    if match := re.fullmatch(r"win_(\w+)|(win32)", tag):
        return Platform(os="windows", arch=canonical_arch(match[1] or match[2]))
    if tag.startswith(_OTHER_SYSTEMS):
        arch = re.search(r"x86_64|amd64|arm64|aarch64|wasm32|ppc64", tag)
        return Platform(os="other", arch=canonical_arch(arch[0]) if arch else "", other_tag=tag)
    return None


def conda_subdir(platform: Platform) -> str:
    """The platform as conda names it, such as `linux-64` or `osx-arm64`."""
    system = {"macos": "osx", "windows": "win"}.get(platform.os, platform.os)
    cpu = {"x86_64": "64", "i686": "32"}.get(platform.arch, platform.cpu)
    return f"{system}-{cpu}"
