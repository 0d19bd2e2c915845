"""The frame of an ELF file: its header, segments, sections and dynamic table.

pyelftools needs a seekable file and builds an object for each symbol: seconds for torch, where this takes
milliseconds. The tests use it as the reference.
"""

import struct
from typing import NamedTuple

from gpucheck.binary.source import Damaged, Segment, Source, Span, offset_of

MAGIC = b"\x7fELF"
MAX_ENTRIES = 4096
NEEDED, HASH, STRTAB, SYMTAB, STRSZ, SONAME, RPATH, RUNPATH = 1, 4, 5, 6, 10, 14, 15, 29
GNU_HASH, VERSYM, FLAGS_1, VERDEF, VERNEED = 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFB, 0x6FFFFFFC, 0x6FFFFFFE
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP, _PT_NOTE = 1, 2, 3, 4
_WRITABLE = 2
_PAGE = 4096
_SHARED_OBJECT = 3
_CPUS = {
    3: "i686",
    8: "mips",
    21: "ppc64",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}


class _ProgramHeader(NamedTuple):
    kind: int
    flags: int
    segment: Segment
    size_in_memory: int


class Elf:
    """An ELF file's header and segments. Its methods raise Damaged, Missing and struct.error."""

    def __init__(self, source: Source) -> None:
        header = source.read(0, 64)
        if header[4] not in (1, 2) or header[5] not in (1, 2):
            raise Damaged("its ELF header is invalid")
        self.source = source
        self.order = "<" if header[5] == 1 else ">"
        self.is_64_bit = header[4] == 2
        fields = struct.unpack_from(self.order + ("16xHH12xQQ6x5H" if self.is_64_bit else "16xHH8xII6x5H"), header)
        kind, machine, start, sections_start, entry_size, count, *sections = fields
        self.cpu = "ppc64le" if (machine, self.order) == (21, "<") else _CPUS.get(machine)
        self.is_library = kind == _SHARED_OBJECT and self.cpu is not None
        self.headers_end: int = start + entry_size * count
        self._section_table = (sections_start, *sections)
        table = source.read(start, entry_size * count)
        self._headers = [self._program_header(table, index * entry_size) for index in range(count)]
        self._loads = [header for header in self._headers if header.kind == _PT_LOAD]
        self.dynamic = next((h.segment for h in self._headers if h.kind == _PT_DYNAMIC and h.segment.size), None)

    def _program_header(self, table: bytes, at: int) -> _ProgramHeader:
        if self.is_64_bit:
            kind, flags, offset, address, size, in_memory = struct.unpack_from(self.order + "IIQQ8xQQ", table, at)
        else:
            kind, offset, address, size, in_memory, flags = struct.unpack_from(self.order + "III4xIII", table, at)
        return _ProgramHeader(kind, flags, Segment(offset, address, size), in_memory)

    def unpack(self, layout: str, at: int) -> tuple[int, ...]:
        return struct.unpack(self.order + layout, self.source.read(at, struct.calcsize("=" + layout)))

    def offset(self, address: int) -> int:
        return offset_of(address, (load.segment for load in self._loads))

    def notes(self) -> list[Span]:
        """Where its notes and the name of its interpreter lie."""
        return sorted(header.segment.span for header in self._headers if header.kind in (_PT_NOTE, _PT_INTERP))

    def appended(self) -> list[Span]:
        """The segments that patchelf added for the tables that it moved.

        A linker ends with the segment that holds `.bss`, which is larger in memory than in the file, or with
        one for large data. patchelf makes room for its segment's header by moving what followed the headers.
        """
        if any(0 <= note.start - self.headers_end < 8 for note in self.notes()) and self.headers_end < _PAGE:
            return []
        writable = [load for load in self._loads if load.flags & _WRITABLE]
        with_bss = [index for index, load in enumerate(writable) if load.size_in_memory > load.segment.size]
        return [load.segment.span for load in writable[max(with_bss, default=0) + 1 :]]

    def dynamic_entries(self) -> list[tuple[int, int]]:
        """The tags and values of the dynamic table."""
        if self.dynamic is None:
            return []
        entry = struct.Struct(self.order + ("qQ" if self.is_64_bit else "iI"))
        count = min(self.dynamic.size // entry.size, MAX_ENTRIES)
        entries = []
        for tag, value in entry.iter_unpack(self.source.read(self.dynamic.offset, count * entry.size)):
            if tag == 0:
                break
            entries.append((tag, value))
        return entries

    def sections(self, *names: bytes) -> list[Span] | None:
        """Where the sections with these names lie; None without a section table."""
        start, entry_size, count, names_index = self._section_table
        if not start or names_index >= count:
            return None
        table = self.source.read(start, entry_size * count)
        layout = struct.Struct(self.order + ("I20xQQ" if self.is_64_bit else "I12xII"))
        headers = [layout.unpack_from(table, index * entry_size) for index in range(count)]
        strings = self.source.read(*headers[names_index][1:])
        wanted = tuple(name + b"\0" for name in names)
        return [
            Span(start, min(start + size, self.source.size))
            for name, start, size in headers
            if strings.startswith(wanted, name)
        ]
