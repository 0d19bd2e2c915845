"""Reads a zip archive by ranges. Unlike `zipfile`, it bounds what lying headers can cost."""

import re
import struct
from array import array
from bisect import bisect_right
from collections.abc import Iterator

import zstandard

from gpucheck.binary.inflow import Inflow, Member, unsound
from gpucheck.errors import Unreadable
from gpucheck.net.files import File
from gpucheck.text import clip, size_text

MAX_ENTRIES = 300_000
MAX_DIRECTORY_BYTES = 48 * 10**6
_END = struct.Struct("<4s6xHIIH")
_END64 = struct.Struct("<4s28xQQQ")
_ENTRY = struct.Struct("<8xHH4xIIIHH10xI")
_ENTRY_EXTENT = struct.Struct("<4s10xH4xIIHHH8xI")  # an entry without what only reading its member needs
_IN_ZIP64_FIELD = 0xFFFFFFFF


def inflation_limit(packed: int) -> int:
    """The most that so many bytes may unpack to: far above any real archive, and over in about a second."""
    return 50 * packed + 512 * 10**6


class Zip:
    """A zip archive whose directory has been read. Raises Unreadable.

    A search for a fix opens hundreds, with up to 40,000 members each, and needs few of those. So the directory is held
    compressed, and a member is parsed when it is asked for.
    """

    def __init__(self, file: File) -> None:
        self.file = file
        try:
            start, self.directory_size = self._find_directory()
            directory = file.read(start, start + self.directory_size)
            self._starts, self.newest_day = self._walk(directory)  # MS-DOS packs a later day as greater.
        except struct.error:
            raise self.damaged("its directory is cut short") from None
        self._directory = bytearray(zstandard.compress(directory, 1))  # Uncopied, it keeps the room of its input.

    def members(self, having: str | None = None) -> Iterator[Member]:
        """All of them, or those whose path has a match of this ASCII pattern. The others are not parsed."""
        directory = zstandard.decompress(self._directory)
        if having is None:
            return (_member(directory, at) for at in self._starts)
        hits = (match.start() for match in re.finditer(having.encode(), directory))
        starts = dict.fromkeys(self._starts[bisect_right(self._starts, hit) - 1] for hit in hits)
        return (member for at in starts if re.search(having, (member := _member(directory, at)).path))

    def damaged(self, cause: str) -> Unreadable:
        return unsound(self.file, cause)

    def read(self, member: Member, limit: int) -> bytes:
        """All of a small member."""
        if max(member.size, member.packed) > limit:
            raise Unreadable(self.file.name, f"{clip(member.path)} is larger than the limit of {size_text(limit)}")
        return b"".join(Inflow(self.file, member))

    def _find_directory(self) -> tuple[int, int]:
        """Its start and length."""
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
        return start, length

    def _walk(self, directory: bytes) -> tuple["array[int]", int]:
        """Check each entry. Return where they start, and the latest day among them."""
        starts, unpack = array("L"), _ENTRY_EXTENT.unpack_from
        at = claimed = newest_day = 0
        while at < len(directory) and len(starts) <= MAX_ENTRIES:
            magic, day, packed, whole, name, extra, comment, offset = unpack(directory, at)
            if magic != b"PK\x01\x02":
                raise self.damaged("its directory is damaged")
            claimed += _member(directory, at).packed if _IN_ZIP64_FIELD in (whole, packed, offset) else packed
            if day > newest_day:
                newest_day = day
            starts.append(at)
            at += _ENTRY.size + name + extra + comment
        if len(starts) > MAX_ENTRIES:
            raise self.damaged(f"it is past the limit of {MAX_ENTRIES:,} entries")
        if claimed > self.file.size:
            raise self.damaged("its members claim more bytes than the file has")
        return starts, newest_day


def _member(directory: bytes, at: int) -> Member:
    flags, method, crc, packed, whole, name, extra, offset = _ENTRY.unpack_from(directory, at)
    name_end = at + _ENTRY.size + name
    path = directory[name_end - name : name_end].decode(errors="replace").replace("\\", "/")
    if _IN_ZIP64_FIELD in (whole, packed, offset):
        whole, packed, offset = _zip64_values(directory[name_end : name_end + extra], (whole, packed, offset))
    return Member(path, offset, packed, whole, -1 if flags & 1 else method, crc)


def _zip64_values(extra: bytes, values: tuple[int, ...]) -> tuple[int, ...]:
    """The values, with those that were too large for their field taken from the entry's extra data."""
    at = 0
    while (field := struct.unpack_from("<HH", extra, at))[0] != 1:
        at += 4 + field[1]
    wide = iter(struct.unpack_from(f"<{values.count(_IN_ZIP64_FIELD)}Q", extra, at + 4))
    return tuple(next(wide) if value == _IN_ZIP64_FIELD else value for value in values)
