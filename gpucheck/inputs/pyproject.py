"""Reads project files: pyproject.toml, with uv's sources and Poetry's tables, and Pipfile."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs import poetry_syntax, uv_project
from gpucheck.inputs.context import Reading, requirement
from gpucheck.model.location import Location
from gpucheck.model.problems.inputs import DynamicDependencies, LockNotUsed, NoDependencies, ProjectNotBuilt
from gpucheck.model.requirements import LocalProject, UserRequirement
from gpucheck.model.sources import IndexPin
from gpucheck.net.urls import to_path, to_url
from gpucheck.parsing import as_list, as_text, as_texts, expecting, line_of, parse_toml, read_text
from gpucheck.pypi.metadata import for_extra


def read(path: str, text: str, document: dict[str, Any], reading: Reading) -> None:
    wanted = reading.wanted
    with expecting(path, "pyproject.toml"):
        project = _Project(path, text, document, reading)
        if not (project.table or project.poetry or project.groups or "workspace" in project.uv):
            raise InputError(f"{path}: it has no [project] table, so its dependencies are known only by building it")
        root = _workspace_root(Path(path).parent, reading)
        is_uv = root or "uv" in document.get("tool", {}) or Path(path).with_name("uv.lock").is_file()
        project.uses_uv = (reading.request.installer or ("uv" if is_uv else "pip")) == "uv"
        groups = reading.chosen("group", project.groups)
        if project.uses_uv:
            project.workspace, top = root, root or project
            wanted.tool, wanted.project_folder = "uv add", str(top.folder)
            if (top.folder / "uv.lock").is_file():
                wanted.notes.append(LockNotUsed(location=Location(path)))
            uv_project.use_python(top.folder, reading)
            groups |= uv_project.default_groups(document, project.groups, reading)
            for key, target in (("constraint", wanted.constraints), ("override", wanted.overrides)):
                target += map(top.entry, as_texts(top.uv.get(f"{key}-dependencies")))
        elif project.poetry:
            wanted.tool = "poetry"
            wanted.index_options += poetry_syntax.index_options(as_list(project.poetry.get("source")))
        elif "pdm" in document.get("tool", {}):
            wanted.tool = "pdm"
            wanted.index_options += _pdm_indexes(as_list(document["tool"]["pdm"].get("source")))
        entries = project.entries(reading.chosen("extra", project.extras), groups)
        for member in () if project.table else uv_project.members(project.folder, project.uv):
            entries += of_folder(member, Requirement("member"), reading, Location(path), workspace=project)
        if not entries and not wanted.notes:
            wanted.notes.append(NoDependencies(location=Location(path)))
        wanted.entries += entries


def _workspace_root(folder: Path, reading: Reading) -> "_Project | None":
    path = uv_project.root_of(folder)
    if path is None:
        return None
    root = _Project(str(path), text := read_text(path), parse_toml(text, str(path)), reading)
    root.uses_uv = True
    return root


def _pdm_indexes(sources: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """The source named `pypi` replaces the default one."""
    for source in sorted(sources, key=lambda source: source.get("name") != "pypi"):
        kind = "index-url" if source.get("name") == "pypi" else "extra-index-url"
        if "url" in source:
            yield "find-links" if source.get("type") == "find_links" else kind, as_text(source["url"])


def of_folder(
    folder: Path, named: Requirement, reading: Reading, place: Location | None, *, workspace: "_Project | None" = None
) -> list[UserRequirement]:
    """The dependencies of a project that a requirement points to."""
    extras = frozenset(map(canonicalize_name, named.extras))
    if (folder.resolve(), extras) in reading.folders_read:
        return []
    reading.folders_read.add((folder.resolve(), extras))
    path = folder / "pyproject.toml"
    text = read_text(path) if path.is_file() else ""
    with expecting(path, "pyproject.toml"):
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        project = _Project(str(shown), text, parse_toml(text, str(path)), reading)
        project.uses_uv = workspace.uses_uv if workspace else reading.request.installer == "uv"
        project.workspace = workspace
        entries = project.entries(extras, (), binds_python=named.marker is None)
    if not project.table and not project.poetry:
        reading.wanted.has_guessed_names |= _name_in_setup(folder) is None
        reading.wanted.local_projects.setdefault(
            _name_in_setup(folder) or canonicalize_name(named.name), LocalProject()
        )
    declares = bool(project.table or project.poetry)
    reading.wanted.notes.append(ProjectNotBuilt(folder=folder.name, declares_dependencies=declares, location=place))
    return [_conditional(entry, named) for entry in entries]


def _name_in_setup(folder: Path) -> str | None:
    texts = (read_text(folder / name) for name in ("setup.cfg", "setup.py") if (folder / name).is_file())
    match = re.search(r"""(?:^name *= *|setup\((?s:.*?)\bname *= *["'])([\w.-]+)""", "\n".join(texts), re.MULTILINE)
    return canonicalize_name(match[1]) if match else None


def _conditional(entry: UserRequirement, parent: Requirement) -> UserRequirement:
    return _with_marker(entry, str(parent.marker)) if parent.marker else entry


def _with_marker(entry: UserRequirement, marker: str | None) -> UserRequirement:
    if not marker:
        return entry
    own = entry.requirement.marker
    bare = re.split(r"\s*; ", str(entry.requirement), maxsplit=1)[0] if own else str(entry.requirement)
    return entry._replace(
        requirement=requirement(f"{bare} ; ({marker}){f' and ({own})' if own else ''}", entry.location)
    )


def _marker(text: str | None) -> Marker | None:
    return Marker(text) if text else None


def _by_normal_name(table: dict[str, Any]) -> dict[str, Any]:
    return {canonicalize_name(name): value for name, value in table.items()}


class _Project:
    def __init__(self, path: str, text: str, document: dict[str, Any], reading: Reading) -> None:
        self._path, self._text, self._reading = path, text, reading
        self.folder = Path(path).parent
        self._tools = document.get("tool", {})
        self.table = document.get("project", {})
        self.uv, self.poetry = self._tools.get("uv", {}), self._tools.get("poetry", {})
        self.uses_uv = False
        self.workspace: _Project | None = None  # the root, whose sources a member inherits
        self._name = canonicalize_name(self.table.get("name") or self.poetry.get("name", ""))
        self._dynamic = self._tools.get("setuptools", {}).get("dynamic", {})
        self.extras = _by_normal_name(
            self.poetry.get("extras", {})
            | self._dynamic.get("optional-dependencies", {})
            | self.table.get("optional-dependencies", {})
        )
        self.groups = _by_normal_name(self.poetry.get("group", {}) | document.get("dependency-groups", {}))
        if "dev-dependencies" in self.poetry:
            self.groups.setdefault("dev", {"dependencies": self.poetry["dev-dependencies"]})
        if "dev-dependencies" in self.uv:
            self.groups["dev"] = self.groups.get("dev", []) + self.uv["dev-dependencies"]

    def entry(self, text: str, *spellings: str) -> UserRequirement:
        place = Location(
            self._path, line_of(self._text, *spellings, f'"{text}"', f"'{text}'", text.replace('"', '\\"'), text)
        )
        return UserRequirement(requirement(text, place), place)

    def entries(
        self, extras: Iterable[str], groups: Iterable[str], *, binds_python: bool = True
    ) -> list[UserRequirement]:
        active = set(extras)
        optional = self.table.get("optional-dependencies", {})
        self._reading.wanted.local_projects[self._name] = LocalProject(
            version=as_text(self.table.get("version", "")),
            optional=tuple(for_extra(text, extra) for extra in optional for text in as_texts(optional[extra])),
        )
        python = self.table.get("requires-python")
        if isinstance(poetry_python := self.poetry.get("dependencies", {}).get("python"), str):
            python = python or poetry_syntax.specifier(poetry_python)
        if python and binds_python:
            place = Location(self._path, line_of(self._text, "requires-python", "\npython"))
            self._reading.wanted.requires_python.append((as_text(python), place))
        pending = [*self._base(), *(e for name in sorted(active) for e in self._extra(name))]
        pending += (entry for name in sorted(groups) for entry in self._group(name, ()))
        found: list[UserRequirement] = []
        for entry in pending:  # It grows, as the project's extras refer to each other.
            if canonicalize_name(entry.requirement.name) != self._name:
                found.append(entry)
                continue
            for name in sorted(set(map(canonicalize_name, entry.requirement.extras)) - active):
                active.add(name)
                pending += (_conditional(other, entry.requirement) for other in self._extra(name))
        return [final for entry in found for final in self._from_sources(entry, active | set(groups))]

    def _base(self) -> Iterator[UserRequirement]:
        if "dependencies" in self.table:
            yield from map(self.entry, as_texts(self.table["dependencies"]))
            for name, declared in self.poetry.get("dependencies", {}).items():  # They add where each comes from.
                for variant in poetry_syntax.variants(declared):
                    self._pin_to_source(name, variant)
        elif "dependencies" in self.poetry:
            yield from self._poetry(self.poetry["dependencies"])
        elif "dependencies" in self._dynamic:
            yield from self._from_files(self._dynamic["dependencies"])
        elif "dependencies" in self.table.get("dynamic", ()):
            self._reading.wanted.notes.append(
                DynamicDependencies(location=Location(self._path, line_of(self._text, "dynamic")))
            )

    def _extra(self, name: str) -> Iterator[UserRequirement]:
        declared = self.extras.get(name, [])
        if isinstance(declared, dict):
            yield from self._from_files(declared)
        elif name in _by_normal_name(self.table.get("optional-dependencies", {})):
            yield from map(self.entry, as_texts(declared))
        elif declared:
            yield from self._poetry(self.poetry["dependencies"], only=set(map(canonicalize_name, declared)))

    def _group(self, name: str, within: tuple[str, ...]) -> Iterator[UserRequirement]:
        if name in within or name not in self.groups:
            cause = "includes itself" if name in within else "is included and not defined"
            raise InputError(
                f"{self._path}:{line_of(self._text, 'include-group') or 1}: dependency group {name} {cause}"
            )
        if isinstance(self.groups[name], dict):
            yield from self._poetry(self.groups[name].get("dependencies", {}))
            return
        for item in as_list(self.groups[name]):
            if isinstance(item, dict):
                yield from self._group(canonicalize_name(item["include-group"]), (*within, name))
            else:
                yield self.entry(as_text(item))

    def _from_files(self, declared: dict[str, Any]) -> Iterator[UserRequirement]:
        """setuptools can take dependencies from files, which hold requirements and comments only."""
        for name in [declared["file"]] if isinstance(declared["file"], str) else declared["file"]:
            for number, line in enumerate(read_text(self.folder / name).split("\n"), 1):
                if text := re.sub(r"(^|\s)#.*", "", line).strip():
                    place = Location(str(self.folder / name), number)
                    yield UserRequirement(requirement(text, place), place)

    def _poetry(self, table: dict[str, Any], only: set[str] | None = None) -> Iterator[UserRequirement]:
        for name, declared in table.items():
            for variant in poetry_syntax.variants(declared) if name != "python" else ():
                if canonicalize_name(name) in only if only is not None else not variant.get("optional"):
                    url = to_url(variant["path"], self.folder) if "path" in variant else None
                    yield self.entry(poetry_syntax.requirement_text(name, variant, url), f"{name} =")
                    self._pin_to_source(name, variant)

    def _pin_to_source(self, name: str, variant: dict[str, Any]) -> None:
        sources = {source["name"]: source.get("url") for source in as_list(self.poetry.get("source"))}
        if index := sources.get(variant.get("source")):
            self._reading.wanted.pins.append(
                IndexPin(canonicalize_name(name), index, _marker(poetry_syntax.marker(variant)))
            )

    def _from_sources(self, entry: UserRequirement, active: set[str]) -> Iterator[UserRequirement]:
        """`[tool.uv.sources]` can send a requirement to one index, an archive, a repository or a folder."""
        name = canonicalize_name(entry.requirement.name)
        declared = _by_normal_name(self.uv.get("sources", {})).get(name, []) if self.uses_uv else []
        if not declared and self.workspace and not entry.requirement.url:
            yield from self.workspace._from_sources(entry, active)
            return
        redirected: list[str] = []
        for source in declared if isinstance(declared, list) else [declared]:
            part, marker = source.get("extra") or source.get("group"), source.get("marker")
            if part and canonicalize_name(part) not in active:
                continue
            if "index" in source:
                self._reading.wanted.pins.append(IndexPin(name, self._index(source["index"]), _marker(marker)))
                continue
            url = f"git+{source['git']}" if "git" in source else source.get("url") or self._local(name, source)
            extras = ",".join(entry.requirement.extras)
            moved = UserRequirement(requirement(f"{name}[{extras}] @ {url}", entry.location), entry.location)
            yield from self._expanded(_with_marker(_conditional(moved, entry.requirement), marker))
            redirected.append(marker or "")
        if not redirected:
            yield from self._expanded(entry)
        elif all(redirected):
            # Where no source's marker holds, the plain requirement does; where one holds, its URL wins.
            yield entry

    def _expanded(self, entry: UserRequirement) -> list[UserRequirement]:
        url = entry.requirement.url or ""
        if url.startswith("file:") and not to_path(url).is_file():
            name = canonicalize_name(entry.requirement.name)
            self._reading.wanted.local_projects.setdefault(name, LocalProject())
            return of_folder(
                to_path(url), entry.requirement, self._reading, entry.location, workspace=self.workspace or self
            )
        return [entry]

    def _index(self, name: str) -> str:
        from gpucheck.config.uv import with_login

        index = next((index for index in as_list(self.uv.get("index")) if index.get("name") == name), None)
        if index is None and self.workspace:
            return self.workspace._index(name)
        if index is None:
            raise InputError(
                f"{self._path}:{line_of(self._text, 'index =') or 1}: no [[tool.uv.index]] is named {name}"
            )
        return with_login(index, self.folder)

    def _local(self, name: str, source: dict[str, Any]) -> str:
        if "path" in source:
            return to_url(source["path"], self.folder)
        root = self.workspace or self
        for folder in (root.folder, *uv_project.members(root.folder, root.uv)):
            path = folder / "pyproject.toml"
            if canonicalize_name(parse_toml(read_text(path), str(path)).get("project", {}).get("name", "")) == name:
                return to_url(str(folder))
        return to_url(name, self.folder)
