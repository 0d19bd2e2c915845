"""Does the build have code for each GPU?"""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import cuda, gpus, libraries
from gpucheck.data import packages as tables
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.gpu_code import Target
from gpucheck.model.machine import Gpu
from gpucheck.model.need import Need, NeedKind, Source
from gpucheck.rules import kernel_fit
from gpucheck.rules.build_on_machine import BuildOnMachine, runtime_text
from gpucheck.rules.kernel_fit import Device, Fit
from gpucheck.text import dotted, listed, numbers

_NO_KERNEL = {NeedKind.CUDA: '"no kernel image is available"', NeedKind.ROCM: '"invalid device function"'}


def check(subject: BuildOnMachine) -> Iterator[Finding]:
    built_for = subject.built_for
    if _sample_fell_short(subject):
        yield subject.note("A sample of its binaries did not show its GPU code; --inspect full reads them all.")
    if built_for is None or built_for.kind not in _NO_KERNEL:
        return
    cards = list({gpu.arch: gpu for gpu in reversed(subject.gpus)}.values())[::-1]
    found = [_on_one_gpu(subject, built_for, gpu) for gpu in cards]
    usable = [gpu.label for gpu, one in zip(cards, found, strict=True) if not (one and one.blocks)]
    for finding in filter(None, found):
        if finding.blocks and usable:
            message = f"{finding.message} It can use the {listed(usable)}."
            yield replace(finding, severity=Severity.WARNING, message=message)
        else:
            yield finding


def _sample_fell_short(subject: BuildOnMachine) -> bool:
    contents, code = subject.package.contents, subject.need(NeedKind.GPU_CODE)
    if contents is None or not contents.inspected or subject.is_runtime or subject.machine.gpus == ():
        return False
    unread = (entry for entry in contents.libraries if not entry.complete and not entry.damage)
    is_settled = code is not None and code.source is Source.BINARY and code.is_firm
    return not is_settled and any(not libraries.belongs(entry.basename, "cuda", "rocm") for entry in unread)


def _on_one_gpu(subject: BuildOnMachine, built_for: Need, gpu: Gpu) -> Finding | None:
    code = subject.need(NeedKind.GPU_CODE)
    if gpu.arch is None:
        if subject.is_runtime:
            return None
        has = f"; it has code for {kernel_fit.summary(code.code)}" if code else ""
        if gpu.name:
            like = "gfx1100" if gpu.vendor == "amd" else "sm_86"
            return subject.note(f"{gpu.name} is not in gpucheck's tables, so give its architecture, like {like}{has}.")
        return subject.note(f"The GPU's architecture is not known{has}.")
    if not gpus.is_known(gpu.arch) and not (code and code.source is Source.BINARY):
        too_old = _below_floor(subject, built_for, gpu) if built_for.kind is NeedKind.CUDA else None
        return too_old or subject.note(f"{gpu.arch} is not in gpucheck's tables, and no binary was read.")
    candidates = [_by_code(subject, built_for, code, gpu) if code else None]
    if built_for.kind is NeedKind.CUDA:
        is_settled = code is not None and code.is_firm and code.source is Source.BINARY
        candidates.append(_below_floor(subject, built_for, gpu, toolkit_too=not is_settled))
        candidates.append(None if code else _above_toolkit(subject, built_for, gpu))
    elif not code and not subject.is_runtime and not subject.known.compiles:
        candidates.append(subject.note("The AMD targets that it has code for are not known."))
    return min(filter(None, candidates), key=lambda finding: finding.severity.rank, default=None)


def _by_code(subject: BuildOnMachine, built_for: Need, code: Need, gpu: Gpu) -> Finding | None:
    driver = numbers(subject.machine.cuda or "")
    device = Device(gpu.arch or "", cuda.ptx_isa(driver) if driver else None, numbers(built_for.value))
    counts = kernel_fit.tally(code.code, device)
    total, running = sum(counts.values()), counts[Fit.RUNS] + counts[Fit.DOUBTFUL]
    has = f"It has code for {kernel_fit.summary(code.code)}"
    if counts[Fit.PTX_TOO_NEW]:
        isa = max(target.isa for group in code.code for target in group.targets)
        toolkit = cuda.toolkit_of(isa)
        message = (
            f"{'Some of its kernels reach' if running else 'It reaches'} the {gpu.label} only as PTX {dotted(isa)}"
            f"{f' from CUDA {dotted(toolkit)}' if toolkit else ''}, and the driver compiles PTX up to "
            f'{dotted(device.ptx_isa or ())}. That fails with "the provided PTX was compiled with an unsupported '
            'toolchain".'
        )
        return subject.finding(Code.PTX_TOO_NEW, message, code, firm=not running)
    if not running:
        message = f"{has}, and none for the {gpu.label}. It would install and import, then fail with "
        message += f"{_NO_KERNEL[built_for.kind]}."
        return subject.finding(Code.GPU_ARCH, message, code, cause=gpu.label)
    if counts[Fit.NONE] * 2 > total:
        message = f"Most of its kernels ({counts[Fit.NONE]} of {total} groups) have no code for the {gpu.label}, "
        message += f"and fail with {_NO_KERNEL[built_for.kind]}."
    elif counts[Fit.DOUBTFUL] * 2 > total:
        message = f"{has}, and none of its own for the {gpu.label}. Such CUDA 13 builds are reported to run on it."
    else:
        return None
    return subject.finding(Code.GPU_ARCH, message, code, firm=False, cause=gpu.label)


def _below_floor(subject: BuildOnMachine, built_for: Need, gpu: Gpu, *, toolkit_too: bool = True) -> Finding | None:
    capability = Target(gpu.arch or "").number
    covers = _toolkit_range(subject, built_for) if toolkit_too else None
    if covers and capability < covers[0]:
        message = f"It is built with {runtime_text(built_for)}, which has no code for GPUs below sm_{covers[0]}. "
        message += f"On the {gpu.label} it would install, then fail with {_NO_KERNEL[NeedKind.CUDA]}."
        return subject.finding(Code.GPU_ARCH, message, built_for, cause=gpu.label)
    floor = subject.need(NeedKind.MIN_ARCH)
    if floor and capability < Target(floor.value).number:
        message = f"This release needs {floor.value} or newer, and so does not support the {gpu.label}."
        return subject.finding(Code.GPU_ARCH, message, floor, cause=gpu.label)
    if cuda.is_tegra(gpu.arch) and tables.in_group(subject.package.name, "server_arm_only"):
        message = f"This wheel is built for Arm servers, and has no code for the Jetson's {gpu.arch}."
        return subject.finding(Code.GPU_ARCH, message, built_for, firm=False, cause=gpu.label)
    return None


def _above_toolkit(subject: BuildOnMachine, built_for: Need, gpu: Gpu) -> Finding | None:
    if subject.is_runtime:
        return None
    covers = _toolkit_range(subject, built_for)
    # A cubin runs on later minors of its major, so only a newer major is out of reach.
    if covers and Target(gpu.arch or "").number // 10 > covers[1] // 10:
        message = f"It is built with {runtime_text(built_for)}, which is older than the {gpu.label}. It runs only "
        message += "if it holds PTX, and its binaries did not show whether it does."
        return subject.finding(Code.GPU_ARCH, message, built_for, firm=False, cause=gpu.label)
    return None


def _toolkit_range(subject: BuildOnMachine, built_for: Need) -> tuple[int, int] | None:
    if not built_for.value or tables.in_group(subject.package.name, "kernel_free"):
        return None
    return cuda.toolkit_range(numbers(built_for.value))
