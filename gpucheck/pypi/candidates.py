"""Turns a chosen file into a package, with its requirements and whatever is amiss with it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from packaging.version import Version

from gpucheck.binary.store import Store
from gpucheck.errors import FetchError, TooLarge, Unreachable, Unreadable
from gpucheck.evidence import labels
from gpucheck.model.artifact import Artifact, FileName, Kind
from gpucheck.model.finding import Code, Finding, Severity, fetch_failure, not_checked
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.pypi import SourceBuild
from gpucheck.model.requirements import LocalProject
from gpucheck.net.urls import file_name, is_remote
from gpucheck.pypi import metadata, sdist
from gpucheck.pypi.filenames import parse_filename, parse_version
from gpucheck.pypi.metadata import Metadata
from gpucheck.pypi.pages import url_hashes
from gpucheck.pypi.releases import Project
from gpucheck.rules.compatibility import misfit
from gpucheck.text import clip


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Candidate:
    """A release that the resolver may choose. There is one per file, so they compare by identity."""

    package: Package
    version: Version | None = None  # None if unknown: then it satisfies any requirement
    metadata: Metadata = Metadata()  # noqa: RUF009  # A named tuple cannot change.
    findings: tuple[Problem | Finding, ...] = ()


def unknown(name: str, finding: Problem | Finding) -> Candidate:
    """Stands in for what could not be looked at, so that the rest of the install still is."""
    return Candidate(package=Package(name=name, version=""), findings=(finding,))


def of_project(name: str, project: LocalProject) -> Candidate:
    """Its own dependencies are among the roots, and a package without a version stays out of the report."""
    return Candidate(
        package=Package(name=name, version="", is_project=True),
        version=parse_version(project.version),
        metadata=Metadata(requires=tuple(filter(metadata.is_valid, project.optional))),
    )


@lru_cache(maxsize=4096)
def defect_of(candidate: Candidate) -> str | None:
    """Why an installer would pass over its metadata, if it would."""
    found, artifact = candidate.metadata, candidate.package.artifact
    if artifact and artifact.name.tags and found.name:
        stated = parse_version(found.version)
        is_same_release = (
            stated and candidate.version and stated.public == candidate.version.public
        ) or stated == candidate.version
        if found.name != artifact.name.project or not is_same_release:
            return f"it is that of {clip(found.name, 60)} {clip(found.version, 40)}"
    invalid = next((text for text in found.requires or () if not metadata.is_valid(text)), None)
    return f"{clip(invalid, 80)} is no valid requirement" if invalid else None


def artifact_at(url: str, project: str) -> Artifact | None:
    """None for what is no archive: a repository or a folder."""
    text = file_name(url)
    if not (is_remote(url) or url.startswith("file:")):
        return None
    name = parse_filename(text, project)
    # Forges name their archives after a tag or a branch.
    if (name is None or name.project != project) and text.lower().endswith((".zip", ".tar.gz", ".tgz")):
        name = FileName(text=text, kind=Kind.SDIST, project=project, version=None)
    return Artifact(name=name, url=url.partition("#")[0], hashes=url_hashes(url)) if name else None


class Reader:
    """With `best_effort`, a file out of reach is noted and does not make the verdict unknown."""

    def __init__(self, store: Store, *, best_effort: bool, no_deps: bool) -> None:
        self._store = store
        self._best_effort = best_effort
        self._no_deps = no_deps

    def read(self, artifact: Artifact, project: Project | None = None) -> Candidate:
        name = artifact.name
        findings: list[Problem | Finding] = list(misfit.chosen_file(artifact))
        if name.kind is Kind.SDIST:
            found = self._source(artifact, project, findings)
        else:
            found = self._built(artifact, project, findings)
        return replace(self.unread(artifact, project, found), findings=tuple(findings))

    def unread(self, artifact: Artifact, project: Project | None, found: Metadata | None = None) -> Candidate:
        """From its name and its page alone."""
        found = found or _described(artifact, project)
        version = artifact.name.version or parse_version(found.version)
        package = Package(
            name=artifact.name.project,
            version=str(version or ""),
            artifact=artifact,
            summary=found.summary,
            classifiers=found.classifiers,
        )
        return Candidate(package=package, version=version, metadata=found)

    def _built(self, artifact: Artifact, project: Project | None, findings: list[Problem | Finding]) -> Metadata:
        try:
            return metadata.of_built_file(self._store, artifact)
        except FetchError as error:
            found = _described(artifact, project)
            is_egg_out_of_reach = (
                artifact.name.kind is Kind.EGG and isinstance(error, Unreachable) and error.status == 404
            )
            if not (self._best_effort or is_egg_out_of_reach):
                findings.append(fetch_failure(error, artifact.name.project))
            elif found.requires is None:
                findings.append(
                    not_checked("Its dependencies are not known: its file is out of reach.", artifact.name.project)
                )
            return found

    def _source(self, artifact: Artifact, project: Project | None, findings: list[Problem | Finding]) -> Metadata:
        name = artifact.name.project
        try:
            source = sdist.of_file(self._store, artifact)
        except FetchError as error:
            findings += self._unlisted_source(artifact, project, error)
            return _described(artifact, project)
        if source.tools or source.is_stub:
            findings.append(
                SourceBuild(
                    package=name,
                    file=artifact.name.text,
                    evidence=source.evidence,
                    tools=source.tools,
                    is_stub=source.is_stub,
                )
            )
        else:
            message = "It would be built from its sdist, which is pure Python and needs no compiler."
            findings.append(Finding(code=Code.SOURCE_ONLY, severity=Severity.NOTE, package=name, message=message))
        if source.metadata.requires is None and not self._no_deps:
            findings.append(
                not_checked("Its dependencies are known only by building it, which gpucheck never does.", name)
            )
        return source.metadata

    def _unlisted_source(
        self, artifact: Artifact, project: Project | None, error: FetchError
    ) -> list[Problem | Finding]:
        name = artifact.name.project
        is_too_large = isinstance(error, TooLarge)
        is_named_by_url = project is None and not self._store.client.settings.offline
        if (isinstance(error, Unreadable) or is_named_by_url) and not is_too_large and not self._best_effort:
            return [fetch_failure(error, name)]
        signs = {
            "its releases have platform wheels": project is not None and project.has_platform_wheels,
            "its name is that of a GPU package": bool(labels.in_name(name)) or "cuda" in name or "rocm" in name,
        }
        if sign := next((text for text, holds in signs.items() if holds), None):
            return [SourceBuild(package=name, file=artifact.name.text, evidence=sign)]
        is_outage = not is_too_large and getattr(error, "status", None) not in (403, 404, 410)
        if is_outage and not self._best_effort and not self._store.client.settings.offline:
            return [fetch_failure(error, name)]
        return [not_checked("It would be built from an sdist that could not be read; nothing shows native code.", name)]


def _described(artifact: Artifact, project: Project | None) -> Metadata:
    """PyPI's JSON describes the first file uploaded for one release. Its summary serves for all of them."""
    described = project.described if project else None
    if not described:
        return Metadata()

    def texts(key: str) -> tuple[str, ...] | None:
        value: Any = described.get(key)
        return tuple(map(str, value)) if isinstance(value, list) else None

    is_same_release = parse_version(str(described.get("version"))) == artifact.name.version
    return Metadata(
        requires=texts("requires_dist") if is_same_release else None,
        summary=str(described.get("summary") or ""),
        classifiers=texts("classifiers") or (),
    )
