"""Picks the file that a lock file's tool would install for each of its entries. Nothing is resolved again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from gpucheck.errors import FetchError
from gpucheck.evidence.inspection import has_gpu_sign
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.finding import Code, Finding, fetch_failure, not_checked
from gpucheck.model.lock import Locked
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install, Package
from gpucheck.model.problems.base import Problem
from gpucheck.net.urls import shown, to_path
from gpucheck.parsing import expecting
from gpucheck.pypi import metadata
from gpucheck.pypi.candidates import Reader
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.index import Indexes
from gpucheck.pypi.releases import Project
from gpucheck.rules.compatibility import misfit
from gpucheck.tasks import parallel

Outcome = tuple[Package, Sequence[Problem | Finding]]


class LockedFiles:
    def __init__(self, indexes: Indexes, selector: FileSelector, reader: Reader, markers: Markers) -> None:
        self._indexes = indexes
        self._selector = selector
        self._reader = reader
        self._markers = markers

    def install(self, entries: Sequence[Locked], *, has_edges: bool) -> Install:
        is_offline = self._indexes.client.settings.offline
        outcomes = parallel(lambda entry: self._one(entry, has_edges), entries, width=1 if is_offline else 16)
        return Install(
            packages=tuple(package for package, _ in outcomes),
            problems=tuple(replace(f, location=package.location) for package, findings in outcomes for f in findings),
            sources=tuple(dict.fromkeys(shown(entry.index_url) for entry in entries if entry.index_url)),
        )

    def _one(self, entry: Locked, has_edges: bool) -> Outcome:
        package = entry.package
        if entry.source:
            return package, [
                not_checked(f"It comes from {entry.source}, which only a build could judge.", package.name)
            ]
        if entry.files is None:
            try:
                project = self._indexes.project(package.name, entry.index_url)
            except FetchError as error:
                return package, [fetch_failure(error, package.name)]
            with expecting(package.location, "lock file entry"):
                specifier = SpecifierSet(f"=={package.version}")
        else:
            project, specifier = Project(package.name, files=entry.files), SpecifierSet()
        unversioned = (file for file in entry.files or () if file.name.version is None)
        artifact = next(self._selector.choices(project, specifier, entry.hashes), None) or next(unversioned, None)
        if artifact is None:
            miss = self._selector.miss(project, specifier, entry.hashes)
            return replace(package, artifact=miss.nearest, fits=False), miss.findings
        package = replace(package, artifact=artifact, version=str(artifact.name.version or package.version))
        is_source = artifact.name.kind is Kind.SDIST
        if artifact.url is None and (is_source or (artifact.name.platforms and has_gpu_sign(package))):
            package = replace(package, artifact=(artifact := self._with_address(artifact, entry.index_url)))
        if artifact.is_local and not os.path.exists(to_path(artifact.url or "")):  # noqa: PTH110
            return package, [not_checked(f"Its file, {shown(artifact.url or '')}, does not exist.", package.name)]
        if is_source:
            return package, self._reader.read(artifact, project).findings
        if not has_edges and artifact.name.platforms and has_gpu_sign(package):
            package = self._with_own_requirements(package, artifact)
        return package, list(misfit.chosen_file(artifact))

    def _with_address(self, artifact: Artifact, index: str | None) -> Artifact:
        """Some lock files name files without their addresses. Only reading one needs the address."""
        with suppress(FetchError):
            project = self._indexes.project(artifact.name.project, index)
            listed = project.files(artifact.name.version) if artifact.name.version else ()
            return next((other for other in listed if other.name.text == artifact.name.text), artifact)
        return artifact

    def _with_own_requirements(self, package: Package, artifact: Artifact) -> Package:
        """Where the lock file has no edges, a GPU package's own metadata shows its CUDA."""
        with suppress(ValueError):
            requires = self._reader.read(artifact).metadata.requires or ()
            return replace(
                package, requires=tuple(map(metadata.as_dependency, metadata.active(requires, (), self._markers)))
            )
        return package


def clashes(earlier: Install, later: Install) -> Iterator[Finding]:
    """Lock files that are checked together form one install, which holds one version of a package."""
    locked = {package.name: package for package in earlier.packages if package.ecosystem == "pypi"}
    for package in later.packages:
        if (other := locked.get(package.name)) and other.version != package.version:
            message = (
                f"{other.location} locks {other.version}. Check lock files one at a time, unless they are one install."
            )
            yield Finding(code=Code.CONFLICT, package=package.name, message=message, location=package.location)
