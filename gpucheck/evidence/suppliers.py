"""Reads what one package's libraries need of the others: their listings, and the heads of the libraries needed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from gpucheck.data import libraries
from gpucheck.evidence.inspection import Inspector
from gpucheck.evidence.reading_policy import is_platform_zip
from gpucheck.graph import merged
from gpucheck.loader.simulate import imports_torch
from gpucheck.model.binary import Library
from gpucheck.model.need import SharedLibrary, of_kind
from gpucheck.model.package import Package, by_name, dependency_graph
from gpucheck.model.suppliers import as_pin, supplies
from gpucheck.tasks import parallel
from gpucheck.values import Soname

_MAX_ROUNDS = 4  # A supplier's library needs others in turn, as cuSOLVER needs cuSPARSE, which needs nvJitLink.


def with_suppliers(packages: Sequence[Package], seekers: Collection[str], inspector: Inspector) -> list[Package]:
    """Return the packages, with as much more read as it takes to follow the libraries that `seekers` need."""
    install = by_name(packages)
    pinned = _pinned_by_torch(install)
    sought = {name: _sought_by(install[name], pinned) for name in seekers}
    names = set().union(*sought.values())
    to_list = _possible_suppliers({name for name in seekers if sought[name]}, names, install) if names else set()
    found = list(packages)
    width = 1 if all(package.root for package in packages) else 16  # Threads only help to wait for a server.
    for _ in range(_MAX_ROUNDS):
        if not names:
            break
        found = parallel(partial(_read, names=names, to_list=to_list, inspector=inspector), found, width)
        further = {name for package in found for one in _named(package, names) for name in _foreign(one.needed)}
        if further <= names:
            break
        names |= further
    return found


def _sought_by(package: Package, pinned: Sequence[Package]) -> set[str]:
    """The names that a package needs and does not hold. What torch pins and preloads is taken on trust."""
    own = package.contents.libraries if package.contents else ()
    names = {name for library in own for name in _foreign(library.needed)} - {library.basename for library in own}
    names |= {need.soname.name for need in of_kind(package.needs, SharedLibrary)}
    if not imports_torch(package):
        return names
    names = {name for name in names if not libraries.belongs(name, "torch") or not pinned}
    return {name for name in names if not any(supplies(as_pin(wheel), Soname.parse(name)) for wheel in pinned)}


def _pinned_by_torch(install: Mapping[str, Package]) -> list[Package]:
    """The runtime wheels that arrive with torch as its makers pinned them, and that nothing else overwrites."""
    torch = install.get("torch")
    if torch is None or torch.root:
        return []
    pinning = (torch, *filter(None, [install.get("cuda-toolkit")]))
    names = {one.name for package in pinning for one in package.requires if one.admitted.series[1:]}
    families = Counter(name.partition("-cu1")[0] for name in install)
    wheels = (install[name] for name in sorted(names & install.keys()))
    return [p for p in wheels if p.is_runtime and not p.root and families[p.name.partition("-cu1")[0]] == 1]


def _possible_suppliers(seekers: Collection[str], names: Collection[str], install: Mapping[str, Package]) -> set[str]:
    """For NVIDIA's libraries its wheels; for others, what the seekers depend on and what the user asked for."""
    found: set[str] = set()
    for_nvidia = [Soname.parse(name) for name in names if libraries.belongs(name, "cuda")]
    if for_nvidia:
        found |= {name for name, package in install.items() if package.is_runtime and name.startswith(("nvidia", "cu"))}
    if any(not libraries.belongs(name, "cuda", "rocm", "torch") or not libraries.supplier(name) for name in names):
        found |= {name for name, package in install.items() if package.requested}
        graph = dependency_graph(install)
        found.update(merged(graph.below(seeker) - graph.subset([seeker]) for seeker in seekers))
    return found


def _read(package: Package, names: Collection[str], to_list: Collection[str], inspector: Inspector) -> Package:
    files = inspector.files
    if package.root:
        has_one = any(path.rpartition("/")[2] in names for path in package.files)
        return replace(package, contents=files.installed(package)) if has_one and not package.contents else package
    artifact = package.artifact
    if artifact is None or not package.fits or not is_platform_zip(artifact):
        return package
    if package.name in to_list:
        package = inspector.listed(package)
    with inspector.unread.reading(package):
        paths = [library.path for library in _named(package, names) if not library.linked and not library.complete]
        if package.contents and paths and not package.contents.inspected:
            package = replace(package, contents=files.with_linkage(artifact, package.contents, paths))
    return package


def _named(package: Package, names: Collection[str]) -> list[Library]:
    return [library for library in package.contents.libraries if library.basename in names] if package.contents else []


def _foreign(needed: Sequence[str]) -> Iterator[str]:
    """Leaves out what every system has, and what the driver brings."""
    return (name for name in needed if not libraries.is_always_there(name) and not libraries.belongs(name, "driver"))
