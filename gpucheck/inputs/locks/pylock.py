"""Reads pylock.toml. `packaging` validates it and selects its packages."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast

from packaging.markers import Environment
from packaging.pylock import Pylock, PylockSelectError, PylockValidationError, is_valid_pylock_path
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import common
from gpucheck.inputs.locks.coverage import not_covered
from gpucheck.model import markers
from gpucheck.model.location import Location
from gpucheck.model.lock import Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.package import Dependency
from gpucheck.model.plan import PythonRange
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.inputs import NothingSelected, RefusedLockName
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting

_KIND = "pylock.toml"
_UNBUILT_SOURCES = {"vcs": "a repository", "directory": "a folder"}


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    common.check_version(document.get("lock-version"), 1, file.path, _KIND)
    with expecting(file.path, _KIND):
        lock = _PylockFile(file, document, context)
        python = as_text(document.get("requires-python", ""))
    is_refused = file.path != "-" and not is_valid_pylock_path(Path(file.path))
    return Declared(
        locks=(common.lock_of(file, _KIND, "pip", lock.select, has_edges=False),),
        pythons=(PythonRange((python,), file.at("requires-python")),) if python else (),
        extras=lock.extras,
        groups=lock.groups,
        problems=(RefusedLockName(name=file.name, location=Location(file.path)),) if is_refused else (),
    )


class _PylockFile:
    """A pylock.toml, with the extras and groups that are chosen."""

    def __init__(self, file: InputFile, document: Table, context: ReadContext) -> None:
        self._path = file.path
        self._tables = common.located_tables(file, document, "packages")
        self._environments = as_texts(document.get("environments"))
        default_groups = normalized(as_texts(document.get("default-groups")))
        self.extras = normalized(as_texts(document.get("extras")))
        self.groups = normalized([*as_texts(document.get("dependency-groups")), *default_groups])
        self._chosen_extras = context.extras.intersection(self.extras)
        self._chosen_groups = context.groups.intersection(self.groups)
        if not context.request.no_default_groups:
            self._chosen_groups |= set(default_groups)
        self._lock = self._validated(document["lock-version"])
        self._table_of = dict(zip(map(id, self._lock.packages), self._tables, strict=True))

    def _validated(self, version: str) -> Pylock:
        """Return the lock as `packaging` sees it, less its files and Pythons, which the install steps judge.

        `packaging` would refuse files that uv writes and installs, such as those without a hash. It would also stop
        at the first package that has no wheel for the machine.
        """
        packages = [
            {
                "name": canonicalize_name(as_text(table["name"])),
                "version": table.get("version"),
                "marker": table.get("marker"),
                "dependencies": table.get("dependencies"),
                "directory": {"path": "."},
            }
            for table, _ in self._tables
        ]
        parts = {"extras": self.extras, "dependency-groups": self.groups}
        try:
            return Pylock.from_dict({"lock-version": version, "created-by": "", "packages": packages, **parts})
        except PylockValidationError as error:
            cause = error.message.partition("\n")[0]
            raise ValueError(f"{error.context}: {cause}" if error.context else cause) from None

    def select(self, machine: Machine) -> Selection:
        if problem := not_covered(self._path, self._environments, machine):
            return Selection(problems=(problem,))
        try:
            selected = list(self._selected(machine, self._chosen_extras, self._chosen_groups))
        except PylockSelectError as error:
            raise InputError(f"{self._path}: {error}") from None
        if not selected:
            return Selection(problems=(self._why_nothing(machine),))
        return Selection(common.with_locked_versions(_locked(table, place) for table, place in selected))

    def _selected(
        self, machine: Machine, extras: Collection[str], groups: Collection[str]
    ) -> Iterator[tuple[Table, Location]]:
        environment = cast(Environment, {**markers.environment(machine), "extra": frozenset(extras)})
        for package, _ in self._lock.select(environment=environment, tags=(), extras=extras, dependency_groups=groups):
            yield self._table_of[id(package)]

    def _why_nothing(self, machine: Machine) -> Problem:
        """Either the packages are in parts that were not chosen, or the file was made for another system."""
        extras, groups = self._parts_that_select(machine)
        if not (extras or groups or self._environments):
            conditions = list(dict.fromkeys(table["marker"] for table, _ in self._tables))
            if problem := not_covered(self._path, conditions, machine):
                return problem
        return NothingSelected(path=self._path, extras=extras, groups=groups, location=Location(self._path))

    def _parts_that_select(self, machine: Machine) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the extras and the groups that would select a package: each alone, or else all together."""
        extras = tuple(extra for extra in self.extras if self._selects_any(machine, [extra], []))
        groups = tuple(group for group in self.groups if self._selects_any(machine, [], [group]))
        if not (extras or groups) and self._selects_any(machine, self.extras, self.groups):
            return self.extras, self.groups
        return extras, groups

    def _selects_any(self, machine: Machine, extras: Collection[str], groups: Collection[str]) -> bool:
        try:
            return any(self._selected(machine, extras, groups))
        except PylockSelectError:  # Two releases of one package are selected.
            return True


def _locked(table: Table, place: Location) -> Locked:
    files = [*as_list(table.get("wheels")), *(table[key] for key in ("sdist", "archive") if key in table)]
    requires = (Dependency(canonicalize_name(edge["name"])) for edge in as_list(table.get("dependencies")))
    source = next((words for key, words in _UNBUILT_SOURCES.items() if key in table), None)
    return common.locked_package(table, place, files, requires)._replace(source=source, index_url=table.get("index"))
