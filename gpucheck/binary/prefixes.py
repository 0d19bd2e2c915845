"""Holds what was fetched of a zip archive's members, so that reading one again, or further, costs only the rest."""

import threading
from collections.abc import Iterable

from gpucheck.binary.inflow import LOCAL_HEADER_ROOM, Member
from gpucheck.net.files import LARGEST_BLOCK, File

_MAX_GAP = 32_000  # Fetching this much between two members takes less time than another request.


class Prefix:
    """A file of which the bytes from `start` on are kept as they are read."""

    def __init__(self, origin: File, start: int, held: bytes = b"") -> None:
        self.origin = origin
        self.name = origin.name
        self.size = origin.size
        self._start = start
        self._held = bytearray(held)
        self._lock = threading.Lock()

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            end = self._start + len(self._held)
            if stop > end:
                self._held += self.origin.read(end, stop)
            return bytes(memoryview(self._held)[start - self._start : stop - self._start])


def neighbours(members: Iterable[Member], spare: int) -> tuple[list[list[Member]], int]:
    """Groups of members that one request can fetch, and the bytes between them, which are at most `spare`."""
    groups: list[list[Member]] = []
    wasted = 0
    for member in sorted(members, key=lambda member: member.offset):
        if groups:
            gap = max(0, member.offset - _end(groups[-1][-1]))
            if gap <= min(_MAX_GAP, spare - wasted) and _end(member) - groups[-1][0].offset <= LARGEST_BLOCK:
                groups[-1].append(member)
                wasted += gap
                continue
        groups.append([member])
    return groups, wasted


def fetched_together(file: File, group: list[Member]) -> list[Prefix]:
    """Each of these neighbours, whole, for one request."""
    start = group[0].offset
    stop = min(file.size, max(map(_end, group)))
    content = file.read(start, stop) if start < stop else b""
    return [Prefix(file, member.offset, content[member.offset - start : _end(member) - start]) for member in group]


def _end(member: Member) -> int:
    return member.offset + LOCAL_HEADER_ROOM + member.packed
