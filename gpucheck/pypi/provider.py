"""What resolvelib asks of gpucheck. The order of its choices is pip's, so that both arrive at the same install."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from resolvelib import AbstractProvider, BaseReporter
from resolvelib.resolvers import Criterion, ResolutionTooDeep
from resolvelib.structs import RequirementInformation

from gpucheck.pypi.candidates import Candidate
from gpucheck.pypi.file_selection import is_pinned
from gpucheck.pypi.finder import Finder
from gpucheck.pypi.resolver_requirement import ResolverRequirement

_PROMOTE_AFTER = 5  # conflicts


class Key(NamedTuple):
    name: str
    extras: frozenset[str]


class Pick(NamedTuple):
    """A package with extras is a node of its own, which depends on the very same package without them."""

    candidate: Candidate
    name: str
    extras: frozenset[str]


Demand = RequirementInformation[ResolverRequirement, Pick]


def split(want: ResolverRequirement) -> list[ResolverRequirement]:
    return [replace(want, extras=frozenset()), want] if want.extras and (want.specifier or want.url) else [want]


class Waived:
    """Requirements that have been reported as failing, and are left out so that the rest can be resolved."""

    def __init__(self) -> None:
        self._kept_by_name: dict[str, ResolverRequirement | None] = {}
        self._single: set[tuple[object, ...]] = set()

    def add(self, want: ResolverRequirement) -> None:
        self._single.add((want.name, want.specifier, want.url))

    def set_aside(self, name: str, kept: ResolverRequirement | None) -> None:
        """Every demand on a name but one; the second time, that one too."""
        self._kept_by_name[name] = None if name in self._kept_by_name else kept

    def __contains__(self, want: ResolverRequirement) -> bool:
        is_set_aside = want.name in self._kept_by_name and want != self._kept_by_name[want.name]
        return is_set_aside or (want.name, want.specifier, want.url) in self._single


class Provider(AbstractProvider[ResolverRequirement, Pick, Key]):
    def __init__(self, finder: Finder, waived: Waived, max_files: int) -> None:
        self._finder = finder
        self._waived = waived
        self._max_files = max_files
        numbered = reversed(list(enumerate(finder.roots)))
        self._root_order = {self.identify(split(want)[0]): index for index, want in numbered}
        self._conflicts: Counter[Key] = Counter()
        self._accepted: dict[tuple[int, Candidate], tuple[ResolverRequirement, bool]] = {}
        self._dependencies: dict[Pick, list[ResolverRequirement]] = {}

    def identify(self, requirement_or_candidate: ResolverRequirement | Pick) -> Key:
        return Key(requirement_or_candidate.name, requirement_or_candidate.extras)

    def narrow_requirement_selection(
        self,
        identifiers: Iterable[Key],
        resolutions: Mapping[Key, Pick],
        candidates: Mapping[Key, Iterator[Pick]],
        information: Mapping[Key, Iterator[Demand]],
        backtrack_causes: Sequence[Demand],
    ) -> Iterable[Key]:
        keys = list(identifiers)
        involved = [self.identify(part) for cause in backtrack_causes for part in cause if part]
        self._conflicts.update(key for key in involved if key not in resolutions)
        promoted = (key for key in keys if self._conflicts[key] >= _PROMOTE_AFTER)
        return [key for key in keys if key in involved] or list(promoted) or keys

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, Pick],
        candidates: Mapping[Key, Iterator[Pick]],
        information: Mapping[Key, Iterator[Demand]],
        backtrack_causes: Sequence[Demand],
    ) -> Any:
        wants = [demand.requirement for demand in information[identifier]]
        clauses = [clause for want in wants for clause in want.specifier]
        return (
            self._conflicts[identifier] < _PROMOTE_AFTER,
            not any(want.url or want.exactly for want in wants),
            not any(is_pinned(want.specifier) for want in wants),
            not any(
                clause.operator in ("<", "<=", "~=") or (clause.operator == "==" and "*" in clause.version)
                for clause in clauses
            ),
            self._root_order.get(identifier, len(self._finder.roots)),
            not clauses,
            identifier.name + (f"[{','.join(sorted(identifier.extras))}]" if identifier.extras else ""),
        )

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[ResolverRequirement]],
        incompatibilities: Mapping[Key, Iterator[Pick]],
    ) -> Callable[[], Iterator[Pick]]:
        wants = list(requirements[identifier])
        if identifier.extras and (base := Key(identifier.name, frozenset())) in requirements:
            wants += requirements[base]
        refused = {pick.candidate for pick in incompatibilities[identifier]}

        def picks() -> Iterator[Pick]:
            for candidate in self._finder.matches(wants or [ResolverRequirement(name=identifier.name)]):
                if self._finder.files_read > self._max_files:
                    raise ResolutionTooDeep(self._max_files)
                if candidate not in refused:
                    yield Pick(candidate, *identifier)

        return picks

    def is_satisfied_by(self, requirement: ResolverRequirement, candidate: Pick) -> bool:
        """resolvelib asks this of every pin in every round."""
        key = (id(requirement), candidate.candidate)
        if key not in self._accepted:
            self._accepted[key] = requirement, requirement.accepts(candidate.candidate)  # Held, so its id is its own.
        return self._accepted[key][1]

    def get_dependencies(self, candidate: Pick) -> list[ResolverRequirement]:
        if candidate not in self._dependencies:
            wants = [w for w in self._finder.wants_of(candidate.candidate, candidate.extras) if w not in self._waived]
            self._finder.anticipate(wants)
            itself = [ResolverRequirement(name=candidate.name, exactly=candidate.candidate)] if candidate.extras else []
            self._dependencies[candidate] = itself + [part for want in wants for part in split(want)]
        return self._dependencies[candidate]


class FirstConflicts(BaseReporter[ResolverRequirement, Pick, Key]):
    """The resolver's last conflict is among the oldest releases; the first is the one that a user knows."""

    def __init__(self) -> None:
        self.by_name: dict[str, list[Demand]] = {}

    def rejecting_candidate(self, criterion: Criterion[ResolverRequirement, Pick], candidate: Pick) -> None:
        demands = list(criterion.information)
        self.by_name.setdefault(demands[0].requirement.name, demands)
