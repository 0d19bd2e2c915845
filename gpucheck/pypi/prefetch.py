"""Fetches pages and metadata ahead of the resolver's need. It only warms caches, and decides nothing."""

from collections.abc import Iterable
from functools import partial

from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.resolver_requirement import ResolverRequirement


class Prefetcher:
    """Follows the likeliest candidate of each requirement down through its dependencies, in the background."""

    def __init__(self, search: CandidateSearch) -> None:
        self._search = search
        self._followed: set[ResolverRequirement] = set()

    def anticipate(self, requirements: Iterable[ResolverRequirement]) -> None:
        for requirement in requirements:
            if requirement not in self._followed and not requirement.exactly:
                self._followed.add(requirement)
                self._search.background.submit(partial(self._follow, requirement))

    def _follow(self, requirement: ResolverRequirement) -> None:
        known = self._search.requirements
        matches = self._search.matches([requirement, *known.roots_named(requirement.name)], look_ahead=False)
        if likeliest := next(matches, None):
            self.anticipate(known.dependencies(likeliest, requirement.extras))
