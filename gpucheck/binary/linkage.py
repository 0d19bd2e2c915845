"""What a library loads, from the ELF dynamic table or the PE import table."""

import re
import struct
from typing import NamedTuple

from gpucheck.binary.window import Ask, Damaged, Parser
from gpucheck.model.symbols import VersionNeed

# Linkers put the strings near the start; patchelf moves them, to just before or after the dynamic table.
HEAD_BYTES = 16 << 20
_AROUND_TABLE = 8 << 20
_MAX_TABLE_ENTRIES = 4096
_PT_LOAD, _PT_DYNAMIC = 1, 2
_NEEDED, _STRTAB, _STRSZ, _SONAME, _RPATH, _RUNPATH = 1, 5, 10, 14, 15, 29
_VERNEED, _VERNEEDNUM = 0x6FFFFFFE, 0x6FFFFFFF
_WEAK_VERSION = 2


class Linkage(NamedTuple):
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    version_needs: tuple[VersionNeed, ...] = ()
    is_module: bool = False
    torch_abi: str | None = None


class _Segment(NamedTuple):
    offset: int
    address: int
    size: int


def parse() -> Parser[Linkage | None]:
    """None for another format, and where a table went by before its place was known."""
    magic = yield Ask(0, 4)
    try:
        if magic == b"\x7fELF":
            return (yield from _elf())
        return (yield from _pe()) if magic and magic.startswith(b"MZ") else None
    except struct.error:
        raise Damaged("a header is cut short") from None
    except _GoneBy:
        return None


class _GoneBy(Exception):
    pass


def _get(start: int, length: int) -> Parser[bytes]:
    content = yield Ask(start, length)
    if content is None:
        raise _GoneBy
    return content


def _offset(segments: list[_Segment], address: int) -> int:
    for segment in segments:
        if segment.address <= address < segment.address + segment.size:
            return segment.offset + address - segment.address
    raise Damaged("a table lies outside every segment")


def _string(table: bytes, start: int) -> str:
    end = table.find(b"\0", start, start + 4096)
    if end < 0:
        raise Damaged("a name lies outside its table")
    return table[start:end].decode(errors="replace")


def _elf_layout() -> Parser[tuple[str, bool, tuple[int, ...]]]:
    """Byte order, whether it is 64-bit, and the header from e_phoff on."""
    header = yield from _get(0, 64)
    if header[4] not in (1, 2) or header[5] not in (1, 2):
        raise Damaged("its ELF header is invalid")
    order, wide = "<>"[header[5] - 1], header[4] == 2
    return order, wide, struct.unpack_from(order + ("32xQQ6xHHHHH" if wide else "28xII6xHHHHH"), header)


