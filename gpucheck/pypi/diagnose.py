"""Finds the true causes of a failed resolution, and waives them so that the rest can be resolved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from gpucheck.model.artifact import Artifact
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.resolution import (
    Conflict,
    ConstraintConflict,
    Demand,
    DependencyUnmet,
    SearchTooLong,
    Unresolved,
)
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_reader import unread
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.no_match import why_no_candidate
from gpucheck.pypi.provider import Asked, Waived
from gpucheck.pypi.resolver_requirement import ResolverRequirement

_MAX_RELEASES = 100  # of one project, in the search for dead ends
FirstConflicts = Mapping[str, Sequence[Asked]]  # by the name that each was over


class Diagnosis:
    """The failures of one step so far. With `explain` off, it records a bare failure, at no further cost.

    A dead end is a requirement that nothing satisfies, and that no release of its dependents avoids.
    """

    def __init__(self, search: CandidateSearch, waived: Waived, *, explain: bool) -> None:
        self.failures: list[Failure] = []
        self.nearest_misses: dict[str, Package] = {}
        self._search = search
        self._waived = waived
        self._explain = explain

    def after_impossible(
        self, roots: Sequence[ResolverRequirement], causes: Sequence[Asked], conflicts: FirstConflicts
    ) -> bool:
        """Record why the resolver found no answer. Return whether to try again without those causes."""
        if not self._waive_dead_ends(roots, is_proven=True):
            self._waive_conflict(causes, conflicts)
        return self._explain

    def after_too_deep(self, roots: Sequence[ResolverRequirement]) -> bool:
        """Record why the resolver hit its bound. Return whether to try again without those causes."""
        if self._waive_dead_ends(roots, is_proven=False):
            return True
        self.failures.append(SearchTooLong())
        return False

    def _waive_dead_ends(self, roots: Sequence[ResolverRequirement], *, is_proven: bool) -> bool:
        """Return whether there were any. Unless failure `is_proven`, a project with too many releases is none."""
        if not self._explain:
            return False
        known: dict[ResolverRequirement, list[ResolverRequirement]] = {}

        def dead_ends(requirement: ResolverRequirement) -> list[ResolverRequirement]:
            if requirement in known or requirement in self._waived:
                return known.get(requirement, [])
            known[requirement] = []  # A cycle is no dead end.
            of_newest, count = [requirement], 0
            for count, candidate in enumerate(islice(self._candidates(requirement), _MAX_RELEASES), 1):
                dependencies = self._search.requirements.dependencies(candidate, requirement.extras)
                ends = [end for dependency in dependencies for end in dead_ends(dependency)]
                if not ends:
                    return []
                if count == 1:
                    of_newest = ends
            if is_proven or count < _MAX_RELEASES:
                known[requirement] = list(dict.fromkeys(of_newest))
            return known[requirement]

        found: list[ResolverRequirement] = []
        with suppress(RecursionError):
            # Roots that match nothing come first: they stop the resolver at once, and cost nothing to find.
            found = [root for root in roots if next(self._candidates(root), None) is None]
            found = found or [end for root in roots for end in dead_ends(root)]
        for requirement in dict.fromkeys(found):
            self._waive(requirement)
        return bool(found)

    def _candidates(self, requirement: ResolverRequirement) -> Iterator[Candidate]:
        """Yield its matches. The user's requirement can admit a yanked file or a pre-release that it would not."""
        if self._search.best_match(requirement):
            return self._search.matches([requirement])
        return self._search.matches([requirement, *self._search.requirements.roots_named(requirement.name)])

    def _waive(self, requirement: ResolverRequirement) -> None:
        """Record a requirement that nothing satisfies."""
        self._waived.add(requirement)
        failure = self._why_unmet(requirement) if self._explain else Unresolved(package=requirement.name)
        self.failures.append(replace(failure, location=requirement.location))

    def _why_unmet(self, requirement: ResolverRequirement) -> Failure:
        name = requirement.name
        if self._is_ruled_out_by_constraints(requirement):
            constraints = self._search.requirements.constraints_on(name)
            demands = tuple(Demand(str(constraint), location=constraint.location) for constraint in constraints)
            return ConstraintConflict(package=name, requirement=str(requirement), constraints=demands)
        failure, nearest = why_no_candidate(self._search, requirement)
        if nearest and name not in self.nearest_misses:
            self.nearest_misses[name] = self._nearest_miss(nearest)
        if requirement.parent and requirement.specifier:
            parent = requirement.parent
            return DependencyUnmet(package=name, reason=failure, parent=parent, requirement=str(requirement))
        return failure

    def _is_ruled_out_by_constraints(self, requirement: ResolverRequirement) -> bool:
        """Whether the constraints leave no release at all, where the requirement alone has some."""
        constraints = self._search.requirements.constraints_on(requirement.name)
        present = self._search.present(requirement.name)
        if not constraints or requirement.url or (present and present.is_fixed):
            return False
        versions = list(requirement.specifier.filter(self._search.project(requirement.name).versions, prereleases=True))
        return bool(versions) and not any(
            all(constraint.specifier.contains(version, prereleases=True) for constraint in constraints)
            for version in versions
        )

    def _nearest_miss(self, artifact: Artifact) -> Package:
        """Return the package of a refused file, with its metadata if that is at hand, so its GPU needs are judged."""
        search, name = self._search, artifact.name.project
        project = search.project(name) if search.indexes.saved and not artifact.is_local else None
        is_at_hand = artifact.name.tags and (artifact.sidecar is not None or artifact.is_local)
        candidate = search.read(artifact, project) if is_at_hand else unread(artifact, project)
        extras = frozenset().union(*(root.extras for root in search.requirements.roots_named(name)))
        return replace(search.requirements.package(candidate, extras), fits=False)

    def _waive_conflict(self, causes: Sequence[Asked], conflicts: FirstConflicts) -> None:
        """Record the requirements on one name that cannot all be met, and keep only the user's own."""
        name = causes[0].requirement.name
        first = [asked for asked in conflicts.get(name, causes) if asked.requirement.name == name]
        involved = [asked for asked in (first if len(first) > 1 else causes) if not asked.requirement.exactly]
        if hopeless := [asked.requirement for asked in involved if not self._search.best_match(asked.requirement)]:
            for requirement in hopeless:
                self._waive(requirement)
            return
        self.failures.append(_conflict(name, involved))
        self._waived.set_aside(name, next(iter(self._search.requirements.roots_named(name)), None))


def _conflict(name: str, involved: Sequence[Asked]) -> Conflict:
    demands = tuple(
        Demand(str(requirement), parent.candidate.package.label if parent else None) for requirement, parent in involved
    )
    locations = [requirement.location for requirement, _ in involved if requirement.location]
    return Conflict(package=name, demands=demands, location=locations[-1] if locations else None)
