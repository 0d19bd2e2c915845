"""Is there a working GPU of the vendor that the package is built for?"""

from collections.abc import Iterator

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import VENDOR_NAMES, Vendor
from gpucheck.model.need import Backend, RequiresGpu, Runtime, Source
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.text import listed


def check(build: BuildOnMachine) -> Iterator[Finding]:
    built_for = build.built_for
    if built_for is None or build.is_runtime:
        return
    match built_for.runtime:
        case Runtime.XPU:
            yield build.note(Cause(Topic.INTEL_GPU), "It is built for Intel GPUs, which gpucheck does not check.")
        case Runtime.CPU:
            yield from _unused_gpus(build, built_for)
        case Runtime.CUDA:
            yield from _gpus_of_vendor(build, built_for, "nvidia")
        case Runtime.ROCM:
            yield from _gpus_of_vendor(build, built_for, "amd")


def _unused_gpus(build: BuildOnMachine, built_for: Backend) -> Iterator[Finding]:
    if idle := [gpu.label for gpu in build.machine.gpus or () if gpu.vendor != "intel" and not gpu.integrated]:
        message = f"This is a CPU build: it would install and run, and leave the {listed(idle)} unused."
        yield build.finding(Code.CPU_ONLY, Cause(Topic.UNUSED_GPU), message, built_for, certain=False)


def _gpus_of_vendor(build: BuildOnMachine, built_for: Backend, vendor: Vendor) -> Iterator[Finding]:
    cards = build.machine.gpus_of(vendor)
    if build.machine.gpus is None:
        floor = built_for.oldest_driver(build.machine)
        driver = f" with driver {floor} or newer" if floor else ""
        message = f"It needs an {VENDOR_NAMES[vendor]} GPU{driver}, and the machine's GPU is not known."
        yield build.note(Cause(Topic.UNKNOWN_GPU, (vendor, floor)), message)
    elif not cards:
        yield _without_gpu(build, built_for, vendor)
    elif broken := [gpu for gpu in cards if gpu.problem]:
        message = f"The {listed(gpu.label for gpu in broken)} has no working driver: {broken[0].problem}."
        are_all_broken = len(broken) == len(cards)
        yield build.finding(Code.DRIVER_BROKEN, Cause(Topic.BROKEN_DRIVER), message, built_for, certain=are_all_broken)


def _without_gpu(build: BuildOnMachine, built_for: Backend, vendor: Vendor) -> Finding:
    others = [gpu.label for gpu in build.machine.cards]
    lacks = f"the machine has no {VENDOR_NAMES[vendor]} GPU" + (f", only the {listed(others)}" if others else "")
    built = f"It {'seems to be' if built_for.source is Source.HINT else 'is'} built for {built_for.label}"
    required = build.need(RequiresGpu)
    if required and required.is_certain and (built_for.is_certain or not others):
        message = f"{built} and needs a GPU, but {lacks}."
        return build.finding(Code.NO_GPU, Cause(Topic.NO_GPU), message, required)
    outcome = "It would run on the CPU." if build.known.falls_back else "At best it would run on the CPU."
    message = f"{built}, and {lacks}. {outcome}"
    return build.finding(Code.CPU_ONLY, Cause(Topic.NO_GPU, vendor), message, built_for, certain=False)
