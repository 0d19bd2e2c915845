"""The install that `--installed` judges: a whole environment, or the named packages in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from gpucheck.data.packages import pypi_name
from gpucheck.environment.site_packages import SitePackages
from gpucheck.environment.unmet import unmet_requirements
from gpucheck.evidence.reading_policy import has_gpu_sign
from gpucheck.model.machine import Machine, Platform
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install, Package, by_name, reachable
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.environment import InstalledElsewhere, NothingInstalled, NotInstalled, RequirementNotParsed
from gpucheck.model.problems.listed import NotListed
from gpucheck.model.requirements import UserRequirement
from gpucheck.pypi.metadata import as_dependency


def as_installed(
    site_packages: SitePackages, made_on: Platform, requirements: Sequence[UserRequirement], machine: Machine
) -> Install:
    """Return what is installed: all of it, or the packages that `requirements` name and those that they pull in."""
    markers = Markers(machine)
    named = {one.name: one for one in requirements if markers.holds(one.requirement.marker)}
    install = _everything(
        site_packages, markers, {name: as_dependency(one.requirement).extras for name, one in named.items()}
    )
    if requirements:
        install = _only(named, install, is_partial=site_packages.is_partial)
    elif not install.packages:
        install += Install(problems=(NothingInstalled(),))
    if (made_on.os, made_on.arch) != (machine.platform.os, machine.platform.arch):
        install += Install(problems=(InstalledElsewhere(platform=made_on),))
    return install


def _everything(site_packages: SitePackages, markers: Markers, named: Mapping[str, Collection[str]]) -> Install:
    """Return the whole environment. `named` has the packages that the user asked about, with their extras."""
    versions = site_packages.versions()
    packages, problems = [], site_packages.problems()
    for package in site_packages.packages(markers, named):
        if package.ecosystem == "conda":
            packages.append(package)
            continue
        is_named = package.name in named
        if unmet := unmet_requirements(package, versions, is_named=is_named, is_partial=site_packages.is_partial):
            problems.append(unmet)
        if (is_named or has_gpu_sign(package)) and (invalid := _not_parsed(site_packages, package.name)):
            problems.append(invalid)
        # What is required and absent supplies no library.
        present = tuple(one for one in package.requires if one.name in versions or site_packages.is_partial)
        packages.append(replace(package, requires=present))
    return Install(packages=tuple(packages), problems=tuple(problems))


def _not_parsed(site_packages: SitePackages, name: str) -> RequirementNotParsed | None:
    candidate = site_packages.candidate(name)
    invalid = candidate.invalid_requirement if candidate else None
    return None if invalid is None else RequirementNotParsed(package=name, requirement=invalid)


def _only(named: Mapping[str, UserRequirement], install: Install, *, is_partial: bool) -> Install:
    """Narrow an environment to the named packages and what they pull in."""
    kept = _pulled_in(named, install.packages)
    packages = (package for package in install.packages if package.name in kept)
    problems = (problem for problem in install.problems if problem.package in kept or problem.package in named)
    return Install(
        packages=tuple(replace(package, requested=pypi_name(package.name) in named) for package in packages),
        problems=(*_not_installed(named, install.packages, is_partial=is_partial), *problems),
    )


def _pulled_in(names: Collection[str], packages: Sequence[Package]) -> set[str]:
    # A GPU plugin is not required by what it serves, and is named after it.
    plugins = tuple(f"{name}-{vendor}" for name in names for vendor in ("cuda", "rocm"))
    roots = {p.name for p in packages if pypi_name(p.name) in names or pypi_name(p.name).startswith(plugins)}
    install = by_name(packages)
    return roots.union(*(reachable(root, install) for root in roots))


def _not_installed(
    named: Mapping[str, UserRequirement], packages: Sequence[Package], *, is_partial: bool
) -> Iterator[Problem]:
    versions = {pypi_name(package.name): package.version for package in packages}
    for name, one in named.items():
        if name not in versions and is_partial:
            yield NotListed(package=name, location=one.location)
        elif name not in versions or not one.admits(versions[name]):
            yield NotInstalled(package=name, requirement=str(one.requirement), location=one.location)
