"""Applies one installer's command to the environment that the earlier ones have left."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from gpucheck.data.packages import pypi_name
from gpucheck.install import shared_files, undone
from gpucheck.install.environment import Environment
from gpucheck.model.conda_record import dependency
from gpucheck.model.history import Origin, Replaced
from gpucheck.model.line import Line
from gpucheck.model.markers import Markers
from gpucheck.model.package import Package, reachable
from gpucheck.model.plan import CondaLockSync, CondaSolve, LockSync, PipInstall, Step
from gpucheck.model.problems.base import Failure, Problem
from gpucheck.model.problems.pypi import DirectSourceNotBuilt, SdistChosen
from gpucheck.model.problems.sequences import FilesTaken
from gpucheck.model.requirements import UserRequirement
from gpucheck.model.sequence import RunInstaller
from gpucheck.pypi.file_selection import is_pinned

_TOOLS = frozenset(
    {"pip", "setuptools", "setuptools-scm", "wheel", "build", "packaging", "ninja", "cmake", "python", "virtualenv"}
    | {"uv", "poetry", "poetry-plugin-export", "pdm", "pipenv", "pipx", "hatch", "pip-tools", "conda", "mamba"}
)
Apply = Callable[[Environment], Environment]  # the command's own steps


class Tracked(NamedTuple):
    """An environment, with what the commands have done to it."""

    environment: Environment  # Its problems are those that last only as long as their packages.
    asked: Mapping[str, tuple[UserRequirement, Line]] = MappingProxyType({})  # the user's last word on each package
    uninstalled: Mapping[str, Line] = MappingProxyType({})
    let_go: frozenset[str] = frozenset()  # what the packages that were replaced or removed had pulled in
    without_files: tuple[FilesTaken, ...] = ()
    is_known: bool = True  # It holds nothing but what the commands have put there.
    disturbed_by: frozenset[int] = frozenset()  # the actions that were not followed, and may have changed it
    is_in_use: bool = False  # The user has asked for more in it than the tools that install the rest.
    last_change: int = -1

    @property
    def is_whole(self) -> bool:
        return self.is_known and not self.disturbed_by

    def disturbed(self, order: int) -> "Tracked":
        packages = tuple(replace(package, may_differ=True) for package in self.environment.packages)
        environment = self.environment._replace(packages=packages)
        return self._replace(environment=environment, disturbed_by=self.disturbed_by | {order}, without_files=())


def after(tracked: Tracked, command: RunInstaller, order: int, apply: Apply) -> tuple[Tracked, list[Problem]]:
    """Return the environment after a command, and the problems that no later command can mend."""
    before = tracked.environment
    now = _applied(command, tracked, apply)
    is_locked = any(isinstance(step, LockSync | CondaLockSync) for step in command.steps)
    if command.removes_rest and is_locked and not now.has_failed:  # Whatever was there before, this is what is left.
        tracked = tracked._replace(is_known=True, disturbed_by=frozenset())
    asked = {one.name: one for step in command.steps if isinstance(step, PipInstall) for one in step.requirements}
    earlier = by_pypi_name(before.packages)
    arrival = _Arrival(earlier, asked, Origin(command.line, order), bool(tracked.disturbed_by) and not is_locked)
    packages = _with_origins(now, arrival, command)
    present = by_pypi_name(packages)
    changed = {name for name, old in earlier.items() if name not in present or present[name].origin != old.origin}
    lasting, mendable = _problems(before, now, changed)
    still_asked = {name: word for name, word in tracked.asked.items() if name in present}
    uninstalled = {**tracked.uninstalled, **dict.fromkeys(before.names - now.names, command.line)}
    tracked = tracked._replace(
        environment=now._replace(packages=packages, problems=mendable),
        asked=still_asked | {name: (one, command.line) for name, one in asked.items() if name in now.chosen},
        uninstalled={name: line for name, line in uninstalled.items() if name not in present},
        let_go=tracked.let_go.union(*(reachable(name, earlier) for name in changed)),
        without_files=tuple(shared_files.taken(tracked.without_files, before, now, command)),
        is_in_use=tracked.is_in_use or any(_is_for_more_than_tools(step, command) for step in command.steps),
        last_change=order,
    )
    return tracked, lasting


def _applied(command: RunInstaller, tracked: Tracked, apply: Apply) -> Environment:
    """Return the environment that a command's steps leave, with the problems of this command alone."""
    before = tracked.environment
    start = before._replace(
        problems=(command.refusal,) if command.refusal else (),
        locked=(),
        earlier=frozenset(by_pypi_name(before.packages)),
        chosen=frozenset(),
        reinstalls=command.reinstalls,
        is_whole=tracked.is_whole,
    )
    now = apply(start)
    if command.tool == "uv add" and not command.removes_rest and now.machine.python == before.machine.python:
        now = now._replace(on_disk=before.on_disk)  # uv locks without regard to it, and then leaves the rest in place.
    return now.without(now.names - now.chosen) if command.removes_rest and not now.has_failed else now


def _with_origins(now: Environment, arrival: "_Arrival", command: RunInstaller) -> tuple[Package, ...]:
    packages = tuple(map(arrival.of, _without_overwritten(now.packages, arrival.earlier)))
    if not _may_bring_more(command, now):
        return packages
    return tuple(one if pypi_name(one.name) in now.chosen else replace(one, may_differ=True) for one in packages)


