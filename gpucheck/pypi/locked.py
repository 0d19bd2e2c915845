"""Picks the file that a lock file's tool would install for each of its packages. Nothing is resolved again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet

from gpucheck.errors import FetchError
from gpucheck.evidence.reading_policy import has_gpu_sign
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.lock import Locked
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install, Package
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.pypi import LockedFileMissing, LockedSourceNotBuilt
from gpucheck.net.urls import shown, to_path
from gpucheck.parsing import expecting
from gpucheck.pypi import metadata
from gpucheck.pypi.candidate_reader import CandidateReader, problems_of_choosing
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.index import Indexes
from gpucheck.pypi.releases import Project
from gpucheck.tasks import parallel

Outcome = tuple[Package, Sequence[Problem]]


class LockedFiles:
    """Turns the wheels and sdists of a lock file into an install on one machine."""

    def __init__(self, indexes: Indexes, selector: FileSelector, reader: CandidateReader) -> None:
        self._indexes = indexes
        self._selector = selector
        self._reader = reader
        self._markers = Markers(selector.machine)

    def install(self, selected: Sequence[Locked], *, has_edges: bool) -> Install:
        """Return one package for each that is selected, in the same order."""
        is_offline = self._indexes.client.settings.offline
        outcomes = parallel(partial(self._pick, has_edges=has_edges), selected, width=1 if is_offline else 16)
        return Install(
            packages=tuple(package for package, _ in outcomes),
            problems=tuple(replace(one, location=package.location) for package, found in outcomes for one in found),
            sources=tuple(dict.fromkeys(shown(locked.index_url) for locked in selected if locked.index_url)),
        )

    def _pick(self, locked: Locked, *, has_edges: bool) -> Outcome:
        package = locked.package
        if locked.source:
            return package, [LockedSourceNotBuilt(package=package.name, place=locked.source)]
        try:
            project, specifier = self._files_of(locked)
        except FetchError as error:
            return package, [FetchFailed.of(error, package.name)]
        unversioned = (file for file in locked.files or () if file.name.version is None)
        artifact = next(self._selector.choices(project, specifier, locked.hashes), None) or next(unversioned, None)
        if artifact is None:
            from gpucheck.pypi.no_match import why_no_file

            failure, nearest = why_no_file(self._selector, project, specifier, locked.hashes)
            return replace(package, artifact=nearest, fits=False), [failure]
        return self._with_file(locked, artifact, project, has_edges=has_edges)

    def _files_of(self, locked: Locked) -> tuple[Project, SpecifierSet]:
        """Return the files to choose from: those that the lock file lists, or else the release's on its index."""
        package = locked.package
        if locked.files is not None:
            return Project(package.name, files=locked.files), SpecifierSet()
        project = self._indexes.project(package.name, locked.index_url)
        with expecting(package.location, "lock file entry"):
            return project, SpecifierSet(f"=={package.version}")

    def _with_file(self, locked: Locked, artifact: Artifact, project: Project, *, has_edges: bool) -> Outcome:
        """Read as much of the chosen file as the lock file leaves open."""
        version = str(artifact.name.version or locked.package.version)
        package = replace(locked.package, artifact=artifact, version=version)
        if artifact.url is None and (artifact.name.kind is Kind.SDIST or _may_use_gpu(package, artifact)):
            artifact = self._with_address(artifact, locked.index_url)
            package = replace(package, artifact=artifact)
        if artifact.url and artifact.is_local and not os.path.exists(to_path(artifact.url)):  # noqa: PTH110
            return package, [LockedFileMissing(package=package.name, place=shown(artifact.url))]
        if artifact.name.kind is Kind.SDIST:
            return package, self._reader.read(artifact, project).problems
        if not has_edges and _may_use_gpu(package, artifact):
            # Where the lock file does not say what a GPU package requires, its own metadata shows its CUDA.
            declared = metadata.active(self._reader.read(artifact).requires, (), self._markers)
            package = replace(package, requires=tuple(map(metadata.as_dependency, declared)))
        return package, list(problems_of_choosing(artifact))

    def _with_address(self, artifact: Artifact, index: str | None) -> Artifact:
        """Look up a file that the lock file names without its address, which only reading it needs."""
        with suppress(FetchError):
            project = self._indexes.project(artifact.name.project, index)
            listed = project.files(artifact.name.version) if artifact.name.version else ()
            return next((other for other in listed if other.name.text == artifact.name.text), artifact)
        return artifact


def _may_use_gpu(package: Package, artifact: Artifact) -> bool:
    return bool(artifact.name.platforms) and has_gpu_sign(package)
