"""Machine files: what `--show-machine --format json` writes and `--machine` reads."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from gpucheck.data import gpus, libraries
from gpucheck.errors import InputError
from gpucheck.machine import toolchain_file, values
from gpucheck.model.machine import MACHINE_SCHEMA, Gpu, Machine, Platform, Python
from gpucheck.model.toolchain import Toolchain
from gpucheck.parsing import as_flag, as_text, as_texts, parse_json
from gpucheck.text import clip, dotted

T = TypeVar("T")
_KEYS = ("schema", "name", "platform", "python", "gpus", "cuda", "driver", "rocm", "libraries")
_OPTIONAL_KEYS = ("symbol_versions", "tools", "toolchain", "wsl", "jetson", "other_libraries", "assumed")
_VENDORS = ("nvidia", "amd", "apple", "intel")


def to_json(machine: Machine) -> dict[str, Any]:
    """The machine file of a machine."""
    document = summary(machine)
    if machine.libraries is not None and machine.all_libraries:
        document["other_libraries"] = sorted(machine.libraries - set(document["libraries"]))
    return document


def summary(machine: Machine) -> dict[str, Any]:
    """The machine as a report has it: without the long list of libraries that seldom matter."""
    python = machine.python
    document: dict[str, Any] = {
        "schema": MACHINE_SCHEMA,
        "name": machine.name,
        "platform": machine.platform.tag,
        "python": {"implementation": python.implementation, "version": dotted(python.version), "abi": python.abi},
        "gpus": None if machine.gpus is None else [gpu.to_json() for gpu in machine.gpus],
        "cuda": machine.cuda,
        "driver": machine.driver,
        "rocm": machine.rocm,
        "libraries": recorded_libraries(machine),
    }
    if machine.symbol_versions:
        document["symbol_versions"] = dict(machine.symbol_versions)
    if machine.tools is not None:
        document["tools"] = list(machine.tools)
    if machine.toolchain:
        document["toolchain"] = toolchain_file.to_json(machine.toolchain)
    if machine.wsl:
        document["wsl"] = True
    if machine.jetson:
        document["jetson"] = machine.jetson
    if machine.assumed:
        document["assumed"] = sorted(machine.assumed)
    return document


def recorded_libraries(machine: Machine) -> list[str] | None:
    """The libraries that a machine file lists, out of all that were detected; None if they are unknown."""
    if machine.libraries is None:
        return None
    if not machine.all_libraries:
        return sorted(machine.libraries)
    return sorted(name for name in machine.libraries if libraries.is_soname(name) and libraries.is_recorded(name))


def load(text: str, file: str, default_python: Callable[[Platform], Python]) -> Machine:
    """The machine in a file. Raises InputError with the key at fault."""
    document = parse_json(text, file)
    if not isinstance(document, dict):
        raise InputError(f"{file}: a machine file is a JSON object, as `--show-machine --format json` prints")

    def field(key: str, read: Callable[[Any], T]) -> T | None:
        try:
            return None if document.get(key) is None else read(document[key])
        except (ValueError, TypeError) as error:
            raise InputError(f'{file}: "{key}" is {clip(repr(document[key]), 60)}: {error}') from None

    field("schema", _check_schema)
    try:
        _check_keys(document, _KEYS + _OPTIONAL_KEYS)
    except ValueError as error:
        raise InputError(f"{file}: not a machine file: {error}") from None
    platform = field("platform", lambda value: values.platform(as_text(value)))
    if platform is None:
        raise InputError(f'{file}: "platform" is missing; give a tag such as "manylinux_2_35_x86_64"')
    listed = field("libraries", as_texts)
    others = field("other_libraries", as_texts)
    is_listed = listed is not None or others is not None
    return Machine(
        name=field("name", as_text) or Path(file).stem,
        platform=platform,
        python=field("python", lambda value: _python(value, platform)) or default_python(platform),
        gpus=field("gpus", _gpus),
        cuda=field("cuda", lambda value: values.cuda_version(_version(value))),
        driver=field("driver", lambda value: values.driver_version(_version(value))),
        rocm=field("rocm", lambda value: values.rocm_version(_version(value))),
        libraries=_library_set((*(listed or ()), *(others or ()))) if is_listed else None,
        all_libraries=others is not None,
        symbol_versions=field("symbol_versions", _symbol_versions) or {},
        tools=field("tools", lambda value: tuple(as_texts(value))),
        toolchain=field("toolchain", _toolchain),
        wsl=bool(field("wsl", as_flag)),
        jetson=field("jetson", as_text),
        assumed=field("assumed", _assumed) or frozenset(),
    )


@lru_cache(maxsize=64)
def _library_set(names: tuple[str, ...]) -> frozenset[str]:
    """A fleet's files list mostly the same thousand names, which are held once."""
    return frozenset(map(sys.intern, names))


