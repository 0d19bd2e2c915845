"""What the start of an ELF library tells without its dynamic table, which can lie hundreds of megabytes on.

Linkers put the loader's tables first, in one of these orders, with `hash` for `.hash` and `.gnu.hash`:

    GNU ld, mold    hash  symbols  strings  versions
    gold            symbols  strings  hash  versions
    lld             symbols  versions  hash  strings

Each is known by its shape, and they must agree with each other. Wherever there is doubt, the answer is None.
"""

import re
from collections.abc import Iterator
from itertools import compress
from operator import not_
from typing import NamedTuple

from gpucheck.binary import elf_symbols
from gpucheck.binary.elf import Elf
from gpucheck.binary.elf_symbols import HIDDEN, SYMBOL_SIZE, Symbols, Tables, VersionEntry
from gpucheck.binary.source import Damaged, Strings
from gpucheck.data.libraries import belongs

_TEXT = re.compile(rb"[\0\x20-\xff]*+")
_STRINGS_START = re.compile(rb"\0[\x20-\x7e]+\0?[\x20-\x7e]")
# The first entry of each table of versions.
_DEFINITIONS = rb"\x01\0\x01\0\x01\0\x01\0.{4}[\x14\x28]\0\0\0"
_SHORT_STEP = rb"[\0\x10\x20\x30\x40\x50\x60\x70\x80\x90\xa0\xb0\xc0\xd0\xe0\xf0][\0-\x0f]\0\0"  # a few entries on
_NEEDS = rb"\x01\0[^\0]\0.{4}(?!\0\0)" + _SHORT_STEP * 2
_VERSION_TABLE = re.compile(rb"(?=(%b)|%b)" % (_DEFINITIONS, _NEEDS), re.DOTALL)
_LIBRARY_NAME = re.compile(r"[^:]+\.so(\.[\w.+-]+)?")
_RUN_PATH = re.compile(r":*(/|\$\{?ORIGIN|\.\.?/).*|.+:[/$].+")
_MAX_NAMES = 200_000  # Go puts a slash in every symbol.


class Names(NamedTuple):
    """What the dynamic table would name."""

    soname: str | None
    needed: tuple[str, ...]
    rpath: tuple[str, ...]


class _Versions(NamedTuple):
    """The tables of defined and needed versions, which lie side by side."""

    start: int
    end: int
    definitions: int | None
    needs: int | None


def locate(elf: Elf) -> Tables | None:
    """The tables at the start of the file. Raises Missing until enough of it has come."""
    # What patchelf leaves at the start may be a stale copy.
    if not elf.is_64_bit or elf.order != "<" or elf.appended():
        return None
    try:
        return _locate(elf)
    except Damaged:
        return None  # A wrong guess, more likely than a damaged file.


