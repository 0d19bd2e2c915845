"""Reads one native library: what it loads and which GPUs it has code for."""

import mmap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gpucheck.binary import gpu_containers, linkage
from gpucheck.binary.gpu_containers import Container
from gpucheck.binary.linkage import Linkage
from gpucheck.binary.window import Damaged, Follower, MappedWindow, StreamWindow, run_on
from gpucheck.binary.zips import STEP, Inflow, SampleEnd
from gpucheck.model.binary import Library
from gpucheck.model.gpu_code import CodeGroup, sorted_targets
from gpucheck.text import numbers

ENOUGH_CONTAINERS = 4
_MAGICS = (b"\x7fELF", b"MZ")


def from_stream(
    path: str, size: int, chunks: Iterable[bytes], sample: Inflow | None = None, patience: int = 0
) -> Library:
    """One forward pass. A sample ends once it holds enough to judge by, or only special code in `patience` bytes."""
    if size < 4:
        return Library(path=path, size=size, complete=True)
    follower = Follower(linkage.parse(), size, linkage.HEAD_BYTES)
    found: list[Container] = []
    complete, damage = False, None
    try:
        window = StreamWindow(chunks, size, follower.feed, sample)
        if not window.at(0, 4).startswith(_MAGICS):
            return Library(path=path, size=size, complete=True)
        general = 0
        for container in gpu_containers.containers(window):
            found.append(container)
            general += container.has_kernels and CodeGroup(tuple(container.targets)).is_general
            is_special = not general and len(found) >= ENOUGH_CONTAINERS
            if sample and (general == ENOUGH_CONTAINERS or (is_special and sample.fetched > patience)):
                sample.stop_after_this_block()
        window.drain()
        complete = True
    except SampleEnd:
        pass
    except Damaged as error:
        damage = str(error)
    return _library(path, size, follower.result, found, complete=complete, damage=damage)


def from_disk(path: str, file: Path) -> Library:
    """With a section table to go by, only headers are read. Raises OSError."""
    size = file.stat().st_size
    with file.open("rb") as handle:
        if size >= 64 and handle.read(4) == b"\x7fELF":
            with mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                if library := _from_mapped(path, mapped):
                    return library
        handle.seek(0)
        return from_stream(path, size, iter(lambda: handle.read(STEP), b""))


def _from_mapped(path: str, mapped: mmap.mmap) -> Library | None:
    try:
        # Relocatable code counts: where the linked cubin does not fit, the driver links it anew.
        spans = run_on(mapped, linkage.sections(b".nv_fatbin", b"__nv_relfatbin", b".hip_fatbin"))
        if spans is None:
            return None
        found = [
            container
            for start, end in spans
            for container in gpu_containers.containers(MappedWindow(mapped, min(end, len(mapped))), start)
        ]
        return _library(path, len(mapped), run_on(mapped, linkage.parse()), found, complete=True, damage=None)
    except Damaged as error:
        return Library(path=path, size=len(mapped), damage=str(error))


def _library(
    path: str, size: int, linked: Linkage | None, found: list[Container], *, complete: bool, damage: str | None
) -> Library:
    groups = Counter(container.targets for container in found if container.has_kernels)
    return Library(
        path=path,
        size=size,
        complete=complete,
        linked=linked is not None,
        code=tuple(CodeGroup(sorted_targets(set(targets)), count) for targets, count in groups.most_common()),
        # Code of an older toolkit can be linked in; the newest one built the library.
        toolkit=max(filter(None, (container.toolkit for container in found)), key=numbers, default=None),
        damage=damage,
        **(linked or Linkage())._asdict(),
    )
