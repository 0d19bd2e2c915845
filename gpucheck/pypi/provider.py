"""What pip's resolver goes by: the candidates of a package, their dependencies, and which package comes next."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from typing import NamedTuple

from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.prefetch import Prefetcher
from gpucheck.pypi.resolver_requirement import ResolverRequirement

Priority = tuple[bool, bool, bool, bool, int, bool, str]


class TooDeep(Exception):
    """The search has passed its bound on rounds or on files."""


class Key(NamedTuple):
    """A node of the resolver's graph."""

    name: str
    extras: frozenset[str]


class Pick(NamedTuple):
    """A candidate for a node. A package with extras is a node of its own, which depends on itself without them."""

    candidate: Candidate
    name: str
    extras: frozenset[str]

    @property
    def key(self) -> Key:
        return key_of(self)


class Asked(NamedTuple):
    """A requirement, with the pick that has it. The user's own have none."""

    requirement: ResolverRequirement
    parent: Pick | None


def key_of(part: ResolverRequirement | Pick) -> Key:
    return Key(part.name, part.extras)


def priority(key: Key, requirements: Sequence[ResolverRequirement], root_place: int, *, is_promoted: bool) -> Priority:
    """Return pip's measure of which package to decide next; the lowest goes first."""
    extras = f"[{','.join(sorted(key.extras))}]" if key.extras else ""
    return (
        not is_promoted,
        not any(requirement.url or requirement.exactly for requirement in requirements),
        not any(requirement.is_pinned for requirement in requirements),
        not any(requirement.has_upper_bound for requirement in requirements),
        root_place,
        not any(requirement.specifier for requirement in requirements),
        key.name + extras,
    )


def split(requirement: ResolverRequirement) -> list[ResolverRequirement]:
    """Return `a[x]<2` as `a<2` and `a[x]<2`, so that the limit binds the package without its extras too."""
    if requirement.extras and (requirement.specifier or requirement.url):
        return [replace(requirement, extras=frozenset()), requirement]
    return [requirement]


class Waived:
    """Requirements that have been reported as failing, and are left out so that the rest can be resolved."""

    def __init__(self) -> None:
        self._kept_by_name: dict[str, ResolverRequirement | None] = {}
        self._single: set[tuple[object, ...]] = set()

    def add(self, requirement: ResolverRequirement) -> None:
        self._single.add((requirement.name, requirement.specifier, requirement.url))

    def set_aside(self, name: str, kept: ResolverRequirement | None) -> None:
        """Waive every requirement on a name but one; the second time, that one too."""
        self._kept_by_name[name] = None if name in self._kept_by_name else kept

    def __contains__(self, requirement: ResolverRequirement) -> bool:
        is_set_aside = requirement.name in self._kept_by_name and requirement != self._kept_by_name[requirement.name]
        return is_set_aside or (requirement.name, requirement.specifier, requirement.url) in self._single


class Provider:
    """The candidates and dependencies of one search."""

    def __init__(self, search: CandidateSearch, prefetcher: Prefetcher, waived: Waived, max_files: int) -> None:
        self._search = search
        self._prefetcher = prefetcher
        self._waived = waived
        self._max_files = max_files
        numbered = reversed(list(enumerate(search.requirements.roots)))
        self._root_places = {key_of(split(requirement)[0]): index for index, requirement in numbered}
        self._listed: dict[tuple[ResolverRequirement, ...], Iterator[Candidate]] = {}
        self._dependencies: dict[Pick, list[ResolverRequirement]] = {}

    def root_place(self, key: Key) -> int:
        """Return where the user has named a package, or a place after all those."""
        return self._root_places.get(key, len(self._search.requirements.roots))

    def picks(
        self, key: Key, requirements: tuple[ResolverRequirement, ...], refused: Collection[Candidate]
    ) -> Callable[[], Iterator[Pick]]:
        """Return a function that yields the picks which meet the requirements, the best first. It raises TooDeep."""

        def picks() -> Iterator[Pick]:
            for candidate in self._matches(requirements or (ResolverRequirement(name=key.name),)):
                if self._search.files_read > self._max_files:
                    raise TooDeep
                if candidate not in refused:
                    yield Pick(candidate, *key)

        return picks

    def _matches(self, asked: tuple[ResolverRequirement, ...]) -> Iterator[Candidate]:
        """Each step back asks again from the newest release on, so what has been listed is kept."""
        self._listed[asked], matches = tee(self._listed.get(asked) or self._search.matches(asked))
        return matches

    def dependencies(self, pick: Pick) -> list[ResolverRequirement]:
        if pick not in self._dependencies:
            declared = self._search.requirements.dependencies(pick.candidate, pick.extras)
            needed = [requirement for requirement in declared if requirement not in self._waived]
            self._prefetcher.anticipate(needed)
            itself = [ResolverRequirement(name=pick.name, exactly=pick.candidate)] if pick.extras else []
            self._dependencies[pick] = itself + [part for requirement in needed for part in split(requirement)]
        return self._dependencies[pick]
