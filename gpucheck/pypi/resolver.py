"""Resolves requirements into an install. Where that fails, it reports each cause, and resolves the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gpucheck.model.package import Install, Package
from gpucheck.model.problems.base import Problem
from gpucheck.pypi import surprises
from gpucheck.pypi.backtracking import Backtracking, Impossible
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.file_selection import is_pinned
from gpucheck.pypi.prefetch import Prefetcher
from gpucheck.pypi.provider import Pick, Provider, TooDeep, Waived, split
from gpucheck.pypi.resolver_requirement import ResolverRequirement

if TYPE_CHECKING:
    from gpucheck.pypi.diagnose import Diagnosis

MAX_ROUNDS = 3000  # of the resolver, and more for each requirement given
MAX_FILES = 5000  # whose metadata is read, and more for each requirement given
_LONG_FILE = 200  # requirements
_MAX_FAILURES = 50
Chosen = dict[str, Pick]  # by name, each with all of its extras


class Resolution:
    """The resolution of one step. With `explain` off, it stops at the first failure and does not ask why."""

    def __init__(self, search: CandidateSearch, *, explain: bool = True) -> None:
        self._search = search
        self._requirements = search.requirements
        self._explain = explain
        self._prefetcher = Prefetcher(search)
        self._waived = Waived()
        self._has_failed = False
        self._trapping_cycle: tuple[str, ...] = ()

    def install(self) -> Install:
        """Return what the installer would put in place, with a nearest miss for what it cannot."""
        try:
            self._prefetcher.anticipate(self._requirements.roots)
            return self.of_chosen(self._choose())
        finally:
            self._search.close()

    def of_chosen(self, chosen: Chosen, *, is_locked: bool = False) -> Install:
        """Return the install of these picks. Those of a lock did not fall back for this machine's sake."""
        packages = {
            name: self._requirements.package(candidate, extras)
            for candidate, name, extras in chosen.values()
            if candidate.package.version or candidate.package.artifact
        }
        problems = self._problems_of(chosen)
        if self._explain and not is_locked:
            problems += surprises.older_releases(self._search, packages)
        if self._has_failed:
            packages = self._diagnosis.nearest_misses | packages
            problems = [*self._diagnosis.failures, *problems]
        else:
            problems += surprises.pip_crash(self._trapping_cycle)
        marked = (self._marked_if_requested(name, package) for name, package in packages.items())
        return Install(packages=tuple(marked), problems=tuple(problems))

    @cached_property
    def _diagnosis(self) -> "Diagnosis":
        from gpucheck.pypi.diagnose import Diagnosis  # Most runs have no failure to explain.

        return Diagnosis(self._search, self._waived, explain=self._explain)

    def _choose(self) -> Chosen:
        """Resolve again after each failure, without its causes."""
        for _ in range(_MAX_FAILURES):
            roots = [root for root in self._requirements.roots if root not in self._waived]
            search = Backtracking(Provider(self._search, self._prefetcher, self._waived, MAX_FILES + 2 * len(roots)))
            try:
                chosen = self._as_listed(roots) or _resolved(roots, search)
                self._trapping_cycle = tuple(dict.fromkeys(key.name for key in search.trapping_cycle))
                return chosen
            except Impossible as failure:
                may_retry = self._diagnosis.after_impossible(roots, failure.causes, search.first_conflicts)
            except TooDeep:
                may_retry = self._diagnosis.after_too_deep(roots)
            self._has_failed = True
            if not may_retry:
                break
        return {}

    def _as_listed(self, roots: Sequence[ResolverRequirement]) -> Chosen | None:
        """Take the first match of each requirement, where those already are the whole install and agree.

        That is the usual case for a file of pins, whose order the install then keeps.
        """
        if len(roots) < _LONG_FILE and not all(is_pinned(root.specifier) for root in roots):
            return None
        chosen = {
            root.name: Pick(best, root.name, frozenset()) for root in roots if (best := self._search.best_match(root))
        }
        pending, followed = list(roots), set()
        while pending:
            requirement = pending.pop()
            pick = chosen.get(requirement.name)
            if pick is None or not requirement.accepts(pick.candidate):
                return None
            chosen[pick.name] = pick._replace(extras=pick.extras | requirement.extras)
            if (pick.name, requirement.extras) not in followed:
                followed.add((pick.name, requirement.extras))
                dependencies = self._requirements.dependencies(pick.candidate, requirement.extras)
                pending += (dependency for dependency in dependencies if dependency not in self._waived)
        return chosen

    def _problems_of(self, chosen: Chosen) -> list[Problem]:
        """Return what is amiss with the packages that were chosen."""
        candidates = {name: pick.candidate for name, pick in chosen.items()}
        problems = [self._located(problem) for candidate in candidates.values() for problem in candidate.problems]
        if not self._requirements.no_deps:
            problems += map(self._located, surprises.invalid_installed(candidates.values()))
        return [*problems, *surprises.unknown_extras(self._requirements.roots, candidates)]

    def _located(self, problem: Problem) -> Problem:
        roots = self._requirements.roots_named(problem.package or "")
        return replace(problem, location=roots[0].location) if roots else problem

    def _marked_if_requested(self, name: str, package: Package) -> Package:
        roots = self._requirements.roots_named(name)
        return replace(package, requested=True, location=roots[0].location) if roots else package


def _resolved(roots: Sequence[ResolverRequirement], search: Backtracking) -> Chosen:
    requirements = sorted((part for root in roots for part in split(root)), key=lambda part: bool(part.extras))
    chosen: Chosen = {}
    for pick in search.resolve(requirements, max_rounds=MAX_ROUNDS + 3 * len(roots)):
        chosen[pick.name] = pick._replace(extras=pick.extras | chosen.get(pick.name, pick).extras)
    return chosen
