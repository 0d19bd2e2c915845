"""What a user would not expect of a resolution that has succeeded.

Few runs have any of it, so each problem's class is imported only when it is met.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.errors import FetchError
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Problem
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.file_selection import is_pinned
from gpucheck.pypi.releases import Project
from gpucheck.pypi.resolver_requirement import ResolverRequirement


def invalid_installed(chosen: Iterable[Candidate]) -> Iterator[Problem]:
    """Yield the installed packages whose requirements pip cannot parse. It stops there, and tries no other release."""
    for candidate in chosen:
        if candidate.package.installed and candidate.invalid_requirement is not None:
            from gpucheck.model.problems.resolution import InvalidInstalledRequirement

            yield InvalidInstalledRequirement(package=candidate.package.name, requirement=candidate.invalid_requirement)


def pip_crash(cycle: tuple[str, ...]) -> Iterator[Problem]:
    if cycle:
        from gpucheck.model.problems.resolution import PipWouldCrash

        yield PipWouldCrash(cycle=cycle)


def unknown_extras(roots: Sequence[ResolverRequirement], chosen: Mapping[str, Candidate]) -> Iterator[Problem]:
    """Yield the extras that do not exist. An installer only warns of `jax[cuda21]`, and installs the CPU build."""
    for root in roots:
        candidate = chosen.get(root.name)
        if root.extras and candidate and (unknown := candidate.unknown_extras(root.extras)):
            from gpucheck.model.problems.resolution import UnknownExtras

            offered = candidate.metadata.extras
            yield UnknownExtras(
                package=root.name, unknown=tuple(sorted(unknown)), offered=offered, location=root.location
            )


def older_releases(search: CandidateSearch, packages: Mapping[str, Package]) -> Iterator[Problem]:
    """Yield the user's requirements for which the installer falls back from the newest release that they admit."""
    for name, root in {root.name: root for root in search.requirements.roots}.items():
        chosen = _freely_chosen_version(search, root, packages.get(name))
        if chosen is None:
            continue
        try:
            newest = _newer_release(search.project(name), chosen, _limits_on(name, search, packages.values()))
        except FetchError:
            continue
        if newest:
            yield _fallback(search, name, chosen, newest)


def _freely_chosen_version(
    search: CandidateSearch, root: ResolverRequirement, package: Package | None
) -> Version | None:
    """Return the version of a package that the installer took from an index as the newest that would do."""
    if package is None or package.artifact is None or root.url or is_pinned(root.specifier):
        return None
    present = search.present(root.name)
    was_in_place = present is not None and present.package.artifact is package.artifact
    if was_in_place or not search.selector.prefers_newest(root.name):
        return None
    return package.artifact.name.version


def _limits_on(name: str, search: CandidateSearch, packages: Iterable[Package]) -> list[ResolverRequirement]:
    """Return the requirements on a name: the user's, the constraints, and those of the other packages."""
    own = (*search.requirements.roots_named(name), *search.requirements.constraints_on(name))
    dependencies = (one for package in packages if package.ecosystem == "pypi" for one in package.requires)
    specifiers = (SpecifierSet(one.specifier) for one in dependencies if one.name == name)
    return [*own, *(ResolverRequirement(name=name, specifier=specifier) for specifier in specifiers)]


def _newer_release(project: Project, chosen: Version, limits: Sequence[ResolverRequirement]) -> Version | None:
    """Return the newest final release past `chosen` that is not yanked and that all limits admit."""
    for version in project.newest_first():
        if version.base_version == chosen.base_version or version < chosen:
            break
        is_admitted = not version.is_prerelease and all(limit.admits(version) for limit in limits)
        if is_admitted and any(artifact.yanked is None for artifact in project.files(version)):
            return version
    return None


def _fallback(search: CandidateSearch, name: str, chosen: Version, newest: Version) -> Problem:
    from gpucheck.model.problems.resolution import OlderRelease
    from gpucheck.pypi.no_match import why_no_candidate

    pin = ResolverRequirement(name=name, specifier=SpecifierSet(f"=={newest}"))
    reason = None if search.best_match(pin) else why_no_candidate(search, pin).failure
    return OlderRelease(package=name, chosen=chosen, newest=newest, reason=reason)
