"""Reads a zip archive by ranges. Unlike `zipfile`, it bounds what lying headers can cost."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.errors import Unreadable
from gpucheck.net.files import LARGEST_BLOCK, File, RemoteFile, blocks
from gpucheck.text import clip, size_text

MAX_ENTRIES = 300_000
MAX_DIRECTORY_BYTES = 48 * 10**6
STEP = 1 << 20
STORED, _DEFLATED = 0, 8
_END = struct.Struct("<4s6xHIIH")
_END64 = struct.Struct("<4s28xQQQ")
_ENTRY = struct.Struct("<4s4xHH2xHIIIHHH8xI")
_LOCAL = struct.Struct("<4s22xHH")
_IN_ZIP64_FIELD = 0xFFFFFFFF
_LOCAL_HEADER_ROOM = _LOCAL.size + 512


class Member(NamedTuple):
    path: str
    offset: int
    packed: int
    size: int
    method: int
    crc: int
    day: int = 0  # as MS-DOS packs it, so that a later one is greater


def inflation_limit(packed: int) -> int:
    """Far above any real archive, and low enough that a bomb is over in about a second."""
    return 50 * packed + 512 * 10**6


class SampleEnd(Exception):
    """The allowance for a member ran out before its end."""


class Zip:
    def __init__(self, file: File) -> None:
        self.file = file
        self.directory_size = 0
        try:
            self.members = self._directory()
        except struct.error:
            raise self.damaged("its directory is cut short") from None
        if sum(member.packed for member in self.members) > file.size:
            raise self.damaged("its members claim more bytes than the file has")

    def damaged(self, cause: str) -> Unreadable:
        return Unreadable(self.file.name, f"not a sound zip archive: {cause}")

    def read(self, member: Member, limit: int) -> bytes:
        if max(member.size, member.packed) > limit:
            raise Unreadable(self.file.name, f"{clip(member.path)} is larger than the limit of {size_text(limit)}")
        return b"".join(Inflow(self, member))

    def _directory(self) -> list[Member]:
        size = self.file.size
        tail = self.file.read(max(0, size - (1 << 16)), size)
        at = tail.rfind(b"PK\x05\x06")
        if at < 0:
            raise self.damaged("its end is missing, so it is cut short or no zip at all")
        _, count, length, start, _ = _END.unpack_from(tail, at)
        if at >= 20 and tail[at - 20 : at - 16] == b"PK\x06\x07":
            (end64,) = struct.unpack_from("<Q", tail, at - 12)
            record = self.file.read(end64, end64 + _END64.size) if end64 + _END64.size <= size else b""
            magic, count, length, start = _END64.unpack(record)
            if magic != b"PK\x06\x06":
                raise self.damaged("its Zip64 record is missing")
        if start + length > size or count * _ENTRY.size > length:
            raise self.damaged("its directory does not fit the file")
        if count > MAX_ENTRIES or length > MAX_DIRECTORY_BYTES:
            raise self.damaged(f"it is past the limit of {MAX_ENTRIES:,} entries or {size_text(MAX_DIRECTORY_BYTES)}")
        self.directory_size = length
        directory = self.file.read(start, start + length)
        members: list[Member] = []
        at = 0
        while at < length and len(members) <= MAX_ENTRIES:
            entry = _ENTRY.unpack_from(directory, at)
            magic, flags, method, day, crc, packed, whole, name, extra, comment, offset = entry
            if magic != b"PK\x01\x02":
                raise self.damaged("its directory is damaged")
            at += _ENTRY.size + name
            path = directory[at - name : at].decode(errors="replace").replace("\\", "/")
            if _IN_ZIP64_FIELD in (whole, packed, offset):
                whole, packed, offset = _zip64_values(directory[at : at + extra], (whole, packed, offset))
            at += extra + comment
            members.append(Member(path, offset, packed, whole, -1 if flags & 1 else method, crc, day))
        if len(members) > MAX_ENTRIES:
            raise self.damaged(f"it is past the limit of {MAX_ENTRIES:,} entries")
        return members


def _zip64_values(extra: bytes, values: tuple[int, ...]) -> tuple[int, ...]:
    at = 0
    while (field := struct.unpack_from("<HH", extra, at))[0] != 1:
        at += 4 + field[1]
    wide = iter(struct.unpack_from(f"<{values.count(_IN_ZIP64_FIELD)}Q", extra, at + 4))
    return tuple(next(wide) if value == _IN_ZIP64_FIELD else value for value in values)


class Inflow:
    """One member's content, in bounded steps. Raises SampleEnd once `allowance` packed bytes are used up."""

    def __init__(self, archive: Zip, member: Member, allowance: int | None = None) -> None:
        self.fetched = 0
        self.allowance = member.packed if allowance is None else allowance
        self._reads_ahead = member.packed > 4 * LARGEST_BLOCK and isinstance(archive.file, RemoteFile)
        self._is_stopped = False
        self._last_block = 0
        self._archive = archive
        self._member = member

    @property
    def spent(self) -> int:
        """With the block that may have been fetched ahead."""
        return min(self.fetched + LARGEST_BLOCK * self._reads_ahead, self.allowance, self._member.packed)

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
            for chunk in self._packed() if member.method == STORED else self._inflated():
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
        for block in self._packed():
            for at in range(0, len(block), STEP // 4):
                rest = block[at : at + STEP // 4]
                while rest and not inflater.eof:
                    yield inflater.decompress(rest, STEP)
                    rest = inflater.unconsumed_tail
        yield inflater.flush()

    def _packed(self) -> Iterator[bytes]:
        file, member = self._archive.file, self._member
        wanted = min(member.packed, self.allowance)
        # The local header's length is unknown until it is read, so the first request allows for a usual one.
        first_stop = min(file.size, member.offset + _LOCAL_HEADER_ROOM + min(wanted, STEP))
        first = file.read(member.offset, first_stop) if member.offset < first_stop else b""
        if len(first) < _LOCAL.size or not first.startswith(b"PK\x03\x04"):
            raise self._damaged("is not where the directory says")
        header = _LOCAL.size + sum(_LOCAL.unpack_from(first)[1:])
        start = member.offset + header
        if start + member.packed > file.size:
            raise self._damaged("runs past the end of the file")
        first = first[header : header + member.packed]
        self.fetched = self._last_block = len(first)
        yield first
        rest = blocks(file, start + self.fetched, start + wanted, ahead=self._reads_ahead)
        while not self._is_stopped and (block := next(rest, b"")):
            self._last_block = len(block)
            self.fetched += len(block)
            yield block
        if self.fetched < member.packed:
            raise SampleEnd

    def _damaged(self, cause: str) -> Unreadable:
        return self._archive.damaged(f"{clip(self._member.path)} {cause}")
