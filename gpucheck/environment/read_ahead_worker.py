"""One process of `read_ahead`. It reads what the loader is likely to ask for, and keeps nothing but the cache."""

import gc
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gpucheck.binary import installed
from gpucheck.data import libraries
from gpucheck.environment.record import native_files
from gpucheck.evidence.installed_startup import installed_startup
from gpucheck.model.binary import Library
from gpucheck.net.cache import Cache


def read(dist_info: Path, cache: Cache, *, is_runtime: bool) -> Sequence[Library]:
    try:
        paths = list(native_files((dist_info / "RECORD").read_text(encoding="utf-8", errors="replace")))
    except OSError:
        return ()
    files = installed.InstalledFiles(str(dist_info.parent), paths, is_runtime)
    return installed.read(files, cache).libraries if paths else ()


def read_further(root: Path, found: Sequence[Library], cache: Cache) -> None:
    """The exports of the libraries that the others link, and the package's source if a library may be missing."""
    needed = {name for library in found for name in library.needed if not libraries.is_always_there(name)}
    lacking = needed - {library.basename for library in found}
    if lacking and not any(libraries.belongs(name, "torch") for name in needed):
        installed_startup(str(root), [library.path for library in found], cache)
    for library in found:
        if library.exports and library.basename in needed and library.size >= installed.WORTH_CACHING:
            _ = library.exports.packed


def main() -> None:
    gc.disable()
    cache_folder, jobs = json.load(sys.stdin)
    cache = Cache(Path(cache_folder))
    found = [read(Path(folder), cache, is_runtime=is_runtime) for folder, is_runtime in jobs]
    os.close(sys.stdout.fileno())
    for (folder, is_runtime), of_package in zip(jobs, found, strict=True):
        if not is_runtime:  # A runtime is not loaded on its own.
            read_further(Path(folder).parent, of_package, cache)


if __name__ == "__main__":
    main()
