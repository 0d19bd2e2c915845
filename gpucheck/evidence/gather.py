"""Gathers the facts about an environment's packages. All I/O ends here: what follows is pure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gpucheck.evidence.inspection import Inspector
from gpucheck.evidence.needs import with_needs
from gpucheck.evidence.reading_policy import has_numpy_2
from gpucheck.model.facts import Facts
from gpucheck.model.machine import Machine, Place
from gpucheck.model.need import SharedLibrary, of_kind
from gpucheck.model.package import Package, Packages, by_name
from gpucheck.model.problems.binaries import InspectionOff
from gpucheck.tasks import parallel


class Surroundings(NamedTuple):
    """What is installed, and is no part of the install."""

    place: Place = Place()
    bystanders: tuple[Package, ...] = ()  # They stay.
    removed: tuple[Package, ...] = ()  # The install replaces them.


def gather_facts(packages: Sequence[Package], around: Surroundings, machine: Machine, inspector: Inspector) -> Facts:
    beside_numpy_2 = has_numpy_2((*packages, *around.bystanders))
    packages = inspector.inspect(packages, beside_numpy_2=beside_numpy_2)
    packages, bystanders = _with_torch_taking_part(packages, around.bystanders, inspector)
    packages = _with_overwriters_listed(packages, bystanders, inspector)
    at_risk = _at_risk(bystanders, packages, around.removed)
    after = _examined([*packages, *bystanders], {p.name for p in packages} | at_risk, around, machine, inspector)
    before: list[Package] = []
    if at_risk:
        present = [*(package for package in packages if package.installed), *bystanders, *around.removed]
        before = _examined(present, at_risk, Surroundings(around.place), machine, inspector)
    packages = after[: len(packages)]
    problems = inspector.unread.problems
    if inspector.depth == "never" and any(p.needs and p.artifact and p.artifact.name.tags for p in packages):
        problems.append(InspectionOff())
    return Facts(Packages(packages), tuple(problems), tuple(after[len(packages) :]), frozenset(at_risk), tuple(before))


def _with_torch_taking_part(
    packages: list[Package], bystanders: Sequence[Package], inspector: Inspector
) -> tuple[list[Package], list[Package]]:
    """An installed torch is part of the install for its extensions, many of which do not require it."""
    torch = next((package for package in bystanders if package.name in ("torch", "pytorch")), None)
    if torch is None or not any(package.extends == "torch" or package.links_torch for package in packages):
        return packages, list(bystanders)
    read = inspector.inspect([replace(torch, chain=(torch.name,))], beside_numpy_2=False)
    return packages + read, [package for package in bystanders if package is not torch]


def _with_overwriters_listed(
    packages: list[Package], bystanders: Sequence[Package], inspector: Inspector
) -> list[Package]:
    """Runtime wheels are not read for their own sake, but one can write over another's files."""
    if inspector.depth == "never" or not any(p.is_runtime and p.installed for p in (*packages, *bystanders)):
        return packages
    if all(package.installed for package in packages):
        return packages
    return parallel(lambda p: inspector.listed(p) if p.is_runtime else p, packages)


def _at_risk(bystanders: Sequence[Package], packages: Sequence[Package], removed: Sequence[Package]) -> set[str]:
    """The bystanders that the install may break: those that require what it replaces, or may load what it changes."""
    replaced = by_name(removed)
    fresh = (package.contents for package in packages if package.contents and not package.installed)
    written = {library.path for contents in fresh for library in contents.libraries}
    kept_files = (package.files for package in (*packages, *bystanders) if package.installed)
    changes_libraries = any(package.files for package in removed) or any(not written.isdisjoint(f) for f in kept_files)
    return {
        package.name
        for package in bystanders
        if (changes_libraries and package.files) or any(one.name in replaced for one in package.requires)
    }


def _examined(
    environment: list[Package], judged: set[str], around: Surroundings, machine: Machine, inspector: Inspector
) -> list[Package]:
    """Every package with its needs, and those that are `judged` with how they would load."""
    if inspector.depth != "never":
        is_due = (p.name in judged and bool(p.files) and p.contents is None for p in environment)
        environment = [
            replace(package, contents=inspector.files.installed(package)) if due else package
            for package, due in zip(environment, is_due, strict=True)
        ]
    environment = with_needs([_for_os(package, machine.platform.os) for package in environment], machine.platform)
    loaded = {package.name for package in environment if package.name in judged and _has_something_to_load(package)}
    if not loaded:
        return environment
    from gpucheck.evidence.loading import with_loading  # Installs of pure Python start faster without the loader.

    return with_loading(environment, loaded, around.removed, around.place, machine, inspector)


def _for_os(package: Package, os: str) -> Package:
    """A wheel for any platform may hold libraries for each. Those of a nearest miss still say what it is."""
    if package.contents is None or not package.fits:
        return package
    found = package.contents.libraries
    own = tuple(one for one in found if one.path.lower().endswith((".dll", ".pyd")) == (os == "windows"))
    return package if len(own) == len(found) else replace(package, contents=replace(package.contents, libraries=own))


def _has_something_to_load(package: Package) -> bool:
    """A runtime is loaded by others, and conda's solver sees to the libraries of its own packages."""
    if package.is_runtime or package.ecosystem == "conda" or not package.fits:
        return False
    has_libraries = package.contents is not None and package.contents.inspected and bool(package.contents.libraries)
    return has_libraries or bool(of_kind(package.needs, SharedLibrary))
