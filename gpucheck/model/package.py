"""One package of an install. An index, a channel, a lock file and an environment all yield these."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.frozen import Frozen
from gpucheck.graph import Reach
from gpucheck.model.artifact import Artifact
from gpucheck.model.binary import Contents
from gpucheck.model.history import Origin
from gpucheck.model.loading import Loading
from gpucheck.model.location import Location
from gpucheck.model.need import Need
from gpucheck.model.problems.base import Problem
from gpucheck.model.versions import Admitted, admitted_by_conda, admitted_by_pip
from gpucheck.values import Release


class Dependency(NamedTuple):
    """A package that another one requires."""

    name: str
    specifier: str = ""
    extras: frozenset[str] = frozenset()

    def __str__(self) -> str:
        gap = "" if self.specifier[:1] in "<>=!~" else " "
        return f"{self.name}{gap}{self.specifier}"

    @property
    def admitted(self) -> Admitted:
        return admitted_by_pip(self.specifier)

    def admits(self, version: str) -> bool:
        """A version that cannot be read meets any requirement."""
        try:
            return SpecifierSet(self.specifier).contains(Version(version), prereleases=True)
        except ValueError:
            return True


class CondaDependency(Dependency):
    """A dependency whose specifier is in conda's syntax."""

    __slots__ = ()

    @property
    def admitted(self) -> Admitted:
        return admitted_by_conda(self.specifier)


class Package(Frozen):
    """One release, in one of its builds. Each stage of a check returns a copy with more filled in."""

    name: str
    version: str
    ecosystem: Literal["pypi", "conda"] = "pypi"
    artifact: Artifact | None = None  # the chosen file, or the nearest miss
    build: str = ""  # conda's build string
    requires: tuple[Dependency, ...] = ()  # those that apply on the machine
    constrains: tuple[Dependency, ...] = ()
    offers: Mapping[str, tuple[Dependency, ...]] = field(default_factory=dict)  # by extra
    extras: frozenset[str] = frozenset()
    summary: str = ""
    classifiers: tuple[str, ...] = ()
    requested: bool = False
    location: Location | None = None
    fits: bool = True  # False for a nearest miss
    installed: bool = False
    is_project: bool = False  # the user's own code, which is built from its folder
    files: tuple[str, ...] = ()  # the native libraries of an installed package
    root: str = ""  # the folder that `files` are relative to
    overwritten: bool = False  # Another installed package has written over one of its `files`.
    contents: Contents | None = None
    loading: Loading | None = None
    needs: tuple[Need, ...] = ()
    declares: tuple[str, ...] | None = field(default=None, repr=False)  # its requirements, for every extra and machine
    origin: Origin | None = None  # in a sequence of commands
    may_differ: bool = False  # A command that was not followed may have chosen another release.
    is_left_over: bool = False  # What pulled it in has been replaced or removed since, and nothing requires it now.
    required_by: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()  # from a requested package down to this one

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()

    @cached_property
    def required_names(self) -> frozenset[str]:
        return frozenset(dependency.name for dependency in self.requires)

    @property
    def written_at(self) -> int:
        """The place of the command that installs it in its sequence. Of two that write one file, the later wins."""
        return self.origin.order if self.origin else -1

    @property
    def release(self) -> Release:
        return Release.parse(self.version)

    @property
    def local_label(self) -> str:
        """What follows the `+` of its version, such as `cu128`."""
        return self.version.partition("+")[2].lower()

    @property
    def known(self) -> tables.Known | None:
        """What our table says of it."""
        return tables.known(self.name, self.ecosystem)

    @property
    def is_runtime(self) -> bool:
        """Whether it is a vendor's runtime, such as cuBLAS, which is there for another package's sake."""
        return tables.is_runtime(self.name, self.ecosystem)

    @property
    def extends(self) -> str:
        """The framework that our table says it is an add-on of, if any."""
        return self.known.extends if self.known else ""

    @property
    def catches_load_errors(self) -> bool:
        """Whether our table says that it goes on without a library that does not load, and still does its work."""
        since = self.known.catches_load_errors_from if self.known else ""
        return bool(since) and self.release >= Release.parse(since)

    @property
    def links_torch(self) -> bool:
        found = self.contents.libraries if self.contents else ()
        return any(libraries.belongs(name, "torch") for library in found for name in library.needed)

    @property
    def own_requires(self) -> tuple[Dependency, ...]:
        """Its requirements without the pins that a lock file has put in their place."""
        if self.declares is not None or self.ecosystem == "conda":
            return self.requires
        return tuple(one._replace(specifier="") if one.specifier.startswith("==") else one for one in self.requires)

    def depends_on(self, name: str) -> bool:
        return name in self.required_names


class Install(Frozen):
    """What one step would put in place, and what went wrong in choosing it."""

    packages: tuple[Package, ...] = ()
    problems: tuple[Problem, ...] = ()
    sources: tuple[str, ...] = ()  # indexes and channels other than the default

    def __add__(self, other: "Install") -> "Install":
        replaced = {(package.name, package.ecosystem) for package in other.packages}
        kept = tuple(p for p in self.packages if (p.name, p.ecosystem) not in replaced)
        return Install(
            packages=kept + other.packages,
            problems=self.problems + other.problems,
            sources=tuple(dict.fromkeys(self.sources + other.sources)),
        )


class Packages(tuple[Package, ...]):
    """The packages of one environment. The results of all the machines that have it share them, and their index."""

    @cached_property
    def by_name(self) -> dict[str, Package]:
        return by_name(self)


def reachable(start: str, packages: Mapping[str, Package]) -> set[str]:
    """The names of everything that `start` pulls in, itself excluded."""
    seen: set[str] = set()
    pending = [start]
    while pending:
        package = packages.get(pending.pop())
        fresh = package.required_names - seen if package else set()
        seen |= fresh
        pending.extend(fresh)
    return seen - {start}


def dependency_graph(packages: Mapping[str, Package]) -> Reach[str]:
    """What each package pulls in, by name. For questions about many packages, it is faster than `reachable`."""
    return Reach(lambda name: packages[name].required_names if name in packages else ())


def by_name(packages: Iterable[Package]) -> dict[str, Package]:
    return {package.name: package for package in packages}


def torch_in(packages: Mapping[str, Package]) -> Package | None:
    return packages.get("torch") or packages.get("pytorch")


def with_chains(packages: Sequence[Package]) -> list[Package]:
    """Each package with its dependents, and the shortest way to it from one that the user asked for."""
    dependents: dict[str, list[str]] = defaultdict(list)
    for package in packages:
        for name in {dependency.name for dependency in package.requires} - {package.name}:
            dependents[name].append(package.name)
    install = by_name(packages)
    chains: dict[str, tuple[str, ...]] = {}
    _add_chains([package.name for package in packages if package.requested], install, chains)
    # What a base image brings stands by itself.
    _add_chains([package.name for package in packages if package.installed and package.origin], install, chains)
    _add_chains([package.name for package in packages if not dependents[package.name]], install, chains)
    return [
        replace(p, required_by=tuple(sorted(dependents[p.name])), chain=chains.get(p.name, (p.name,))) for p in packages
    ]


def _add_chains(roots: list[str], install: Mapping[str, Package], chains: dict[str, tuple[str, ...]]) -> None:
    pending = deque(root for root in roots if root not in chains)
    chains |= {name: (name,) for name in pending}
    while pending:
        name = pending.popleft()
        for dependency in install[name].requires:
            if dependency.name in install and dependency.name not in chains:
                chains[dependency.name] = (*chains[name], dependency.name)
                pending.append(dependency.name)
