"""Builds ELF and PE libraries, CUDA fatbins and HIP bundles, with the headers that gpucheck reads.

`compiled` and `patchelf` make real libraries, and skip the test where the tool is missing.
"""

import re
import shutil
import struct
import subprocess
import sys
import sysconfig
import zlib

import pytest
import zstandard


def compiled(path, source, *options):
    """Builds C source into the shared library `path`, with these further options of gcc."""
    if sys.platform != "linux" or not shutil.which("gcc"):
        pytest.skip("this needs gcc on Linux")
    linker = next((option.partition("=")[2] for option in map(str, options) if option.startswith("-fuse-ld=")), None)
    if linker and not shutil.which(f"ld.{linker}"):
        pytest.skip(f"this needs ld.{linker}")
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", "-Wl,--no-as-needed", *options]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def patchelf(path, *options):
    tool = shutil.which("patchelf", path=sysconfig.get_path("scripts")) or shutil.which("patchelf")
    if tool is None:
        pytest.skip("this needs patchelf")
    subprocess.run([tool, *options, path], check=True)
    return path


def fatbin(*targets, isa=(8, 0), kernels=True, payload=b""):
    """One container, for targets such as `sm_86`, `sm_90a` and `compute_80`."""
    entries = b""
    for target in targets:
        kind, number, suffix = re.fullmatch(r"(sm|compute)_(\d+)([af]?)", target).groups()
        body = b"\x7fELF" + bytes(60) + b".shstrtab\0" + (b".text.kernel\0" if kernels else b"") + payload
        body = (body if kind == "sm" else b".entry kernel") + bytes(8)
        body = body[: len(body) // 8 * 8]
        flags = 0x11 | {"": 0, "a": 0x100000, "f": 0x200000}[suffix]
        header = (2 if kind == "sm" else 1, 0x0101, 64, len(body), 0, 0, isa[1], isa[0], int(number), 0, 0, flags, 0, 0)
        entries += struct.pack("<HHIQIIHHIIIQQQ", *header) + body
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def bundle(*targets, compressed=None):
    """`compressed` is a (version, method) pair."""
    ids = [b"host-x86_64-unknown-linux--", *(f"hipv4-amdgcn-amd-amdhsa--{t}".encode() for t in targets)]
    start = 32 + sum(24 + len(name) for name in ids)
    table = b"".join(struct.pack("<QQQ", start + 8 * n, 8, len(name)) + name for n, name in enumerate(ids))
    plain = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids)) + table + bytes(8 * len(ids))
    if compressed is None:
        return plain
    version, method = compressed
    packed = zstandard.compress(plain) if method else zlib.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }[version]
    return b"CCOB" + struct.pack("<HH", version, method) + sizes + bytes(8) + packed


def elf(
    code=b"", *, needed=(), versions=(), soname=None, symbols=(), wide=True, order="<", strings_last=False, padding=b""
):
    """`padding` lies between the device code and the dynamic table, as the rest of a large library does."""
    names = [
        *needed,
        *versions,
        *symbols,
        *filter(None, [soname]),
        "libc.so.6",
        ".nv_fatbin",
        ".hip_fatbin",
        ".dynstr",
        ".dynamic",
    ]
    strings = b"\0" + b"".join(name.encode() + b"\0" for name in names)

    def at(name):
        return strings.index(b"\0" + name.encode() + b"\0") + 1

    verneed = struct.pack(order + "HHIII", 1, len(versions), at("libc.so.6"), 16, 0) + b"".join(
        struct.pack(order + "IHHII", 0, 0, n + 2, at(version), 16 * (n + 1 < len(versions)))
        for n, version in enumerate(versions)
    )
    word = "Q" if wide else "I"
    count = len(needed) + 3 + bool(soname) + 2 * bool(versions)
    parts = {
        "strings": strings,
        "verneed": verneed,
        "code": code,
        "padding": padding,
        "dynamic": bytes(count * (16 if wide else 8)),
    }
    if strings_last:
        parts["strings"] = parts.pop("strings")
    offsets, end = {}, 256
    for part, content in parts.items():
        offsets[part], end = end, end + len(content) + -len(content) % 8
    tags = [*((1, at(name)) for name in needed), (5, offsets["strings"]), (10, len(strings))]
    tags += [(14, at(soname))] if soname else []
    tags += [(0x6FFFFFFE, offsets["verneed"]), (0x6FFFFFFF, 1)] if versions else []
    parts["dynamic"] = b"".join(struct.pack(order + word * 2, *tag) for tag in [*tags, (0, 0)])

    def segment(kind, start, size):
        fields = (
            (kind, 4, start, start, start, size, size, 8) if wide else (kind, start, start, start, size, size, 4, 8)
        )
        return struct.pack(order + ("IIQQQQQQ" if wide else "8I"), *fields)

    def section(name, kind, part, link=0):
        fields = (at(name), kind, 2, offsets[part], offsets[part], len(parts[part]), link, 0, 8, 0)
        return struct.pack(order + ("IIQQQQIIQQ" if wide else "10I"), *fields)

    code_name = ".nv_fatbin" if code.startswith(b"\x50\xed") else ".hip_fatbin"
    sections = [section(".dynstr", 3, "strings"), section(code_name, 1, "code"), section(".dynamic", 6, "dynamic", 1)]
    sizes = (64, 56, 2, 64) if wide else (52, 32, 2, 40)
    header = b"\x7fELF" + bytes([1 + wide, 1 + (order == ">"), 1]) + bytes(9)
    header += struct.pack(order + "HHI" + word * 3 + "I6H", 3, 62, 1, 0, sizes[0], end, 0, *sizes, 4, 1)
    header += segment(1, 0, end) + segment(2, offsets["dynamic"], len(parts["dynamic"]))
    body = b"".join(content + bytes(-len(content) % 8) for content in parts.values())
    return header.ljust(256, b"\0") + body + bytes(sizes[3]) + b"".join(sections)


def pe(code=b"", *, needed=()):
    start, address = 512, 0x1000
    names_at = address + 20 * (len(needed) + 1)
    names = b"".join(name.encode() + b"\0" for name in needed)
    table = b"".join(struct.pack("<12xI4x", names_at + names.index(name.encode())) for name in needed) + bytes(20)
    section = table + names
    optional = struct.pack("<H118xII", 0x20B, address, len(table)).ljust(240, b"\0")
    header = (
        b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 64) + b"PE\0\0" + struct.pack("<HH12xHH", 0x8664, 1, 240, 0x2022)
    )
    header += optional + struct.pack("<8sIIII16x", b".rdata", len(section), address, len(section), start)
    return header.ljust(start, b"\0") + section + bytes(-len(section) % 8) + code
