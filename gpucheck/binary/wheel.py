"""Reads the libraries of a wheel or an egg: all of them, or what an allowance of bytes buys."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from gpucheck.binary import naming, sampling
from gpucheck.binary.inflow import Member
from gpucheck.binary.purse import REQUEST_OVERHEAD, Progress, Purse
from gpucheck.binary.twins import Twins
from gpucheck.binary.zips import Zip, inflation_limit
from gpucheck.data.libraries import is_native
from gpucheck.model.binary import Contents, Library
from gpucheck.net.files import StreamedFile
from gpucheck.text import size_text

MAX_LIBRARIES = 20_000
_MAY_BE_NATIVE = r"\.(?:so|(?i:dll|pyd))"  # quick to seek among the 13,000 members of torch
_IN_DATA_FOLDER = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")


def listing(archive: Zip) -> Contents:
    """What the archive's directory alone tells."""
    day = archive.newest_day
    return Contents(
        libraries=tuple(Library(path=m.path, size=m.size) for m in _native(archive)),
        inspected=False,
        newest=f"{1980 + (day >> 9)}-{day >> 5 & 15:02}-{day & 31:02}" if day else None,
        rocblas_targets=naming.rocblas_targets(member.path for member in archive.members("TensileLibrary")),
    )


def has_gpu_sign(archive: Zip) -> bool:
    """Whether the name of any member speaks of a GPU."""
    suspects = archive.members(rf"{_MAY_BE_NATIVE}|{'|'.join(map(re.escape, naming.GPU_FILES))}")
    return any(naming.shows_gpu_code(member.path) for member in suspects)


def cost(archive: Zip) -> int:
    """The most packed bytes that `read` takes."""
    return archive.directory_size + sum(map(_cost, _native(archive)))


def read(
    archive: Zip,
    allowance: int | None,
    progress: Progress = lambda size: None,
    *,
    gpu: bool = True,
    numpy: bool = True,
    known: Iterable[Library] = (),
    twins: Twins | None = None,
) -> Contents:
    """The linkage and GPU code of as many libraries as the allowance buys, which includes the directory.

    Without `gpu`, only a library that registers GPU code is searched for it, and the heads of the others are
    enough. With `numpy`, modules are read on until one tells which NumPy it was built for. The linkage of
    `known` libraries is taken as given.
    """
    members = _bounded(archive, _native(archive))
    given = {entry.path: entry for entry in known}
    own = [member for member in members if not naming.is_vendor(member.path)]
    vendors = [member for member in members if naming.is_vendor(member.path) and member.path not in given]
    whole = cost(archive)
    left = (whole if allowance is None else allowance) - archive.directory_size
    purse = Purse(archive.file, left, progress, given, twins)
    if allowance is None or (gpu and whole <= allowance):
        purse.read_whole(own)
    else:
        sampling.sample(purse, own, [member for member in own if member.path not in given], gpu=gpu, numpy=numpy)
    if not isinstance(archive.file, StreamedFile):  # Going back in that would download it again.
        sampling.read_heads(purse, vendors, purse.left)
        sampling.read_on(purse, vendors, purse.left, limit=sampling.SMALL)
    return replace(_contents(archive, purse, given), inspected=True)


def read_linkage(
    archive: Zip, paths: Collection[str], allowance: int, progress: Progress = lambda size: None
) -> Contents:
    """The listing, with the linkage of as many of the libraries at `paths` as the allowance buys."""
    members = _bounded(archive, [member for member in _native(archive) if member.path in paths])
    purse = Purse(archive.file, allowance - archive.directory_size, progress)
    sampling.read_heads(purse, members, purse.left)
    sampling.read_on(purse, members, purse.left)
    return _contents(archive, purse, {})


def _contents(archive: Zip, purse: Purse, given: Mapping[str, Library]) -> Contents:
    found = {member.path: entry for member, entry in purse.found.items()}

    def as_read(listed: Library) -> Library:
        entry = found.get(listed.path, listed)
        if listed.path in given and not (entry.linked or entry.damage):
            known = given[listed.path]
            entry = replace(known, size=listed.size, complete=entry.complete, code=entry.code, toolkit=entry.toolkit)
        # Code that is linked with a stub of the runtime leaves no sign but the name.
        is_named_so = not entry.complete and naming.shows_gpu_code(entry.basename)
        is_vendor = naming.is_vendor(entry.path)
        return replace(entry, registers_code=(entry.registers_code or is_named_so) and not is_vendor)

    listed = listing(archive)
    return replace(listed, libraries=tuple(map(as_read, listed.libraries)))


def _native(archive: Zip) -> list[Member]:
    members = (member for member in archive.members(_MAY_BE_NATIVE) if is_native(member.path))
    return [member._replace(path=as_installed(member.path)) for member in members]


def as_installed(path: str) -> str:
    return _IN_DATA_FOLDER.sub("", path) if ".data/" in path else path


def _cost(member: Member) -> int:
    """Of a vendor's large library, only the head is read."""
    packed = min(member.packed, sampling.SMALL) if naming.is_vendor(member.path) else member.packed
    return packed + 2 * REQUEST_OVERHEAD


def _bounded(archive: Zip, members: list[Member]) -> list[Member]:
    limit = inflation_limit(sum(member.packed for member in members))
    if len(members) > MAX_LIBRARIES or sum(member.size for member in members) > limit:
        raise archive.damaged(f"its libraries unpack past the limit of {size_text(limit)}, like a zip bomb")
    return members
