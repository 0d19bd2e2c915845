"""Walks a tar archive in one forward pass: sdists and conda packages."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple, cast

from gpucheck.binary.inflow import STEP
from gpucheck.binary.zips import MAX_ENTRIES, inflation_limit
from gpucheck.errors import Unreadable
from gpucheck.text import size_text

_MAX_HEADER_BYTES = 1 << 20


class TarMember(NamedTuple):
    """A file in a tar archive, while the walk stands at it."""

    path: str
    size: int
    chunks: Iterator[bytes]  # valid until the next member is asked for


class _Chunks(io.RawIOBase):
    """Chunks as a file that can only be read forward."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            chunk = next(self._chunks, None)
            if chunk is None:
                return 0
            self._rest = memoryview(chunk)
        length = min(len(buffer), len(self._rest))
        buffer[:length], self._rest = self._rest[:length], self._rest[length:]
        return length


class _BoundedHeader(tarfile.TarInfo):
    """A header of bounded size: `tarfile` reads a long name or a pax header whole, however large."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.type in (b"L", b"K", b"x", b"g", b"X") and self.size > _MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is larger than 1 MB")
        return super()._proc_member(archive)  # type: ignore[misc]


def members(name: str, packed: Iterable[bytes], packed_size: int) -> Iterator[TarMember]:
    """The regular files, and links as empty files."""
    import zstandard

    damage = (
        tarfile.TarError,
        OSError,
        EOFError,
        ValueError,
        RecursionError,
        zlib.error,
        lzma.LZMAError,
        zstandard.ZstdError,
    )

    def content(file: IO[bytes] | None) -> Iterator[bytes]:
        try:
            while file and (chunk := file.read(STEP)):
                yield chunk
        except damage as error:
            raise Unreadable(name, f"not a sound tar archive: {error}") from None

    limit = inflation_limit(packed_size)
    try:
        with tarfile.open(fileobj=_unpacked(packed), mode="r|", bufsize=1 << 16, tarinfo=_BoundedHeader) as archive:
            for count, member in enumerate(archive):
                if count > MAX_ENTRIES or member.offset_data + member.size > limit:
                    raise Unreadable(name, f"past the limit of {MAX_ENTRIES:,} entries or {size_text(limit)} unpacked")
                if not member.isdir():
                    file = archive.extractfile(member) if member.isreg() else None
                    yield TarMember(member.name.removeprefix("./"), member.size, content(file))
    except damage as error:
        raise Unreadable(name, f"not a sound tar archive: {error}") from None


def _unpacked(packed: Iterable[bytes]) -> IO[bytes]:
    """The plain tar, inflated only as far as it is read. `tarfile` would inflate each block whole."""
    import zstandard

    raw = io.BufferedReader(_Chunks(packed))
    magic = raw.peek(4)[:4]
    if magic.startswith(b"\x1f\x8b"):
        return cast("IO[bytes]", gzip.GzipFile(fileobj=raw))
    if magic.startswith(b"BZh"):
        return bz2.BZ2File(raw)
    if magic == b"\x28\xb5\x2f\xfd":
        return zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
    return lzma.LZMAFile(raw) if magic in (b"\xfd7zX", b"\x5d\0\0\x80") else raw
