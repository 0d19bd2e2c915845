"""Tells whether a lock file was made for a machine, and if not, in what the machine differs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.model.location import Location
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.problems.inputs import MachineNotCovered, MachinePart

_CPUS = ("x86_64", "aarch64", "arm64", "AMD64")
_PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")


def not_covered(path: str, markers: Sequence[str], machine: Machine) -> MachineNotCovered | None:
    """Return the problem if none of the markers holds. A lock file without markers covers every machine."""
    if not markers or _covers(markers, machine):
        return None
    parts = (part for part, other in _similar_machines(machine) if _covers(markers, other))
    return MachineNotCovered(path=path, markers=tuple(markers), differs_in=next(parts, "os"), location=Location(path))


def _covers(markers: Sequence[str], machine: Machine) -> bool:
    return any(map(Markers(machine).holds_in_lock, markers))


def _similar_machines(machine: Machine) -> Iterator[tuple[MachinePart, Machine]]:
    """Yield machines that markers tell from this one by one part alone."""

    def having(**values: str) -> Machine:
        return replace(machine, markers={**machine.markers, **values})

    yield from (("python", having(python_version=minor, python_full_version=f"{minor}.9")) for minor in _PYTHONS)
    yield from (("cpu", having(platform_machine=cpu)) for cpu in _CPUS)
