"""Reads pylock.toml, poetry.lock, pdm.lock and Pipfile.lock, whose entries are filtered by group and marker."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs import poetry_syntax
from gpucheck.inputs.context import Reading, check_version, locked_file
from gpucheck.inputs.uv_lock import unsupported
from gpucheck.model.location import Location
from gpucheck.model.lock import Lock, Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers, parse_marker
from gpucheck.model.package import Dependency, Package
from gpucheck.parsing import as_list, as_text, as_texts, expecting, line_numbers, line_of, parse_toml, read_text
from gpucheck.pypi import metadata

Node = dict[str, Any]


def _add(
    reading: Reading, path: str, kind: str, tool: str, pick: Callable[[Markers], Iterable[Locked]], *, has_edges: bool
) -> None:
    def select(machine: Machine) -> Selection:
        with expecting(path, kind):
            return Selection(_with_locked_versions(list(pick(Markers(machine)))))

    reading.wanted.locks.append(Lock(path, tool, select, has_edges))
    reading.wanted.tool = tool


def _with_locked_versions(entries: list[Locked]) -> tuple[Locked, ...]:
    """An edge says which versions would do; the lock file, which one it is."""
    versions = {entry.package.name: f"=={entry.package.version}" for entry in entries if entry.package.version}

    def pinned(package: Package) -> Package:
        requires = (d._replace(specifier=versions[d.name]) for d in package.requires if d.name in versions)
        return replace(package, requires=tuple(dict.fromkeys(requires)))

    return tuple(entry._replace(package=pinned(entry.package)) for entry in entries)


def _located(path: str, text: str, document: Node, table: str) -> list[tuple[Node, Location]]:
    nodes = as_list(document.get(table))
    lines = line_numbers(text, rf"^[ \t]*\[\[{table}\]\]")
    return [
        (node, Location(path, lines[index] + 1 if index < len(lines) else None)) for index, node in enumerate(nodes)
    ]


def _locked(node: Node, place: Location, files: Iterable[Node], requires: Iterable[Dependency] = ()) -> Locked:
    name = canonicalize_name(as_text(node["name"]))
    package = Package(name=name, version=as_text(node.get("version", "")), requires=tuple(requires), location=place)
    found = tuple(filter(None, (locked_file(file, name, Path(place.file).parent) for file in files)))
    python = node.get("requires-python") or node.get("requires_python")
    return Locked(
        package, files=tuple(replace(file, requires_python=python and as_text(python)) for file in found) or None
    )


def read_pylock(path: str, text: str, document: Node, reading: Reading) -> None:
    check_version(document.get("lock-version"), 1, path, "pylock.toml")
    with expecting(path, "pylock.toml"):
        nodes = _located(path, text, document, "packages")
        extras = reading.chosen("extra", as_texts(document.get("extras")))
        usual = set(map(canonicalize_name, as_texts(document.get("default-groups"))))
        groups = reading.chosen("group", [*as_texts(document.get("dependency-groups")), *usual])
        groups |= set() if reading.request.no_default_groups else usual
        environments = as_texts(document.get("environments"))
        if python := document.get("requires-python"):
            reading.wanted.requires_python.append((as_text(python), Location(path, line_of(text, "requires-python"))))

    def select(machine: Machine) -> Selection:
        markers = Markers(machine)
        with expecting(path, "pylock.toml"):
            chosen = [
                (node, place)
                for node, place in nodes
                if "marker" not in node
                or parse_marker(node["marker"]).evaluate(
                    {**markers.environment, "extras": extras, "dependency_groups": groups}
                )
            ]
            # Markers that leave nothing at all mean a file made for another system, not an empty install.
            covered = environments or ([] if chosen else list({node["marker"]: None for node, _ in nodes}))
            if covered and not any(map(markers.holds_in_lock, covered)) and "extras" not in "".join(covered):
                return Selection(problems=(unsupported(covered, machine, Location(path)),))
            entries: dict[str, Locked] = {}
            for node, place in chosen:
                files = [*as_list(node.get("wheels")), *(node[key] for key in ("sdist", "archive") if key in node)]
                edges = (Dependency(canonicalize_name(edge["name"])) for edge in as_list(node.get("dependencies")))
                source = "a repository" if "vcs" in node else "a folder" if "directory" in node else None
                entry = _locked(node, place, files, edges)._replace(source=source, index_url=node.get("index"))
                if entries.setdefault(entry.package.name, entry) is not entry:
                    raise InputError(f"{place}: two entries for {entry.package.name} apply to this machine")
            return Selection(_with_locked_versions(list(entries.values())))

    reading.wanted.locks.append(Lock(path, "pip", select, has_edges=False))


def read_poetry(path: str, text: str, document: Node, reading: Reading) -> None:
    with expecting(path, "poetry.lock"):
        about = document["metadata"]
        check_version(about.get("lock-version", "1"), 2, path, "poetry.lock")
        nodes = _located(path, text, document, "package")
        offered: Node = {canonicalize_name(name): names for name, names in document.get("extras", {}).items()}
        extras = reading.chosen("extra", offered)
        project = Path(path).with_name("pyproject.toml")
        settings = parse_toml(read_text(project), str(project)) if project.is_file() else {}
        declared = settings.get("tool", {}).get("poetry", {}).get("group", {})
        locked_groups = {group for node, _ in nodes for group in node.get("groups", ())} | set(declared)
        usual = () if reading.request.no_default_groups else locked_groups
        groups = {"main"} | {g for g in usual if not declared.get(g, {}).get("optional")}
        groups |= {g for g in locked_groups if canonicalize_name(g) in reading.chosen("group", locked_groups)}
        python = poetry_syntax.specifier(as_text(about.get("python-versions", "*")))
        reading.wanted.requires_python.append((python, Location(path)))

    def edges(node: Node, markers: Markers, opened: Iterable[str] = ()) -> Iterator[Dependency]:
        for name, variants in node.get("dependencies", {}).items():
            for variant in poetry_syntax.variants(variants):
                if markers.holds_in_lock(
                    poetry_syntax.marker(variant), {*opened, *node.get("extras", ())} if "groups" in node else opened
                ):
                    specifier = poetry_syntax.specifier(variant.get("version", "*"))
                    yield Dependency(canonicalize_name(name), specifier, frozenset(variant.get("extras", ())))

    def is_installed(node: Node, markers: Markers) -> bool:
        marker = node.get("markers")
        each = (
            marker.get(group) if isinstance(marker, dict) else marker for group in node["groups"] if group in groups
        )
        return any(markers.holds_in_lock(one, extras) for one in each)

    def walked(markers: Markers) -> list[tuple[Node, Location]]:
        """Before format 2.1 markers stand on edges alone, so the walk starts from what nothing requires."""
        required = {canonicalize_name(name) for node, _ in nodes for name in node.get("dependencies", ())}
        in_extras = {canonicalize_name(name) for extra in extras for name in offered[extra]}
        table = settings.get("tool", {}).get("poetry", {})
        direct = table.get("dependencies", {}) | table.get("dev-dependencies", {})
        direct |= {k: v for group in groups for k, v in declared.get(group, {}).get("dependencies", {}).items()}
        stated = map(metadata.requirement, settings.get("project", {}).get("dependencies", ()))
        pending = [metadata.as_dependency(one) for one in stated if markers.holds(one.marker)]
        pending += edges({"dependencies": {k: v for k, v in direct.items() if k != "python"}}, markers)
        if not pending:
            pending = [
                Dependency(name) for node, _ in nodes if (name := canonicalize_name(node["name"])) not in required
            ]
        by_name: dict[str, list[tuple[Node, Location]]] = {}
        for node, place in nodes:
            by_name.setdefault(canonicalize_name(node["name"]), []).append((node, place))
        roots, seen = {edge.name for edge in pending}, set()
        found: dict[str, tuple[Node, Location]] = {}
        for edge in pending:  # It grows as the walk goes on.
            fitting = (
                p
                for p in by_name.get(edge.name, ())
                if SpecifierSet(edge.specifier).contains(p[0]["version"], prereleases=True)
            )
            pair = None if edge in seen else next(fitting, None)
            seen.add(edge)
            if pair and not (edge.name in roots - required - in_extras and pair[0].get("optional")):
                found.setdefault(edge.name, pair)
                pending += edges(pair[0], markers, edge.extras)
        return list(found.values())

    def pick(markers: Markers) -> Iterator[Locked]:
        is_new = all("groups" in node for node, _ in nodes)
        for node, place in [pair for pair in nodes if is_installed(pair[0], markers)] if is_new else walked(markers):
            source = node.get("source", {})
            files = node.get("files") or about.get("files", {}).get(node["name"], [])
            if source.get("type") in ("url", "file"):
                files = [{"url" if source["type"] == "url" else "path": source["url"], **next(iter(files), {})}]
            entry = _locked(node, place, files, edges(node, markers))
            yield entry._replace(
                index_url=source["url"] if source.get("type") == "legacy" else None,
                source={"git": "a Git repository", "directory": "a folder"}.get(source.get("type")),
            )

    _add(reading, path, "poetry.lock", "poetry", pick, has_edges=True)


def read_pdm(path: str, text: str, document: Node, reading: Reading) -> None:
    with expecting(path, "pdm.lock"):
        about = document["metadata"]
        check_version(about.get("lock_version"), 4, path, "pdm.lock")
        nodes = _located(path, text, document, "package")
        offered = as_texts(about.get("groups"))
        groups = {"default"} | reading.chosen("group", offered) | reading.chosen("extra", offered)

    def pick(markers: Markers) -> Iterator[Locked]:
        entries: dict[str, Locked] = {}
        for node, place in nodes:
            is_in_group = not groups.isdisjoint(map(canonicalize_name, node.get("groups", ["default"])))
            if not is_in_group or not markers.holds_in_lock(node.get("marker")):
                continue
            requires = map(metadata.as_dependency, metadata.active(as_texts(node.get("dependencies")), (), markers))
            files = node.get("files") or about.get("files", {}).get(f"{node['name']} {node.get('version')}", [])
            entry = _locked(node, place, [{"url": node["url"]}] if "url" in node else files, requires)
            entry = entry._replace(
                source="a Git repository" if "git" in node else "a folder" if "path" in node else None
            )
            # A name repeats once for each set of extras.
            first = entries.get(entry.package.name, entry)
            both = (d for d in first.package.requires + entry.package.requires if d.name != entry.package.name)
            entries[entry.package.name] = first._replace(package=replace(first.package, requires=tuple(both)))
        yield from entries.values()

    _add(reading, path, "pdm.lock", "pdm", pick, has_edges=True)


def read_pipfile_lock(path: str, text: str, document: Node, reading: Reading) -> None:
    with expecting(path, "Pipfile.lock"):
        about = document["_meta"]
        check_version(about.get("pipfile-spec", 6), 6, path, "Pipfile.lock")
        indexes = {source.get("name"): as_text(source["url"]) for source in as_list(about.get("sources"))}
        sections = {"dev": "develop"} | {
            canonicalize_name(name): name for name in document if name not in ("_meta", "default")
        }
        chosen = ["default", *(sections[group] for group in reading.chosen("group", sections))]
        nodes = {name: node for section in reversed(chosen) for name, node in document.get(section, {}).items()}

    def pick(markers: Markers) -> Iterator[Locked]:
        for name, node in nodes.items():
            if markers.holds_in_lock(node.get("markers")):
                place = Location(path, line_of(text, f'"{name}": {{'))
                version = as_text(node.get("version", "")).removeprefix("==")
                entry = _locked(
                    {"name": name, "version": version}, place, [{"url": node["file"]}] if "file" in node else []
                )
                yield entry._replace(
                    index_url=indexes.get(node.get("index")) or next(iter(indexes.values()), None),
                    hashes=frozenset(as_texts(node.get("hashes"))),
                    source=None if version or entry.files else "a repository or folder",
                )

    _add(reading, path, "Pipfile.lock", "pipenv", pick, has_edges=False)
