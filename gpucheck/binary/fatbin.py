"""Reads a CUDA fatbin. NVIDIA does not document it; this is the layout that nvcc 8 to 13 writes, little-endian.

A container has a 16-byte header: the magic 0xBA55ED50, version 1 and the header's size as two u16, then the size of
its entries as a u64. Each entry starts with:

    offset  type      field
    0       u16       kind: 1 is PTX and 2 a cubin; others are skipped
    4, 8    u32, u64  sizes of the header and the payload, which lead to the next entry
    16      u32       compressed size, or 0
    24, 26  u16, u16  minor and major; for PTX, its ISA version
    28      u32       architecture
    40      u64       flags: the compression, and the architecture's suffix
    56      u64       uncompressed size, or 0
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.binary.compression import lz4_start, zstd_start
from gpucheck.binary.inflow import SampleEnd
from gpucheck.binary.source import Damaged
from gpucheck.binary.window import Container, Window
from gpucheck.model.gpu_code import Target

MAGIC = b"\x50\xed\x55\xba\x01\x00\x10\x00"
_ENTRY = struct.Struct("<HHIQI4xHHI8xQ8xQ")
_SHORTEST_ENTRY = 48
_ENTRY_MARK = 0x0101
_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_SMALL_CUBIN = 1 << 16  # One without kernels is a few kilobytes.
_TO_TOOLKIT, _TO_SECTION_NAMES = 24, 256  # bytes into a cubin
_MAX_ENTRIES = 4096


class _Entry(NamedTuple):
    """One cubin or piece of PTX."""

    kind: int
    target: Target
    start: int  # of its payload
    packed: int
    unpacked: int
    flags: int


def read(window: Window, start: int) -> tuple[Container, int] | None:
    """The container and its end; None if the magic is there by chance."""
    head = window.at(start, 20)
    if len(head) < 20 or struct.unpack_from("<H", head, 18)[0] != _ENTRY_MARK:
        return None
    end = start + 16 + struct.unpack_from("<Q", head, 8)[0]
    if end > window.end:
        raise Damaged("a CUDA container runs past the end of the file")
    if not window.affords(end - start - 16):
        raise SampleEnd  # Its targets are spread through all of it, so a part would tell nothing.
    targets = set()
    cubin: bytes | None = None
    packings = set()
    for entry in _entries(window, start + 16, end):
        targets.add(entry.target)
        packings.add(entry.flags & _ZSTD)
        if entry.kind == _CUBIN and cubin is None:
            cubin = _cubin_start(window, entry)
    has_kernels = any(target.is_ptx for target in targets) or not _is_empty(cubin or b"")
    return Container(frozenset(targets), has_kernels, _toolkit(cubin or b""), zstd=packings == {_ZSTD}), end


def _entries(window: Window, at: int, end: int) -> Iterator[_Entry]:
    for _ in range(_MAX_ENTRIES):
        if end - at < _SHORTEST_ENTRY:
            return
        header = window.at(at, _ENTRY.size).ljust(_ENTRY.size, b"\0")
        kind, _, header_size, size, packed, minor, major, arch, flags, unpacked = _ENTRY.unpack(header)
        if header_size < _SHORTEST_ENTRY or at + header_size + size > end:
            raise Damaged("a CUDA container's sizes contradict each other")
        suffix = next((suffix for flag, suffix in _SUFFIXES.items() if flags & flag), "")
        if kind in (_PTX, _CUBIN):
            target = Target(f"compute_{arch}{suffix}", (major, minor)) if kind == _PTX else Target(f"sm_{arch}{suffix}")
            yield _Entry(kind, target, at + header_size, packed or size, unpacked, flags)
        at += header_size + size
    raise Damaged("a CUDA container does not end")


def _cubin_start(window: Window, entry: _Entry) -> bytes:
    """Enough of a cubin to tell its toolkit and whether it is empty; nothing if it does not unpack."""
    payload = window.at(entry.start, min(entry.packed, _SMALL_CUBIN))
    if not entry.flags & (_ZSTD | _LZ4):
        return payload
    unpack = zstd_start if entry.flags & _ZSTD else lz4_start
    if unpack is lz4_start:  # It is slow in Python, and the header and the first sections' names may tell all.
        is_large = entry.unpacked >= _SMALL_CUBIN
        head = unpack(payload, _TO_TOOLKIT if is_large else _TO_SECTION_NAMES)
        if _toolkit(head) and (is_large or b".text." in head):
            return head
    start = unpack(payload, _SMALL_CUBIN)
    return start if len(start) >= min(entry.unpacked, _SMALL_CUBIN) else b""


def _is_empty(cubin: bytes) -> bool:
    """Linking through nvcc adds a container without kernels, perhaps for another architecture."""
    is_whole = cubin.startswith(b"\x7fELF") and len(cubin) < _SMALL_CUBIN and b".shstrtab" in cubin
    return is_whole and b".text." not in cubin


def _toolkit(cubin: bytes) -> str | None:
    """The CUDA release that compiled it."""
    if note := re.search(rb"Cuda compilation tools, release (\d{1,2}\.\d)", cubin):
        return note[1].decode()
    # Before ABI version 8, e_version holds the release times ten.
    if cubin[:4] == b"\x7fELF" and cubin[7:9] == b"\x33\x07" and len(cubin) > 20 and 60 <= cubin[20] < 130:
        return f"{cubin[20] // 10}.{cubin[20] % 10}"
    return None
