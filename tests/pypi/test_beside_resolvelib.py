"""The search takes the same steps as resolvelib does under pip's provider, on generated graphs full of conflicts."""

import os
import random
from collections import Counter

import pytest
import resolvelib
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.model.package import Package
from gpucheck.pypi.backtracking import Backtracking, Impossible
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.provider import Key, Pick, TooDeep, key_of, priority, split
from gpucheck.pypi.resolver_requirement import ResolverRequirement

SEEDS = range(int(os.environ.get("GPUCHECK_SEEDS", "400")))


class Graph:
    """Packages with a few releases each. It notes each pick whose dependencies are asked for the first time."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = [f"p{number}" for number in range(self.random.randint(4, 16))]
        self.free = self.random.choice([2, 6, 15])  # the odds of a requirement without a limit
        self.releases = {
            name: [Candidate(package=Package(name=name, version=v), version=Version(v)) for v in "54321"]
            for name in self.names
        }
        self.requires = {
            Pick(candidate, name, extras): self.some(self.names[place + 1 :] if seed % 4 else self.names)
            for place, name in enumerate(self.names)
            for candidate in self.releases[name]
            for extras in (frozenset(), frozenset("x"))
        }
        self.roots = self.some(self.names, 2) + self.some(self.names[:1], 1)
        self.tried = {}

    def some(self, names, least=0):
        chosen = self.random.sample(names, min(len(names), self.random.randint(least, 3)))
        return [part for name in chosen for part in split(self.requirement(name))]

    def requirement(self, name):
        operator = self.random.choice(["==", "<", "<=", ">=", ">", "!=", *[None] * self.free])
        specifier = SpecifierSet(f"{operator}{self.random.randint(1, 5)}" if operator else "")
        extras = frozenset("x" if self.random.random() < 0.1 else "")
        return ResolverRequirement(name=name, specifier=specifier, extras=extras)

    def root_place(self, key):
        return next((place for place, root in enumerate(self.roots) if key_of(root) == key), len(self.roots))

    def picks(self, key, requirements, refused):
        fitting = [one for one in self.releases[key.name] if all(each.accepts(one) for each in requirements)]
        return lambda: (Pick(one, *key) for one in fitting if one not in refused)

    def dependencies(self, pick):
        itself = [ResolverRequirement(name=pick.name, exactly=pick.candidate)] if pick.extras else []
        return self.tried.setdefault(pick, itself + self.requires[pick])


class PipsProvider(resolvelib.AbstractProvider):
    def __init__(self, graph):
        self.graph, self.conflicts = graph, Counter()

    def identify(self, requirement_or_candidate):
        return key_of(requirement_or_candidate)

    def narrow_requirement_selection(self, identifiers, resolutions, candidates, information, backtrack_causes):
        involved = [key_of(part) for cause in backtrack_causes for part in cause if part]
        self.conflicts.update(key for key in involved if key not in resolutions)
        promoted = [key for key in identifiers if self.conflicts[key] >= 5]
        return [key for key in identifiers if key in involved] or promoted or identifiers

    def get_preference(self, identifier, information, **_):
        requirements = [asked.requirement for asked in information[identifier]]
        is_promoted = self.conflicts[identifier] >= 5
        return priority(identifier, requirements, self.graph.root_place(identifier), is_promoted=is_promoted)

    def find_matches(self, identifier, requirements, incompatibilities):
        asked = list(requirements[identifier])
        if identifier.extras and (plain := Key(identifier.name, frozenset())) in requirements:
            asked += requirements[plain]
        return self.graph.picks(identifier, asked, {pick.candidate for pick in incompatibilities[identifier]})

    def is_satisfied_by(self, requirement, candidate):
        return requirement.accepts(candidate.candidate)

    def get_dependencies(self, candidate):
        return self.graph.dependencies(candidate)


def ours(graph, rounds):
    search = Backtracking(graph)
    try:
        picks = search.resolve(graph.roots, rounds)
        return "endless" if search.trapping_cycle else picks
    except Impossible as failure:
        return [tuple(cause) for cause in failure.causes]
    except TooDeep:
        return "too deep"


def resolvelibs(graph, rounds):
    resolver = resolvelib.Resolver(PipsProvider(graph), resolvelib.BaseReporter())
    try:
        return list(resolver.resolve(graph.roots, rounds).mapping.values())
    except resolvelib.ResolutionImpossible as failure:
        return [tuple(cause) for cause in failure.causes]
    except RecursionError:
        return "endless"
    except resolvelib.ResolutionTooDeep:
        return "too deep"


@pytest.mark.parametrize("rounds", [25, 60])
def test_the_same_picks_are_tried_in_the_same_order_with_the_same_end(rounds):
    for seed in SEEDS:
        graph = Graph(seed)
        expected = resolvelibs(graph, rounds), list(graph.tried)
        graph.tried.clear()
        assert (ours(graph, rounds), list(graph.tried)) == expected, seed
