"""Builds ELF libraries with run paths and symbols, by the thousand. gcc would take minutes."""

import struct

_NEEDED, _HASH, _STRTAB, _SYMTAB, _STRSZ, _SONAME, _RPATH, _RUNPATH = 1, 4, 5, 6, 10, 14, 15, 29
_GLOBAL_FUNCTION = 0x12
_HEADERS = 256


def library(soname=None, *, needed=(), rpath=None, runpath=None, defines=(), calls=()):
    """An x86-64 library that defines and calls these symbols."""
    named = [*((_NEEDED, name) for name in needed), (_SONAME, soname), (_RPATH, rpath), (_RUNPATH, runpath)]
    named = [(tag, name) for tag, name in named if name]
    strings, at = b"\0", {}
    for name in (*calls, *defines, *(name for _, name in named)):
        at[name] = len(strings)
        strings += name.encode() + b"\0"
    rows = [*((name, 0) for name in calls), *((name, 1) for name in defines)]
    symbols = bytes(24) + b"".join(
        struct.pack("<IBxHQQ", at[n], _GLOBAL_FUNCTION, section, 0, 0) for n, section in rows
    )
    hashes = struct.pack("<II", 1, len(rows) + 1) + bytes(4 * (len(rows) + 2))
    body, tags = b"", [(tag, at[name]) for tag, name in named]
    for tag, table in ((_HASH, hashes), (_SYMTAB, symbols), (_STRTAB, strings)):
        tags.append((tag, _HEADERS + len(body)))
        body += table + bytes(-len(table) % 8)
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in [*tags, (_STRSZ, len(strings)), (0, 0)])
    start = _HEADERS + len(body)
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQI6H", 3, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0)
    for kind, offset, size in ((1, 0, start + len(dynamic)), (2, start, len(dynamic))):
        header += struct.pack("<IIQQQQQQ", kind, 4, offset, offset, offset, size, size, 8)
    return header.ljust(_HEADERS, b"\0") + body + dynamic


def module(name, *, defines=(), **more):
    """An extension module."""
    return library(defines=[f"PyInit_{name}", *defines], **more)
