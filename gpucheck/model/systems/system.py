"""What lies around the Python environments: an image or the machine's own system, and what was added to it."""

from typing import NamedTuple

from gpucheck.data.distributions import Manager
from gpucheck.model.line import Line
from gpucheck.model.location import Location
from gpucheck.model.systems.image import Image


class StartImage(NamedTuple):
    """A stage begins with a base image."""

    line: Line
    stage: str
    image: Image


class SystemPackages(NamedTuple):
    """apt, apk or dnf installs or removes these packages."""

    line: Line
    names: tuple[str, ...]  # without versions
    manager: Manager = "apt"
    places: tuple[Location, ...] = ()  # of each name
    recommends: bool = True
    removes: bool = False
    removes_unused: bool = False  # What was installed only for other packages, and is no longer needed, goes too.
    adds_repository: bool = False
    may_fail: bool = False
    needs: str | None = None  # The line installs nothing, and fails without this package, which no line has named.


class System(NamedTuple):
    """The libraries and tools that the actions so far would leave."""

    image: Image | None = None  # None: the machine's own system
    has_unknown_libraries: bool = False  # A command that was not followed may have added any library or tool.
    variables: tuple[tuple[str, str], ...] = ()  # the final image's ENV; set once the last action is applied
    changes: tuple[SystemPackages, ...] = ()
    started_at: Location | None = None  # the line that names the image
