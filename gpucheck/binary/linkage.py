"""What a library loads, imports and exports, put together from its tables."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gpucheck.binary import elf as tags
from gpucheck.binary import elf_head, elf_symbols, pe
from gpucheck.binary.elf import Elf
from gpucheck.binary.elf_symbols import Symbols, Tables
from gpucheck.binary.source import Damaged, Missing, Source, Strings
from gpucheck.model.binary import Library
from gpucheck.model.symbols import Exports

_FLAG_1_PIE = 0x8000000
_TORCH_ERROR = b"_ZN3c105ErrorC"
_Fields = dict[str, Any]  # of a Library


@contextmanager
def whole_headers() -> Iterator[None]:
    """Turns a failure to unpack a header into Damaged."""
    try:
        yield
    except struct.error:
        raise Damaged("a header is cut short") from None


def read(path: str, source: Source, exports: Callable[[], bytes] | None = None) -> Library:
    """From the dynamic table or the import table. Raises Damaged and Missing.

    `exports` hashes the exported symbols later, in place of doing that now.
    """
    magic = source.read_up_to(0, 4)
    with whole_headers():
        if magic == tags.MAGIC:
            return Library(path=path, size=source.size, linked=True, **_from_dynamic_table(Elf(source), exports))
        if magic.startswith(pe.MAGIC):
            file = pe.Pe(source)
            return Library(path=path, size=source.size, is_library=file.is_library, linked=True, needed=file.needed())
    return Library(path=path, size=source.size, is_library=False)


def from_head(path: str, source: Source) -> Library:
    """What the start of an ELF file tells. `linked` stays false where it leaves a doubt."""
    fields: _Fields = {}
    with suppress(Missing, Damaged), whole_headers():
        if source.read(0, 4) != tags.MAGIC:
            return Library(path=path, size=source.size)
        elf = Elf(source)
        fields |= {"is_library": elf.is_library, "cpu": elf.cpu}
        if head := elf_head.locate(elf):
            fields |= _from_symbols(elf, head, None)
            if names := elf_head.names(elf, head, path.rpartition("/")[2]):
                fields |= {"linked": True, "from_head": True, **names._asdict()}
    return Library(path=path, size=source.size, **fields)


def exported(source: Source) -> bytes:
    """The hashes of an ELF library's exports."""
    with whole_headers():
        elf = Elf(source)
        values = dict(elf.dynamic_entries())
        if tags.STRTAB not in values:
            return b""
        tables = _tables(elf, values)
        return b"" if tables.symbols is None else Symbols(elf, tables, tables.symbols).exports()


def _from_dynamic_table(elf: Elf, exports: Callable[[], bytes] | None) -> _Fields:
    entries = elf.dynamic_entries()
    values = dict(entries)
    kind = {"is_library": elf.is_library and not values.get(tags.FLAGS_1, 0) & _FLAG_1_PIE, "cpu": elf.cpu}
    if tags.STRTAB not in values:
        return kind
    tables = _tables(elf, values)
    text = tables.strings.text
    paths = {tag: tuple(text(values[tag]).split(":")) for tag in (tags.RPATH, tags.RUNPATH) if tag in values}
    return {
        **kind,
        **_from_symbols(elf, tables, exports),
        "soname": text(values[tags.SONAME]) if tags.SONAME in values else None,
        "needed": tuple(text(value) for tag, value in entries if tag == tags.NEEDED),
        "rpath": () if tags.RUNPATH in paths else paths.get(tags.RPATH, ()),
        "runpath": paths.get(tags.RUNPATH, ()),
    }


def _tables(elf: Elf, values: dict[int, int]) -> Tables:
    def place(tag: int) -> int | None:
        return elf.offset(values[tag]) if tag in values else None

    strings = elf.source.strings(elf.offset(values[tags.STRTAB]), values.get(tags.STRSZ, 0))
    symbols, count = place(tags.SYMTAB), None
    with suppress(Missing):
        count = _symbol_count(elf, symbols, place(tags.GNU_HASH), place(tags.HASH))
    symbols = symbols if count else None
    return Tables(strings, symbols, count or 0, place(tags.VERSYM), place(tags.VERDEF), place(tags.VERNEED))


def _symbol_count(elf: Elf, symbols: int | None, gnu_hash: int | None, old_hash: int | None) -> int | None:
    """No tag gives it; the hash tables do, unless nothing is exported."""
    if gnu_hash is not None and (count := elf_symbols.gnu_hash_extent(elf, gnu_hash)[0]):
        return count
    if old_hash is not None and elf.cpu != "s390x":  # Its entries are twice as wide.
        return elf.unpack("4xI", old_hash)[0]
    if symbols is not None and elf.is_64_bit and elf.order == "<":
        return elf_symbols.count_by_shape(elf.source, symbols)
    return None


def _from_symbols(elf: Elf, tables: Tables, exports: Callable[[], bytes] | None) -> _Fields:
    """What the strings tell, and as much as is at hand of the other tables."""
    strings = tables.strings
    fields: _Fields = {
        "is_module": strings.find(b"\0PyInit_") >= 0,
        "opens_capsules": opens_capsules(strings),
        "registers_code": _registers_code(strings),
        "torch_abi": _torch_abi(strings),
    }
    with suppress(Missing):
        fields["version_needs"] = elf_symbols.version_needs(elf, tables)
        if tables.symbols is not None:
            symbols = Symbols(elf, tables, tables.symbols)
            fields |= {
                "defined_versions": tuple(elf_symbols.defined_versions(elf, tables).values()),
                "imports": symbols.imports(),
                "exports": Exports(exports or symbols.exports()),
            }
    return fields


def opens_capsules(strings: Strings) -> bool:
    """See `Library.opens_capsules`."""
    return all(strings.find(name) >= 0 for name in (b"PyCapsule_GetPointer\0", b"PyCapsule_Type\0"))


def _registers_code(strings: Strings) -> bool:
    """Whether it hands GPU code to a runtime. One with CUDA's linked in shows what that imports instead."""
    if strings.find(b"RegisterFatBinary\0") >= 0:
        return True
    return all(strings.find(name) >= 0 for name in (b"dlvsym\0", b"mkfifo\0", b"shm_open\0"))


def _torch_abi(strings: Strings) -> str | None:
    """Which std::string it passes to c10::Error, which every torch extension can throw."""
    at = strings.find(_TORCH_ERROR)
    while at >= 0:
        start = strings.start + at + len(_TORCH_ERROR) + 1
        arguments = strings.buffer[start : start + 40]
        if arguments.startswith(b"ENS_14SourceLocationESs"):
            return "old"
        if arguments.startswith(b"ENS_14SourceLocationENSt7__cxx11"):
            return "new"
        at = strings.find(_TORCH_ERROR, at + 1)
    return None
