"""One process of `read_ahead`. It reads what the loader is likely to ask for, and keeps nothing but the cache."""

import gc
import json
import sys
from contextlib import suppress
from pathlib import Path

from gpucheck.binary import installed
from gpucheck.data import libraries
from gpucheck.environment.record import native_files
from gpucheck.evidence.installed_startup import installed_startup
from gpucheck.net.cache import Cache


def read(dist_info: Path, cache: Cache, *, is_runtime: bool) -> None:
    root = str(dist_info.parent)
    paths = list(native_files((dist_info / "RECORD").read_text(encoding="utf-8", errors="replace")))
    found = installed.read(installed.InstalledFiles(root, paths, is_runtime), cache).libraries if paths else ()
    needed = {name for library in found for name in library.needed if not libraries.is_always_there(name)}
    for library in found:
        if library.exports and library.basename in needed and library.size >= installed.WORTH_CACHING:
            _ = library.exports.packed
    # A package's source is read only where a library may be missing.
    lacking = needed - {library.basename for library in found}
    if lacking and not is_runtime and not any(libraries.belongs(name, "torch") for name in needed):
        installed_startup(root, [library.path for library in found], cache)


if __name__ == "__main__":
    gc.disable()
    cache_folder, jobs = json.load(sys.stdin)
    for folder, is_runtime in jobs:
        with suppress(OSError):
            read(Path(folder), Cache(Path(cache_folder)), is_runtime=is_runtime)
