"""The actions that change the system around the Python environments."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import distributions
from gpucheck.data.distributions import Distribution
from gpucheck.data.tables import table
from gpucheck.install.system_machine import as_machine
from gpucheck.machine import values
from gpucheck.model.machine import Machine
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.systems import (
    ImageAssumed,
    OptionOverruled,
    OtherPackageManager,
    StartRequirement,
    SystemPackageDropped,
    SystemPackageLacking,
    UnknownSystemPackages,
    VenvMissing,
)
from gpucheck.model.systems.start_requirements import requirements_in
from gpucheck.model.systems.system import System, SystemPackages
from gpucheck.model.systems.system_contents import contents
from gpucheck.text import dotted


def with_untold_python(system: System, host: Machine) -> Machine:
    """Return the host with the Python of an environment whose version nothing tells. In an image that is a guess."""
    if system.image is None or "python" in host.given | host.assumed:
        return host
    distribution = system.image.distribution
    version = (distribution and distribution.python) or table("images")["assumed"]["python"]
    python = values.python(version, as_machine(system, host).platform)
    return replace(host, python=python, assumed=host.assumed | {"python"})


def overruled(system: System, host: Machine, final: Machine) -> Iterator[Problem]:
    """Yield the options that the image leaves without effect. Its CPU does follow `--platform`."""
    if system.image is None:
        return
    if "python" in host.given and host.python.version[:2] != final.python.version[:2]:
        own = f"Python {dotted(final.python.version[:2])}"
        yield OptionOverruled(location=system.started_at, option="--python", own=own)
    given, platform = host.platform, final.platform
    is_other = (given.libc, given.version) != (platform.libc, platform.version)
    if "platform" in host.given and given.libc and given.version and is_other:
        own = f"{platform.libc} {dotted(platform.version or ())}"
        yield OptionOverruled(location=system.started_at, option="the libc of --platform", own=own)


def install(action: SystemPackages, system: System) -> tuple[System, tuple[Problem, ...]]:
    after = system._replace(changes=(*system.changes, action))
    image = system.image
    if image is None or image.distribution is None or image.is_distribution_assumed or image.has_other_contents:
        return after, ()
    distribution = image.distribution
    if action.may_fail:
        return after, ()
    if action.needs:
        missing = VenvMissing(location=action.line.location, name=action.needs)
        return system, (missing,) if _packages_of(system) is not None else ()
    if action.names and action.manager != distribution.manager:
        own, place = distribution.manager, action.line.location
        return system, (
            OtherPackageManager(location=place, manager=action.manager, distribution=distribution.label, own=own),
        )
    if action.removes or action.manager != "apt":
        return after, ()
    has_other_sources = system.has_unknown_libraries or any(change.adds_repository for change in after.changes)
    return after, tuple(_unavailable(action, distribution, has_other_sources))


def lacks(system: System, package: str) -> bool:
    """Say whether an image surely lacks a package. Only for apt is it recorded what other packages bring along."""
    packages = _packages_of(system) if system.image and system.image.package_manager == "apt" else None
    return packages is not None and package not in packages


def _packages_of(system: System) -> frozenset[str] | None:
    """Return all the packages of an image, or None if it may have others."""
    image = system.image
    if image is None or image.is_distribution_assumed or image.has_other_contents or system.has_unknown_libraries:
        return None
    held = contents(image, system.changes)
    return None if held.is_open or held.unknown_packages else held.packages


def at_start(system: System) -> tuple[Problem, ...]:
    """Return what is in doubt about the final system, and what is tested when its container starts."""
    problems: list[Problem] = []
    if image := system.image:
        distribution = image.distribution
        assumed = ImageAssumed(
            location=system.started_at,
            reference=image.reference,
            is_known=image.family is not None,
            distribution=distribution.label if distribution and image.is_distribution_assumed else None,
            other=image.assumption,
        )
        problems.append(assumed)
        for variable, expression in requirements_in(dict(system.variables)).items():
            problems.append(StartRequirement(location=system.started_at, variable=variable, expression=expression))
    if system.changes and not (image and image.has_other_contents):
        unknown = contents(image, system.changes).unknown_packages
        for change in system.changes:
            if not change.removes and (names := tuple(name for name in change.names if name in unknown)):
                problems.append(UnknownSystemPackages(location=change.line.location, names=names))
    return tuple(problems)


def _unavailable(action: SystemPackages, distribution: Distribution, has_other_sources: bool) -> Iterator[Problem]:
    for index, name in enumerate(action.names):
        place = action.places[index] if action.places else action.line.location
        if successor := distribution.dropped.get(name):
            yield SystemPackageDropped(location=place, name=name, distribution=distribution.label, successor=successor)
        elif not has_other_sources and _lacks(distribution, name):
            yield SystemPackageLacking(location=place, name=name, distribution=distribution.label)


def _lacks(distribution: Distribution, name: str) -> bool:
    if python := re.fullmatch(r"python(3\.\d+)(-\w+)?", name):
        return python[1] not in (distribution.python, *distribution.pythons)
    return len(distribution.like) == 1 and name in distributions.debian(distribution.like[0]).lacks
