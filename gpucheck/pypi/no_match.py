"""Finds out why a requirement has no file or no candidate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.problems import resolution
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.locks import LockedOtherwise
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.releases import Project
from gpucheck.pypi.resolver_requirement import ResolverRequirement, combined
from gpucheck.rules.compatibility import wheel


class NoMatch(NamedTuple):
    """Why nothing matches, and the file that comes nearest."""

    failure: Failure
    nearest: Artifact | None = None


def why_no_candidate(search: CandidateSearch, requirement: ResolverRequirement) -> NoMatch:
    """Explain a requirement for which `search` has no match."""
    name, selector = requirement.name, search.selector
    requirements = [requirement, *search.requirements.constraints_on(name)]
    specifier, hashes = combined(requirements)
    if (present := search.present(name)) and present.is_fixed:
        return NoMatch(_why_not_fixed(present, requirements))
    direct = next((one.artifact for one in requirements if one.artifact), None)
    project = Project(name, files=[direct]) if direct else search.project(name)
    if requirement.any_of and not direct:
        if refused := _why_no_alternative(requirement, project):
            return NoMatch(refused)
        specifier &= _without_gaps(requirement, project)
    if direct and not selector.mismatches(direct):
        artifact: Artifact | None = direct
    else:
        artifact = next(selector.choices(project, specifier, hashes), None)
    if artifact is None:
        found = why_no_file(selector, project, SpecifierSet() if direct else specifier, hashes)
        if direct and isinstance(found.failure, resolution.NoFileFits):
            return found._replace(failure=replace(found.failure, is_named=True))
        return found
    return why_not_read(selector, search.read(artifact, project), artifact, specifier)


def _why_no_alternative(requirement: ResolverRequirement, project: Project) -> Failure | None:
    if not project.versions or any(map(requirement.admits, project.versions)):
        return None
    newest = tuple(project.versions[:3])
    return resolution.NoReleaseMatches(package=project.name, specifier=requirement.versions_text, newest=newest)


def _without_gaps(requirement: ResolverRequirement, project: Project) -> SpecifierSet:
    """Return a specifier that rules out the releases between a requirement's alternatives."""
    spanned = requirement.specifier.filter(project.versions, prereleases=True)
    return SpecifierSet(",".join(f"!={version}" for version in spanned if not requirement.admits(version)))


def _why_not_fixed(present: Candidate, requirements: Sequence[ResolverRequirement]) -> Failure:
    """Explain why the locked package or the local project, which nothing may replace, will not do."""
    name, package = requirements[0].name, present.package
    if not present.is_locked:
        specifier = str(combined(requirements).specifier)
        return resolution.WrongProjectVersion(package=name, version=present.version, specifier=specifier)
    unmet = next((one for one in requirements if not one.accepts(present)), requirements[0])
    return LockedOtherwise(package=name, requirement=str(unmet), version=package.version, locked_at=package.location)


def why_not_read(selector: FileSelector, candidate: Candidate, artifact: Artifact, specifier: SpecifierSet) -> NoMatch:
    """Explain why a file whose name fits is refused once it has been read."""
    file, stated, metadata = artifact.name, candidate.as_stated, candidate.metadata
    name = file.project
    if stated and selector.mismatches(stated):
        return _no_file_fits(selector, stated, [stated])
    if candidate.has_metadata_of_another:
        return NoMatch(
            resolution.MetadataOfAnother(package=name, file=file, name=metadata.name, version=metadata.version)
        )
    if candidate.invalid_requirement is not None:
        invalid = candidate.invalid_requirement
        return NoMatch(resolution.InvalidRequirement(package=name, file=file, requirement=invalid))
    return NoMatch(resolution.WrongVersion(package=name, file=file, specifier=str(specifier)))


def why_no_file(selector: FileSelector, project: Project, specifier: SpecifierSet, hashes: frozenset[str]) -> NoMatch:
    """Explain why `selector` chooses none of a project's files."""
    versions = specifier.filter(project.versions, prereleases=True)
    files = [artifact for version in versions for artifact in project.files(version)]
    if not files:
        return NoMatch(why_no_release(project, specifier))
    if allowed := [artifact for artifact in files if selector.is_allowed(artifact, hashes)]:
        return _why_not_nearest(selector, allowed)
    if hashes and any(selector.is_allowed(artifact, frozenset()) for artifact in files):
        return NoMatch(resolution.NoHashMatches(package=project.name, specifier=str(specifier)))
    if any(artifact.name.kind is Kind.SDIST for artifact in files):
        return NoMatch(resolution.NoWheel(package=project.name, file=files[0].name), files[0])
    return NoMatch(resolution.NoSdist(package=project.name))


def why_no_release(project: Project, specifier: SpecifierSet) -> Failure:
    name = project.name
    if project.status == "quarantined":
        return resolution.ProjectQuarantined(package=name)
    if project.before and any(specifier.contains(version, prereleases=True) for version in project.too_new):
        return resolution.UploadedTooLate(package=name, limit=project.before)
    if project.versions and specifier:
        return resolution.NoReleaseMatches(package=name, specifier=str(specifier), newest=tuple(project.versions[:3]))
    if project.has_invalid_versions:
        return resolution.NoValidVersion(package=name)
    return resolution.NoSuchProject(package=name)


def _why_not_nearest(selector: FileSelector, files: Sequence[Artifact]) -> NoMatch:
    """Explain why even the file that comes nearest is refused. `files` has the newest first, which wins a tie."""

    def remoteness(artifact: Artifact) -> tuple[object, ...]:
        is_pre_release = artifact.name.version is not None and artifact.name.version.is_prerelease
        return wheel.distance(selector.mismatches(artifact)), artifact.yanked is not None, is_pre_release

    nearest = min(files, key=remoteness)
    name = nearest.name
    if selector.mismatches(nearest):
        return _no_file_fits(selector, nearest, [file for file in files if file.name.version == name.version])
    if nearest.yanked is None:
        return NoMatch(resolution.OnlyPreReleases(package=name.project))
    return NoMatch(resolution.OnlyYanked(package=name.project, file=name, reason=nearest.yanked), nearest)


def _no_file_fits(selector: FileSelector, nearest: Artifact, of_release: Sequence[Artifact]) -> NoMatch:
    mismatches = selector.mismatches(nearest)
    aspects = {one.aspect for one in mismatches}
    by_file = (wheel.mismatches(file, selector.machine) for file in of_release)
    as_near = (found for found in by_file if len(found) == 1 or {one.aspect for one in found} == aspects)
    failure = resolution.NoFileFits(
        package=nearest.name.project,
        file=nearest.name,
        mismatches=mismatches,
        alternatives=tuple(one for found in as_near for one in found),
    )
    return NoMatch(failure, nearest)
