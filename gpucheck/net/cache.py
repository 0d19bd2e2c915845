"""A small disk cache. Every failure of it is a miss: it may speed a run up, never change one."""

import hashlib
import json
import os
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = "v13"  # Raise it when an entry's shape, or what a reader finds in a page or a binary, changes.
MAX_BYTES = 512 * 10**6
_PRUNE_EVERY = 20 * 10**6  # bytes written


class Entry(NamedTuple):
    """What is kept under one key: facts as JSON, and bytes."""

    facts: dict[str, Any]
    body: bytes


def default_folder() -> Path:
    """The user's cache folder for gpucheck, where the OS has it."""
    import platformdirs

    return platformdirs.user_cache_path("gpucheck", appauthor=False)


class Cache:
    """Entries by kind and key, a file for each. Without a folder it keeps nothing."""

    def __init__(self, folder: Path | None, max_bytes: int = MAX_BYTES) -> None:
        self.folder = folder / FORMAT if folder else None
        self._max_bytes = max_bytes
        self._written = 0

    def get(self, kind: str, key: str) -> Entry | None:
        """The entry; None if it is absent or damaged."""
        if self.folder is None:
            return None
        try:
            checksum, _, content = _path(self.folder, kind, key).read_bytes().partition(b"\n")
            if int(checksum) != zlib.crc32(content):
                return None
            facts, _, body = content.partition(b"\n")
            return Entry(json.loads(facts), body)
        except (OSError, ValueError):
            return None

    def put(self, kind: str, key: str, facts: dict[str, Any], body: bytes = b"") -> None:
        """Keep an entry, if there is room."""
        if self.folder is None:
            return
        path = _path(self.folder, kind, key)
        # Written aside and renamed, so that a parallel or killed run never sees half an entry.
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        content = json.dumps(facts).encode() + b"\n" + body
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(b"%d\n%b" % (zlib.crc32(content), content))
            draft.replace(path)
            self._written += len(content)
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def subfolder(self, name: str) -> Path | None:
        """A writable folder for a library that keeps a cache of its own, under the same size bound."""
        if self.folder is None:
            return None
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / name).mkdir(exist_ok=True)
            if os.access(self.folder / name, os.W_OK):
                self._written += _PRUNE_EVERY
                return self.folder / name
        return None

    def prune(self) -> None:
        """Drop the oldest entries once the cache is past its bound."""
        if self.folder is None or not self._written:
            return
        stamp = self.folder / "pruned"
        if self._written < min(_PRUNE_EVERY, self._max_bytes // 20) and _is_recent(stamp):
            return
        entries = []
        with suppress(OSError):
            stamp.touch()
            entries = _files(self.folder)
        excess = sum(size for _, size, _ in entries) - self._max_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
                excess -= size


def _is_recent(stamp: Path) -> bool:
    try:
        return time.time() - stamp.stat().st_mtime < 3600
    except OSError:
        return False


def _files(folder: Path) -> list[tuple[float, int, Path]]:
    """The time, size and path of every entry. Another run may remove some meanwhile."""
    files = []
    with suppress(OSError):
        for path in folder.glob("*/**/*"):
            with suppress(OSError):
                if path.is_file():
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
    return files


def _path(folder: Path, kind: str, key: str) -> Path:
    return folder.joinpath(kind, hashlib.sha256(key.encode(errors="replace")).hexdigest()[:40])
