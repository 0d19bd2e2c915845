"""A lock file, and what its tool would install from it on a machine."""

from collections.abc import Callable
from typing import NamedTuple

from gpucheck.model.artifact import Artifact
from gpucheck.model.machine import Machine
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Problem


class Locked(NamedTuple):
    """A package of a lock file that its tool would install."""

    package: Package
    files: tuple[Artifact, ...] | None = None  # None where the lock file names none
    index_url: str | None = None
    hashes: frozenset[str] = frozenset()
    source: str | None = None  # a repository or folder, which only a build could judge


class Selection(NamedTuple):
    """The packages of a lock file that apply on one machine."""

    packages: tuple[Locked, ...] = ()
    problems: tuple[Problem, ...] = ()


class Lock(NamedTuple):
    """A lock file that has been read."""

    path: str
    tool: str
    select: Callable[[Machine], Selection]
    has_edges: bool = True  # whether it says which package requires which

    @property
    def is_conda(self) -> bool:
        return self.tool in ("conda", "pixi")
