"""A library's bytes by position, for the parsers of its headers: all of a mapped file, or parts of a stream."""

import mmap
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

Buffer = bytes | bytearray | mmap.mmap
MAX_TABLE = 256 << 20  # TensorFlow's names are 99 MB.
_MAX_SHARING = 16  # A name can be the end of another, and several versions of a symbol share one.
_BATCH = 256  # names
_MAX_NAME = 1 << 20  # One of its run paths is 21,500 characters.


class Damaged(Exception):
    """A header of a library contradicts the file."""


class Missing(Exception):
    """These bytes of a stream, which end at `stop`, have not come yet or were not kept."""

    def __init__(self, stop: int) -> None:
        self.stop = stop


class Span(NamedTuple):
    start: int
    stop: int


class Strings(NamedTuple):
    """A table of strings that end in NUL, left where it lies in a larger buffer."""

    buffer: Buffer
    start: int
    stop: int

    def raw(self, offset: int) -> bytes:
        start = self.start + offset
        end = self.buffer.find(b"\0", start, min(self.stop, start + _MAX_NAME))
        if end < 0:
            raise Damaged("a name lies outside its table")
        return bytes(self.buffer[start:end])

    def each(self, offsets: list[int]) -> Iterator[bytes | bytearray]:
        """Many strings, three times as fast as by `raw`."""
        buffer, start, stop = self
        if offsets:
            self.raw(max(offsets))  # If the last one ends, they all do.
        budget = _MAX_SHARING * (stop - start)
        for first in range(0, len(offsets), _BATCH):
            starts = [start + offset for offset in offsets[first : first + _BATCH]]
            ends = list(map(buffer.find, repeat(b"\0"), starts))
            budget -= sum(ends) - sum(starts)
            if budget < 0:
                raise Damaged("its names overlap more than any real ones")
            yield from [buffer[begin:end] for begin, end in zip(starts, ends, strict=True)]

    def text(self, offset: int) -> str:
        return self.raw(offset).decode(errors="replace")

    def find(self, part: bytes, offset: int = 0) -> int:
        """The offset in the table, or a negative number."""
        return self.buffer.find(part, self.start + offset, self.stop) - self.start


class Source:
    """The parts of a file of `size` bytes that are at hand, each with its position."""

    def __init__(self, size: int, parts: Iterable[tuple[int, Buffer]]) -> None:
        self.size = size
        self._parts = list(parts)

    def read(self, start: int, length: int) -> bytes:
        buffer, start, stop = self.strings(start, length)
        return bytes(buffer[start:stop])

    def read_up_to(self, start: int, length: int) -> bytes:
        """Shorter at the end of the file."""
        return self.read(start, max(0, min(length, self.size - start)))

    def strings(self, start: int, length: int) -> Strings:
        """These bytes without a copy."""
        if start < 0 or start + length > self.size:
            raise Damaged("a header points past the end of the file")
        if length > MAX_TABLE:
            raise Damaged("a table is larger than any real one")
        for position, buffer in self._parts:
            if position <= start and start + length <= position + len(buffer):
                return Strings(buffer, start - position, start - position + length)
        raise Missing(start + length)


class Segment(NamedTuple):
    """A part of the file that the loader maps to an address."""

    offset: int
    address: int
    size: int

    @property
    def span(self) -> Span:
        return Span(self.offset, self.offset + self.size)


def offset_of(address: int, segments: Iterable[Segment]) -> int:
    for segment in segments:
        if segment.address <= address < segment.address + segment.size:
            return segment.offset + address - segment.address
    raise Damaged("a table lies outside every segment")
