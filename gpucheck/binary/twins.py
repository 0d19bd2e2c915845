"""Reads a library once where several local wheels hold it, as those of one release for several Pythons do."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from gpucheck.binary.inflow import Inflow, Member
from gpucheck.errors import FetchError
from gpucheck.model.binary import Library
from gpucheck.net.files import File
from gpucheck.tasks import Memo


class Twins:
    """The libraries of one run. Hashing a member's packed bytes takes a fraction of the time of inflating them."""

    def __init__(self) -> None:
        self._first: Memo[tuple[File, Member, Library]] = Memo()
        self._digests: Memo[bytes] = Memo()

    def library(self, file: File, member: Member, with_linkage: bool, read: Callable[[], Library]) -> Library:
        """Return what `read` gives, or what it gave for the same bytes in another wheel."""
        key = member._replace(offset=0), with_linkage
        with suppress(FetchError):  # If the damage is this wheel's own, reading it meets that again.
            other, twin, found = self._first.get(key, lambda: (file, member, read()))
            # Equal checksums in the directories do not show that this copy is sound.
            if other is file or self._digest(other, twin) == self._digest(file, member):
                return found
        return read()

    def _digest(self, file: File, member: Member) -> bytes:
        def work() -> bytes:
            digest = hashlib.sha256()
            for block in Inflow(file, member).packed():
                digest.update(block)
            return digest.digest()

        return self._digests.get((file.name, member), work)
