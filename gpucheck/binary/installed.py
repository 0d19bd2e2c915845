"""Reads the libraries of an installed package."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpucheck.binary import naming, records
from gpucheck.model.binary import Contents, Library
from gpucheck.model.symbols import Exports
from gpucheck.net.cache import Cache

WORTH_CACHING = 300_000  # A smaller library's exports are hashed about as fast as they are loaded.


class InstalledFiles(NamedTuple):
    """The libraries of one package, and how far to read them."""

    root: str
    paths: Sequence[str]
    is_runtime: bool = False  # A vendor's runtime is not searched for GPU code.
    with_dlls: bool = False  # whether DLLs are, since one has to be read through for that


def read(files: InstalledFiles, cache: Cache) -> Contents:
    """Files that are gone are left out. Exports are hashed when they are first asked for."""
    stamps = _stamps(files)
    key = _key(files, stamps)
    if stored := cache.get("installed", key):
        found = list(map(records.library_from_json, json.loads(stored.body)))
    else:
        found = _read_files(files._replace(paths=list(stamps)))
        if cache.folder and len(found) == len(stamps):
            facts = [records.library_to_json(entry, with_exports=False) for entry in found]
            cache.put("installed", key, {}, json.dumps(facts).encode())
    libraries = (_with_exports(entry, Path(files.root, entry.path), stamps[entry.path], cache) for entry in found)
    return Contents(libraries=tuple(libraries), inspected=not files.is_runtime)


def _key(files: InstalledFiles, stamps: dict[str, str]) -> str:
    reads_dlls = files.with_dlls and any(".so" not in path for path in stamps)
    return json.dumps([files.root, stamps, files.is_runtime, reads_dlls])


def _stamps(files: InstalledFiles) -> dict[str, str]:
    return {path: stamp for path in files.paths if (stamp := stamp_of(files.root, path))}


def stamp_of(root: str, path: str) -> str | None:
    """What changes when the file does."""
    try:
        status = os.stat(os.path.join(root, path))  # noqa: PTH116, PTH118  # Making a Path takes longer than the call.
    except (OSError, ValueError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read_files(files: InstalledFiles) -> list[Library]:
    from gpucheck.binary import library

    found = []
    for path in files.paths:
        file = Path(files.root, path)
        with_code = not (files.is_runtime or naming.is_vendor(path)) and (".so" in file.name or files.with_dlls)
        with suppress(OSError, ValueError):
            found.append(library.from_disk(path, file, with_code=with_code))
    return found


def _with_exports(entry: Library, file: Path, stamp: str, cache: Cache) -> Library:
    if entry.imports is None:
        return entry
    hashes = partial(_exports, file, stamp, cache if entry.size >= WORTH_CACHING else Cache(None))
    return replace(entry, exports=Exports(hashes))


def _exports(file: Path, stamp: str, cache: Cache) -> bytes:
    if stored := cache.get("exports", f"{file} {stamp}"):
        return stored.body
    from gpucheck.binary import library

    if packed := library.exports_on_disk(file):
        cache.put("exports", f"{file} {stamp}", {}, packed)
    return packed
