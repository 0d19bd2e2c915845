"""A requirement as the resolver sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.model.location import Location
from gpucheck.model.requirements import UserRequirement
from gpucheck.net.urls import shown
from gpucheck.pypi.candidates import Candidate


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolverRequirement:
    """A requirement, from the user or from a package."""

    name: str
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    url: str | None = None
    exactly: Candidate | None = None
    hashes: frozenset[str] = frozenset()
    location: Location | None = field(default=None, compare=False)
    parent: str | None = field(default=None, compare=False)  # the package that requires it

    @classmethod
    def of(cls, requirement: Requirement) -> "ResolverRequirement":
        extras = frozenset(map(canonicalize_name, requirement.extras))
        return cls(
            name=canonicalize_name(requirement.name),
            specifier=requirement.specifier,
            extras=extras,
            url=requirement.url,
        )

    @classmethod
    def of_entry(cls, entry: UserRequirement) -> "ResolverRequirement":
        return replace(cls.of(entry.requirement), hashes=entry.hashes, location=entry.location)

    def __str__(self) -> str:
        return f"{self.name} @ {shown(self.url)}" if self.url else f"{self.name}{self.specifier}"

    def accepts(self, candidate: Candidate) -> bool:
        if self.exactly:
            return candidate is self.exactly
        artifact = candidate.package.artifact
        if self.url and artifact and artifact.url != self.url.partition("#")[0]:
            return False
        return candidate.version is None or self.specifier.contains(candidate.version, prereleases=True)


def combined(wants: Sequence[ResolverRequirement]) -> tuple[SpecifierSet, frozenset[str]]:
    specifier = wants[0].specifier
    for want in wants[1:]:
        specifier &= want.specifier
    return specifier, frozenset().union(*(want.hashes for want in wants))
