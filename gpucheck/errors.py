"""The failures that gpucheck words for its user."""

from gpucheck.text import redact


class GpucheckError(Exception):
    """A failure whose message is fit to print."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class InputError(GpucheckError):
    """Bad usage, or an input file that cannot be read. The command exits 2."""


class FetchError(GpucheckError):
    """Something could not be obtained, so nothing may be concluded from its absence.

    `reason` leaves the address out, so one outage has the same reason for every file.
    """

    is_fault = True  # False where gpucheck left the read out by choice, and nothing went wrong

    def __init__(self, place: str, reason: str, status: int | None = None) -> None:
        super().__init__(f"{place}: {reason}" if place else reason)
        self.place = redact(place)
        self.reason = redact(reason)
        self.status = status


class Unreachable(FetchError):
    """No usable answer came."""


class Unreadable(FetchError):
    """An answer or an archive came, and is damaged, of the wrong kind or past a limit."""


class WrongPage(Unreadable):
    """A firewall's challenge, a login form or the like came in place of what was asked for."""


class TooLarge(Unreadable):
    """A download is larger than gpucheck would take."""

    is_fault = False


class NoConnection(Unreachable):
    """The host could not be reached at any time in the run, so it may be on another network."""


class LeftOut(Unreachable):
    """No request was made: the run is offline, or the address is not known."""

    is_fault = False


class Offline(LeftOut):
    """The run is offline, and the cache does not have it."""

    def __init__(self, place: str) -> None:
        super().__init__(place, "not in the cache, and this run is offline")


class NoRanges(Unreachable):
    """The server will not send part of a file."""

    is_fault = False


class BadRange(Unreachable):
    """The server sent another part of a file than the one asked for."""