def _assumed(value: object) -> frozenset[str]:
    parts = frozenset(as_texts(value))
    if not parts <= {"python", "os", "cpu"}:
        raise ValueError('expected some of "python", "os" and "cpu"')
    return parts


def _check_schema(value: object) -> None:
    if type(value) is not int or value < 1:
        raise ValueError(f"expected the number {MACHINE_SCHEMA}")
    if value > MACHINE_SCHEMA:
        raise ValueError(f"a newer gpucheck wrote this file; this one reads schema {MACHINE_SCHEMA}")


def _check_keys(document: dict[str, Any], known: tuple[str, ...]) -> None:
    """Refuse unknown keys, since a misspelt one would leave a fact unknown. Those with `_` or `$` are comments."""
    for key in document:
        if key not in known and not key.startswith(("_", "$")):
            from difflib import get_close_matches

            guess = get_close_matches(key.lower(), known, n=1)
            raise ValueError(f'unknown key "{clip(key, 40)}"' + (f'; did you mean "{guess[0]}"?' if guess else ""))


def _version(value: object) -> str:
    if isinstance(value, float):
        raise TypeError("put the version in quotes; as a number, 3.10 would be 3.1")
    return str(value) if type(value) is int else as_text(value)


def _toolchain(value: object) -> Toolchain:
    if not isinstance(value, dict):
        raise TypeError('expected an object such as {"nvcc": "12.8", "cc": "gcc 13.2"}')
    _check_keys(value, Toolchain._fields)
    return toolchain_file.from_json(value)


def _python(value: object, platform: Platform) -> Python:
    if not isinstance(value, dict):
        return values.python(_version(value), platform)
    _check_keys(value, ("implementation", "version", "abi"))
    implementation = as_text(value.get("implementation") or "cpython").lower()
    python = values.python(("pypy" if implementation == "pypy" else "") + _version(value.get("version")), platform)
    return replace(python, implementation=implementation, abi=as_text(value.get("abi") or python.abi))


def _gpus(value: object) -> tuple[Gpu, ...]:
    if not isinstance(value, list):
        raise TypeError('expected a list such as ["RTX 4090"], [] for none, or null for unknown')
    cards = (card for item in value for card in (values.gpu_list(item) if isinstance(item, str) else [item]))
    return () if value == ["none"] else tuple(map(_gpu, cards))


def _gpu(value: object) -> Gpu:
    if not isinstance(value, dict):
        return values.gpu(as_text(value))
    _check_keys(value, ("name", "arch", "vendor", "integrated", "problem"))
    name, arch, problem = (as_text(value.get(key) or "") or None for key in ("name", "arch", "problem"))
    gpu = _identified(value.get("vendor"), name, arch)
    return replace(gpu, name=name, problem=problem, integrated=as_flag(value.get("integrated", gpu.integrated)))


def _identified(vendor: Any, name: str | None, arch: str | None) -> Gpu:
    """A GPU by its architecture, else by its name, else by its vendor alone."""
    if vendor not in (None, *_VENDORS):
        raise ValueError(f"a GPU's vendor is one of {', '.join(_VENDORS)}")
    if not arch and name and vendor in ("nvidia", "amd"):
        arch = gpus.arch_of(name)
    if arch:
        return values.gpu(arch)
    return Gpu(vendor=vendor) if vendor else values.gpu(name or "")


def _symbol_versions(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(re.fullmatch(r"\d[\d.]*", as_text(v)) for v in value.values()):
        raise TypeError('expected an object such as {"GLIBCXX": "3.4.30"}')
    return dict(value)
