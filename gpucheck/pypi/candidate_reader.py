"""Reads a chosen file into a candidate: its metadata, and whatever is amiss with it."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.binary.store import Store
from gpucheck.errors import FetchError, TooLarge, Unreadable
from gpucheck.evidence import labels
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.package import Package
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.pypi import (
    DynamicDependencies,
    EggChosen,
    FileOutOfReach,
    NativeSign,
    PureSourceBuild,
    SdistOutOfReach,
    SourceBuild,
    YankedChosen,
)
from gpucheck.pypi import wheel_metadata
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.filenames import parse_version
from gpucheck.pypi.metadata import Metadata
from gpucheck.pypi.releases import Project

_WITHHELD = (403, 404, 410)  # The server is up, and has no such file for us.


class CandidateReader:
    """Makes candidates of files. With `best_effort`, a file out of reach is noted, and leaves the verdict as it is."""

    def __init__(self, store: Store, *, best_effort: bool, no_deps: bool) -> None:
        self._store = store
        self._best_effort = best_effort
        self._no_deps = no_deps

    def read(self, artifact: Artifact, project: Project | None = None) -> Candidate:
        """Return the candidate for a file. `project` is None for one that was named by its path or URL."""
        read = self._sdist if artifact.name.kind is Kind.SDIST else self._wheel_or_egg
        metadata, problems = read(artifact, project)
        return replace(_candidate(artifact, metadata), problems=(*problems_of_choosing(artifact), *problems))

    def _wheel_or_egg(self, artifact: Artifact, project: Project | None) -> tuple[Metadata, list[Problem]]:
        name = artifact.name.project
        try:
            return wheel_metadata.of_file(self._store, artifact), []
        except FetchError as error:
            described = _described(artifact, project)
            is_lost_egg = artifact.name.kind is Kind.EGG and error.status == 404
            if not self._best_effort and not is_lost_egg:
                return described, [FetchFailed.of(error, name)]
            return described, [FileOutOfReach(package=name)] if described.requires is None else []

    def _sdist(self, artifact: Artifact, project: Project | None) -> tuple[Metadata, list[Problem]]:
        from gpucheck.pypi import sdist

        name = artifact.name.project
        try:
            source = sdist.of_file(self._store, artifact)
        except FetchError as error:
            return _described(artifact, project), [self._unread_sdist(artifact, project, error)]
        problems: list[Problem] = []
        if source.sign:
            file = artifact.name.text
            problems.append(
                SourceBuild(package=name, file=file, sign=source.sign, tools=source.tools, is_stub=source.is_stub)
            )
        else:
            problems.append(PureSourceBuild(package=name))
        if source.metadata.requires is None and not self._no_deps:
            problems.append(DynamicDependencies(package=name))
        return source.metadata, problems

    def _unread_sdist(self, artifact: Artifact, project: Project | None, error: FetchError) -> Problem:
        """Return what an sdist that could not be read amounts to: a fault, a likely build, or a note."""
        name = artifact.name.project
        is_by_choice = self._best_effort or isinstance(error, TooLarge)
        is_online = not self._store.client.settings.offline
        is_named_directly = project is None and is_online
        if not is_by_choice and (isinstance(error, Unreadable) or is_named_directly):
            return FetchFailed.of(error, name)
        if sign := _outward_sign(name, project):
            return SourceBuild(package=name, file=artifact.name.text, sign=sign)
        if not is_by_choice and is_online and error.status not in _WITHHELD:
            return FetchFailed.of(error, name)
        return SdistOutOfReach(package=name)


def unread(artifact: Artifact, project: Project | None) -> Candidate:
    """Return the candidate for a file from its name and its index page alone."""
    return _candidate(artifact, _described(artifact, project))


def problems_of_choosing(artifact: Artifact) -> Iterator[Problem]:
    """Yield what is amiss with a file that the installer does take."""
    name = artifact.name
    if name.kind is Kind.EGG:
        yield EggChosen(package=name.project, place=name.text)
    if artifact.yanked is not None:
        yield YankedChosen(package=name.project, place=name.text, reason=artifact.yanked)


def _candidate(artifact: Artifact, metadata: Metadata) -> Candidate:
    version = artifact.name.version or parse_version(metadata.version)
    package = Package(
        name=artifact.name.project,
        version=str(version or ""),
        artifact=artifact,
        summary=metadata.summary,
        classifiers=metadata.classifiers,
    )
    return Candidate(package=package, version=version, metadata=metadata)


def _outward_sign(name: str, project: Project | None) -> NativeSign | None:
    """Return what suggests native code in an sdist without a look inside."""
    if project and project.has_platform_wheels:
        return NativeSign("platform-wheels")
    if labels.in_name(name) or "cuda" in name or "rocm" in name:
        return NativeSign("gpu-name")
    return None


def _described(artifact: Artifact, project: Project | None) -> Metadata:
    """Return what PyPI's JSON says. It describes one release, whose summary serves for all of them."""
    described = project.described if project else None
    if not described:
        return Metadata()

    def texts(key: str) -> tuple[str, ...] | None:
        value = described.get(key)
        return tuple(map(str, value)) if isinstance(value, list) else None

    is_same_release = parse_version(str(described.get("version"))) == artifact.name.version
    return Metadata(
        requires=texts("requires_dist") if is_same_release else None,
        summary=str(described.get("summary") or ""),
        classifiers=texts("classifiers") or (),
    )
