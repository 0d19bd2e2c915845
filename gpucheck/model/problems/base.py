"""The kinds of problem, and those that any layer can meet."""

from dataclasses import field
from typing import Self

from gpucheck.errors import FetchError, Offline, Unreadable
from gpucheck.frozen import Frozen
from gpucheck.model.location import Location


class Problem(Frozen):
    """Something amiss or left unchecked. It holds facts alone, and is equal from one run to the next."""

    package: str | None = None
    location: Location | None = field(default=None, compare=False)


class Failure(Problem):
    """A problem at which the installer would stop, or past which gpucheck cannot see."""


class FetchFailed(Failure):
    """An index, channel or file did not answer, or its answer was damaged."""

    place: str
    reason: str
    is_damaged: bool = False
    is_gone: bool = False
    is_offline: bool = False
    needs_login: bool = False
    is_fault: bool = True  # False where the read was left out, as in an offline run

    @classmethod
    def of(cls, error: FetchError, package: str | None = None) -> Self:
        return cls(
            package=package,
            place=error.place,
            reason=error.reason,
            is_damaged=isinstance(error, Unreadable),
            is_gone=error.status in (404, 410),
            is_offline=isinstance(error, Offline),
            needs_login=error.status in (401, 403),
            is_fault=error.is_fault,
        )


class PlaceSkipped(FetchFailed):
    """An index or a page of links failed. pip goes on without it, though it may hold another build."""


class VersionsUnsettled(Problem):
    """Some requirements went unread, and might have led to other releases of these packages."""

    names: tuple[str, ...]
