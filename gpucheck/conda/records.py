"""Chooses among a package's records without solving: for `--no-deps`, saved repodata and package files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gpucheck.conda import fit, specs
from gpucheck.conda.specs import Spec
from gpucheck.conda.worker_client import Record
from gpucheck.evidence.declared import declared_needs
from gpucheck.model.conda_record import dependency, package_of_record
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.need import backend
from gpucheck.model.package import Install, Package
from gpucheck.parsing import expecting
from gpucheck.rules.compatibility.wheel import distance
from gpucheck.text import listed, numbers
from gpucheck.values import UNKNOWN_RELEASE

TOOLKIT_PINS = ("cuda-version", "cudatoolkit")


def choose(
    spec: Spec, records: Sequence[Record], machine: Machine, pins: Iterable[Spec] = (), *, with_python: bool = True
) -> Install:
    """The record that a solver would prefer, or else the nearest miss."""
    own = [record for record in records if record["name"] == spec.name]
    with expecting(f"a record of {spec.name}", "conda record"):
        matching = [(record, package_of_record(record)) for record in own if specs.matches(spec.text, record)]
        if not matching:
            return Install(problems=(not_found(spec, own),))
        majors = {dependency(pin.text).admitted.lowest[:1] for pin in pins}
        matching = [pair for pair in matching if not majors or _toolkit(pair[1])[:1] in {(), *majors}] or matching
        matching.sort(key=lambda pair: _preference(*pair), reverse=True)

    def remoteness(package: Package) -> tuple[object, ...]:
        lacking = _lacking_cuda(package, machine)
        other_os, other_cpu, count = distance(fit.faults(package, machine, with_python=with_python))
        return other_os, other_cpu, count + (lacking is not None), lacking or (), _python_gap(package, machine)

    best = min((package for _, package in matching), key=remoteness)
    return judged(replace(best, requested=True, location=spec.entry.location), machine, with_python=with_python)


def judged(package: Package, machine: Machine, *, with_python: bool = True) -> Install:
    faults = fit.faults(package, machine, with_python=with_python)
    return Install(packages=(replace(package, fits=not faults),), problems=tuple(fit.findings(package, faults)))


def not_found(spec: Spec, records: Sequence[Record]) -> Finding:
    versions = sorted({str(record.get("version")) for record in records}, key=specs.version_key, reverse=True)
    message = f"No build matches {spec.text}. The newest releases are {listed(versions[:3])}."
    where = f"{spec.channel} has no" if spec.channel else "No channel has a"
    return Finding(
        code=Code.NOT_FOUND,
        package=spec.name,
        message=message if versions else f"{where} package named {spec.name}.",
        location=spec.entry.location,
    )


def _preference(record: Record, package: Package) -> tuple[object, ...]:
    return (
        not record.get("track_features"),
        specs.version_key(package.version),
        int(record.get("build_number") or 0),
        _toolkit(package),
        str(record.get("fn")).endswith(".conda"),
        int(record.get("timestamp") or 0),
    )


def _python_gap(package: Package, machine: Machine) -> int:
    """For a build that does not fit the machine's Python, how many minors it is off by."""
    if all(fault.code is not Code.PYTHON_VERSION for fault in fit.faults(package, machine)):
        return 0
    bounds = (d.admitted.lowest for d in package.requires if d.name == "python")
    return min((abs(bound[1] - machine.python.version[1]) for bound in bounds if len(bound) > 1), default=0)


def _toolkit(package: Package) -> tuple[int, ...]:
    built_for = backend(declared_needs(package))
    return built_for.cuda if built_for else UNKNOWN_RELEASE


def _lacking_cuda(package: Package, machine: Machine) -> tuple[int, ...] | None:
    """The CUDA for lack of which a solver would refuse it; None if it would not."""
    toolkit = _toolkit(package)
    if machine.gpus is not None and not machine.gpus_of("nvidia") and not machine.cuda:
        return toolkit if package.depends_on("__cuda") else None
    bounds = [d.admitted.lowest for d in package.requires + package.constrains if d.name == "__cuda"]
    built_for = backend(declared_needs(package))
    needed = max([*bounds, built_for.oldest_cuda() if built_for else UNKNOWN_RELEASE])
    return needed if machine.cuda and numbers(machine.cuda) < needed else None
