"""Why requirements cannot be met, or are met otherwise than the user would expect."""

from datetime import datetime
from typing import NamedTuple

from packaging.version import Version

from gpucheck.model.artifact import FileName
from gpucheck.model.location import Location
from gpucheck.model.mismatch import Mismatch
from gpucheck.model.problems.base import Failure, Problem


class NoSuchProject(Failure):
    """No index lists a file of the project."""


class ProjectQuarantined(Failure):
    """The index withholds every file of the project."""


class NoValidVersion(Failure):
    """The project has files, and the version of each breaks PEP 440."""


class NoSdist(Failure):
    """The release has only wheels, and the user has ruled them out."""


class OnlyPreReleases(Failure):
    """Only pre-releases fit, and the user has ruled them out."""


class SearchTooLong(Failure):
    """The resolver hit its bound before it found an answer."""


class PipWouldCrash(Failure):
    """pip finds an install, and then recurses without end over packages that require each other."""

    cycle: tuple[str, ...]


class Unresolved(Failure):
    """The resolver failed, in a trial that does not ask why."""


class NoReleaseMatches(Failure):
    """The project has releases, and none that the specifier admits."""

    specifier: str
    newest: tuple[Version, ...]


class UploadedTooLate(Failure):
    """Every release that matches is newer than the installer's date limit."""

    limit: datetime


class NoHashMatches(Failure):
    """No file of the matching releases has one of the listed hashes."""

    specifier: str


class FileRefused(Failure):
    """Base of the reasons why the installer does not take the file that comes nearest."""

    file: FileName


class NoWheel(FileRefused):
    """The release has only an sdist, and the user has ruled building out."""


class NoFileFits(FileRefused):
    """No file is for the machine's Python and platform."""

    mismatches: tuple[Mismatch, ...]
    alternatives: tuple[Mismatch, ...] = ()  # of the release's files that miss in one way, or in the same ways
    is_named: bool = False  # The requirement names this file, so no other was considered.


class OnlyYanked(FileRefused):
    """Every release that fits is yanked, and the requirement is no pin."""

    reason: str


class MetadataOfAnother(FileRefused):
    """A wheel's metadata names another release than its file name does."""

    name: str
    version: str


class InvalidRequirement(FileRefused):
    """A file's metadata has a requirement that cannot be parsed."""

    requirement: str


class WrongVersion(FileRefused):
    """A file that was named directly is not of a version that the specifier admits."""

    specifier: str


class InvalidInstalledRequirement(Failure):
    """pip would keep an installed package, and stops at a requirement of it that cannot be parsed."""

    requirement: str


class WrongProjectVersion(Failure):
    """The user's own project is not of a version that the specifier admits."""

    version: Version | None
    specifier: str


class DependencyUnmet(Failure):
    """A package's requirement cannot be met, for the reason given."""

    reason: Failure
    parent: str
    requirement: str


class Demand(NamedTuple):
    """A requirement, and who has it: a package, or else the user."""

    requirement: str
    parent: str | None = None
    location: Location | None = None


class Conflict(Failure):
    """Each of several requirements on a package can be met, but not all at once."""

    demands: tuple[Demand, ...]


class ConstraintConflict(Failure):
    """The constraints leave none of the releases that a requirement admits."""

    requirement: str
    constraints: tuple[Demand, ...]


class OlderRelease(Problem):
    """The installer passes over the newest release that the user's requirement admits."""

    chosen: Version
    newest: Version
    reason: Failure | None  # None: the release itself fits, and its dependencies do not


class UnknownExtras(Problem):
    """The user asks for extras that a package lacks, which an installer leaves out with a warning."""

    unknown: tuple[str, ...]
    offered: tuple[str, ...]
