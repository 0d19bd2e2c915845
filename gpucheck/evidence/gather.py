"""Gathers the facts about an environment's packages. All I/O ends here: what follows is pure."""

from collections.abc import Sequence
from typing import NamedTuple

from gpucheck.data import libraries
from gpucheck.evidence.inspection import Inspector
from gpucheck.evidence.needs import with_needs
from gpucheck.model.machine import Platform
from gpucheck.model.need import SharedLibrary, of_kind
from gpucheck.model.package import Package, by_name, reachable
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.binaries import InspectionOff
from gpucheck.tasks import parallel


class Facts(NamedTuple):
    """Packages with their contents and needs, and the problems of choosing and reading them."""

    packages: tuple[Package, ...]
    problems: tuple[Problem, ...] = ()


def gather_facts(packages: Sequence[Package], platform: Platform, inspector: Inspector) -> Facts:
    packages, problems = inspector.inspect(packages)
    packages = with_needs(packages, platform)
    if suppliers := _possible_suppliers(packages):
        packages = parallel(lambda p: inspector.listed(p) if p.name in suppliers else p, packages)
    unread = any(p.needs and not p.contents and p.artifact and p.artifact.name.tags for p in packages)
    if inspector.depth == "never" and unread:
        problems.append(InspectionOff())
    return Facts(tuple(packages), tuple(problems))


def _possible_suppliers(packages: Sequence[Package]) -> set[str]:
    """A library that no table accounts for may be in a wheel that was not read."""
    install = by_name(packages)
    seekers = [package.name for package in packages if _needs_unknown_library(package)]
    if not seekers:
        return set()
    dependencies = {name for seeker in seekers for name in reachable(seeker, install)}
    return dependencies | {package.name for package in packages if package.requested}


def _needs_unknown_library(package: Package) -> bool:
    needed = of_kind(package.needs, SharedLibrary)
    return any(not libraries.belongs(need.soname.name, "cuda", "rocm", "torch") for need in needed)
