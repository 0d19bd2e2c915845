"""Applies `[tool.uv.sources]`, which sends a requirement to one index, an archive, a repository or a folder."""

from collections.abc import Collection, Iterator, Sequence

from packaging.utils import canonicalize_name

from gpucheck.config.uv import with_login
from gpucheck.errors import InputError
from gpucheck.inputs import pep508
from gpucheck.inputs.context import by_normal_name
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.projects import uv_workspace
from gpucheck.inputs.projects.project import Project
from gpucheck.model.markers import parse_marker
from gpucheck.model.requirements import UserRequirement
from gpucheck.model.sources import IndexPin
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table, as_list


def apply(asked: UserRequirement, project: Project, root: Project, parts: Collection[str]) -> Declared:
    """Return what a project's requirement becomes. `root` heads its workspace; `parts` are its extras and groups."""
    if not _sources(project, asked.name) and not asked.requirement.url:
        project = root
    sources = [source for source in _sources(project, asked.name) if _is_in_use(source, parts)]
    declared = merged(_applied(asked, source, project, root) for source in sources)
    if any("index" not in source and not source.get("marker") for source in sources):
        return declared
    # Where no source's marker holds, the plain requirement does; where one holds, its URL wins.
    return declared._replace(requirements=(*declared.requirements, asked))


def _sources(project: Project, name: str) -> list[Table]:
    declared = by_normal_name(project.uv.get("sources", {})).get(name, [])
    return declared if isinstance(declared, list) else [declared]


def _is_in_use(source: Table, parts: Collection[str]) -> bool:
    part = source.get("extra") or source.get("group")
    return not part or canonicalize_name(part) in parts


def _applied(asked: UserRequirement, source: Table, project: Project, root: Project) -> Declared:
    marker = parse_marker(source["marker"]) if source.get("marker") else None
    if "index" in source:
        return Declared(pins=(IndexPin(asked.name, _index_url(source["index"], (project, root)), marker),))
    text = pep508.spell(asked.name, asked.requirement.extras, url=_url(asked.name, source, project, root))
    moved = UserRequirement(pep508.parse(text, asked.location), asked.location)
    return Declared(requirements=(pep508.only_where(marker, pep508.only_where(asked.requirement.marker, moved)),))


def _index_url(name: str, projects: Sequence[Project]) -> str:
    for project in projects:
        for index in as_list(project.uv.get("index")):
            if index.get("name") == name:
                return with_login(index, project.file.folder)
    raise InputError(f"{projects[0].file.at('index =')}: no [[tool.uv.index]] is named {name}")


def _url(name: str, source: Table, project: Project, root: Project) -> str:
    if "git" in source:
        return f"git+{source['git']}"
    if place := source.get("url") or source.get("path"):
        return to_url(place, project.file.folder)
    folders = (member.file.folder for member in _members(root) if member.name == name)
    return to_url(str(next(folders, project.file.folder / name)))


def _members(root: Project) -> Iterator[Project]:
    yield root
    yield from (Project.at(folder / "pyproject.toml") for folder in uv_workspace.members(root.file.folder, root.uv))