def _locate(elf: Elf) -> Tables | None:
    start = elf.headers_end
    for note in elf.notes():
        if note.start <= _aligned(start, 8):
            start = max(start, note.stop)
    start = _past_hashes(elf, start)
    count = elf_symbols.count_by_shape(elf.source, start)
    if count < 2:
        return None
    end = start + count * SYMBOL_SIZE
    last_name = max(elf_symbols.numbers(elf, "I", elf.source.read(start, end - start))[:: SYMBOL_SIZE // 4])
    if _STRINGS_START.match(elf.source.read(end, 8)):
        strings_start, strings_end = end, elf_symbols.run_of(_TEXT, elf.source, end + last_name)
        candidates = _versions_after(elf, strings_end, count)
    elif versions := _versions_at(elf, _aligned(end + 2 * count, 4)):
        strings_start = _past_hashes(elf, versions.end, alignment=4)
        strings_end = elf_symbols.run_of(_TEXT, elf.source, strings_start + last_name)
        candidates = iter([versions])
    else:
        return None
    strings = elf.source.strings(strings_start, strings_end - strings_start)
    for versions in candidates:
        tables = Tables(strings, start, count, None, versions.definitions, versions.needs)
        if _names_match_hashes(elf, tables) and (at := _symbol_versions(elf, tables, start, versions.start)):
            return tables._replace(symbol_versions=at)
    return None


def _aligned(position: int, alignment: int) -> int:
    return position + -position % alignment


def _past_hashes(elf: Elf, at: int, alignment: int = 8) -> int:
    """Where the next table starts that is no hash table."""
    for _ in range(2):
        if _is_gnu_hash(elf, _aligned(at, 8)):
            at = elf_symbols.gnu_hash_extent(elf, _aligned(at, 8))[1]
            continue
        start = _aligned(at, alignment)
        buckets, symbols = elf.unpack("2I", start)
        if 0 < buckets <= 4 * symbols < 1 << 24:
            at = start + 4 * (2 + buckets + symbols)
    return _aligned(at, alignment)


def _is_gnu_hash(elf: Elf, at: int) -> bool:
    count, first, bloom_words, shift = elf.unpack("4I", at)
    if not (count and bloom_words.bit_count() == 1 and 5 <= shift < 32):
        return False
    buckets = elf_symbols.numbers(elf, "I", elf.source.read(at + 16 + 8 * bloom_words, 4 * count))
    return next(filter(None, buckets), first) == first


def _versions_after(elf: Elf, strings_end: int, count: int) -> Iterator[_Versions]:
    """What may be the version tables. They follow two bytes for each symbol, and under gold the hashes too."""
    start = _aligned(strings_end, 4) - 16
    for length in (2 * count + 256, 24 * count + 4096):
        for match in _VERSION_TABLE.finditer(elf.source.read_up_to(start, length)):
            if match.start() % 4 == 0 and (versions := _versions_at(elf, start + match.start())):
                yield versions


def _versions_at(elf: Elf, start: int) -> _Versions | None:
    definitions = needs = None
    end = start
    for _ in range(2):
        at = end if any(elf.source.read(end, 4)) else end + 4
        match = _VERSION_TABLE.match(elf.source.read(at, 16))
        try:
            if match and match[1] and definitions is None:
                definitions, end = at, max(entry.end for entry in elf_symbols.definitions(elf, at))
            elif match and needs is None:
                needs, end = at, max(entry.end for entry in elf_symbols.needs(elf, at))
        except Damaged:
            return None
    return None if needs is None else _Versions(min(needs, definitions or needs), end, definitions, needs)


def _names_match_hashes(elf: Elf, tables: Tables) -> bool:
    """Each version comes with the hash of its name, which proves that both tables are where they were guessed."""

    def matches(entry: VersionEntry) -> bool:
        if entry.name >= tables.strings.stop - tables.strings.start:
            return False
        value = 0
        for byte in tables.strings.raw(entry.name):
            value = (value << 4) + byte
            value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
        return value == entry.name_hash

    return all(map(matches, elf_symbols.needs(elf, tables.needs)))


def _symbol_versions(elf: Elf, tables: Tables, symbols_start: int, stop: int) -> int | None:
    """The start of `.gnu.version`, which ends at `stop` but for padding: the one place where it fits the symbols."""
    needed = {0, 1} | {entry.number for entry in elf_symbols.needs(elf, tables.needs)}
    defined = {1} | {entry.number for entry in elf_symbols.definitions(elf, tables.definitions)}
    defined |= {number | HIDDEN for number in defined}
    symbols = Symbols(elf, tables, symbols_start)
    fitting = []
    for padding in (0, 2, 4, 6):
        start = stop - padding - 2 * tables.symbol_count
        versions = elf_symbols.numbers(elf, "H", elf.source.read(start, stop - start))
        if versions[0] or any(versions[tables.symbol_count :]):
            continue
        of_undefined = set(compress(versions, map(not_, symbols.sections)))
        of_exported = set(compress(versions, symbols.exported()))
        if of_undefined <= needed and of_exported <= defined:
            fitting.append(start)
    return fitting[0] if len(fitting) == 1 else None


def names(elf: Elf, tables: Tables, basename: str) -> Names | None:
    """The needed libraries, soname and run path: the strings that look so, and name no symbol or version."""
    texts = _other_strings(elf, tables)
    libraries = [text for text in texts if _LIBRARY_NAME.fullmatch(text)]
    run_paths = [text for text in texts if text not in libraries and _RUN_PATH.fullmatch(text)]
    certain = [tables.strings.text(need.file) for need in elf_symbols.needs(elf, tables.needs)]
    uncertain = [name for name in libraries if name not in certain and not _is_well_known(name, basename)]
    soname = _soname(elf, tables, uncertain, basename)
    # Linkers write the soname last, so an unknown name there may be that as well as a needed library.
    if (soname is None and uncertain and uncertain[-1] == libraries[-1]) or len(run_paths) > 1:
        return None
    # auditwheel removes libpython from the dynamic table, and its name stays behind.
    needed = [name for name in libraries if name != soname and not name.startswith("libpython")]
    run_path = run_paths[0].split(":") if run_paths else ()
    return Names(soname, tuple(dict.fromkeys(needed + certain)), tuple(run_path))


def _other_strings(elf: Elf, tables: Tables) -> list[str]:
    """The strings that could be a file or a folder, in their order."""
    assert tables.symbols is not None
    starts = {start for part in (b".so", b"/", b"ORIGIN") for start in _starts_of(tables.strings, part)}
    needs = list(elf_symbols.needs(elf, tables.needs))
    versions = {entry.name for entry in (*needs, *elf_symbols.definitions(elf, tables.definitions))}
    others = starts.difference(Symbols(elf, tables, tables.symbols).names, versions)
    others |= {need.file for need in needs}
    return list(dict.fromkeys(map(tables.strings.text, sorted(others))))


def _soname(elf: Elf, tables: Tables, candidates: list[str], basename: str) -> str | None:
    """The first version that a library defines is its own name. Failing that, the file's name has to tell."""
    if base := next(elf_symbols.definitions(elf, tables.definitions), None):
        return tables.strings.text(base.name).rpartition("/")[2]  # Without a soname, gold gives the path.
    return next((name for name in candidates if _is_named(basename, name)), None)


def _starts_of(strings: Strings, part: bytes) -> Iterator[int]:
    """The offsets of the whole strings that hold `part`."""
    at = 0
    for _ in range(_MAX_NAMES):
        found = strings.find(part, at)
        if found < 0 or (end := strings.find(b"\0", found)) < 0:
            return
        yield strings.buffer.rfind(b"\0", strings.start, strings.start + found) + 1 - strings.start
        at = end
    raise Damaged("too many of its names look like files")


def _is_well_known(name: str, basename: str) -> bool:
    """Whether it is some other library that many need."""
    if _is_named(basename, name):
        return False
    return belongs(name, "base", "driver", "cuda", "rocm") or name.startswith(("libtorch.", "libtorch_", "libc10"))


def _is_named(basename: str, soname: str) -> bool:
    """`libx.so.1` is the soname of `libx.so`, `libx.so.1` and `libx.so.1.2`."""
    return f"{basename}.".startswith(f"{soname}.") or soname.startswith(f"{basename}.")
