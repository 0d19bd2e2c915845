"""A place in one of the user's files."""

from typing import NamedTuple


class Location(NamedTuple):
    """A file, and the line if it is known."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file
