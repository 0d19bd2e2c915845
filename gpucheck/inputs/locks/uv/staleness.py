"""Compares a uv.lock with its projects, as `uv lock --check` does. What only a build could tell is left out."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, reduce
from operator import and_
from pathlib import Path

from packaging.version import Version

from gpucheck.config.configuration import is_switched_on
from gpucheck.config.uv.settings import Settings
from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, normalized
from gpucheck.inputs.locks.uv import lock_settings
from gpucheck.inputs.locks.uv.declarations import Lowering, region_of
from gpucheck.inputs.locks.uv.graph import FOLDER_SOURCES
from gpucheck.inputs.locks.uv.requirement_changes import RequirementChanges
from gpucheck.inputs.projects import uv_workspace
from gpucheck.inputs.projects.project import Project
from gpucheck.locking.marker_regions import of_python
from gpucheck.locking.regions import EVERYWHERE, Region
from gpucheck.model.location import Location
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.staleness import Difference, StaleLockRefused, StaleUvLock
from gpucheck.model.request import Request
from gpucheck.parsing import Table, as_list, as_texts

# uv drops from a marker what no machine is, such as Linux with Windows' `os_name`.
_REAL_MACHINES = '(os_name == "nt" and sys_platform == "win32") or (os_name == "posix" and sys_platform != "win32")'
_LIMITS = {
    "constraint-dependencies": "constraints",
    "override-dependencies": "overrides",
    "build-constraint-dependencies": "build-constraints",
}
# The user did not name these files, so what cannot be read in them is not compared.
_unless_unreadable = partial(suppress, InputError, ValueError, TypeError, AttributeError, LookupError, OSError)


def problems(file: InputFile, lock: Table, document: Table, request: Request) -> tuple[Problem, ...]:
    """Return how a lock differs from the project beside it, as one problem or none."""
    found: dict[Difference, None] = {}
    with _unless_unreadable():
        root = Project(InputFile(str(file.folder / "pyproject.toml"), ""), document)
        if root.table or "workspace" in root.uv or root.groups:
            for compare in _Comparison(file.folder, lock, root, request).parts():
                with _unless_unreadable():
                    found |= dict.fromkeys(compare())
    if not found:
        return ()
    if is_switched_on("UV_LOCKED"):
        return (StaleLockRefused(differences=tuple(found), location=Location(file.path)),)
    is_frozen = is_switched_on("UV_FROZEN")
    return (StaleUvLock(differences=tuple(found), is_frozen=is_frozen, location=Location(file.path)),)


class _Comparison:
    """A lock beside the workspace in its folder."""

    def __init__(self, folder: Path, lock: Table, root: Project, request: Request) -> None:
        self._folder, self._lock, self._root = folder, lock, root
        self._manifest: Table = lock.get("manifest", {})
        self._revision: int = lock.get("revision", 0)
        self._settings = Settings(request._replace(pre=False), folder, is_project=True)
        self._without_sources = self._settings.packages("no-sources")
        others = (Project.at(member / "pyproject.toml") for member in uv_workspace.members(folder, root.uv))
        self._members: dict[str, Project] = {
            one.name: one for one in (root, *others) if one.table and one.uv.get("managed", True)
        }
        self._locked = [
            (package, folder / package["source"][key])
            for package in as_list(lock.get("package"))
            for key in FOLDER_SOURCES
            if key in package["source"]
        ]
        self._folders = {package["name"]: path for package, path in self._locked}
        self._folders |= {name: project.file.folder for name, project in self._members.items()}
        self._python = of_python(lock.get("requires-python"))
        self._universe = self._python & region_of(_REAL_MACHINES)

    def parts(self) -> Iterator[Callable[[], Iterator[Difference]]]:
        yield from (partial(self._of_project, package, path) for package, path in self._locked)
        yield from (self._of_members, self._of_python, self._of_manifest, self._of_environments)
        yield partial(lock_settings.of_conflicts, self._lock, self._root, self._members.values())
        yield partial(lock_settings.of_options, self._lock, self._settings)
        yield partial(lock_settings.of_stated_metadata, self._manifest, self._settings)
        yield partial(lock_settings.of_indexes, self._lock, self._folder, self._settings)

    def _of_members(self) -> Iterator[Difference]:
        folders = {package["name"]: path for package, path in self._locked}
        beside = [name for name, path in folders.items() if _is_same(path, self._folder)]
        locked = as_texts(self._manifest.get("members")) or beside
        for name, project in self._members.items():
            if name not in locked or not _is_same(folders[name], project.file.folder):
                yield Difference("lacks", f"the project {name}")
        for name in locked:
            # Where the folder round it is missing too, this is a partial copy of the workspace.
            if name not in self._members and folders[name].parent.is_dir():
                yield Difference("has", f"the project {name}")

    def _of_python(self) -> Iterator[Difference]:
        ranges = [one.table["requires-python"] for one in self._members.values() if "requires-python" in one.table]
        allowed = reduce(and_, map(of_python, ranges), EVERYWHERE)
        knows_all = self._members.keys() >= set(self._manifest.get("members", ()))
        if ranges and (self._python - allowed or (knows_all and allowed - self._python)):
            yield Difference("changed", "requires-python")

    def _of_manifest(self) -> Iterator[Difference]:
        root = self._root
        changes = self._changes(root, root)
        for setting, key in _LIMITS.items():
            entries, edges = as_list(root.uv.get(setting)), as_list(self._manifest.get(key))
            # A table holds for one dependent alone, or gives a build constraint its hashes.
            texts = [one for one in entries if isinstance(one, str)]
            is_comparable = key != "build-constraints" or texts == entries
            plain_edges = [edge for edge in edges if "name" in edge]
            if bool(entries) != bool(edges) or (is_comparable and changes.is_changed(texts, plain_edges)):
                yield Difference("changed", setting)
        if _names(root.uv.get("exclude-dependencies")) != _names(self._manifest.get("excludes")):
            yield Difference("changed", "exclude-dependencies")
        if not root.table:
            yield from changes.of_groups(self._manifest.get("dependency-groups", {}))

    def _of_environments(self) -> Iterator[Difference]:
        def regions(markers: object) -> list[Region]:
            found = (
                region_of(one) & self._universe
                for one in ([markers] if isinstance(markers, str) else as_texts(markers))
            )
            return [region for region in found if region is not self._universe]

        for setting, key in (("environments", "supported-markers"), ("required-environments", "required-markers")):
            if regions(self._root.uv.get(setting)) != regions(self._lock.get(key)):
                yield Difference("changed", setting)

    def _of_project(self, package: Table, folder: Path) -> Iterator[Difference]:
        project = Project.at(folder / "pyproject.toml")
        has_edges = package.keys() & {"dependencies", "optional-dependencies", "dev-dependencies"}
        if project.name != package["name"] or not project.table or (has_edges and "metadata" not in package):
            return
        recorded = package.get("metadata", {})
        if project.name in self._members:
            changes = self._changes(project, self._root)
            yield from changes.of_dependencies(recorded)
            yield from changes.of_groups(recorded.get("requires-dev", {}))
            if not self._is_same_kind(project, package):
                yield Difference("changed", f"whether {project.name} is a package")
            if self._revision >= 5 and _default_groups(project.uv) != _default_groups(package):
                yield Difference("changed", f"the default-groups of {project.name}")
        else:
            workspace = uv_workspace.root_of(folder)
            yield from self._changes(project, Project.at(workspace) if workspace else project).of_dependencies(recorded)
        version = project.table.get("version")
        if version and ("version" not in package or Version(version) != Version(package["version"])):
            yield Difference("changed", f"the version of {project.name}")

    def _changes(self, project: Project, root: Project) -> RequirementChanges:
        lowering = Lowering(project, root, self._folders, self._without_sources)
        return RequirementChanges(lowering, self._folder, self._universe, has_empty_parts=self._revision >= 1)

    def _is_same_kind(self, project: Project, package: Table) -> bool:
        """A member without a build system is a package only if another one requires it."""
        is_package = project.uv.get("package", "build-system" in project.document or None)
        if is_package is None and len(self._folders) > 1:
            return True
        return bool(is_package) != ("virtual" in package["source"])


def _default_groups(table: Table) -> set[str] | str:
    named = table.get("default-groups", ["dev"])
    return "all" if named == "all" else _names(named)


def _names(entries: object) -> set[str]:
    return set(normalized(one for one in as_list(entries) if isinstance(one, str)))


def _is_same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
