"""What the run is doing just now, for a terminal to show. Any thread may say so, and nothing is decided by it."""

_latest = ""


def announce(doing: str) -> None:
    """`doing` begins with a verb, as in "reading torch", and holds no secret."""
    global _latest
    _latest = doing


def latest() -> str:
    return _latest
