"""The symbols and symbol versions of an ELF library, once the place of their tables is known."""

import re
import sys
from array import array
from collections.abc import Iterator
from itertools import compress
from operator import mul, not_
from typing import NamedTuple
from zlib import crc32

from gpucheck.binary.elf import MAX_ENTRIES, Elf
from gpucheck.binary.source import Damaged, Source, Strings
from gpucheck.model.symbols import Symbol, VersionNeed, pack_hashes

SYMBOL_SIZE = 24  # in a 64-bit file
HIDDEN = 0x8000  # in a symbol's version: it is not the default one
_FIRST_VERSION = 2  # 0 and 1 mean that a symbol has none
_WEAK_VERSION = 2
_GLOBAL = 1  # A binding: 0 is local and 2 weak.
_BINDING = bytes(info >> 4 for info in range(256))
_RUNTIME_VERSIONS = ("GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_")
# An empty entry, the local symbols, then the others: each with a known type, and a value and size that fit in memory.
_SYMBOLS = re.compile(
    rb"\0{24}(?:.{4}[\x01-\x06][\0-\3].{8}\0\0.{5}\0\0\0)*+"
    rb"(?:.{4}[\x10-\x16\x1a\x20-\x26\x2a\xa1\xa6][\0-\3\x80].{8}\0\0.{5}\0\0\0)*+",
    re.DOTALL,
)


class Tables(NamedTuple):
    """Where the tables that the loader binds by lie in the file."""

    strings: Strings
    symbols: int | None = None
    symbol_count: int = 0
    symbol_versions: int | None = None
    definitions: int | None = None
    needs: int | None = None


class VersionEntry(NamedTuple):
    """A version that is defined or needed. Names are offsets into the strings."""

    number: int  # by which symbols refer to it
    name: int
    name_hash: int
    end: int  # of the entry, in the file
    file: int = 0
    is_weak: bool = False


def definitions(elf: Elf, at: int | None) -> Iterator[VersionEntry]:
    """The entries of `.gnu.version_d`. The first is the library's own name."""
    for _ in range(MAX_ENTRIES):
        if at is None:
            return
        number, names, name_hash, first, following = elf.unpack("4xHHIII", at)
        yield VersionEntry(number, elf.unpack("I", at + first)[0], name_hash, at + first + 8 * names)
        at = at + following if following else None
    raise Damaged("its table of symbol versions does not end")


def needs(elf: Elf, at: int | None) -> Iterator[VersionEntry]:
    """The entries of `.gnu.version_r`."""
    steps = 0
    while at is not None:
        names, file, first, following = elf.unpack("2xHIII", at)
        steps += names + 1
        if steps > MAX_ENTRIES:
            raise Damaged("its table of symbol versions does not end")
        entry = at + first
        for _ in range(names):
            name_hash, flags, number, name, step = elf.unpack("IHHII", entry)
            yield VersionEntry(number & ~HIDDEN, name, name_hash, entry + 16, file, bool(flags & _WEAK_VERSION))
            entry += step
        at = at + following if following else None


def version_needs(elf: Elf, tables: Tables) -> tuple[VersionNeed, ...]:
    text = tables.strings.text
    return tuple(VersionNeed(text(need.file), text(need.name)) for need in needs(elf, tables.needs) if not need.is_weak)


def defined_versions(elf: Elf, tables: Tables) -> dict[int, str]:
    entries = definitions(elf, tables.definitions)
    return {entry.number: tables.strings.text(entry.name) for entry in entries if entry.number >= _FIRST_VERSION}


def numbers(elf: Elf, kind: str, content: bytes) -> "array[int]":
    found = array(kind, content)
    if (elf.order == "<") != (sys.byteorder == "little"):
        found.byteswap()
    return found


def gnu_hash_extent(elf: Elf, at: int) -> tuple[int | None, int]:
    """How many symbols a `.gnu.hash` table implies, or None if it holds none; and where it ends."""
    bucket_count, first, bloom_words, _ = elf.unpack("4I", at)
    buckets = at + 16 + bloom_words * (8 if elf.is_64_bit else 4)
    chains = buckets + 4 * bucket_count
    last = max(numbers(elf, "I", elf.source.read(buckets, 4 * bucket_count)), default=0)
    if last < max(first, 1):
        return None, chains
    for count in range(last + 1, last + MAX_ENTRIES):
        end = chains + 4 * (count - first)
        if elf.unpack("I", end - 4)[0] & 1:
            return count, end
    raise Damaged("its table of symbol hashes does not end")


