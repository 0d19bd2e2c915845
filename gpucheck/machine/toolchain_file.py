"""The `toolchain` of a machine file."""

import re
from collections.abc import Callable
from typing import Any

from gpucheck.model.toolchain import NO_NVCC, Compiler, Family, Toolchain
from gpucheck.parsing import as_flag, as_text
from gpucheck.values import Release

_VERSION = r"[1-9][0-9]{0,3}(\.[0-9]{1,9}){0,3}"
_FAMILIES: dict[str, Family] = {"gcc": "gcc", "g++": "gcc", "clang": "clang", "clang++": "clang", "msvc": "msvc"}


def to_json(toolchain: Toolchain) -> dict[str, Any]:
    """What is unknown is left out."""

    def spelled(value: object) -> object:
        if value == NO_NVCC:
            return "none"
        return value if isinstance(value, bool) else str(value)

    facts = {key: spelled(value) for key, value in toolchain._asdict().items() if value and key != "variables"}
    return facts | {"variables": dict(toolchain.variables)}


def from_json(document: dict[str, Any]) -> Toolchain:
    """Raises ValueError or TypeError, which names the key at fault."""
    readers: dict[str, Callable[[Any], Any]] = {
        "cuda_home": as_text,
        "nvcc": _nvcc,
        "nvcc_on_path": _nvcc,
        "cc": _compiler,
        "cxx": _compiler,
        "glibc": _series,
        "patched_for_glibc": as_flag,
        "lacks_cudart": as_flag,
        "variables": _variables,
    }
    facts = {}
    for key, read in readers.items():
        try:
            if document.get(key) is not None:
                facts[key] = read(document[key])
        except (ValueError, TypeError) as error:
            raise ValueError(f'"{key}": {error}') from None
    return Toolchain(**facts)


def _nvcc(value: object) -> Release:
    return NO_NVCC if str(value).strip().lower() == "none" else _series(value)


def _series(value: object) -> Release:
    if not isinstance(value, str) or "." not in value or not re.fullmatch(_VERSION, value.strip()):
        raise ValueError('expected a version in quotes, such as "12.8"')
    return Release.parse(value.strip()).series


def _compiler(value: object) -> Compiler:
    stated = re.fullmatch(rf"([a-z+]+)[\s-]+({_VERSION})", as_text(value).strip().lower())
    if not stated or stated[1] not in _FAMILIES:
        raise ValueError('expected gcc, clang or msvc with its version, such as "gcc 13.2"')
    return Compiler(_FAMILIES[stated[1]], Release.parse(stated[2]))


def _variables(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        raise TypeError('expected an object such as {"TORCH_CUDA_ARCH_LIST": "8.0"}')
    return tuple(sorted((name, as_text(text)) for name, text in value.items()))
