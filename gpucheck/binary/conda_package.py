"""Reads a `.conda` or `.tar.bz2` package: its record and its libraries."""

import json
from collections.abc import Iterator
from typing import Any

from gpucheck.binary import library, naming, tars
from gpucheck.binary.inflow import Inflow
from gpucheck.binary.zips import Zip
from gpucheck.data.libraries import is_native
from gpucheck.errors import Unreadable
from gpucheck.model.binary import Contents, Library
from gpucheck.net.files import File, blocks

_MAX_RECORD_BYTES = 10**6


def record(file: File) -> dict[str, Any]:
    """The package's `info/index.json`."""
    for member in _members(file, "info-"):
        if member.path == "info/index.json" and member.size <= _MAX_RECORD_BYTES:
            try:
                found = json.loads(b"".join(member.chunks))
            except (ValueError, RecursionError):
                break
            if isinstance(found, dict):
                return found
    raise Unreadable(file.name, "not a conda package: it has no readable info/index.json")


def read(file: File) -> Contents:
    """Every library of the package."""
    members = (m for m in _members(file, "pkg-") if is_native(m.path) and not m.path.startswith("info/"))
    return Contents(libraries=tuple(map(_library, members)))


def _library(member: tars.TarMember) -> Library:
    if not member.size:  # A link, which stands for a library that is listed too.
        return Library(path=member.path, size=0, complete=not naming.is_vendor(member.path))
    if naming.is_vendor(member.path):
        return library.linkage_from_stream(member.path, member.size, member.chunks)
    return library.from_stream(member.path, member.size, member.chunks)


def _members(file: File, part: str) -> Iterator[tars.TarMember]:
    """The files in one part of a `.conda`, `info-` or `pkg-`; a `.tar.bz2` has them all in one."""
    if not file.name.partition("?")[0].lower().endswith(".conda"):
        return tars.members(file.name, blocks(file, 0, file.size), file.size)
    archive = Zip(file)
    inner = next((m for m in archive.members() if m.path.startswith(part) and m.path.endswith(".tar.zst")), None)
    if inner is None:
        raise archive.damaged(f"it holds no {part}*.tar.zst")
    return tars.members(file.name, Inflow(file, inner), inner.packed)