def _elf() -> Parser[Linkage]:
    order, wide, (table_start, _, entry_size, count, *_) = yield from _elf_layout()
    table = yield from _get(table_start, entry_size * count)
    layout = order + ("I4xQQ8xQ" if wide else "III4xI")
    headers = [struct.unpack_from(layout, table, index * entry_size) for index in range(count)]
    loads = [_Segment(*header[1:]) for header in headers if header[0] == _PT_LOAD]
    dynamic = next((_Segment(*header[1:]) for header in headers if header[0] == _PT_DYNAMIC), None)
    if dynamic is None or not dynamic.size:
        return Linkage()
    yield Ask(max(0, dynamic.offset - _AROUND_TABLE), _AROUND_TABLE + (1 << 20), later=True)
    entry = struct.Struct(order + ("qQ" if wide else "iI"))
    raw = yield from _get(dynamic.offset, min(dynamic.size // entry.size, _MAX_TABLE_ENTRIES) * entry.size)
    entries = list(entry.iter_unpack(raw))
    entries = entries[: next((index for index, (tag, _) in enumerate(entries) if tag == 0), None)]
    tags = dict(entries)
    if _STRTAB not in tags:
        return Linkage()
    strings_start = _offset(loads, tags[_STRTAB])
    if _VERNEED in tags:
        yield Ask(_offset(loads, tags[_VERNEED]), 1 << 16, later=True)
    strings = yield from _get(strings_start, tags.get(_STRSZ, 0))
    versions: list[VersionNeed] = []
    if _VERNEED in tags:
        start = _offset(loads, tags[_VERNEED])
        versions = yield from _version_needs(order, start, tags.get(_VERNEEDNUM, 0), strings)
    paths = {tag: tuple(_string(strings, tags[tag]).split(":")) for tag in (_RPATH, _RUNPATH) if tag in tags}
    return Linkage(
        soname=_string(strings, tags[_SONAME]) if _SONAME in tags else None,
        needed=tuple(_string(strings, value) for tag, value in entries if tag == _NEEDED),
        rpath=() if _RUNPATH in paths else paths.get(_RPATH, ()),
        runpath=paths.get(_RUNPATH, ()),
        version_needs=tuple(versions),
        is_module=b"\0PyInit_" in strings,
        torch_abi=_torch_abi(strings),
    )


def _version_needs(order: str, start: int, count: int, strings: bytes) -> Parser[list[VersionNeed]]:
    versions = []
    steps = 0
    try:
        for _ in range(count):
            _, names, file, first, following = struct.unpack(order + "HHIII", (yield from _get(start, 16)))
            at = start + first
            steps += names + 1
            if steps > _MAX_TABLE_ENTRIES:
                raise Damaged("its table of symbol versions does not end")
            for _ in range(names):
                _, flags, _, name, step = struct.unpack(order + "IHHII", (yield from _get(at, 16)))
                if not flags & _WEAK_VERSION:
                    versions.append(VersionNeed(_string(strings, file), _string(strings, name)))
                at += step
            start += following
    except _GoneBy:
        pass
    return versions


def _torch_abi(strings: bytes) -> str | None:
    """Which std::string it passes to c10::Error, which every torch extension can throw."""
    match = re.search(rb"_ZN3c105ErrorC[12]ENS_14SourceLocationE(Ss|NSt7__cxx11)", strings)
    return None if match is None else "old" if match[1] == b"Ss" else "new"


def sections(*names: bytes) -> Parser[list[tuple[int, int]] | None]:
    """The start and end of these ELF sections; None without a section table. It needs a seekable file."""
    try:
        order, wide, (_, table_start, _, _, entry_size, count, names_index) = yield from _elf_layout()
        if not table_start or names_index >= count:
            return None
        table = yield from _get(table_start, entry_size * count)
        layout = order + ("I20xQQ" if wide else "I12xII")
        headers = [struct.unpack_from(layout, table, index * entry_size) for index in range(count)]
    except struct.error:
        raise Damaged("its section table is cut short") from None
    strings = yield from _get(*headers[names_index][1:])
    wanted = tuple(name + b"\0" for name in names)
    return [(start, start + size) for name, start, size in headers if strings.startswith(wanted, name)]


def _pe() -> Parser[Linkage]:
    (start,) = struct.unpack("<I", (yield from _get(0x3C, 4)))
    signature, count, optional_size = struct.unpack("<4s2xH12xH2x", (yield from _get(start, 24)))
    if signature != b"PE\0\0":
        raise Damaged("its PE header is invalid")
    optional = yield from _get(start + 24, optional_size)
    table = yield from _get(start + 24 + optional_size, 40 * count)
    segments = [_Segment(offset, address, size) for address, size, offset in struct.iter_unpack("<12xIII16x", table)]
    (imports,) = struct.unpack_from("<I", optional, 120 if optional[:2] == b"\x0b\x02" else 104)
    if not imports:
        return Linkage()
    at = _offset(segments, imports)
    yield Ask(max(0, at - _AROUND_TABLE), 2 * _AROUND_TABLE, later=True)
    ends = sorted(segment.offset + segment.size for segment in segments)
    needed = []
    for index in range(_MAX_TABLE_ENTRIES):
        (name,) = struct.unpack("<12xI4x", (yield from _get(at + 20 * index, 20)))
        if not name:
            break
        place = _offset(segments, name)
        room = next(end for end in ends if end > place) - place
        needed.append(_string((yield from _get(place, min(256, room))), 0))
    return Linkage(needed=tuple(needed))
