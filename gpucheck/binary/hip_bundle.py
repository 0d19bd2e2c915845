"""Reads a HIP offload bundle, plain or compressed, as clang writes it."""

import re
import struct
import zlib

from gpucheck.binary.compression import zstd_start
from gpucheck.binary.source import Damaged
from gpucheck.binary.window import Container, Window
from gpucheck.model.gpu_code import Target

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"
_MAX_ENTRIES = 4096
_HEAD = 1 << 16
_GFX = re.compile(rb"amdgcn-amd-amdhsa-+(?:[a-z]+-)?(gfx[0-9a-z-]+)|(amdgcnspirv)")


def read(window: Window, start: int) -> tuple[Container, int] | None:
    """The container and its end; None if the magic is there by chance."""
    listed = _entries(window.at(start, _HEAD))
    if listed is None:
        return None
    if start + listed[1] > window.end:
        raise Damaged("a HIP bundle runs past the end of the file")
    return Container(listed[0]), start + listed[1]


def _entries(head: bytes) -> tuple[frozenset[Target], int] | None:
    """The targets, and the bundle's length."""
    targets = set()
    at = end = len(MAGIC) + 8
    try:
        (count,) = struct.unpack_from("<Q", head, len(MAGIC))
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


def read_compressed(window: Window, start: int) -> tuple[Container, int] | None:
    """As `read`. Only the list of entries is unpacked."""
    version, method, size32 = struct.unpack_from("<HHI", window.at(start, 16).ljust(16, b"\0"), 4)
    if version not in (1, 2, 3) or method not in (0, 1):
        return None
    header_size = {1: 20, 2: 24, 3: 32}[version]
    # zstd yields nothing before the end of a block, and a block is at most 128 kB.
    raw = window.at(start, header_size + (1 << 18))
    total = {1: header_size, 2: size32, 3: int.from_bytes(raw[8:16], "little")}[version]
    try:
        packed = raw[header_size:]
        head = zstd_start(packed, _HEAD) if method else zlib.decompressobj().decompress(packed, _HEAD)
    except zlib.error:
        return None
    listed = _entries(head) if head.startswith(MAGIC) else None
    if listed is None:
        return None
    if start + total > window.end:
        raise Damaged("a compressed HIP bundle runs past the end of the file")
    return Container(listed[0]), start + max(total, header_size)
