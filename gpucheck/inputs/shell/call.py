"""One program with its arguments, as the shell would start it."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from gpucheck.model.line import Line
from gpucheck.model.location import Location


class UnknownWord(str):
    """A word whose value cannot be told, such as `$(cat version)`. Its text is the word as written."""

    outline: str | None = None  # with the parts that are known filled in; never shown


class Download(UnknownWord):
    """What curl or wget fetches. Its text is the address."""


def outline(word: str) -> str:
    """Return as much of a word as is known."""
    return getattr(word, "outline", None) or word


def unknown_value(word: str) -> str:
    """Return the reason why a command with such a word is not followed."""
    return f"the value of {word} is not known"


class Call(NamedTuple):
    """A command after expansion, without wrappers such as `sudo` or `python -m`."""

    line: Line
    program: str  # its bare name, such as `pip` for `/opt/venv/bin/pip3.11` or `python -m pip`
    arguments: tuple[str, ...]
    variables: Mapping[str, str]  # the exported ones, with the leading `VAR=value` words
    environment: str | None  # the one that the program belongs to, else the one that `python` starts
    places: tuple[Location, ...] = ()  # of each argument, since a command can run over many lines
    path: PurePosixPath | None = None  # of the program, where the line spells one
    output: PurePosixPath | None = None  # the file that its standard output goes to

    def place_of(self, index: int) -> Location:
        return self.places[index] if index < len(self.places) else self.line.location
