"""What one command of a script or Dockerfile sees. In an image, that is nothing of this machine but what was copied."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from gpucheck.config.viewpoint import CannotSee, TextFile, Viewpoint
from gpucheck.inputs.requirement_line import ARCHIVE
from gpucheck.inputs.shell.call import Call, UnknownWord
from gpucheck.inputs.shell.files import Found, Unseen, Written
from gpucheck.inputs.shell.session import Session
from gpucheck.model.systems.image import ROOT_HOME
from gpucheck.net.urls import is_remote, is_url, to_path, to_url
from gpucheck.parsing import Table, decode, read_text

# `os.path` answers False for an absurd name, where `Path` raises.
# ruff: noqa: PTH100, PTH110, PTH113

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class _Name(str):
    """A file's name in messages, which knows where the command has it. Written files share the script's name."""

    place: PurePosixPath


class CallViewpoint(Viewpoint):
    """`path`, `url` and `included` raise CannotSee."""

    is_command = True

    def __init__(
        self,
        call: Call,
        session: Session,
        *,
        folder: str = ".",
        variables: Mapping[str, str] | None = None,
        uv_settings: Table | None = None,
    ) -> None:
        """`folder` and `variables` stand in for the working folder and the variables of the call."""
        self.is_host = session.image is None
        self.folder = session.path(folder)
        self._files = session.files
        self._edited = session.context.edited
        given = call.variables if variables is None else variables
        self._variables = {name: value for name, value in given.items() if not isinstance(value, UnknownWord)}
        self._uv_settings = uv_settings or {}
        self._places: dict[Path, PurePosixPath] = {}  # where the command has each path that was handed out

    @property
    def variables(self) -> Mapping[str, str]:
        return self._variables

    @property
    def system(self) -> str:
        return super().system if self.is_host else "linux"

    @property
    def uv_settings(self) -> Table:
        return self._uv_settings

    def absolute(self, place: str, base: Path | None = None) -> PurePosixPath:
        """Return a place, or a `file:` URL, as an absolute path of the command's."""
        return self._joined(self._place_of(base) if base else self.folder, place)

    def path(self, place: str, base: Path | None = None) -> Path:
        seen = self.absolute(place, base)
        # A project's files are often copied one by one, so the folder that counts is that of its manifest.
        for name in filter(self._files.seen_names(seen).__contains__, _PROJECT_FILES):
            if manifest := self.included(posixpath.join(str(seen) if base else place, name)):
                return self.folder_of(manifest.name).absolute()
        found = self._find(seen)
        if self._files.is_folder(seen) and isinstance(rest := self._find(seen / _PROJECT_FILES[0]), Unseen):
            found = rest
        if isinstance(found, Written | Unseen):
            raise _cannot_see(place, found)
        if found:
            self._places = {found.parent: seen.parent} | self._places | {found: seen}
        # Nothing can lie below the null device, so a file of this machine with the same path stays out of sight.
        return found or Path(f"{os.devnull}{seen}" if os.path.exists(seen) else seen)

    def url(self, place: str, base: Path | None = None) -> str:
        if is_url(place) and not place.lower().startswith("file:"):
            return place
        fragment = "".join(place.partition("#")[1:]) if is_url(place) else ""
        return to_url(str(self.path(place, base))) + fragment

    def links(self, place: str, base: Path | None = None) -> list[str]:
        seen = self.absolute(place, base)
        if is_remote(place) or not self._files.is_folder(seen):
            return [self.url(place, base)]
        if (names := self._files.names(seen)) is None and isinstance(rest := self._find(seen / "*"), Unseen):
            raise _cannot_see(place, rest)
        folder = self._find(seen)
        if isinstance(folder, Path) and names == sorted(path.name for path in folder.iterdir()):
            return [folder.as_uri()]
        # The folder was put together from several places.
        return [self.url(str(seen / name)) for name in names or () if ARCHIVE.search(name)]

    def file(self, place: str, base: Path | None = None) -> TextFile | None:
        seen = self.absolute(place, base)
        found = self._find(seen)
        if isinstance(found, Unseen) and seen.name in self._files.seen_names(seen.parent):
            self.unseen_settings += (str(seen),)
        is_readable = isinstance(found, Written) or (isinstance(found, Path) and os.path.isfile(found))
        return self.included(str(seen)) if is_readable else None

    def included(self, place: str, by: str | None = None) -> TextFile | None:
        start = self.folder
        if by is not None:
            start = (by.place if isinstance(by, _Name) else self._place_of(Path(by))).parent
        seen = self._joined(start, place)
        match found := self._find(seen):
            case Written(text, location):  # Blank lines before it give its lines their numbers in the script.
                name, text = _Name(location.file), "\n" * ((location.line or 1) - 1) + decode(text.encode(), place)
            case Path():
                name = _Name(found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found)
                text = self._edited[name] if name in self._edited else read_text(str(found))
            case Unseen():
                raise _cannot_see(place, found)
            case _:
                return None
        name.place = seen
        self._places[Path(os.path.abspath(name))] = seen
        return TextFile(name, text)

    def identity(self, name: str) -> str:
        return str(name.place) if isinstance(name, _Name) else super().identity(name)

    def lacks_project(self, place: str) -> bool:
        """Say whether a place is a folder that surely holds nothing to build."""
        seen = self.absolute(place)
        return self._files.is_folder(seen) and not any(self._find(seen / name) for name in _PROJECT_FILES)

    def folder_of(self, name: str) -> Path:
        folder = Path(name).parent
        if isinstance(name, _Name):
            self._places[Path(os.path.abspath(folder))] = name.place.parent
        return folder

    def upwards(self, folder: Path | None = None) -> list[str]:
        start = self._place_of(folder) if folder else self.folder
        return [str(one) for one in (start, *start.parents)]

    def _joined(self, start: PurePosixPath, place: str) -> PurePosixPath:
        if place.lower().startswith("file:"):
            place = to_path(place).as_posix()
        elif place == "~" or place.startswith("~/"):
            home = self._variables.get("HOME") or (super().path("~").as_posix() if self.is_host else ROOT_HOME)
            place = home + place[1:]
        return PurePosixPath(posixpath.normpath(place if os.path.isabs(place) else start / place))  # noqa: PTH117

    def _find(self, place: PurePosixPath) -> Found:
        try:
            found = self._files.find(place)
        except (OSError, ValueError):  # an absurd name
            return None
        return Path(os.path.abspath(found)) if isinstance(found, Path) else found

    def _place_of(self, path: Path) -> PurePosixPath:
        path = Path(os.path.abspath(path))
        for known in (path, *path.parents):
            if known in self._places:
                return self._places[known] / path.relative_to(known).as_posix()
        return PurePosixPath(path.as_posix()) if self.is_host else self.folder


def _cannot_see(place: str, found: Written | Unseen) -> CannotSee:
    reason = found.reason if isinstance(found, Unseen) else "the script itself writes it"
    return CannotSee(f"{place} cannot be read, since {reason}")
