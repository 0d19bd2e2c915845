"""The text of the files that commands read and write."""

import re
from pathlib import Path, PurePosixPath

from gpucheck.inputs.shell import described
from gpucheck.inputs.shell.call import Download, UnknownWord
from gpucheck.inputs.shell.effort import LONGEST_TEXT
from gpucheck.inputs.shell.files import Unseen, Written
from gpucheck.inputs.shell.outcome import DONE, UNKNOWN_TEXT, Outcome, Status, joined
from gpucheck.inputs.shell.session import Session
from gpucheck.model.line import Line
from gpucheck.model.location import Location
from gpucheck.model.systems.image import ROOT_HOME

STDIN = PurePosixPath("/dev/stdin")
# The folders in which an image may have files of its own.
_OF_ANY_IMAGE = (
    r"/(s?bin|dev|etc|lib\d*|proc|run|sys|usr|var|opt/(nvidia|rocm[^/]*|conda))/"
    rf"|{ROOT_HOME}/\.|/((opt|tmp|root|home|srv|mnt)/)?$"
)


class Filtered(str):
    """What a filter has left of a text."""

    with_gaps: str  # with an empty line for each one that is gone, so that the others keep their numbers


class _Downloaded(Unseen):
    """A file that curl or wget has fetched."""

    address: Download


def exists(word: str, session: Session) -> bool | None:
    """Say whether a file or folder is there; None if that cannot be told."""
    if isinstance(word, UnknownWord):
        return None
    path = session.path(word)
    found = session.files.find(path) if word else None
    if isinstance(found, Unseen):
        return session.files.is_folder(path) or None
    if found == Path(path) or found is None:
        if path in session.pythons.programs or any(path in program.parents for program in session.pythons.programs):
            return True
        if word.startswith("/") and session.folder not in path.parents[:-1] and _is_of_unseen_system(path, session):
            return None
    return None if found is None and word and session.unseen_writer else found is not None


def _is_of_unseen_system(path: PurePosixPath, session: Session) -> bool:
    """Say whether a path may be one of an image's own, or of a machine that is only described."""
    if session.image:
        return session.image.has_other_contents or re.match(_OF_ANY_IMAGE, f"{path}/") is not None
    return not described.is_this_machine(session) and re.match(f"{_OF_ANY_IMAGE}|/opt/", f"{path}/") is not None


def read(word: str, session: Session) -> Outcome:
    """Return what `cat` would print."""
    if word == "/dev/null":
        return DONE
    path = session.path(word)
    found = None if isinstance(word, UnknownWord) else session.files.find(path)
    if isinstance(found, _Downloaded):
        return Outcome(Status.LIKELY, found.address)
    is_readable = not isinstance(found, Path) or (found.is_file() and found.stat().st_size < LONGEST_TEXT)
    text = session.files.text(path) if is_readable and exists(word, session) else None
    if isinstance(text, Written) and isinstance(found, Path):
        text = text._replace(text=session.context.edited.get(text.location.file, text.text))
    return Outcome(Status.OK, *text) if isinstance(text, Written) else Outcome(Status.LIKELY, UNKNOWN_TEXT)


def write(path: PurePosixPath, outcome: Outcome, line: Line, session: Session, *, appends: bool = False) -> None:
    if path.parts[1:2] == ("dev",) and path != STDIN:
        return
    if appends and session.files.find(path) is not None:
        before = read(str(path), session)
        outcome = Outcome(output=joined([before.output, outcome.output]), location=before.location)
    session.files.place(path, _content(outcome, line.location))


def mark_changed(word: str, line: Line, session: Session) -> None:
    """Note that a file is changed in a way that is not followed."""
    path = session.path(word)
    if session.files.find(path) and not session.files.is_folder(path):
        session.files.place(path, Unseen(f"line {line.location.line} changes it"))


def as_file(text: str, location: Location, session: Session) -> str:
    """Return the path that the shell gives for `<(...)`."""
    path = PurePosixPath(f"/dev/fd/{60 + len(session.files.names(PurePosixPath('/dev/fd')) or ())}")
    session.files.place(path, _content(Outcome(output=text), location))
    return str(path)


def _content(outcome: Outcome, location: Location) -> Written | Unseen:
    if isinstance(outcome.output, Download):
        file = _Downloaded(f"it is downloaded from {outcome.output}")
        file.address = outcome.output
        return file
    if isinstance(outcome.output, UnknownWord):
        return Unseen(f"it is written on line {location.line}, with text that cannot be told")
    if len(outcome.output) >= LONGEST_TEXT:
        return Unseen(f"line {location.line} makes it too long to read")
    return Written(getattr(outcome.output, "with_gaps", outcome.output), outcome.location or location)
