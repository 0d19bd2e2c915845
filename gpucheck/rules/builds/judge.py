"""Turns the checks of a build into findings."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity, error_if
from gpucheck.model.machine import Machine
from gpucheck.model.problems.pypi import SdistChosen, SourceBuild
from gpucheck.rules.builds import gpu_switch, prebuilt, setup_faults, standard, targets, tool_faults, wording
from gpucheck.rules.builds.build import Build, Fault, NvccUse
from gpucheck.rules.builds.prebuilt import Prebuilt, Presence
from gpucheck.rules.problems.base import error
from gpucheck.values import Release

_SIGNS = {
    "source-file": "it holds {}",
    "backend": "its build backend is {}",
    "extension-modules": "its setup.py declares extension modules",
    "platform-wheels": "its releases have platform wheels",
    "gpu-name": "its name is that of a GPU package",
    "unread": "it is too large to read whole",
}
_FAILS = "The build would fail."


def of_pure_sdist(problem: SdistChosen, machine: Machine) -> Iterator[Finding]:
    build = Build(problem, machine)
    return (_finding(problem, fault) for fault in setup_faults.check(build))


def of_native_sdist(problem: SourceBuild, machine: Machine) -> Iterator[Finding]:
    build = Build(problem, machine)
    early = list(setup_faults.check(build))
    wheel = prebuilt.wheel(build)
    late = [] if wheel and wheel.presence is Presence.YES else list(_compile_faults(build, early))
    if wheel and any(fault.kind == "standard" and fault.is_certain for fault in late):
        wheel = wheel._replace(presence=Presence.NO)  # Its makers could not have compiled it either.
    yield from (_finding(problem, fault) for fault in early)
    yield from (_finding(problem, fault, _condition(build, fault, wheel)) for fault in late)
    yield from (_finding(problem, fault) for fault in _after_the_build(build, wheel))
    left_out = gpu_switch.left_out(build)
    if left_out and machine.cards:
        warning = error(problem, Code.BUILD_TOOLCHAIN, left_out, problem.file)
        yield replace(warning, severity=Severity.WARNING, cause=Cause(Topic.GPU_LEFT_OUT, problem.package))
    yield _source_only(build, problem, wheel, left_out)


def _compile_faults(build: Build, early: list[Fault]) -> Iterator[Fault]:
    if build.nvcc_use is NvccUse.AT_RUN_TIME and not build.machine.gpus_of("nvidia"):
        return
    calls_nvcc = build.nvcc_use not in (NvccUse.NO, NvccUse.UNKNOWN)
    if calls_nvcc or build.trace.extensions or build.uses_cmake:
        yield from tool_faults.no_compiler(build)
    yield from standard.of_its_flags(build)
    yield from standard.of_the_tools(build)
    if calls_nvcc and all(fault.kind == "isolation" for fault in early):
        yield from tool_faults.of_nvcc(build)
        yield from targets.check(build)


def _condition(build: Build, fault: Fault, wheel: Prebuilt | None) -> str:
    """Return what has to happen for a fault of compiling to matter; empty if it surely does."""
    if build.nvcc_use is NvccUse.AT_RUN_TIME:
        return "Its kernels would fail to compile on first use."
    if wheel and wheel.presence is not Presence.NO:
        return "Without that prebuilt wheel, the build would fail."
    is_compiled = build.uses_cmake or any(one.is_surely_built for one in build.trace.extensions)
    is_of_any_compiler = fault.kind in ("no-compiler", "standard", "standard-tools")
    is_sure = build.nvcc_use is NvccUse.SURELY or (is_of_any_compiler and is_compiled)
    return "" if is_sure else "If it compiles its extension, the build would fail."


def _after_the_build(build: Build, wheel: Prebuilt | None) -> Iterator[Fault]:
    if wheel:
        yield from prebuilt.for_another_cuda(build, wheel)
    torch, afterwards = build.torch, build.setting.torch_afterwards
    if torch and afterwards and build.setting.has_torch and build.trace.extensions and build.recipe.torch_included_by:
        if torch.release.series != Release.parse(afterwards).series:
            reason = f"It would be built against {build.torch_label}, and then run beside torch {afterwards}."
            remedy = 'Expect "undefined symbol". Install that torch first, then this with --no-build-isolation.'
            yield Fault("other-torch", reason, remedy, is_certain=False, code=Code.TORCH_ABI)


def _finding(problem: SdistChosen, fault: Fault, condition: str = "") -> Finding:
    is_error = fault.is_certain and not condition
    outcome = fault.outcome or condition or (_FAILS if is_error else "The build may fail.")
    sentences = (outcome if fault.code is Code.BUILD_TOOLCHAIN else "", fault.reason, fault.remedy)
    finding = error(problem, fault.code, " ".join(filter(None, sentences)), problem.file)
    return replace(finding, severity=error_if(is_error), cause=Cause(Topic.BUILD_TOOLS, (problem.package, fault.kind)))


def _source_only(build: Build, problem: SourceBuild, wheel: Prebuilt | None, left_out: str | None) -> Finding:
    sentences = ["It has no wheel for the machine, so the installer would build it from its sdist."]
    if wheel:
        sentences.append(wheel.sentence)
    if not wheel or wheel.presence is not Presence.YES:
        sentences.append(prebuilt.where_to_find_one(build) if wheel else "")
        sentences.append(wording.needs(build, problem, is_gpu_left_out=bool(left_out)))
    if left_out and not build.machine.cards:
        sentences.append(left_out)
    if build.setting.is_isolated is False and build.setting.has_torch is None and build.trace.extensions:
        sentences.append(f"That is with {build.torch_label} installed beforehand, which was not checked.")
        sentences.append("" if build.torch else "Name its version among the targets to check the build against it.")
    evidence = [problem.file, _SIGNS[problem.sign.kind].format(problem.sign.name)]
    evidence += ["only its start was read"] if problem.is_partly_read and problem.sign.kind != "unread" else []
    return replace(error(problem, Code.SOURCE_ONLY, " ".join(filter(None, sentences)), *evidence), buildable=True)
