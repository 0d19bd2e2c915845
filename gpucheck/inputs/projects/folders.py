"""Follows requirements into the folders of local projects, which stand for their dependencies."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from gpucheck.config import viewpoint
from gpucheck.config.uv.reader import without_sources
from gpucheck.inputs import pep508
from gpucheck.inputs.context import normalized
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.projects import uv_sources
from gpucheck.inputs.projects.project import Project
from gpucheck.model.problems.inputs import ProjectNotBuilt
from gpucheck.model.requirements import LocalProject, Part, UserRequirement
from gpucheck.model.sources import ALL_PACKAGES, PackageSet
from gpucheck.net.urls import to_path
from gpucheck.parsing import expecting


class ProjectWalk:
    """A walk from one project through the local ones that it requires. They can require each other in a ring."""

    def __init__(self, *, uses_uv: bool) -> None:
        self._uses_uv = uses_uv
        self._seen: set[tuple[Path, frozenset[str], Marker | None, Part | None]] = set()
        self._without_sources: PackageSet | None = None

    def of_project(self, project: Project, root: Project, extras: Collection[str], groups: Collection[str]) -> Declared:
        """Return a project's dependencies. `root` heads its workspace, and may be the project itself."""
        own = project.dependencies(extras, groups)
        parts = [own._replace(requirements=(), local_projects=((project.name, project.as_local()),))]
        for asked in own.requirements:
            parts += self._followed(self.with_source(asked, project, root), root)
        return merged(parts)

    def with_source(self, asked: UserRequirement, project: Project, root: Project) -> Declared:
        """Apply `[tool.uv.sources]` to a requirement, unless that is switched off."""
        if self._without_sources is None:
            self._without_sources = without_sources(root.file.folder) if self._uses_uv else ALL_PACKAGES
        if self._without_sources.covers(asked.name):
            return Declared(requirements=(asked,))
        return uv_sources.apply(asked, project, root)

    def of_folder(self, folder: Path, asked: UserRequirement, root: Project | None = None) -> Declared:
        """Return the dependencies of the project that a requirement points to."""
        extras, marker = frozenset(normalized(asked.requirement.extras)), asked.requirement.marker
        if (key := (folder.resolve(), extras, marker, asked.part)) in self._seen:
            return Declared()
        self._seen.add(key)
        if root is None and self._uses_uv:  # `uv pip` takes its settings from the working folder.
            self._without_sources = without_sources(None, is_project=False)
        path = folder / "pyproject.toml"
        with expecting(path, "pyproject.toml"):
            project = Project.at(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
            pythons = () if marker else project.pythons()
            declared = self.of_project(project, root or project, extras, ())
        not_built = ProjectNotBuilt(
            folder=folder.name, declares_dependencies=project.is_described, location=asked.location
        )
        narrowed = tuple(pep508.only_where(marker, dependency) for dependency in declared.requirements)
        if self._uses_uv:  # What an extra leads to counts as that extra's, where extras conflict.
            narrowed = tuple(dependency._replace(part=dependency.part or asked.part) for dependency in narrowed)
        parts = [Declared(pythons=pythons), declared._replace(requirements=narrowed), Declared(problems=(not_built,))]
        if not project.is_described:
            name = _name_in_setup(folder)
            parts.append(Declared(local_projects=((name or asked.name, LocalProject()),), has_guessed_names=not name))
        return merged(parts)

    def _followed(self, declared: Declared, root: Project) -> Iterator[Declared]:
        """Put its dependencies in the place of each requirement that points to a folder."""
        yield declared._replace(requirements=())
        for asked in declared.requirements:
            url = asked.requirement.url or ""
            if url.startswith("file:") and not to_path(url).is_file():
                yield Declared(local_projects=((asked.name, LocalProject()),))
                yield self.of_folder(to_path(url), asked, root)
            else:
                yield Declared(requirements=(asked,))


def _name_in_setup(folder: Path) -> str | None:
    files = (viewpoint.current().file(name, folder) for name in ("setup.cfg", "setup.py"))
    texts = (file.text for file in files if file)
    match = re.search(r"""(?:^name *= *|setup\((?s:.*?)\bname *= *["'])([\w.-]+)""", "\n".join(texts), re.MULTILINE)
    return canonicalize_name(match[1]) if match else None
