"""Does the build have kernels for each GPU?"""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import cuda, gpus, libraries
from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.gpu_code import Device, Fit
from gpucheck.model.machine import Gpu
from gpucheck.model.need import Backend, GpuCode, MinArch, Need, Runtime, Source
from gpucheck.rules import known_failures, rocm
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.text import dotted, listed
from gpucheck.values import GpuArch

_NO_KERNEL = {Runtime.CUDA: '"no kernel image is available"', Runtime.ROCM: '"invalid device function"'}


def check(build: BuildOnMachine) -> Iterator[Finding]:
    if _sample_fell_short(build):
        message = "Its GPU code was not in the part of its binaries that was read; --inspect full reads them all."
        yield build.note(Cause(Topic.SHORT_SAMPLE), message)
    built_for = build.built_for
    if built_for is None or not built_for.is_cuda_or_rocm:
        return
    one_of_each_arch = list({gpu.arch: gpu for gpu in reversed(build.gpus)}.values())[::-1]
    found = {gpu: _on_one_gpu(build, built_for, gpu) for gpu in one_of_each_arch}
    usable = [gpu.label for gpu, finding in found.items() if not (finding and finding.blocks)]
    for finding in filter(None, found.values()):
        if finding.blocks and usable:
            yield replace(
                finding, severity=Severity.WARNING, message=f"{finding.message} It can use the {listed(usable)}."
            )
        else:
            yield finding


def _sample_fell_short(build: BuildOnMachine) -> bool:
    contents, code = build.package.contents, build.need(GpuCode)
    if contents is None or not contents.inspected or build.is_runtime or build.machine.gpus == ():
        return False
    if (code and code.was_read) or not (contents.unread_code or (build.built_for and build.built_for.is_cuda_or_rocm)):
        return False
    unread = (library for library in contents.libraries if not library.complete and not library.damage)
    return any(not libraries.belongs(library.basename, "cuda", "rocm") for library in unread)


def _on_one_gpu(build: BuildOnMachine, built_for: Backend, gpu: Gpu) -> Finding | None:
    """The gravest finding for one GPU."""
    if gpu.architecture is None:
        return None if build.is_runtime else _unknown_architecture(build, gpu)
    card, code = _Card(build, built_for, gpu, gpu.architecture), build.need(GpuCode)
    if not gpus.is_known(gpu.architecture.name) and not (code and code.source > Source.TABLE):
        too_old = card.below_toolkit() or card.below_floor()
        message = f"{gpu.arch} is not in gpucheck's tables, and no binary was read."
        return too_old or build.note(Cause(Topic.UNKNOWN_ARCH, gpu.architecture), message)
    if code is None:
        found = [card.below_toolkit() or card.below_floor(), card.above_toolkit(), card.unknown_amd_targets()]
    else:
        below_toolkit = None if code.was_read else card.below_toolkit()
        found = [card.without_kernels(code), below_toolkit or card.below_floor()]
    found = [*found, *known_failures.on_gpu(build, gpu)]
    if built_for.runtime is Runtime.ROCM:  # A missing device wheel says more than the code that is missing with it.
        found = [rocm.without_device_wheel(build, gpu), *found, rocm.without_library_kernels(build, gpu)]
    return min(filter(None, found), key=lambda finding: finding.severity.rank, default=None)


def _unknown_architecture(build: BuildOnMachine, gpu: Gpu) -> Finding:
    code = build.need(GpuCode)
    has = f"; it has code for {code.summary}" if code else ""
    cause = Cause(Topic.UNKNOWN_ARCH, (gpu.name, code and code.summary))
    if not gpu.name:
        return build.note(cause, f"The GPU's architecture is not known{has}.")
    if gpu.name.endswith("..."):
        return build.note(cause, f'The name "{gpu.name}" is cut short, so give the card with --gpu{has}.')
    from gpucheck.data.gpu_names import nearest

    example = "gfx1100" if gpu.vendor == "amd" else "sm_86"
    message = f"It was not checked against the {gpu.name}, which is not in gpucheck's tables{has}. "
    message += f"Give the GPU's architecture, like {example}."
    if similar := nearest(gpu.name):
        message += f" Did you mean {listed(similar, last='or')}?"
    return build.note(cause, message)


