"""Keeps, of a library that streams by, the parts that its linkage is read from."""

from contextlib import suppress

from gpucheck.binary import elf, elf_head, linkage, pe
from gpucheck.binary.source import MAX_TABLE, Missing, Source, Span
from gpucheck.model.binary import Library

# Where the tables at the start were not recognised, this much of it is kept in the hope that they are there.
_HEAD = 16 << 20
_AROUND_TABLE = 8 << 20


class Follower:
    """Is fed a library from its start. The headers decide what else is kept. Its methods raise Damaged."""

    def __init__(self, path: str, size: int) -> None:
        self.position = 0
        self.has_head = False  # The tables at the start have come.
        self.may_open_capsules = True  # until the names at the start show that it does not
        self.tables_end: int | None = None  # Known once the start has been looked at.
        self._path = path
        self._size = size
        self._start = bytearray()
        self._wanted = min(64, size)  # How much of the start is needed to go on.
        self._kept: list[tuple[Span, bytearray]] = []

    @property
    def has_tables(self) -> bool:
        """Whether every table that the loader reads has come."""
        return self.tables_end is not None and self.position >= self.tables_end

    def feed(self, chunk: bytes) -> None:
        if self.tables_end is None:
            self._start += chunk
            if len(self._start) >= self._wanted:
                self._look_at_start()
        else:
            for span, kept in self._kept:
                at = span.start + len(kept) - self.position
                if 0 <= at < len(chunk):
                    kept += memoryview(chunk)[at : span.stop - self.position]
        self.position += len(chunk)

    def library(self) -> Library:
        """The linkage, as far as what has come tells it."""
        source = Source(self._size, [(0, self._start), *((span.start, kept) for span, kept in self._kept)])
        with suppress(Missing):
            return linkage.read(self._path, source)
        return linkage.from_head(self._path, source)

    def _look_at_start(self) -> None:
        try:
            with linkage.whole_headers():
                spans = self._spans(Source(self._size, [(0, self._start)]))
        except Missing as missing:
            if missing.stop <= MAX_TABLE:
                self._wanted = missing.stop
                return
            spans = []
        self.tables_end = min(self._size, max((span.stop for span in spans), default=0))
        first, *others = _merged([Span(0, max(_HEAD, len(self._start))), *spans])
        self._kept = [(first, self._start), *((span, bytearray()) for span in others)]

    def _spans(self, source: Source) -> list[Span]:
        """Where the tables lie that are not at the start."""
        magic = source.read_up_to(0, 4)
        if magic.startswith(pe.MAGIC):
            table = pe.Pe(source).import_table
            return [] if table is None else [Span(max(0, table - _AROUND_TABLE), table + _AROUND_TABLE)]
        if magic != elf.MAGIC:
            return []
        try:
            file = elf.Elf(source)
        except Missing as missing:
            if missing.stop <= _HEAD:
                raise
            return [Span(missing.stop - _HEAD, self._size)]  # patchelf can move even the segments' headers.
        if file.dynamic is None:
            return []
        if head := elf_head.locate(file):
            self.has_head = True
            self.may_open_capsules = linkage.opens_capsules(head.strings)
            return [file.dynamic.span]
        near = Span(max(0, file.dynamic.offset - _AROUND_TABLE), file.dynamic.offset + _AROUND_TABLE)
        return [near, *file.appended()]


def _merged(spans: list[Span]) -> list[Span]:
    """In order, without overlaps, and cut off where they would pass a bound on memory."""
    merged: list[Span] = []
    room = MAX_TABLE + _HEAD
    for span in sorted(spans):
        start = merged.pop() if merged and span.start <= merged[-1].stop else Span(span.start, span.start)
        more = min(room, max(0, span.stop - start.stop))
        room -= more
        merged.append(Span(start.start, start.stop + more))
    return merged
