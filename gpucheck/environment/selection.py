"""The install that `--installed` judges: a whole environment, or the named packages in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from gpucheck.data.packages import pypi_name
from gpucheck.environment.site_packages import SitePackages
from gpucheck.model.finding import Code, Finding, not_checked
from gpucheck.model.machine import Machine, Platform
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install, Package, by_name, reachable
from gpucheck.model.requirements import UserRequirement
from gpucheck.pypi.metadata import as_dependency


def as_installed(
    environment: SitePackages, made_on: Platform, entries: Sequence[UserRequirement], machine: Machine
) -> Install:
    markers = Markers(machine)
    named: dict[str, UserRequirement] = {
        canonicalize_name(entry.requirement.name): entry for entry in entries if markers.holds(entry.requirement.marker)
    }
    install = environment.install(markers, {name: as_dependency(e.requirement).extras for name, e in named.items()})
    if entries:
        install = _only(named, install)
    elif not install.packages:
        install += Install(problems=(not_checked("Nothing is installed in this environment."),))
    for code, differs in (
        (Code.OS, made_on.os != machine.platform.os),
        (Code.CPU_ARCH, made_on.arch != machine.platform.arch),
    ):
        if differs:
            message = f"The environment was installed on {made_on.label}, and the machine is {machine.platform.label}."
            install += Install(problems=(Finding(code=code, message=message),))
    return install


def _only(named: Mapping[str, UserRequirement], install: Install) -> Install:
    found = {pypi_name(package.name): package for package in install.packages}
    # A GPU plugin is not required by what it serves, and is named after it.
    plugins = tuple(f"{name}-{vendor}" for name in named for vendor in ("cuda", "rocm"))
    kept = {package.name for name, package in found.items() if name in named or name.startswith(plugins)}
    kept |= {name for root in kept for name in reachable(root, by_name(install.packages))}
    return Install(
        packages=tuple(replace(p, requested=pypi_name(p.name) in named) for p in install.packages if p.name in kept),
        problems=(*_absent(named, found), *(f for f in install.problems if f.package in kept | named.keys())),
    )


def _absent(named: Mapping[str, UserRequirement], found: Mapping[str, Package]) -> Iterator[Finding]:
    for name, entry in named.items():
        if name not in found or not entry.requirement.specifier.contains(found[name].version, prereleases=True):
            message = f"{entry.requirement} is not installed."
            yield Finding(code=Code.NOT_FOUND, package=name, message=message, location=entry.location)
