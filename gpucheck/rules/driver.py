"""Is the NVIDIA driver new enough for the build, and is it one for the card?"""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import cuda
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import Backend, DriverFloor, Runtime, RuntimePtx, backend
from gpucheck.rules import driver_support
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.values import Release


def check(build: BuildOnMachine) -> Iterator[Finding]:
    built_for, demanded, has = build.built_for, build.need(DriverFloor), build.machine.cuda_release
    if demanded and has and has < demanded.cuda and build.uses(demanded):
        yield _too_old(build, demanded, demanded.cuda, demanded.outcome)
    elif built_for and built_for.runtime is Runtime.CUDA and build.gpus:
        yield from _against_toolkit(build, built_for)
    yield from driver_support.check(build)


def _against_toolkit(build: BuildOnMachine, built_for: Backend) -> Iterator[Finding]:
    machine = build.machine
    if not built_for.cuda:
        if not build.is_runtime:
            message = "Its CUDA version is not known, so the driver was not checked against it."
            yield build.note(Cause(Topic.UNKNOWN_TOOLKIT, Runtime.CUDA), message)
    elif not machine.cuda_release:
        yield from _unknown_driver(build, built_for)
    elif machine.cuda_release < built_for.oldest_cuda() or _is_below(machine, built_for.oldest_driver(machine)):
        yield _toolkit_too_new(build, built_for)
    elif (ptx := build.need(RuntimePtx)) and machine.cuda_release < built_for.cuda:
        message = f"It compiles kernels to PTX with {built_for.label} as it runs, and the driver takes PTX "
        message += f'up to CUDA {machine.cuda}. That fails with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".'
        yield build.finding(Code.PTX_TOO_NEW, Cause(Topic.PTX), message, ptx, built_for, certain=False)


def _toolkit_too_new(build: BuildOnMachine, built_for: Backend) -> Finding:
    failure, oldest = '"CUDA driver version is insufficient"', built_for.oldest_cuda()
    others = (backend(package.needs) for package in build.install.values() if not package.is_runtime)
    majors = {need.cuda[0] for need in others if need and need.cuda} if build.is_on_the_side else set()
    if not majors or max(majors) >= oldest[0]:
        return _too_old(build, built_for, oldest, f"It would install, then fail with {failure}")
    outcome = f"The rest of the install is for CUDA {max(majors)}, so only what calls this one would fail, "
    outcome += f"with {failure}. To rule that out, add {build.package.name}<{max(majors) + 1}"
    return replace(_too_old(build, built_for, oldest, outcome), severity=Severity.WARNING)


def _unknown_driver(build: BuildOnMachine, built_for: Backend) -> Iterator[Finding]:
    machine = build.machine
    floor = built_for.oldest_driver(machine)
    is_newer_than_tables = machine.driver and floor and not cuda.reported_by(machine.driver)
    if not is_newer_than_tables:
        needs = f"driver {floor} or newer" if floor else f"a driver for {built_for.label}"
        cause = Cause(Topic.UNKNOWN_DRIVER, floor or built_for.cuda)
        yield build.note(cause, f"It needs {needs}, and the driver's version is not known.")


def _is_below(machine: Machine, floor: str | None) -> bool:
    # A driver that reports more than its number implies is a forward-compatibility package.
    if not floor or not machine.driver or cuda.reported_by(machine.driver) != machine.cuda:
        return False
    return machine.driver_release < Release.parse(floor)[: len(machine.driver_release)]


def _too_old(build: BuildOnMachine, need: Backend | DriverFloor, oldest_cuda: Release, outcome: str) -> Finding:
    machine = build.machine
    floor = need.oldest_driver(machine)
    needs = f"CUDA {oldest_cuda} (driver {floor} or newer)" if floor else f"CUDA {oldest_cuda}"
    driver = f"driver {machine.driver}" if machine.driver else "the driver"
    message = f"It needs {needs}, and {driver} has CUDA {machine.cuda}. {outcome}."
    return build.finding(Code.DRIVER_TOO_OLD, Cause(Topic.DRIVER_RELEASE, oldest_cuda.major), message, need)