class _Card:
    """The ways in which a build can fail on one GPU of a known architecture."""

    def __init__(self, build: BuildOnMachine, built_for: Backend, gpu: Gpu, arch: GpuArch) -> None:
        driver = build.machine.cuda_release
        self._build = build
        self._built_for = built_for
        self._name = gpu.label
        self._device = Device(arch, cuda.ptx_isa(driver) if driver else None, built_for.version)
        self._failure = _NO_KERNEL[built_for.runtime]
        has_kernels = built_for.cuda and not tables.in_group(build.package.name, "kernel_free")
        self._toolkit_range = cuda.toolkit_range(built_for.cuda) if has_kernels else None

    def without_kernels(self, code: GpuCode) -> Finding | None:
        counts = code.tally(self._device)
        has = f"It has code for {code.summary}"
        if counts[Fit.PTX_TOO_NEW]:
            return self._ptx_too_new(code)
        if not code.runs_on(self._device):
            message = (
                f"{has}, and none for the {self._name}. It would install and import, then fail with {self._failure}."
            )
            if self._build.is_on_the_side:
                message = f"{has}, and none for the {self._name}. "
                message += "The packages that require it need its kernels only for some work."
                return self._finding(message, code, certain=False)
            if self._build.known.optional_kernels:
                message = f"{has}, and none for the {self._name}. It would run without those kernels."
            return self._finding(message, code, certain=not self._build.known.optional_kernels)
        if counts[Fit.NONE] * 2 > counts.total():
            message = f"Most of its kernels ({counts[Fit.NONE]} of {counts.total()} groups) have no code for the "
            return self._finding(f"{message}{self._name}, and fail with {self._failure}.", code, certain=False)
        if counts[Fit.DOUBTFUL] * 2 > counts.total():
            message = f"{has}, and none of its own for the {self._name}. Such CUDA 13 builds are reported to run on it."
            return self._finding(message, code, certain=False)
        return None

    def below_toolkit(self) -> Finding | None:
        if self._toolkit_range is None or self._device.arch.capability >= (lowest := self._toolkit_range[0]):
            return None
        message = f"It is built with {self._built_for.label}, which has no code for GPUs below sm_{lowest}. "
        message += f"On the {self._name} it would install, then fail with {self._failure}."
        return self._finding(message, self._built_for)

    def below_floor(self) -> Finding | None:
        if self._built_for.runtime is not Runtime.CUDA:
            return None
        floor, arch = self._build.need(MinArch), self._device.arch
        if floor and not floor.runs_on(self._device):
            message = f"This release needs {floor.arch} or newer, and so does not support the {self._name}."
            return self._finding(message, floor)
        if cuda.is_tegra(arch.name) and tables.in_group(self._build.package.name, "server_arm_only"):
            message = f"This wheel is built for Arm servers, and has no code for the Jetson's {arch}."
            return self._finding(message, self._built_for, certain=False)
        return None

    def above_toolkit(self) -> Finding | None:
        """A cubin runs on later minors of its major, so only a newer major is out of reach."""
        if (
            self._build.is_runtime
            or not self._toolkit_range
            or self._device.arch.family <= self._toolkit_range[1] // 10
        ):
            return None
        message = f"It is built with {self._built_for.label}, which is older than the {self._name}. It runs only "
        message += "if it holds PTX, and its binaries did not show whether it does."
        return self._finding(message, self._built_for, certain=False)

    def unknown_amd_targets(self) -> Finding | None:
        if self._built_for.runtime is not Runtime.ROCM or self._build.is_runtime or self._build.known.compiles:
            return None
        return self._build.note(Cause(Topic.UNKNOWN_TARGETS), "Its list of supported AMD GPUs is not known.")

    def _ptx_too_new(self, code: GpuCode) -> Finding:
        runs_in_part = code.runs_on(self._device)
        isa = max(target.isa for group in code.groups for target in group.targets)
        toolkit = cuda.toolkit_of(isa)
        reaches = "Some of its kernels reach" if runs_in_part else "It reaches"
        origin = f" from CUDA {dotted(toolkit)}" if toolkit else ""
        message = (
            f"{reaches} the {self._name} only as PTX {dotted(isa)}{origin}, and the driver compiles PTX up to "
            f'{dotted(self._device.ptx_isa or ())}. That fails with "the provided PTX was compiled with an '
            'unsupported toolchain".'
        )
        return self._build.finding(Code.PTX_TOO_NEW, Cause(Topic.PTX), message, code, certain=not runs_in_part)

    def _finding(self, message: str, because: Need, *, certain: bool = True) -> Finding:
        return self._build.finding(
            Code.GPU_ARCH, Cause(Topic.GPU, self._device.arch), message, because, certain=certain
        )
