"""What our tables know of particular packages."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from gpucheck.data.tables import table
from gpucheck.values import Release

Group = Literal[
    "toolkit_versioned",
    "major_versioned",
    "kernel_free",
    "same_file",
    "server_arm_only",
    "rocm_runtime",
    "not_gpu",
    "on_the_side",
    "links_system",
    "newer_serves",
]
Row = Mapping[str, Any]


class Known(NamedTuple):
    """One `[[package]]` of packages.toml; docs/tables.md describes the fields."""

    pypi: str = ""
    conda: str = ""
    needs_gpu: bool = False
    falls_back: bool = False
    metal: bool = False
    extends: str = ""
    compiles: bool = False
    brings_rocm: bool = False
    rocm_in_version: bool = False
    runtime_ptx: bool = False
    often_helper: bool = False
    plugins: str = ""
    metal_plugin: str = ""
    overwrites: str = ""
    finds_wheels: bool = False
    finds_toolkit: bool = False
    optional_kernels: bool = False
    catches_load_errors_from: str = ""
    lazy_libraries: str = ""
    siblings: Mapping[str, Sequence[str]] = {}
    builds: Sequence[Row] = ()
    code: Sequence[Row] = ()
    rocblas: Sequence[Row] = ()
    floors: Sequence[Row] = ()
    fails: Sequence[Row] = ()
    ptx_only: Sequence[Row] = ()
    torchs_cuda: Sequence[Row] = ()
    opens: Sequence[Row] = ()
    numpy_1: Sequence[Row] = ()


@cache
def _known() -> list[Known]:
    return [Known(**entry) for entry in table("packages")["package"]]


@lru_cache(maxsize=8192)
def known(name: str, ecosystem: str = "pypi") -> Known | None:
    return next((entry for entry in _known() if re.fullmatch(getattr(entry, ecosystem), name)), None)


@lru_cache(maxsize=8192)
def companions(name: str) -> Sequence[Row]:
    by_pattern: Mapping[str, Sequence[Row]] = table("packages")["companions"]
    return next((rows for pattern, rows in by_pattern.items() if re.fullmatch(pattern, name)), ())


def shared_files(name: str) -> str | None:
    """Return the module or library that a package writes, if other packages write it too."""
    patterns: Mapping[str, str] = table("packages")["shared_files"]
    return next((files for files, pattern in patterns.items() if re.fullmatch(pattern, name)), None)


def in_group(name: str, group: Group) -> bool:
    return re.fullmatch(table("packages")["runtime"][group], name) is not None


@lru_cache(maxsize=8192)
def is_runtime(name: str, ecosystem: str = "pypi") -> bool:
    return re.fullmatch(table("packages")["runtime"][ecosystem], name) is not None


def unsuffixed_cuda(name: str) -> Release | None:
    facts = table("packages")["runtime"]["unsuffixed"]
    return Release.parse(facts["cuda"]) if re.fullmatch(facts["names"], name) else None


def pypi_name(conda_name: str) -> str:
    return str(table("packages")["pypi_names"].get(conda_name, re.sub(r"[-_.]+", "-", conda_name)))


def conda_name(name: str) -> str:
    """Return conda's name for a package of pip's: `torch` is `pytorch` there."""
    return next((str(own) for own, pips in table("packages")["pypi_names"].items() if pips == name), name)


def pytorch_index() -> Row:
    facts: Row = table("packages")["pytorch_index"]
    return facts
