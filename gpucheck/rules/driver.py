"""Is the NVIDIA driver new enough? Is the system's ROCm the right one?"""

from collections.abc import Iterator

from gpucheck.data import cuda, gpus, libraries
from gpucheck.data import packages as tables
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.need import Need, NeedKind, Source, of_kind
from gpucheck.rules.build_on_machine import BuildOnMachine, runtime_text
from gpucheck.text import dotted, listed, numbers

_COULD_BUNDLE_ROCM = 300 * 10**6  # bytes of wheel


def lowest_cuda(built_with: str) -> tuple[int, ...]:
    """What a driver has to report. From CUDA 11 on, any driver of the same major will do."""
    version = numbers(built_with)
    return version[:1] if version[0] >= cuda.MINOR_COMPATIBILITY_FROM else version[:2]


def is_driver_known(machine: Machine) -> bool:
    return bool(machine.cuda or (machine.driver and not _is_jetson(machine)))


def _is_jetson(machine: Machine) -> bool:
    return bool(machine.jetson) or any(cuda.is_tegra(gpu.arch) for gpu in machine.gpus or ())


def driver_floor(built_with: str, machine: Machine) -> str | None:
    """None on Jetson, whose drivers have numbers of their own."""
    if _is_jetson(machine):
        return None
    version = numbers(built_with)
    return cuda.driver_floor(version[:2], windows=machine.platform.os == "windows" or machine.wsl)


def check_nvidia(subject: BuildOnMachine) -> Iterator[Finding]:
    built_for, machine = subject.built_for, subject.machine
    demanded = subject.need(NeedKind.DRIVER)
    has = numbers(machine.cuda or "")
    if demanded and has and has < numbers(demanded.value):
        yield _too_old(subject, demanded, numbers(demanded.value), "conda would refuse to install it")
        return
    if built_for is None or built_for.kind is not NeedKind.CUDA or not subject.gpus:
        return
    if not built_for.value:
        if not subject.is_runtime:
            yield subject.note("The CUDA version that it is built with is not known.")
        return
    floor = driver_floor(built_for.value, machine)
    if not has:
        wanted = f"driver {floor} or newer" if floor else f"a driver for {runtime_text(built_for)}"
        is_too_new = machine.driver and floor and not cuda.reported_by(machine.driver)
        if not is_too_new:
            yield subject.note(f"The driver's version is not known; it needs {wanted}.")
    elif has < lowest_cuda(built_for.value) or _is_below(machine, floor):
        outcome = 'It would install, then fail with "CUDA driver version is insufficient"'
        yield _too_old(subject, built_for, lowest_cuda(built_for.value), outcome)
    elif (ptx := subject.need(NeedKind.RUNTIME_PTX)) and has < numbers(built_for.value):
        message = f"It compiles kernels to PTX with {runtime_text(built_for)} as it runs, and the driver takes PTX "
        message += f'up to CUDA {machine.cuda}. That fails with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".'
        yield subject.finding(Code.PTX_TOO_NEW, message, ptx, built_for, firm=False)


def _is_below(machine: Machine, floor: str | None) -> bool:
    # A driver that reports more than its number implies is a forward-compatibility package.
    if not floor or not machine.driver or cuda.reported_by(machine.driver) != machine.cuda:
        return False
    driver = numbers(machine.driver)
    return driver < numbers(floor)[: len(driver)]


def _too_old(subject: BuildOnMachine, need: Need, lowest: tuple[int, ...], outcome: str) -> Finding:
    machine = subject.machine
    floor = driver_floor(dotted(lowest) if need.kind is NeedKind.DRIVER else need.value, machine)
    if need.kind is NeedKind.DRIVER and lowest[1:] > (0,) and floor:
        floor = str(cuda.first_branch(lowest) or floor)
    message = f"It needs CUDA {dotted(lowest)}{f' (driver {floor} or newer)' if floor else ''}, and "
    message += f"{f'driver {machine.driver}' if machine.driver else 'the driver'} has CUDA {machine.cuda}. "
    return subject.finding(Code.DRIVER_TOO_OLD, f"{message}{outcome}.", need, cause=str(lowest[0]))


def check_rocm(subject: BuildOnMachine) -> Iterator[Finding]:
    built_for, machine = subject.built_for, subject.machine
    if built_for is None or built_for.kind is not NeedKind.ROCM or subject.is_runtime:
        return
    if has_no_use_for_rocm(subject):
        return
    if brings_rocm(subject):
        yield from _bundled_under_wsl(subject, built_for)
        return
    wanted = gpus.hip_soname(numbers(built_for.value)[0]) if built_for.value else None
    present = hip_sonames(machine)
    size = subject.package.artifact.size if subject.package.artifact else None
    is_sure = subject.package.contents is not None or (size or 0) < _COULD_BUNDLE_ROCM
    if wanted is None:
        yield subject.note("The ROCm release that it needs is not known.")
    elif present and wanted not in present:
        has = f"ROCm {machine.rocm}" if machine.rocm else listed(f"libamdhip64.so.{n}" for n in sorted(present))
        message = f"It uses the system's ROCm and is built for {runtime_text(built_for)}; the machine has {has}. "
        message += f'It would install, then fail with "libamdhip64.so.{wanted}: cannot open shared object file".'
        yield subject.finding(Code.ROCM_VERSION, message, built_for, firm=is_sure, cause=str(wanted))
    elif not present and (machine.rocm or machine.libraries is None):
        known = f"ROCm {machine.rocm} is not in gpucheck's tables" if machine.rocm else "The system's ROCm is not known"
        yield subject.note(f"{known}; it needs {runtime_text(built_for)} (libamdhip64.so.{wanted}).")
    elif not present:
        message = f"It needs {runtime_text(built_for)} on the system (libamdhip64.so.{wanted}), and none is installed."
        yield subject.finding(Code.MISSING_LIBRARY, message, built_for, firm=is_sure, cause="rocm")


def has_no_use_for_rocm(subject: BuildOnMachine) -> bool:
    """The machine has neither an AMD GPU nor ROCm, so there is no release to compare with."""
    return subject.machine.gpus is not None and not subject.gpus and not subject.machine.rocm


def _bundled_under_wsl(subject: BuildOnMachine, built_for: Need) -> Iterator[Finding]:
    contents = subject.package.contents
    if subject.machine.wsl and contents and any(name.startswith("libhsa-runtime64") for name in contents.provides):
        message = "It bundles its own libhsa-runtime64, which is reported not to reach the GPU under WSL."
        yield subject.finding(Code.DRIVER_BROKEN, message, built_for, firm=False, cause="wsl")


def hip_sonames(machine: Machine) -> set[int]:
    names = (name for name in machine.libraries or () if "amdhip" in name)
    on_path = {libraries.parse(name).major for name in names}
    return {n for n in on_path | {gpus.hip_soname(numbers(machine.rocm)[0]) if machine.rocm else None} if n}


def brings_rocm(subject: BuildOnMachine) -> bool:
    """Whether the runtime is in the wheel, in its torch, or among the other packages."""
    package = subject.package
    names = (*subject.install, *(dependency.name for dependency in package.requires))
    if any(tables.in_group(name, "rocm_runtime") for name in names):
        return True
    if package.contents and any(libraries.belongs(name, "hip") for name in package.contents.provides):
        return True
    if package.depends_on("torch"):
        torch = subject.install.get("torch")
        return torch is None or bool(of_kind(torch.needs, NeedKind.ROCM))
    was_read = subject.built_for is not None and subject.built_for.source is Source.BINARY
    return subject.known.brings_rocm and not was_read
