"""Conflicts with what a lock file has fixed."""

from typing import Literal

from gpucheck.model.location import Location
from gpucheck.model.problems.base import Failure

Difference = Literal["version", "file", "origin"]


class LocksDisagree(Failure):
    """Another lock file of the same install has another version or build of the package."""

    differs_in: Difference
    other_location: Location | None
    other_version: str
    other_file: str | None


class LockedOtherwise(Failure):
    """A requirement does not admit the package that a lock file installs."""

    requirement: str
    version: str
    locked_at: Location | None
