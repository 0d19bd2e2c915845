"""A requirement as the resolver sees it."""

from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.frozen import Frozen
from gpucheck.model.artifact import Artifact
from gpucheck.model.location import Location
from gpucheck.model.requirements import UserRequirement, admits
from gpucheck.net.urls import shown
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.direct_url import artifact_at
from gpucheck.pypi.file_selection import is_pinned


class ResolverRequirement(Frozen):
    """A requirement, from the user or from a package."""

    name: str
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    any_of: tuple[SpecifierSet, ...] = ()  # Poetry's `||`, which `specifier` only spans
    extras: frozenset[str] = frozenset()
    url: str | None = None
    may_open_url: bool = True  # False where remote metadata names a file of this machine
    exactly: Candidate | None = None
    hashes: frozenset[str] = frozenset()
    location: Location | None = field(default=None, compare=False)
    parent: str | None = field(default=None, compare=False)  # the package that requires it

    @classmethod
    def of(cls, requirement: Requirement) -> "ResolverRequirement":
        return cls(
            name=canonicalize_name(requirement.name),
            specifier=requirement.specifier,
            extras=frozenset(map(canonicalize_name, requirement.extras)),
            url=requirement.url,
        )

    @classmethod
    def of_user(cls, written: UserRequirement) -> "ResolverRequirement":
        return replace(
            cls.of(written.requirement), any_of=written.any_of, hashes=written.hashes, location=written.location
        )

    def __str__(self) -> str:
        return f"{self.name} @ {shown(self.url)}" if self.url else f"{self.name}{self.versions_text}"

    @property
    def versions_text(self) -> str:
        return " || ".join(map(str, self.any_of or [self.specifier]))

    @property
    def artifact(self) -> Artifact | None:
        """The archive that its URL points to, if there is one to read."""
        return artifact_at(self.url, self.name) if self.url and self.may_open_url else None

    @cached_property
    def is_pinned(self) -> bool:
        return is_pinned(self.specifier)

    @cached_property
    def has_upper_bound(self) -> bool:
        return any(
            clause.operator in ("<", "<=", "~=") or (clause.operator == "==" and "*" in clause.version)
            for clause in self.specifier
        )

    def accepts(self, candidate: Candidate) -> bool:
        if self.exactly:
            return candidate is self.exactly
        artifact = candidate.package.artifact
        if self.url and artifact and artifact.url != self.url.partition("#")[0]:
            return False
        return candidate.version is None or self.admits(candidate.version)

    def admits(self, version: Version) -> bool:
        return admits(self.specifier, self.any_of, version)


class Combined(NamedTuple):
    """What several requirements on one name ask of a file together."""

    specifier: SpecifierSet
    hashes: frozenset[str]


def combined(requirements: Sequence[ResolverRequirement]) -> Combined:
    specifier = requirements[0].specifier
    for requirement in requirements[1:]:
        specifier &= requirement.specifier
    return Combined(specifier, frozenset().union(*(requirement.hashes for requirement in requirements)))
