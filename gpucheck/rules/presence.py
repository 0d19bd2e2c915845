"""Is there a working GPU of the vendor that the package is built for?"""

from collections.abc import Iterator

from gpucheck.data import cuda
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.need import Need, NeedKind, Source
from gpucheck.rules.build_on_machine import VENDORS, BuildOnMachine, runtime_text
from gpucheck.text import listed, numbers

_VENDOR_NAMES = {"nvidia": "NVIDIA", "amd": "AMD", "apple": "Apple"}


def check(subject: BuildOnMachine) -> Iterator[Finding]:
    built_for, machine = subject.built_for, subject.machine
    if built_for is None or subject.is_runtime or built_for.kind is NeedKind.METAL:
        return
    if built_for.kind is NeedKind.XPU:
        yield subject.note("It is built for Intel GPUs, which gpucheck does not check.")
    elif built_for.kind is NeedKind.CPU:
        if idle := [gpu.label for gpu in machine.gpus or () if gpu.vendor != "intel" and not gpu.integrated]:
            message = f"This is a CPU build: it would install and run, and leave the {listed(idle)} unused."
            yield subject.finding(Code.CPU_ONLY, message, built_for, firm=False, cause="cpu build")
    elif machine.gpus is None:
        yield subject.note(f"The machine's GPU is not known; it needs {_wanted(built_for, machine)}.")
    elif not (cards := machine.gpus_of(VENDORS[built_for.kind])):
        yield from _without_gpu(subject, built_for)
    elif problems := [gpu for gpu in cards if gpu.problem]:
        message = f"The {listed(gpu.label for gpu in problems)} has no working driver: {problems[0].problem}."
        yield subject.finding(Code.DRIVER_BROKEN, message, built_for, firm=len(problems) == len(cards))


def _wanted(built_for: Need, machine: Machine) -> str:
    wanted = f"an {_VENDOR_NAMES[VENDORS[built_for.kind]]} GPU"
    version = numbers(built_for.value)
    floor = cuda.driver_floor(version, windows=machine.platform.os == "windows") if version else None
    return f"{wanted} with driver {floor} or newer" if floor and built_for.kind is NeedKind.CUDA else wanted


def _without_gpu(subject: BuildOnMachine, built_for: Need) -> Iterator[Finding]:
    machine, vendor = subject.machine, _VENDOR_NAMES[VENDORS[built_for.kind]]
    others = [gpu.label for gpu in machine.gpus or () if gpu.vendor in ("nvidia", "amd") and not gpu.integrated]
    lacks = f"the machine has no {vendor} GPU" + (f", only the {listed(others)}" if others else "")
    required = subject.need(NeedKind.GPU)
    built = f"It {'seems to be' if built_for.source is Source.HINT else 'is'} built for {runtime_text(built_for)}"
    if required and required.is_firm and (built_for.is_firm or not others):
        yield subject.finding(Code.NO_GPU, f"{built} and is useless without a GPU, and {lacks}.", required)
        return
    outcome = "It would run on the CPU." if subject.known.falls_back else "At best it would run on the CPU."
    yield subject.finding(Code.CPU_ONLY, f"{built}, and {lacks}. {outcome}", built_for, firm=False, cause=vendor)
