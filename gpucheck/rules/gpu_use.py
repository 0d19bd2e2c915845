"""Would the install use the GPU? And what follows from that under `--require-gpu`."""

from collections.abc import Iterator, Sequence

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import GPU_CODES, LOADING_CODES, Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.need import Runtime, Source
from gpucheck.model.report import GpuUse
from gpucheck.rules.build_on_machine import BuildOnMachine, note


def gpu_use(builds: Sequence[BuildOnMachine], found: Sequence[Finding]) -> GpuUse:
    """`builds` are those that have a backend, the runtime packages aside."""
    if any(finding.blocks and finding.code in GPU_CODES | LOADING_CODES for finding in found):
        return "no"
    idle = {finding.package for finding in found if finding.code is Code.CPU_ONLY}
    on_gpu = [build for build in builds if not _is_for(build, Runtime.CPU)]
    if working := [build for build in on_gpu if build.package.name not in idle and build.package.fits]:
        return "yes" if any(map(_surely_uses_gpu, working)) else "unknown"
    is_incomplete = any(finding.code in (Code.UNREACHABLE, Code.UNREADABLE) for finding in found)
    return "unknown" if is_incomplete and not builds else "no"


def when_required(
    builds: Sequence[BuildOnMachine], found: Sequence[Finding], machine: Machine, use: GpuUse
) -> Iterator[Finding]:
    if (use != "yes" and not _is_gpu_known(machine)) or any(_is_for(build, Runtime.XPU) for build in builds):
        message = f"--require-gpu {_what_is_lacking(machine)}."
        yield Finding(code=Code.NOT_CHECKED, message=message, cause=Cause(Topic.GPU_REQUIRED))
    elif not builds:
        message = "Nothing in the install shows a sign of GPU code; --inspect full reads every binary."
        yield note(Cause(Topic.NO_GPU_CODE), message)
    elif use == "no" and all(finding.code is not Code.CPU_ONLY for finding in found):
        for build in builds:
            if build.built_for and _is_for(build, Runtime.CPU):
                message = "This is a CPU build, and a GPU is required."
                yield build.finding(Code.CPU_ONLY, Cause(Topic.GPU_REQUIRED), message, build.built_for)


def _what_is_lacking(machine: Machine) -> str:
    if _is_gpu_known(machine):
        return "cannot be checked for a build for Intel GPUs"
    if machine.gpus is not None and _are_architectures_known(machine):
        return "needs the version of the NVIDIA driver, as from --driver 580"
    if machine.is_driver_known or (machine.gpus and not machine.gpus_of("nvidia")):
        example = "sm_86" if machine.gpus_of("nvidia") or not machine.gpus else "gfx1100"
        return f"needs the architecture of the GPU, as from --gpu {example}"
    return "needs the architecture and driver of the GPU, as from --gpu sm_86 --driver 580"


def _is_for(build: BuildOnMachine, runtime: Runtime) -> bool:
    return build.built_for is not None and build.built_for.runtime is runtime


def _surely_uses_gpu(build: BuildOnMachine) -> bool:
    if build.built_for is None or build.built_for.source is Source.HINT or not build.gpus:
        return False
    if _is_for(build, Runtime.CUDA) and not build.machine.is_driver_known:
        return False
    return _is_for(build, Runtime.METAL) or any(gpu.arch for gpu in build.gpus)


def _is_gpu_known(machine: Machine) -> bool:
    if machine.gpus is None or (machine.gpus_of("nvidia") and not machine.is_driver_known):
        return False
    return _are_architectures_known(machine)


def _are_architectures_known(machine: Machine) -> bool:
    return all(gpu.arch for gpu in machine.gpus or () if gpu.vendor in ("nvidia", "amd"))
