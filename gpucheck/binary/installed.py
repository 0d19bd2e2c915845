"""Reads the libraries of an installed package."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gpucheck.binary import naming, records
from gpucheck.model.binary import Contents, Library
from gpucheck.model.symbols import Exports
from gpucheck.net.cache import Cache

_WORTH_CACHING = 4 * 10**6  # A smaller library's exports are hashed about as fast as they are loaded.


def read(root: str, paths: Sequence[str], *, is_runtime: bool, with_dlls: bool, cache: Cache | None = None) -> Contents:
    """The libraries at `paths` under `root`. Files that are gone are left out.

    A vendor's runtime is not searched for GPU code. A DLL has to be read through for that, so it is only
    `with_dlls`. Exports are hashed when they are first asked for.
    """
    cache = cache or Cache(None)
    stamps = {path: stamp for path in paths if (stamp := stamp_of(Path(root, path)))}
    key = json.dumps([root, stamps, is_runtime, with_dlls])
    if stored := cache.get("installed", key):
        found = list(map(records.library_from_json, json.loads(stored.body)))
    else:
        found = _read_files(root, list(stamps), is_runtime=is_runtime, with_dlls=with_dlls)
        if cache.folder and len(found) == len(stamps):
            facts = [records.library_to_json(entry, with_exports=False) for entry in found]
            cache.put("installed", key, {}, json.dumps(facts).encode())
    libraries = (_with_exports(entry, Path(root, entry.path), stamps[entry.path], cache) for entry in found)
    return Contents(libraries=tuple(libraries), inspected=not is_runtime)


def stamp_of(file: Path) -> str | None:
    """What changes when the file does."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read_files(root: str, paths: Sequence[str], *, is_runtime: bool, with_dlls: bool) -> list[Library]:
    from gpucheck.binary import library

    found = []
    for path in paths:
        file = Path(root, path)
        with_code = not (is_runtime or naming.is_vendor(path)) and (".so" in file.name or with_dlls)
        with suppress(OSError, ValueError):
            found.append(library.from_disk(path, file, with_code=with_code))
    return found


def _with_exports(entry: Library, file: Path, stamp: str, cache: Cache) -> Library:
    if entry.imports is None:
        return entry
    hashes = partial(_exports, file, stamp, cache if entry.size >= _WORTH_CACHING else Cache(None))
    return replace(entry, exports=Exports(hashes))


def _exports(file: Path, stamp: str, cache: Cache) -> bytes:
    if stored := cache.get("exports", f"{file} {stamp}"):
        return stored.body
    from gpucheck.binary import library

    if packed := library.exports_on_disk(file):
        cache.put("exports", f"{file} {stamp}", {}, packed)
    return packed
