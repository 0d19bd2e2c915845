"""Words the problems of solving conda specs, and of the records that come of it."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.problems import conda
from gpucheck.rules.compatibility.wording import CODES, built_for
from gpucheck.rules.problems.base import error, explain, not_checked, warning
from gpucheck.text import clip, listed

_MAX_MESSAGE = 400  # It can quote a channel's metadata.


@explain.register
def _dependencies_not_solved(problem: conda.DependenciesNotSolved, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its dependencies were not checked; for that, name it as channel::name, not as a file.")


@explain.register
def _only_in_repodata(problem: conda.OnlyInRepodata, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its file is not in the channel's folder, so only its entry in repodata was checked.")


@explain.register
def _channels_skipped(problem: conda.ChannelsSkipped, machine: Machine) -> Iterator[Finding]:
    message = f"The address of the channel {listed(problem.names)} is not known; set default_channels in .condarc."
    if isinstance(problem, conda.ChannelsUnknown):
        yield error(problem, Code.UNREACHABLE, message)
    else:
        yield not_checked(problem, message)


@explain.register
def _record_does_not_fit(problem: conda.RecordDoesNotFit, machine: Machine) -> Iterator[Finding]:
    evidence = [problem.file] if problem.file else []
    finding = error(problem, CODES[problem.mismatch.aspect], built_for(problem.mismatch), *evidence)
    # The cause is the machine's OS, libc or Python, so a record and those that it pulls in share a finding.
    yield replace(finding, cause=problem.mismatch.aspect)


@explain.register
def _not_for_this_python(problem: conda.NotForThisPython, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.PYTHON_VERSION, f"The channels cannot solve it with {machine.python.label}.")


@explain.register
def _brings_other_python(problem: conda.BringsOtherPython, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.tool} brings its own {machine.python.label}, so that is checked, not {problem.given}."
    yield warning(problem, Code.PYTHON_VERSION, message)


@explain.register
def _no_build_for_python(problem: conda.NoBuildForPython, machine: Machine) -> Iterator[Finding]:
    yield error(
        problem, Code.PYTHON_VERSION, f"The channels have no build of {problem.spec} for {problem.python_spec}."
    )


@explain.register
def _needs_other_os(problem: conda.NeedsOtherOs, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.OS, f"It is not for this OS: it needs {problem.virtual_package}.")


@explain.register
def _unsolved(problem: conda.Unsolved, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, "conda cannot solve it.")


@explain.register
def _own_dependencies_conflict(problem: conda.OwnDependenciesConflict, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, "Its own dependencies conflict. -v shows the solver's account.")


@explain.register
def _no_such_package(problem: conda.NoSuchPackage, machine: Machine) -> Iterator[Finding]:
    opening = f"{problem.channel} has no" if problem.channel else "No channel has a"
    yield error(problem, Code.NOT_FOUND, f"{opening} package named {problem.package}.")


@explain.register
def _no_build_matches(problem: conda.NoBuildMatches, machine: Machine) -> Iterator[Finding]:
    message = f"No build matches {problem.spec}. The newest releases are {listed(problem.newest)}."
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _hidden_by_priority(problem: conda.HiddenByPriority, machine: Machine) -> Iterator[Finding]:
    message = (
        f"Strict channel priority takes {problem.package} only from {problem.first}, "
        f"and the build for {problem.spec} is in a later channel. Put that channel first."
    )
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _dependencies_missing(problem: conda.DependenciesMissing, machine: Machine) -> Iterator[Finding]:
    message = f"It needs {listed(problem.missing, 3, 'or')}, which no channel has for {problem.subdir}."
    yield error(problem, Code.NOT_FOUND, clip(message, _MAX_MESSAGE))


@explain.register
def _specs_conflict(problem: conda.SpecsConflict, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, f"{listed(problem.specs)} cannot be installed together; -v shows why.")


@explain.register
def _cuda_hidden(problem: conda.CudaHidden, machine: Machine) -> Iterator[Finding]:
    if problem.is_in_image and not problem.override:
        cause = "no GPU is visible while an image builds"
    else:
        cause = f"CONDA_OVERRIDE_CUDA is {problem.override or 'empty'}"
    advice = f"Set CONDA_OVERRIDE_CUDA={problem.suggested} for this command."
    code = Code.DRIVER_TOO_OLD if problem.override else Code.NO_GPU
    yield error(
        problem, code, f"It is refused by conda, which sees no CUDA driver that fits (__cuda): {cause}. {advice}"
    )


@explain.register
def _cuda_build_passed_over(problem: conda.CudaBuildPassedOver, machine: Machine) -> Iterator[Finding]:
    if machine.gpus_of("nvidia"):
        message = (
            "conda passes over its CUDA build, since no GPU is visible while an image builds. "
            f"Set CONDA_OVERRIDE_CUDA={machine.cuda or '12.0'} for this command."
        )
        yield replace(error(problem, Code.CPU_ONLY, message), severity=Severity.NOTE)
