"""An environment, as the steps so far would leave it."""

from typing import TYPE_CHECKING, NamedTuple

from gpucheck.model.lock import Locked
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install, Package
from gpucheck.model.plan import CondaSolve
from gpucheck.model.problems.base import Failure, Problem

if TYPE_CHECKING:
    from gpucheck.environment.site_packages import SitePackages


class Environment(NamedTuple):
    """A Python with its packages, and the problems met on the way there."""

    machine: Machine  # with the Python that the packages would run on
    on_disk: "SitePackages | None" = None  # what was installed before the first step
    packages: tuple[Package, ...] = ()  # what the steps have put in place, or found in place and kept
    problems: tuple[Problem, ...] = ()
    sources: tuple[str, ...] = ()  # indexes and channels other than the default
    locked: tuple[Locked, ...] = ()  # what lock files have put in place, which no other step may replace
    conda_solves: tuple[CondaSolve, ...] = ()  # whose specs a lock file has to meet

    @property
    def has_failed(self) -> bool:
        return any(isinstance(problem, Failure) for problem in self.problems)

    def after(self, install: Install) -> "Environment":
        whole = Install(packages=self.packages, problems=self.problems, sources=self.sources) + install
        return self._replace(packages=whole.packages, problems=whole.problems, sources=whole.sources)

    def with_python_of(self, machine: Machine) -> "Environment":
        """Another Python has none of the packages that are installed."""
        return self if machine.python == self.machine.python else self._replace(machine=machine, on_disk=None)
