"""Finds CUDA fatbins and HIP offload bundles by their magic, and lists their targets.

NVIDIA does not document the fatbin entry; docs/formats.md gives the layout as nvcc writes it.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.binary.inflow import SampleEnd
from gpucheck.binary.source import Damaged
from gpucheck.binary.window import Window
from gpucheck.model.gpu_code import Target

_FATBIN = b"\x50\xed\x55\xba\x01\x00\x10\x00"
_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED_BUNDLE = b"CCOB"
_ENTRY = struct.Struct("<HHIQI4xHHI8xQ8xQ")
_ENTRY_MARK = 0x0101
_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD, _SUFFIX_A, _SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000
_SMALL_CUBIN = 1 << 16  # One without kernels is a few kilobytes.
_MAX_ENTRIES = 4096
_MAX_MATCHES = 50_000
_BUNDLE_HEAD = 1 << 16
_GFX = re.compile(rb"amdgcn-amd-amdhsa-+(?:[a-z]+-)?(gfx[0-9a-z-]+)|(amdgcnspirv)")


class Container(NamedTuple):
    targets: frozenset[Target]
    has_kernels: bool = True
    toolkit: str | None = None


def containers(window: Window, start: int = 0) -> Iterator[Container]:
    readers = {_FATBIN: _fatbin, _BUNDLE: _bundle, _COMPRESSED_BUNDLE: _compressed_bundle}
    for _ in range(_MAX_MATCHES):
        hit = window.find(list(readers), start)
        if hit is None:
            return
        # A magic also occurs by chance, and in the code of programs that read these formats.
        container, start = readers[hit[1]](window, hit[0]) or (None, hit[0] + 1)
        if container and container.targets:
            yield container
    raise Damaged(f"it holds more than {_MAX_MATCHES:,} device code containers")


def _fatbin(window: Window, start: int) -> tuple[Container, int] | None:
    head = window.at(start, 20)
    if len(head) < 20 or struct.unpack_from("<H", head, 18)[0] != _ENTRY_MARK:
        return None
    at = start + 16
    end = at + struct.unpack_from("<Q", head, 8)[0]
    if end > window.end:
        raise Damaged("a CUDA container runs past the end of the file")
    if not window.affords(end - at):
        raise SampleEnd  # Its targets are spread through all of it, so a part would tell nothing.
    targets = set()
    cubin: bytes | None = None
    for _ in range(_MAX_ENTRIES):
        if end - at < 48:
            break
        header = window.at(at, _ENTRY.size).ljust(_ENTRY.size, b"\0")
        kind, _, header_size, size, packed, minor, major, arch, flags, unpacked = _ENTRY.unpack(header)
        if header_size < 48 or at + header_size + size > end:
            raise Damaged("a CUDA container's sizes contradict each other")
        suffix = "a" if flags & _SUFFIX_A else "f" if flags & _SUFFIX_F else ""
        if kind == _PTX:
            targets.add(Target(f"compute_{arch}{suffix}", (major, minor)))
        elif kind == _CUBIN:
            targets.add(Target(f"sm_{arch}{suffix}"))
            if cubin is None:
                payload = window.at(at + header_size, min(packed or size, _SMALL_CUBIN))
                cubin = _unpack_start(payload, flags, unpacked)
        at += header_size + size
    else:
        raise Damaged("a CUDA container does not end")
    # Linking through nvcc adds a container without kernels, perhaps for another architecture.
    is_empty = cubin and _is_whole_elf(cubin) and b".text." not in cubin
    has_ptx = any(target.is_ptx for target in targets)
    return Container(frozenset(targets), has_ptx or not is_empty, _toolkit(cubin or b"")), end


def _is_whole_elf(cubin: bytes) -> bool:
    return cubin.startswith(b"\x7fELF") and len(cubin) < _SMALL_CUBIN and b".shstrtab" in cubin


def _toolkit(cubin: bytes) -> str | None:
    if note := re.search(rb"Cuda compilation tools, release (\d{1,2}\.\d)", cubin):
        return note[1].decode()
    # Before ABI version 8, e_version holds the release times ten.
    if cubin[:4] == b"\x7fELF" and cubin[7:9] == b"\x33\x07" and len(cubin) > 20 and 60 <= cubin[20] < 130:
        return f"{cubin[20] // 10}.{cubin[20] % 10}"
    return None


def _unpack_start(payload: bytes, flags: int, unpacked: int) -> bytes:
    if not flags & (_ZSTD | _LZ4):
        return payload
    start = _zstd_start(payload, _SMALL_CUBIN) if flags & _ZSTD else _lz4_start(payload, _SMALL_CUBIN)
    return start if len(start) >= min(unpacked, _SMALL_CUBIN) else b""


def _zstd_start(packed: bytes, limit: int) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(packed).read(limit)
    except zstandard.ZstdError:
        return b""


def _lz4_start(packed: bytes, limit: int) -> bytes:
    """A bare LZ4 block, which may be cut short: no library decodes that."""
    out = bytearray()
    at = 0

    def length(first: int) -> int:
        nonlocal at
        total, more = first, first == 15
        while more and at < len(packed):
            total, more = total + packed[at], packed[at] == 255
            at += 1
        return total

    while at < len(packed) and len(out) < limit:
        token = packed[at]
        at += 1
        literals = length(token >> 4)
        out += packed[at : at + literals]
        distance = int.from_bytes(packed[at + literals : at + literals + 2], "little")
        at += literals + 2
        if not 0 < distance <= len(out):
            break
        repeat = min(length(token & 15) + 4, limit)
        source = out[len(out) - distance : len(out) - distance + repeat]
        out += (source * (repeat // len(source) + 1))[:repeat]
    return bytes(out[:limit])


def _bundle(window: Window, start: int) -> tuple[Container, int] | None:
    listed = _bundle_entries(window.at(start, _BUNDLE_HEAD))
    if listed is None:
        return None
    if start + listed[1] > window.end:
        raise Damaged("a HIP bundle runs past the end of the file")
    return Container(listed[0]), start + listed[1]


def _bundle_entries(head: bytes) -> tuple[frozenset[Target], int] | None:
    """The targets, and the bundle's length."""
    targets = set()
    at = end = len(_BUNDLE) + 8
    try:
        (count,) = struct.unpack_from("<Q", head, len(_BUNDLE))
        for _ in range(min(count, _MAX_ENTRIES)):
            offset, size, id_length = struct.unpack_from("<QQQ", head, at)
            name = head[at + 24 : at + 24 + id_length]
            if id_length > 256 or not name.startswith((b"hip", b"host", b"openmp", b"hcc")):
                return None
            at += 24 + id_length
            end = max(end, offset + size)
            if match := _GFX.search(name):
                targets.add(Target((match[1] or match[2]).decode()))
    except struct.error:
        return None
    return frozenset(targets), end


def _compressed_bundle(window: Window, start: int) -> tuple[Container, int] | None:
    version, method, size32 = struct.unpack_from("<HHI", window.at(start, 16).ljust(16, b"\0"), 4)
    if version not in (1, 2, 3) or method not in (0, 1):
        return None
    header_size = {1: 20, 2: 24, 3: 32}[version]
    # zstd yields nothing before the end of a block, and a block is at most 128 kB.
    raw = window.at(start, header_size + (1 << 18))
    total = {1: header_size, 2: size32, 3: int.from_bytes(raw[8:16], "little")}[version]
    try:
        packed = raw[header_size:]
        head = _zstd_start(packed, _BUNDLE_HEAD) if method else zlib.decompressobj().decompress(packed, _BUNDLE_HEAD)
    except zlib.error:
        return None
    listed = _bundle_entries(head) if head.startswith(_BUNDLE) else None
    if listed is None:
        return None
    if start + total > window.end:
        raise Damaged("a compressed HIP bundle runs past the end of the file")
    return Container(listed[0]), start + max(total, header_size)
