"""Reads what an installed package does as it is imported, and remembers that until one of its files changes."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from gpucheck.binary.installed import stamp_of
from gpucheck.loader.startup import MAX_SOURCE_BYTES, Startup, scan
from gpucheck.net.cache import Cache


def installed_startup(root: str, libraries: Sequence[str], cache: Cache) -> Startup:
    key = json.dumps([root, libraries])
    if stored := cache.get("startups", key):
        old_stamps, startup = json.loads(stored.body)
        if all(stamp_of(root, path) == stamp for path, stamp in old_stamps.items()):
            return Startup.from_json(startup)
    stamps: dict[str, str | None] = {}  # None for a file that was looked for, and is not there

    def read(paths: Collection[str]) -> dict[str, bytes]:
        stamps.update({path: stamp_of(root, path) for path in paths})
        return _contents(root, [path for path in paths if stamps[path]])

    found = scan(libraries, read)
    cache.put("startups", key, {}, json.dumps([stamps, found.to_json()]).encode())
    return found


def _contents(root: str, paths: Collection[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        with suppress(OSError), Path(root, path).open("rb") as file:
            found[path] = file.read(MAX_SOURCE_BYTES)
    return found
