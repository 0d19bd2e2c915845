"""Applies `[tool.uv.sources]`, which sends a requirement to one index, an archive, a repository or a folder."""

from collections.abc import Iterator, Sequence

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from gpucheck.config import viewpoint
from gpucheck.config.uv.reader import named_index_pin
from gpucheck.errors import InputError
from gpucheck.inputs import pep508
from gpucheck.inputs.context import by_normal_name
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.projects import uv_workspace
from gpucheck.inputs.projects.project import Project
from gpucheck.model.markers import parse_marker
from gpucheck.model.requirements import Part, UserRequirement
from gpucheck.model.sources import IndexPin
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table


def apply(asked: UserRequirement, project: Project, root: Project) -> Declared:
    """Return what a project's requirement becomes. `root` heads its workspace."""
    if not _sources(project, asked.name) and not asked.requirement.url:
        project = root
    sources = [source for source in _sources(project, asked.name) if _is_for(asked.part, source)]
    pins = tuple(_pin(asked.name, source, (project, root)) for source in sources if "index" in source)
    places = [source for source in sources if "index" not in source]
    moved = tuple(_moved(asked, source, project, root) for source in places)
    if any(not source.get("marker") for source in places):
        return Declared(requirements=moved)
    # Where no source's marker holds, the plain requirement does; where one holds, its URL wins.
    return Declared(requirements=(*moved, asked._replace(pins=pins)), pins=pins)


def _sources(project: Project, name: str) -> list[Table]:
    declared = by_normal_name(project.uv.get("sources", {})).get(name, [])
    return declared if isinstance(declared, list) else [declared]


def _is_for(part: Part | None, source: Table) -> bool:
    """A source can be for the requirements of one extra or group alone."""
    kind = next((kind for kind in ("extra", "group") if source.get(kind)), None)
    return kind is None or (part is not None and (part.kind, part.name) == (kind, canonicalize_name(source[kind])))


def _marker(source: Table) -> Marker | None:
    return parse_marker(source["marker"]) if source.get("marker") else None


def _pin(name: str, source: Table, projects: Sequence[Project]) -> IndexPin:
    pin = named_index_pin(name, source["index"], [(project.uv, project.file.folder) for project in projects])
    if pin is None:
        raise InputError(f"{projects[0].file.at('index =')}: no [[tool.uv.index]] is named {source['index']}")
    return pin._replace(marker=_marker(source))


def _moved(asked: UserRequirement, source: Table, project: Project, root: Project) -> UserRequirement:
    text = pep508.spell(asked.name, asked.requirement.extras, url=_url(asked.name, source, project, root))
    moved = asked._replace(requirement=pep508.parse(text, asked.location))
    return pep508.only_where(_marker(source), pep508.only_where(asked.requirement.marker, moved))


def _url(name: str, source: Table, project: Project, root: Project) -> str:
    if "git" in source:
        return f"git+{source['git']}"
    if place := source.get("url") or source.get("path"):
        return viewpoint.current().url(place, project.file.folder)
    folders = (member.file.folder for member in workspace(root) if member.name == name)
    return to_url(str(next(folders, project.file.folder / name)))


def workspace(root: Project) -> Iterator[Project]:
    """Yield the projects of a workspace, its root first."""
    yield root
    yield from (Project.at(folder / "pyproject.toml") for folder in uv_workspace.members(root.file.folder, root.uv))