def run_of(pattern: re.Pattern[bytes], source: Source, start: int) -> int:
    """Where the run of entries that starts here ends. It looks little further, since a sample pays for that."""
    length = 1 << 13
    while True:
        buffer, first, stop = source.strings(start, min(length, source.size - start))
        match = pattern.match(buffer, first, stop)
        end = match.end() if match else first
        if end + SYMBOL_SIZE <= stop or start + length >= source.size:
            return start + end - first
        length += length // 2


def count_by_shape(source: Source, start: int) -> int:
    """How many entries here look like the symbols of a 64-bit little-endian file."""
    return (run_of(_SYMBOLS, source, start) - start) // SYMBOL_SIZE


class Symbols:
    """The dynamic symbols, as columns: a loop in Python over all of TensorFlow's would take a second."""

    def __init__(self, elf: Elf, tables: Tables, start: int) -> None:
        self._elf = elf
        self._tables = tables
        size, info_at, section_at = (SYMBOL_SIZE, 4, 6) if elf.is_64_bit else (16, 12, 14)
        table = elf.source.read(start, size * tables.symbol_count)
        self.names = numbers(elf, "I", table)[:: size // 4]
        self.bindings = table[info_at::size].translate(_BINDING)
        self.sections = numbers(elf, "H", table)[section_at // 2 :: size // 2]  # 0 where it is undefined
        if tables.symbol_versions is None:
            self.versions = array("H", [1]) * tables.symbol_count
        else:
            self.versions = numbers(elf, "H", elf.source.read(tables.symbol_versions, 2 * tables.symbol_count))

    def imports(self) -> tuple[Symbol, ...]:
        """See `Library.imports`."""
        text = self._tables.strings.text
        needed = {need.number: (text(need.name), text(need.file)) for need in needs(self._elf, self._tables.needs)}
        of_runtimes = {number for number, (version, _) in needed.items() if version.startswith(_RUNTIME_VERSIONS)}
        undefined = [
            (name, needed.get(version & ~HIDDEN, (None, None)))
            for name, binding, version in compress(self._rows(self._last_undefined() + 1), map(not_, self.sections))
            if binding == _GLOBAL and version & ~HIDDEN not in of_runtimes
        ]
        names = self._tables.strings.each([name for name, _ in undefined])
        return tuple(
            Symbol(name.decode(errors="replace"), version, file)
            for name, (_, (version, file)) in zip(names, undefined, strict=True)
            if not name.startswith((b"Py", b"_Py"))
        )

    def exports(self) -> bytes:
        """The hashes that `Exports` holds."""
        is_exported = self.exported()
        hashes = map(crc32, self._tables.strings.each(list(compress(self.names, is_exported))))
        suffixes = self._suffixes()
        if not suffixes:
            return pack_hashes(sorted(hashes))
        versioned = zip(hashes, compress(self.versions, is_exported), strict=True)
        with_suffixes = (crc32(end, plain) for plain, version in versioned for end in suffixes.get(version, (b"",)))
        return pack_hashes(sorted(with_suffixes))

    def exported(self) -> list[int]:
        """For each symbol, a number that is 0 unless it is defined and not local."""
        return list(map(mul, self.sections, self.bindings))

    def _rows(self, count: int) -> Iterator[tuple[int, int, int]]:
        return zip(self.names[:count], self.bindings, self.versions, strict=False)

    def _last_undefined(self) -> int:
        """Its index, or a little more. Undefined symbols mostly come first."""
        return self.sections.tobytes().rfind(b"\0\0") // 2 + 1

    def _suffixes(self) -> dict[int, tuple[bytes, ...]]:
        """What follows a name in its hashes, by the symbol's version."""
        suffixes: dict[int, tuple[bytes, ...]] = {}
        for number, version in defined_versions(self._elf, self._tables).items():
            own = f"@{version}".encode()
            suffixes[number] = (own, b"@")
            # A reference without a version takes the oldest definition, even where that is not the default.
            suffixes[number | HIDDEN] = (own, b"@") if number == _FIRST_VERSION else (own,)
        return suffixes
