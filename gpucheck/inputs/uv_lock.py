"""Reads uv.lock. It covers every platform at once, so what is installed takes a walk of its graph."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs import uv_project
from gpucheck.inputs.context import Reading, check_version, locked_file
from gpucheck.model.location import Location
from gpucheck.model.lock import Lock, Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency, Package
from gpucheck.model.problems.inputs import MachineNotCovered, MachinePart, StaleLock
from gpucheck.net.urls import to_url
from gpucheck.parsing import as_list, as_text, as_texts, expecting, line_numbers, line_of, parse_toml, read_text
from gpucheck.pypi import metadata
from gpucheck.text import listed

Node = dict[str, Any]
_OWN = ("editable", "virtual", "directory")
_ELSEWHERE = {*_OWN, "git", "url", "path"}  # Such an edge keeps no specifier.


def read(path: str, text: str, document: dict[str, Any], reading: Reading) -> None:
    check_version(document.get("version"), 1, path, "uv.lock")
    wanted = reading.wanted
    with expecting(path, "uv.lock"):
        wanted.locks.append(Lock(path, "uv add", _Graph(path, text, document, reading).select))
        if "requires-python" in document:
            wanted.requires_python.append(
                (as_text(document["requires-python"]), Location(path, line_of(text, "requires-python")))
            )
    wanted.tool, wanted.project_folder = "uv add", str(Path(path).parent)
    uv_project.use_python(Path(path).parent, reading)


def unsupported(markers: list[str], machine: Machine, place: Location) -> MachineNotCovered:
    """A lock file made for other systems. The code names the first fact of the machine that is at fault."""
    evaluator = Markers(machine)
    guesses: dict[MachinePart, tuple[str, str]] = {
        "cpu": ("platform_machine", "x86_64 aarch64 arm64 AMD64"),
        "python": ("python_full_version", "3.9.9 3.10.9 3.11.9 3.12.9 3.13.9 3.14.9"),
    }
    code: MachinePart = "os"
    for guess, (key, values) in guesses.items():
        for value in values.split():
            other = Markers(machine)
            other.environment = (
                evaluator.environment
                | {key: value}
                | ({"python_version": value.rpartition(".")[0]} if "python" in key else {})
            )
            code = guess if any(map(other.holds_in_lock, markers)) else code
    return MachineNotCovered(path=place.file, markers=tuple(markers), differs_in=code, location=place)


class _Graph:
    def __init__(self, path: str, text: str, document: dict[str, Any], reading: Reading) -> None:
        self._path = path
        self._document = document
        self._nodes: list[Node] = as_list(document.get("package"))
        self._lines = dict(zip(map(id, self._nodes), line_numbers(text, r"^[ \t]*\[\[package\]\]"), strict=False))
        self._by_name: dict[str, list[Node]] = defaultdict(list)
        for node in self._nodes:
            self._by_name[as_text(node["name"])].append(node)
        own = [node for node in self._nodes if node["source"].keys() & _OWN]
        at_root = [node for node in own if "." in node["source"].values()]
        self._manifest = document.get("manifest", {})
        self._roots = at_root or [node for node in own if node["name"] in self._manifest.get("members", [node["name"]])]
        if not self._roots and not self._manifest.keys() & {"requirements", "dependency-groups"}:
            raise InputError(f"{path}: not a valid uv.lock: it has no entry for the project itself")
        extras = [
            e
            for node in self._roots
            for e in (*node.get("optional-dependencies", ()), *node.get("metadata", {}).get("provides-extras", ()))
        ]
        groups = {
            g
            for node in self._roots
            for g in (*node.get("dev-dependencies", ()), *node.get("metadata", {}).get("requires-dev", ()))
        }
        groups |= set(self._manifest.get("dependency-groups", ()))
        project = Path(path).with_name("pyproject.toml")
        settings = parse_toml(read_text(project), str(project)) if project.is_file() else {}
        with suppress(ValueError, TypeError, AttributeError):
            reading.wanted.notes += self._stale(settings.get("project", {}))
        self._extras = reading.chosen("extra", extras)
        self._groups = reading.chosen("group", groups) | uv_project.default_groups(settings, groups, reading)
        for conflict in as_list(document.get("conflicts")):
            chosen = [
                f"--{kind} {item[kind]}"
                for item in conflict
                for kind, names in (("extra", self._extras), ("group", self._groups))
                if item.get(kind) in names and any(item["package"] == node["name"] for node in self._roots)
            ]
            if len(chosen) > 1:
                raise InputError(f"{path}:{line_of(text, 'conflicts =')}: {listed(chosen)} exclude each other")

    def _stale(self, project: Node) -> Iterator[StaleLock]:
        """`uv sync` would lock again, and install something else."""
        name = canonicalize_name(project.get("name", ""))
        root = next((node for node in self._roots if node["name"] == name and "metadata" in node), None)
        if root is None:
            return
        edges = as_list(root["metadata"].get("requires-dist"))
        locked = {(edge["name"], SpecifierSet(edge.get("specifier", ""))) for edge in edges}
        redirected = {edge["name"] for edge in edges if edge.keys() & _ELSEWHERE}
        declared = map(metadata.requirement, as_texts(project.get("dependencies")))
        pairs = [(canonicalize_name(one.name), one.specifier) for one in declared]
        lacking = [f"{name}{limit}" for name, limit in pairs if (name, limit) not in locked and name not in redirected]
        if lacking:
            yield StaleLock(lacking=tuple(lacking), location=Location(self._path))

    def select(self, machine: Machine) -> Selection:
        markers = Markers(machine)
        with expecting(self._path, "uv.lock"):
            supported = as_texts(self._document.get("supported-markers"))
            if supported and not any(map(markers.holds_in_lock, supported)):
                return Selection(problems=(unsupported(supported, machine, Location(self._path)),))
            active = {_switch("project", node["name"]) for node in self._roots}
            active |= {_switch("extra", node["name"], extra) for node in self._roots for extra in self._extras}
            active |= {_switch("group", node["name"], group) for node in self._roots for group in self._groups}
            # An extra that one package opens in another can switch further edges on.
            while True:
                reached, opened = self._walk(markers, active)
                if opened <= active or "conflicts" not in self._document:
                    break
                active |= opened
            direct = {dependency.name for node in self._roots for dependency in reached[id(node)][1]}
            direct |= {dependency.name for dependency in reached[id(self._manifest)][1]}
            del reached[id(self._manifest)]
            extras_of: dict[str, frozenset[str]] = defaultdict(frozenset)
            for _, dependencies in reached.values():
                for dependency in dependencies:
                    extras_of[dependency.name] |= dependency.extras
            return Selection(
                tuple(
                    self._locked(node, dependencies, extras_of[node["name"]], requested=node["name"] in direct)
                    for node, dependencies in reached.values()
                    if "virtual" not in node["source"] or node not in self._roots
                )
            )

    def _walk(self, markers: Markers, active: set[str]) -> tuple[dict[int, tuple[Node, list[Dependency]]], set[str]]:
        reached: dict[int, tuple[Node, list[Dependency]]] = {}
        opened, seen = set(), set()
        pending: list[tuple[Node, str, str | None]] = [(self._manifest, "requirements", None)]
        pending += [(self._manifest, "dependency-groups", group) for group in sorted(self._groups)]
        for node in self._roots:
            pending.append((node, "dependencies", None))
            pending += [(node, "optional-dependencies", extra) for extra in sorted(self._extras)]
            pending += [(node, "dev-dependencies", group) for group in sorted(self._groups)]
        for node, table, part in pending:  # It grows as the walk goes on.
            if (id(node), table, part) in seen:
                continue
            seen.add((id(node), table, part))
            dependencies = reached.setdefault(id(node), (node, []))[1]
            for edge in as_list(node.get(table, {}).get(part) if part else node.get(table)):
                if not markers.holds_in_lock(edge.get("marker"), active):
                    continue
                target = self._target(edge, markers, active)
                extras = as_texts(edge.get("extra") or edge.get("extras"))
                version = f"=={target['version']}" if "version" in target else ""
                dependencies.append(Dependency(target["name"], version, frozenset(extras)))
                opened |= {_switch("extra", target["name"], extra) for extra in extras}
                pending += [(target, "dependencies", None), *((target, "optional-dependencies", e) for e in extras)]
        return reached, opened

    def _target(self, edge: Node, markers: Markers, active: set[str]) -> Node:
        """An edge names a version and a source only where the name alone is ambiguous."""
        nodes = [
            n
            for n in self._by_name.get(edge["name"], ())
            if all(edge[key] == n.get(key) for key in ("version", "source") if key in edge)
        ]
        if not nodes:
            raise ValueError(f"{edge['name']} is required and has no entry")
        forks = (n for n in nodes if any(markers.holds_in_lock(m, active) for m in n.get("resolution-markers", ())))
        return nodes[0] if len(nodes) == 1 else next(forks, nodes[0])

    def _locked(self, node: Node, dependencies: list[Dependency], extras: frozenset[str], *, requested: bool) -> Locked:
        source, name = node["source"], node["name"]
        is_own = bool(source.keys() & _OWN)
        line = self._lines.get(id(node))
        package = Package(
            name=name,
            version=as_text(node.get("version", "")),
            requires=tuple(dict.fromkeys(dependencies)),
            extras=extras,
            requested=node in self._roots or (requested and all("virtual" in root["source"] for root in self._roots)),
            location=Location(self._path, line and line + 1),
            is_project=is_own,
        )
        if is_own or "git" in source:
            return Locked(package, source="a Git repository" if "git" in source else "a folder")
        folder = Path(self._path).parent
        registry = to_url(source["registry"], folder) if "registry" in source else None
        entries = [*as_list(node.get("wheels")), *([node["sdist"]] if "sdist" in node else [])]
        direct = {key: source[key] for key in ("url", "path") if key in source}
        base = folder / source["registry"] if registry and registry.startswith("file:") else folder
        files = (locked_file(direct | entry, name, base) for entry in entries or ([direct] if direct else []))
        return Locked(package, files=tuple(filter(None, files)), index_url=registry)


def _switch(kind: str, package: str, part: str | None = None) -> str:
    """The synthetic extra by which markers tell conflicting extras and groups apart."""
    return "-".join(filter(None, (kind, str(len(package)), package, part)))
