"""Reads poetry.lock. From format 2.1 on, each package says in which groups and where it is installed."""

from collections.abc import Collection, Iterator

from packaging.utils import canonicalize_name

from gpucheck.inputs.context import InputFile, ReadContext, by_normal_name, normalized
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import common
from gpucheck.inputs.locks.poetry_walk import Candidate, Walk
from gpucheck.inputs.projects import poetry_syntax
from gpucheck.inputs.projects.poetry_syntax import PoetryDependency
from gpucheck.inputs.projects.poetry_tables import PoetryTables
from gpucheck.model.location import Location
from gpucheck.model.lock import Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency
from gpucheck.model.plan import PythonRange
from gpucheck.parsing import Table, as_text, as_texts, expecting
from gpucheck.pypi import metadata

_KIND = "poetry.lock"
_UNBUILT_SOURCES = {"git": "a Git repository", "directory": "a folder"}


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    with expecting(file.path, _KIND):
        about = document["metadata"]
        common.check_version(about.get("lock-version", "1"), 2, file.path, _KIND)
        lock = _PoetryLock(file, document, context)
        python = poetry_syntax.alternatives(as_text(about.get("python-versions", "*")))
    return Declared(
        locks=(common.lock_of(file, _KIND, "poetry", lock.select),),
        tool="poetry",
        pythons=(PythonRange(python, Location(file.path)),),
        extras=lock.extras,
        groups=lock.groups,
    )


class _PoetryLock:
    """A poetry.lock, with the extras and groups that are chosen."""

    def __init__(self, file: InputFile, document: Table, context: ReadContext) -> None:
        self._folder = file.folder
        self._tables = common.located_tables(file, document, "package")
        self._files_by_name = document["metadata"].get("files", {})  # before format 2.0
        project = common.project_beside(file)
        self._project = project.get("project", {})
        self._poetry = PoetryTables(project.get("tool", {}).get("poetry", {}), file.folder)
        locked_groups = (group for table, _ in self._tables for group in table.get("groups", ()))
        self._in_extra = by_normal_name(document.get("extras", {}))
        self.extras = tuple(self._in_extra)
        self.groups = normalized([*locked_groups, *self._poetry.groups])
        self._chosen_extras = context.extras.intersection(self.extras)
        self._chosen_groups = {"main", *context.groups}
        if not context.request.no_default_groups:
            self._chosen_groups |= {group for group in self.groups if not self._poetry.is_optional(group)}

    def select(self, machine: Machine) -> Selection:
        markers = Markers(machine)
        if all("groups" in table for table, _ in self._tables):
            marked = ((table, place) for table, place in self._tables if self._is_installed(table, markers))
            selected = [self._locked(table, place, markers, table.get("extras", ())) for table, place in marked]
        else:
            candidates = [Candidate(table, self._locked(table, place, markers)) for table, place in self._tables]
            direct = list(self._direct())
            edges = direct or self._likely_direct()
            roots = [edge for edge in edges if markers.holds_in_lock(edge.marker, self._chosen_extras)]
            selected = Walk(candidates, self._folder, machine).select(roots, are_guessed=not direct)
        return Selection(common.with_locked_versions(selected))

    def _is_installed(self, table: Table, markers: Markers) -> bool:
        marker = table.get("markers")
        by_group = marker if isinstance(marker, dict) else dict.fromkeys(table["groups"], marker)
        groups = (group for group in table["groups"] if canonicalize_name(group) in self._chosen_groups)
        return any(markers.holds_in_lock(by_group.get(group), self._chosen_extras) for group in groups)

    def _direct(self) -> Iterator[PoetryDependency]:
        """Yield what the project requires, in the extras and groups that are chosen."""
        texts = as_texts(self._project.get("dependencies"))
        for extra, optional in self._project.get("optional-dependencies", {}).items():
            if canonicalize_name(extra) in self._chosen_extras:
                texts += as_texts(optional)
        yield from (PoetryDependency.of(metadata.requirement(text)) for text in texts)
        yield from self._poetry.required()
        for extra in sorted(self._chosen_extras):
            yield from self._poetry.of_extra(extra)
        for group in sorted(self._chosen_groups):
            yield from self._poetry.of_group(group)

    def _likely_direct(self) -> Iterator[PoetryDependency]:
        """Where the project's file is missing, yield the chosen extras' packages and those that nothing requires."""
        required = {name for table, _ in self._tables for name in normalized(table.get("dependencies", ()))}
        for table, _ in self._tables:
            if canonicalize_name(table["name"]) not in required and not table.get("optional"):
                yield PoetryDependency(table["name"])
        for extra in sorted(self._chosen_extras):
            yield from map(PoetryDependency, as_texts(self._in_extra[extra]))

    def _locked(self, table: Table, place: Location, markers: Markers, extras: Collection[str] = ()) -> Locked:
        requires = (
            Dependency(canonicalize_name(dependency.name), extras=frozenset(dependency.extras))
            for dependency in poetry_syntax.dependencies(table.get("dependencies", {}), self._folder)
            if markers.holds_in_lock(dependency.marker, extras)
        )
        source = table.get("source", {})
        kind = source.get("type")
        files = table.get("files") or self._files_by_name.get(table["name"], [])
        if kind in ("url", "file"):
            files = [{"url": source["url"], **next(iter(files), {})}]
        return common.locked_package(table, place, files, requires)._replace(
            index_url=source["url"] if kind == "legacy" else None, source=_UNBUILT_SOURCES.get(kind)
        )
