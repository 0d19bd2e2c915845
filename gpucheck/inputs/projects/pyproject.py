"""Reads a pyproject.toml that the user names, as the tool that manages the project would."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.projects import uv_workspace
from gpucheck.inputs.projects.folders import ProjectWalk
from gpucheck.inputs.projects.project import Project
from gpucheck.model.location import Location
from gpucheck.model.problems.inputs import LockNotUsed, NoDependencies
from gpucheck.model.requirements import UserRequirement
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    with expecting(file.path, "pyproject.toml"):
        project = Project(file, document)
        if not (project.is_described or project.groups or "workspace" in project.uv):
            raise InputError(
                f"{file.path}: it has no [project] table, so its dependencies are known only by building it"
            )
        declared = merged(_parts(project, context))
    if not (declared.requirements or declared.problems):
        return declared._replace(problems=(NoDependencies(location=Location(file.path)),))
    return declared


def _parts(project: Project, context: ReadContext) -> Iterator[Declared]:
    folder = project.file.folder
    workspace = uv_workspace.root_of(folder)
    is_made_for_uv = bool(workspace) or "uv" in project.tools or (folder / "uv.lock").is_file()
    uses_uv = context.request.installer == "uv" if context.request.installer else is_made_for_uv
    root = Project.at(workspace) if workspace and uses_uv else project
    groups = context.groups.intersection(project.groups)
    if uses_uv:
        groups |= uv_workspace.default_groups(project.document, project.groups, context)
    yield _uv_settings(project, root) if uses_uv else _other_tools_settings(project)
    yield Declared(pythons=project.pythons(), extras=project.extras, groups=project.groups)
    walk = ProjectWalk(uses_uv=uses_uv)
    yield walk.of_project(project, root, context.extras.intersection(project.extras), groups)
    if not project.table:  # A workspace without a project of its own stands for its members.
        member = UserRequirement(Requirement("member"), Location(project.file.path))
        yield from (walk.of_folder(path, member, project) for path in uv_workspace.members(folder, project.uv))


def _uv_settings(project: Project, root: Project) -> Declared:
    is_locked = (root.file.folder / "uv.lock").is_file()
    return uv_workspace.installer(root.file.folder)._replace(
        constraints=tuple(map(root.requirement, as_texts(root.uv.get("constraint-dependencies")))),
        overrides=tuple(map(root.requirement, as_texts(root.uv.get("override-dependencies")))),
        problems=(LockNotUsed(location=Location(project.file.path)),) if is_locked else (),
    )


def _other_tools_settings(project: Project) -> Declared:
    if project.poetry:
        return Declared(tool="poetry", index_options=tuple(project.poetry.index_options()))
    if "pdm" in project.tools:
        return Declared(tool="pdm", index_options=tuple(_pdm_indexes(as_list(project.tools["pdm"].get("source")))))
    return Declared()


def _pdm_indexes(sources: list[Table]) -> Iterator[tuple[str, str]]:
    """The source named `pypi` replaces the default one."""
    for source in sorted(sources, key=lambda source: source.get("name") != "pypi"):
        match source:
            case {"url": url, "type": "find_links"}:
                yield "find-links", as_text(url)
            case {"url": url, "name": "pypi"}:
                yield "index-url", as_text(url)
            case {"url": url}:
                yield "extra-index-url", as_text(url)
