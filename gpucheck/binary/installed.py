"""Reads the libraries of an installed package."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gpucheck.binary import library, naming
from gpucheck.model.binary import Contents, Library
from gpucheck.net.cache import Cache


def read(root: str, paths: Sequence[str], *, is_runtime: bool, with_dlls: bool, cache: Cache | None = None) -> Contents:
    """The libraries at `paths` under `root`. Files that are gone are left out.

    A vendor's runtime is not searched for GPU code. A DLL has to be read through, so it is only `with_dlls`.
    """
    found = []
    for path in paths:
        with suppress(OSError, ValueError):
            file = Path(root, path)
            if is_runtime or naming.is_vendor(path) or not (".so" in file.name or with_dlls):
                found.append(Library(path=path, size=file.stat().st_size))
            else:
                found.append(_with_run_path(library.from_disk(path, file), file))
    return Contents(libraries=tuple(found), inspected=not is_runtime)


def _with_run_path(entry: Library, file: Path) -> Library:
    """Notes which needed libraries its own run path leads to."""
    folders = [Path(re.sub(r"\$\{?ORIGIN\}?", lambda _: str(file.parent), path)) for path in entry.search_paths]
    found = (name for name in entry.needed if any(os.path.exists(folder / name) for folder in folders))  # noqa: PTH110
    return replace(entry, on_run_path=tuple(found))