def _problems(before: Environment, now: Environment, changed: set[str]) -> tuple[list[Problem], tuple[Problem, ...]]:
    """Return the problems that no later command can mend, and those that last only as long as their packages."""
    lasting = [one for one in now.problems if isinstance(one, Failure | SdistChosen) or one.package is None]
    earlier = (one for one in before.problems if pypi_name(one.package or "") not in changed)
    return lasting, (*earlier, *(one for one in now.problems if one not in lasting))


def _may_bring_more(command: RunInstaller, now: Environment) -> bool:
    """Say whether a command builds a project whose unknown requirements may replace what earlier ones installed."""
    is_from_repository = any(isinstance(problem, DirectSourceNotBuilt) for problem in now.problems)
    return command.has_untold_dependencies or (is_from_repository and not command.sources.no_deps)


def _is_for_more_than_tools(step: Step, command: RunInstaller) -> bool:
    match step:
        case PipInstall():
            has_project = step.local_projects and not command.has_untold_dependencies
            return bool(step.locking or has_project) or any(one.name not in _TOOLS for one in step.requirements)
        case CondaSolve():
            return bool(step.pixi) or any(dependency(one.spec).name not in _TOOLS for one in step.specs)
    return isinstance(step, LockSync | CondaLockSync)


def by_pypi_name(packages: Iterable[Package]) -> dict[str, Package]:
    return {pypi_name(package.name): package for package in packages if package.fits}


def _without_overwritten(packages: tuple[Package, ...], earlier: Mapping[str, Package]) -> Iterator[Package]:
    """pip's torch takes the place of conda's pytorch, and the other way round."""
    newest = by_pypi_name(packages)
    for package in packages:
        name = pypi_name(package.name)
        successor = newest.get(name, package)
        if package is not earlier.get(name) or successor.ecosystem == package.ecosystem:
            yield package


class _Arrival(NamedTuple):
    """Gives the packages after a command their origins."""

    earlier: Mapping[str, Package]
    asked: Mapping[str, UserRequirement]
    origin: Origin
    is_in_doubt: bool  # The command may find other releases in place than gpucheck knows of.

    def of(self, package: Package) -> Package:
        name = pypi_name(package.name)
        old = self.earlier.get(name)
        if package is old or (package.origin and not package.fits):
            return package
        is_certain = name in self.asked and is_pinned(self.asked[name].requirement.specifier)
        may_differ = self.is_in_doubt and not is_certain
        if old and _is_same_build(old, package):
            requires = tuple(dict.fromkeys((*old.requires, *package.requires)))
            return replace(
                old,
                requires=requires,
                extras=old.extras | package.extras,
                requested=old.requested or package.requested,
                location=old.location or package.location,
                may_differ=may_differ,
            )
        replaced = Replaced(old.version, old.origin.line) if old and old.origin and package.fits else None
        return replace(
            package,
            origin=self.origin._replace(replaced=replaced),
            requested=package.requested or bool(old and old.requested),
            may_differ=may_differ,
        )


def _is_same_build(old: Package, new: Package) -> bool:
    return (old.version, old.build, old.artifact and old.artifact.url) == (
        new.version,
        new.build,
        new.artifact and new.artifact.url,
    )


def finished(tracked: Tracked) -> Environment:
    """Return the environment as it is to be judged, with what later commands undid of earlier ones."""
    environment = tracked.environment
    environment = environment._replace(packages=_with_leftovers(environment.packages, tracked.let_go))
    present = by_pypi_name(package for package in environment.packages if not package.is_left_over)
    left_over = {package.name for package in environment.packages if package.is_left_over}
    problems = (
        *environment.problems,
        *(one for one in tracked.without_files if one.package not in left_over),
        *undone.requests(tracked.asked, present),
        *undone.requirements(tracked.uninstalled, present, _untouched(environment) if tracked.uninstalled else ()),
    )
    names = environment.names

    def is_absent(name: str) -> bool:
        return name in tracked.uninstalled or (tracked.is_whole and name not in names)

    # What is required and absent supplies no library.
    packages = tuple(
        replace(package, requires=tuple(one for one in package.requires if not is_absent(one.name)))
        if package.ecosystem == "pypi" and package.fits
        else package
        for package in environment.packages
    )
    return environment._replace(packages=packages, problems=problems)


def _untouched(environment: Environment) -> list[Package]:
    """The packages that were installed before the first command, and that none has needed or removed."""
    on_disk = environment.on_disk.packages(Markers(environment.machine), {}) if environment.on_disk else []
    touched = environment.uninstalled.union(by_pypi_name(environment.packages))
    return [package for package in on_disk if pypi_name(package.name) not in touched]


def _with_leftovers(packages: tuple[Package, ...], let_go: frozenset[str]) -> tuple[Package, ...]:
    """Installers leave the dependencies of a release that they replace. Nothing loads those."""
    present = by_pypi_name(packages)
    wanted = {name for name, package in present.items() if package.requested or name not in let_go}
    in_use = wanted.union(*(reachable(name, present) for name in wanted)) if let_go else wanted
    return tuple(
        replace(package, is_left_over=True) if package.fits and pypi_name(package.name) not in in_use else package
        for package in packages
    )
