"""The rows of a package's table: each need beside what the machine has."""

from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.model.artifact import Artifact
from gpucheck.model.finding import Code
from gpucheck.model.machine import Machine
from gpucheck.model.need import Backend, GpuCode, Runtime
from gpucheck.model.package import Package
from gpucheck.model.report import Result
from gpucheck.report.wording import driver_text, gpus_text
from gpucheck.rules import rocm
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.compatibility.wording import describe_platform, describe_python
from gpucheck.rules.run import best_build
from gpucheck.text import dotted


class Row(NamedTuple):
    """One need beside what the machine has, and the findings that it stands for."""

    label: str
    needs: str
    has: str
    codes: tuple[Code, ...]
    is_known: bool = True


def rows(package: Package, result: Result) -> Iterator[Row]:
    machine = result.machine
    if artifact := package.artifact:
        yield _python(package, artifact, machine)
        platform = describe_platform(artifact.name)
        yield Row("Platform", platform, machine.platform.label, (Code.OS, Code.CPU_ARCH, Code.LIBC))
    build, _ = best_build(package, result.install, machine)
    built_for = build.built_for
    if built_for is None:
        return
    if built_for.cuda and (build.gpus or machine.gpus is None):
        yield _driver(built_for, machine)
    if built_for.runtime is Runtime.ROCM and not rocm.brings_rocm(build) and (build.gpus or machine.rocm):
        yield Row("ROCm", built_for.label, machine.rocm or "unknown", (Code.ROCM_VERSION,), bool(machine.rocm))
    yield _gpu(build, built_for)


def _python(package: Package, artifact: Artifact, machine: Machine) -> Row:
    if package.ecosystem == "pypi":
        needs = describe_python(artifact)
    elif package.name == "python":
        needs = package.version
    else:
        needs = next((d.specifier for d in package.requires if d.name == "python"), "") or "any"
    has = machine.python.label if machine.python.free_threaded else dotted(machine.python.version)
    return Row("Python", needs, has, (Code.PYTHON_VERSION, Code.PYTHON_ABI))


def _driver(built_for: Backend, machine: Machine) -> Row:
    floor = built_for.oldest_driver(machine)
    needs = f"CUDA {built_for.oldest_cuda()}" + (f", driver {floor}+" if floor else "")
    codes = (Code.DRIVER_TOO_OLD, Code.PTX_TOO_NEW)
    return Row("Driver", needs, driver_text(machine) or "unknown", codes, bool(machine.cuda))


def _gpu(build: BuildOnMachine, built_for: Backend) -> Row:
    machine, code = build.machine, build.need(GpuCode)
    needs = code.summary if code else f"built for {built_for.label}"
    arches = ", ".join(dict.fromkeys(gpu.arch for gpu in build.gpus if gpu.arch))
    is_known = bool(arches) or (machine.gpus is not None and built_for.runtime in (Runtime.CPU, Runtime.METAL))
    codes = (Code.GPU_ARCH, Code.NO_GPU, Code.CPU_ONLY, Code.DRIVER_BROKEN)
    return Row("GPU", needs, arches or gpus_text(machine), codes, is_known)
