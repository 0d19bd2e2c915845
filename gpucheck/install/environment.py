"""An environment, as the steps so far would leave it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from gpucheck.data.packages import pypi_name
from gpucheck.model.conda_command import CondaMeta
from gpucheck.model.history import StepTaken
from gpucheck.model.lock import Locked
from gpucheck.model.machine import Machine, Python
from gpucheck.model.package import Install, Package
from gpucheck.model.plan import CondaSolve
from gpucheck.model.problems.base import Failure, Problem

if TYPE_CHECKING:
    from gpucheck.environment.site_packages import SitePackages
    from gpucheck.model.systems.system import System


class Site(NamedTuple):
    """Where a command of a sequence runs."""

    system: "System"
    python: Python


class Environment(NamedTuple):
    """A Python with its packages, and the problems met on the way there."""

    machine: Machine  # with the Python that the packages would run on
    on_disk: "SitePackages | None" = None  # what was installed before the first step
    packages: tuple[Package, ...] = ()  # what the steps have put in place, or found in place and kept
    problems: tuple[Problem, ...] = ()
    sources: tuple[str, ...] = ()  # indexes and channels other than the default
    locked: tuple[Locked, ...] = ()  # what lock files have put in place, which no other step may replace
    conda_solves: tuple[CondaSolve, ...] = ()  # whose specs a lock file has to meet
    conda_meta: CondaMeta = CondaMeta()

    # While a command of a sequence is applied. The names are PyPI's.
    earlier: frozenset[str] = frozenset()  # the packages that earlier commands have left
    chosen: frozenset[str] = frozenset()  # those that this command has installed, or has found and kept
    reinstalls: bool = False  # It chooses as if nothing were installed.
    is_whole: bool = False  # It holds nothing but `packages` and what is `on_disk`.
    uninstalled: frozenset[str] = frozenset()  # what is `on_disk` no longer

    # Once a sequence has ended.
    system: "System | None" = None
    steps: tuple[StepTaken, ...] = ()
    sites: Mapping[Problem, Site] = MappingProxyType({})  # where each problem of a command was met

    @property
    def names(self) -> frozenset[str]:
        """The names of all that it holds."""
        on_disk = self.on_disk.folders.keys() - self.uninstalled if self.on_disk else ()
        return frozenset(pypi_name(package.name) for package in self.packages if package.fits).union(on_disk)

    @property
    def has_failed(self) -> bool:
        return any(isinstance(problem, Failure) for problem in self.problems)

    def after(self, install: Install) -> "Environment":
        whole = Install(packages=self.packages, problems=self.problems, sources=self.sources) + install
        chosen = self.chosen.union(pypi_name(package.name) for package in install.packages)
        return self._replace(packages=whole.packages, problems=whole.problems, sources=whole.sources, chosen=chosen)

    def without(self, names: Collection[str]) -> "Environment":
        kept = tuple(package for package in self.packages if pypi_name(package.name) not in names)
        return self._replace(packages=kept, uninstalled=self.uninstalled.union(names))

    def with_python_of(self, machine: Machine) -> "Environment":
        """Another Python has none of the packages that are installed."""
        if machine.python == self.machine.python:
            return self
        return self._replace(machine=replace(machine, assumed=machine.assumed - {"python"}), on_disk=None)
