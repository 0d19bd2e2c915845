"""Runs the model of the loader over an environment, and reads what it has to see."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpucheck.evidence.from_binaries import roles_by_alternative
from gpucheck.evidence.inspection import Inspector
from gpucheck.evidence.suppliers import with_suppliers
from gpucheck.loader.layout import Layout
from gpucheck.loader.simulate import Simulation
from gpucheck.loader.startup import Startup
from gpucheck.model.machine import Machine, Place
from gpucheck.model.package import Package


def with_loading(
    packages: Sequence[Package],
    names: Collection[str],
    removed: Sequence[Package],
    place: Place,
    machine: Machine,
    inspector: Inspector,
) -> list[Package]:
    """Return the packages, those in `names` with what would become of their libraries."""
    files = inspector.files

    def read_startup(package: Package) -> Startup | None:
        with inspector.unread.reading(package):
            return files.startup(package) if package.contents else None
        return None

    if inspector.depth != "never":
        packages = with_suppliers(packages, names, inspector)
    simulation = Simulation(Layout(packages, removed, place, machine, files.system_library), read_startup)
    judged = [(package, roles_by_alternative(package.contents)) for package in packages if package.name in names]
    loadings = iter(simulation.loadings(judged))
    return [replace(package, loading=next(loadings)) if package.name in names else package for package in packages]
