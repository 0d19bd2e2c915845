"""The content of one member of a zip archive, inflated as it is fetched."""

import struct
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from gpucheck.errors import Unreadable
from gpucheck.net.files import LARGEST_BLOCK, File, RemoteFile, blocks
from gpucheck.text import clip

if TYPE_CHECKING or not find_spec("isal"):
    import zlib
else:
    from isal import isal_zlib as zlib  # It is twice as fast, and is installed wherever it has a wheel.

STEP = 1 << 20
STORED, _DEFLATED = 0, 8
_LOCAL = struct.Struct("<4s22xHH")
# The local header's length is unknown until it is read, so the first request allows for a usual one.
LOCAL_HEADER_ROOM = _LOCAL.size + 512
_FIRST_SMALL_BLOCK = 40_000  # Most libraries' tables end within it.


class Member(NamedTuple):
    """An entry of a zip archive's directory."""

    path: str
    offset: int
    packed: int
    size: int
    method: int
    crc: int


class SampleEnd(Exception):
    """The allowance for a member ran out before its end."""


def unsound(file: File, cause: str) -> Unreadable:
    return Unreadable(file.name, f"not a sound zip archive: {cause}")


class Inflow:
    """One member's content, in bounded steps. Raises SampleEnd once `allowance` packed bytes are used up.

    A `thrifty` one starts with small requests, for a reader that may stop at any moment.
    """

    def __init__(self, file: File, member: Member, allowance: int | None = None, *, thrifty: bool = False) -> None:
        self.fetched = 0
        self.allowance = member.packed if allowance is None else allowance
        is_remote = isinstance(getattr(file, "origin", file), RemoteFile)
        self._reads_ahead = is_remote and not thrifty and member.packed > 4 * LARGEST_BLOCK
        self._is_thrifty = thrifty
        self._is_stopped = False
        self._last_block = 0
        self._file = file
        self._member = member

    @property
    def spent(self) -> int:
        """The bytes fetched, with the block that may have been fetched ahead."""
        ahead = LARGEST_BLOCK if self._reads_ahead else 0
        return min(self.fetched + ahead, self.allowance, self._member.packed)

    def stop_after_this_block(self) -> None:
        self._is_stopped = True

    def affords(self, unpacked: int) -> bool:
        """An estimate, by the member's own ratio of compression. It counts the block in hand as unread."""
        left = self.allowance - self.fetched + self._last_block
        return unpacked * self._member.packed <= left * self._member.size

    def __iter__(self) -> Iterator[bytes]:
        member = self._member
        if member.method not in (STORED, _DEFLATED):
            raise self._damaged("is encrypted, or packed by a method that wheels do not use")
        size = crc = 0
        try:
            for chunk in self.packed() if member.method == STORED else self._inflated():
                size += len(chunk)
                if size > member.size:
                    raise self._damaged("is larger than its header says")
                crc = zlib.crc32(chunk, crc)
                yield chunk
        except zlib.error:
            raise self._damaged("is corrupt") from None
        if (size, crc) != (member.size, member.crc):
            raise self._damaged("does not match its size and checksum")

    def _inflated(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        for block in self.packed():
            for at in range(0, len(block), STEP // 4):
                rest = block[at : at + STEP // 4]
                while rest and not inflater.eof:
                    yield inflater.decompress(rest, STEP)
                    rest = inflater.unconsumed_tail
        yield inflater.flush()

    def packed(self) -> Iterator[bytes]:
        """The content as the archive holds it."""
        wanted = min(self._member.packed, self.allowance)
        start, first = self._first_block(min(wanted, _FIRST_SMALL_BLOCK if self._is_thrifty else STEP))
        self.fetched = self._last_block = len(first)
        yield first
        if self._is_thrifty:
            rest = self._growing_blocks(start, wanted)
        else:
            rest = blocks(self._file, start + self.fetched, start + wanted, ahead=self._reads_ahead)
        while not self._is_stopped and (block := next(rest, b"")):
            self._last_block = len(block)
            self.fetched += len(block)
            yield block
        if self.fetched < self._member.packed:
            raise SampleEnd

    def _first_block(self, length: int) -> tuple[int, bytes]:
        """Where the packed content starts, and about `length` bytes of it."""
        file, member = self._file, self._member
        stop = min(file.size, member.offset + LOCAL_HEADER_ROOM + length)
        first = file.read(member.offset, stop) if member.offset < stop else b""
        if len(first) < _LOCAL.size or not first.startswith(b"PK\x03\x04"):
            raise self._damaged("is not where the directory says")
        header = _LOCAL.size + sum(_LOCAL.unpack_from(first)[1:])
        if member.offset + header + member.packed > file.size:
            raise self._damaged("runs past the end of the file")
        return member.offset + header, first[header : header + member.packed]

    def _growing_blocks(self, start: int, wanted: int) -> Iterator[bytes]:
        """Each as large as all before it, so that at most half of what was fetched is wasted."""
        while self.fetched < wanted:
            length = min(max(self.fetched, _FIRST_SMALL_BLOCK), LARGEST_BLOCK // 2, wanted - self.fetched)
            yield self._file.read(start + self.fetched, start + self.fetched + length)

    def _damaged(self, cause: str) -> Unreadable:
        return unsound(self._file, f"{clip(self._member.path)} {cause}")
