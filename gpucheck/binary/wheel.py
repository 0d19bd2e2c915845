"""Reads the libraries of a wheel or an egg: all of them, or what an allowance of bytes buys."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from gpucheck.binary import library, naming
from gpucheck.binary.zips import Inflow, Member, Zip, inflation_limit
from gpucheck.data.libraries import is_native
from gpucheck.model.binary import MINOR_SHARE, Contents, Files, Library
from gpucheck.net.files import StreamedFile
from gpucheck.tasks import parallel
from gpucheck.text import size_text

MAX_LIBRARIES = 20_000
_SMALL = 2_500_000  # packed; read whole, because the table of needed libraries is near the end
_SMALL_SHARE = 0.25  # of the allowance
_MAX_SMALL = 64
_REQUEST_OVERHEAD = 1024
_WIDE = 5  # architectures; a library this general settles what the wheel is built for
Progress = Callable[[int], None]


def listing(archive: Zip) -> Contents:
    """What the archive's directory alone tells."""
    day = max((member.day for member in archive.members), default=0)
    return Contents(
        libraries=tuple(Library(path=m.path, size=m.size, crc=m.crc) for m in _native(archive)),
        inspected=False,
        files=Files.of((m.path, m.size, m.crc) for m in archive.members if not m.path.endswith("/")),
        newest=f"{1980 + (day >> 9)}-{day >> 5 & 15:02}-{day & 31:02}" if day else None,
    )


def cost(archive: Zip) -> int:
    """The packed bytes of reading it all."""
    return archive.directory_size + sum(member.packed + _REQUEST_OVERHEAD for member in _own(archive))


def read(archive: Zip, allowance: int | None, progress: Progress) -> Contents:
    """`allowance` is for the whole archive, its directory included."""
    own = _own(archive)
    limit = inflation_limit(sum(member.packed for member in own))
    if len(own) > MAX_LIBRARIES or sum(member.size for member in own) > limit:
        raise archive.damaged(f"its libraries unpack past the limit of {size_text(limit)}, like a zip bomb")
    if allowance is None or cost(archive) <= allowance:
        found = _read_whole(archive, own, progress)
    else:
        found = _sample(archive, own, allowance - archive.directory_size, progress)
    known = {entry.path: entry for entry in found}
    listed = listing(archive)
    libraries = tuple(replace(known.get(entry.path, entry), crc=entry.crc) for entry in listed.libraries)
    return replace(listed, libraries=libraries, inspected=True)


def _native(archive: Zip) -> list[Member]:
    return [m for m in archive.members if (".so" in m.path or m.path[-1:] in "dlDL") and is_native(m.path)]


def _own(archive: Zip) -> list[Member]:
    return [member for member in _native(archive) if not naming.is_vendor(member.path)]


def _read_whole(archive: Zip, members: list[Member], progress: Progress) -> list[Library]:
    def one(member: Member) -> Library:
        return library.from_stream(member.path, member.size, _reporting(Inflow(archive, member), progress))

    # A large library holds tens of megabytes while it is read, so those go one at a time.
    in_turn = isinstance(archive.file, StreamedFile)
    small = [member for member in members if member.size <= 4 * _SMALL and not in_turn]
    large = sorted(set(members) - set(small), key=lambda member: member.offset)
    return parallel(one, small, width=8) + [one(member) for member in large]


def _sample(archive: Zip, members: list[Member], allowance: int, progress: Progress) -> list[Library]:
    labels = naming.alternatives(member.path for member in members)
    small = _affordable(members, int(allowance * _SMALL_SHARE))
    allowance -= sum(member.packed + _REQUEST_OVERHEAD for member in small)
    # Alternatives all count, so the cheap ones go first. Otherwise the largest GPU library decides.
    rest = sorted(
        set(members) - set(small),
        key=lambda m: (m.path not in labels, m.packed if m.path in labels else -_promise(m), m.path),
    )

    def large(allowance: int) -> list[Library]:
        found: list[Library] = []
        pending = rest
        while pending and allowance >= min(pending[0].packed, _SMALL) + _REQUEST_OVERHEAD:
            member, *pending = pending
            inflow = Inflow(archive, member, allowance - _REQUEST_OVERHEAD)
            patience = allowance // 3 if _rivals(member, pending) else allowance
            found.append(library.from_stream(member.path, member.size, _reporting(inflow, progress), inflow, patience))
            allowance -= inflow.spent + _REQUEST_OVERHEAD
            width = 0 if member.path in labels else max((group.width for group in found[-1].code), default=0)
            if width >= _WIDE:
                break
            if width > 1:
                pending = _rivals(member, pending)
        return found

    jobs: list[Callable[[], list[Library]]] = [lambda: large(allowance), lambda: _read_whole(archive, small, progress)]
    return [entry for found in parallel(lambda job: job(), jobs) for entry in found]


def _rivals(member: Member, others: list[Member]) -> list[Member]:
    """Those that could be the wheel's main GPU library, should this one be for a special purpose."""
    return [other for other in others if other.size * MINOR_SHARE >= member.size and not naming.is_for_cpu(other.path)]


def _promise(member: Member) -> int:
    return member.packed * (8 if naming.shows_gpu_code(member.path.partition("/")[2]) else 1)


def _affordable(members: list[Member], allowance: int) -> list[Member]:
    chosen: list[Member] = []
    for member in sorted(members, key=lambda m: (not naming.shows_gpu_code(m.path), m.packed)):
        if member.packed <= min(_SMALL, allowance) and len(chosen) < _MAX_SMALL:
            chosen.append(member)
            allowance -= member.packed + _REQUEST_OVERHEAD
    return chosen


def _reporting(inflow: Inflow, progress: Progress) -> Iterator[bytes]:
    reported = 0
    for chunk in inflow:
        if inflow.fetched > reported:
            progress(inflow.fetched - reported)
            reported = inflow.fetched
        yield chunk
