"""The graph of a uv.lock. It covers every platform at once, so what is installed takes a walk."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gpucheck.inputs.context import InputFile
from gpucheck.inputs.locks import common
from gpucheck.inputs.projects.scope import WHOLE, Scope
from gpucheck.model.lock import Locked
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency, Package
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table, as_list, as_text, as_texts

FOLDER_SOURCES = ("editable", "virtual", "directory")

_Holds = Callable[[str | None], bool]  # evaluates a marker


class Choice(NamedTuple):
    """The project's extras and groups that are installed."""

    extras: frozenset[str]
    groups: frozenset[str]


class _EdgeList(NamedTuple):
    """One list of edges in a table: its plain dependencies, or those of one extra or group."""

    table: Table
    key: str
    part: str | None = None

    def edges(self) -> list[Table]:
        return as_list(self.table.get(self.key, {}).get(self.part) if self.part else self.table.get(self.key))


class _Reached(NamedTuple):
    """A table that the walk came to, and those of its edges that apply."""

    table: Table
    requires: list[Dependency]


class Graph:
    """The packages of a uv.lock. Their tables are told apart by identity, since a name can have several."""

    def __init__(self, file: InputFile, document: Table, scope: Scope = WHOLE) -> None:
        self._scope = scope
        self._folder = file.folder
        self._has_conflicts = "conflicts" in document
        located = common.located_tables(file, document, "package")
        self._places = {id(table): place for table, place in located}
        self._by_name: dict[str, list[Table]] = defaultdict(list)
        for table, _ in located:
            self._by_name[as_text(table["name"])].append(table)
        self.manifest: Table = document.get("manifest", {})  # holds the dependencies of a script or a bare workspace
        self.roots = self._own_projects([table for table, _ in located if _is_folder(table)])
        if not (self.roots or scope.members) and not self.manifest.keys() & {"requirements", "dependency-groups"}:
            raise ValueError("it does not list the project itself")

    def _own_projects(self, folders: list[Table]) -> list[Table]:
        """Return the project beside the lock file, or else the members of the workspace."""
        beside = [table for table in folders if "." in table["source"].values()]
        if beside and not (self._scope.members or self._scope.all_members):
            return beside
        members = self._scope.members or self.manifest.get("members") or [table["name"] for table in beside or folders]
        return [table for table in folders if table["name"] in members]

    def select(self, machine: Machine, choice: Choice) -> tuple[Locked, ...]:
        """Return what `uv sync` installs."""
        reached = self._walk_until_settled(Markers(machine), choice)
        extras: dict[str, frozenset[str]] = defaultdict(frozenset)
        for edge in _edges_of(reached):
            extras[edge.name] |= edge.extras
        left_out = {id(self.manifest), *(key for key, node in reached.items() if self._is_left_out(node.table))}
        requested = self._requested(reached, left_out)
        return tuple(
            self._locked(node, extras[node.table["name"]], requested=key in requested)
            for key, node in reached.items()
            if key not in left_out
        )

    def _is_left_out(self, table: Table) -> bool:
        scope = self._scope
        if table is self.manifest or table["name"] in scope.without_packages:
            return True
        if any(table is root for root in self.roots):
            return "virtual" in table["source"] or scope.without_project or scope.without_main or scope.without_local
        return scope.without_local and _is_folder(table)

    def _requested(self, reached: dict[int, _Reached], left_out: set[int]) -> set[int]:
        """Return the project, or its direct dependencies where it is not installed itself."""
        roots = {id(root) for root in self.roots}
        if not roots <= left_out:
            return roots
        direct = {edge.name for key in left_out & reached.keys() for edge in reached[key].requires}
        return {key for key, node in reached.items() if node.table.get("name") in direct}

    def _walk_until_settled(self, markers: Markers, choice: Choice) -> dict[int, _Reached]:
        """An extra that one package opens in another can switch further edges on."""
        switches = frozenset(self._switches(choice))
        while True:
            reached = self._walk(partial(markers.holds_in_lock, extras=switches), choice)
            opened = {_switch("extra", edge.name, extra) for edge in _edges_of(reached) for extra in edge.extras}
            if opened <= switches or not self._has_conflicts:
                return reached
            switches |= opened

    def _switches(self, choice: Choice) -> Iterator[str]:
        for root in self.roots:
            yield _switch("project", root["name"])
            yield from (_switch("extra", root["name"], extra) for extra in choice.extras)
            yield from (_switch("group", root["name"], group) for group in choice.groups)

    def _walk(self, holds: _Holds, choice: Choice) -> dict[int, _Reached]:
        reached: dict[int, _Reached] = {}
        pending, seen = list(self._starts(choice)), set()
        for edge_list in pending:  # It grows as the walk goes on.
            table = edge_list.table
            if (key := (id(table), edge_list.key, edge_list.part)) in seen:
                continue
            seen.add(key)
            requires = reached.setdefault(id(table), _Reached(table, [])).requires
            for edge in edge_list.edges():
                if holds(edge.get("marker")):
                    target = self._target(edge, holds)
                    extras = as_texts(edge.get("extra") or edge.get("extras"))
                    version = f"=={target['version']}" if "version" in target else ""
                    requires.append(Dependency(target["name"], version, frozenset(extras)))
                    pending.append(_EdgeList(target, "dependencies"))
                    pending += (_EdgeList(target, "optional-dependencies", extra) for extra in extras)
        return reached

    def _starts(self, choice: Choice) -> Iterator[_EdgeList]:
        yield _EdgeList(self.manifest, "requirements")
        yield from (_EdgeList(self.manifest, "dependency-groups", group) for group in sorted(choice.groups))
        for root in self.roots:
            if not self._scope.without_main:
                yield _EdgeList(root, "dependencies")
            yield from (_EdgeList(root, "optional-dependencies", extra) for extra in sorted(choice.extras))
            yield from (_EdgeList(root, "dev-dependencies", group) for group in sorted(choice.groups))

    def _target(self, edge: Table, holds: _Holds) -> Table:
        """Return the package that an edge leads to. It names a version and a source only where it has to."""
        stated = [key for key in ("version", "source") if key in edge]
        tables = [table for table in self._by_name[edge["name"]] if all(edge[key] == table.get(key) for key in stated)]
        if not tables:
            raise ValueError(f"{edge['name']} is required and not listed")
        if len(tables) == 1:
            return tables[0]
        return next((table for table in tables if any(map(holds, table.get("resolution-markers", ())))), tables[0])

    def _locked(self, node: _Reached, extras: frozenset[str], *, requested: bool) -> Locked:
        table, source = node.table, node.table["source"]
        package = Package(
            name=table["name"],
            version=as_text(table.get("version", "")),
            requires=tuple(dict.fromkeys(node.requires)),
            extras=extras,
            requested=requested,
            location=self._places[id(table)],
            is_project=_is_folder(table),
        )
        if "git" in source:
            return Locked(package, source="a Git repository")
        if package.is_project:
            return Locked(package, source="a folder")
        registry = to_url(source["registry"], self._folder) if "registry" in source else None
        base = self._folder / source["registry"] if registry and registry.startswith("file:") else self._folder
        files = (common.locked_file(file, package.name, base) for file in _file_tables(table))
        return Locked(package, files=tuple(filter(None, files)), index_url=registry)


def _file_tables(table: Table) -> list[Table]:
    """Return a package's files. Where it comes from a URL or a path, that stands in its source."""
    address = {key: table["source"][key] for key in ("url", "path") if key in table["source"]}
    files = as_list(table.get("wheels"))
    if "sdist" in table:
        files = [*files, table["sdist"]]
    if address and not files:
        return [address]
    return [address | file for file in files]


def _edges_of(reached: dict[int, _Reached]) -> Iterator[Dependency]:
    return (edge for node in reached.values() for edge in node.requires)


def _is_folder(table: Table) -> bool:
    return not table["source"].keys().isdisjoint(FOLDER_SOURCES)


def _switch(kind: str, package: str, part: str | None = None) -> str:
    """Return the synthetic extra by which markers tell conflicting extras and groups apart."""
    return "-".join(filter(None, (kind, str(len(package)), package, part)))
