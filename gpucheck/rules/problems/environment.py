"""Words the problems of an environment as it is installed."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.problems.environment import (
    DamagedInstall,
    InstalledElsewhere,
    NothingInstalled,
    NotInstalled,
    RequirementNotParsed,
    UnmetOnTheSide,
    UnmetRequirements,
)
from gpucheck.rules.problems.base import error, explain, not_checked, warning
from gpucheck.text import clip, listed


@explain.register
def _nothing_installed(problem: NothingInstalled, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Nothing is installed in this environment.")


@explain.register
def _damaged_install(problem: DamagedInstall, machine: Machine) -> Iterator[Finding]:
    finding = warning(problem, Code.UNREADABLE, f"{problem.place}: {problem.reason}.")
    # One kind of damage is told once, whichever packages have it.
    yield replace(finding, cause=replace(problem, package=None, place=""))


@explain.register
def _not_installed(problem: NotInstalled, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, f"{problem.requirement} is not installed.")


@explain.register
def _installed_elsewhere(problem: InstalledElsewhere, machine: Machine) -> Iterator[Finding]:
    message = f"The environment was installed on {problem.platform.label}, and the machine is {machine.platform.label}."
    if problem.platform.os != machine.platform.os:
        yield error(problem, Code.OS, message)
    if problem.platform.arch != machine.platform.arch:
        yield error(problem, Code.CPU_ARCH, message)


@explain.register
def _unmet_requirements(problem: UnmetRequirements, machine: Machine) -> Iterator[Finding]:
    # Many a working environment is built with --no-deps, so this is an error only for a package asked about.
    finding = error if problem.is_named else warning
    if problem.absent:
        verb = "is" if len(problem.absent) == 1 else "are"
        yield finding(problem, Code.NOT_FOUND, f"It requires {listed(problem.absent, 3)}, which {verb} not installed.")
    if problem.other_versions:
        unmet = (f"{requirement} (not {version})" for requirement, version in problem.other_versions)
        yield finding(problem, Code.CONFLICT, f"It requires {listed(unmet, 3)}.")


@explain.register
def _unmet_on_the_side(problem: UnmetOnTheSide, machine: Machine) -> Iterator[Finding]:
    return (replace(finding, severity=Severity.NOTE) for finding in _unmet_requirements(problem, machine))


@explain.register
def _requirement_not_parsed(problem: RequirementNotParsed, machine: Machine) -> Iterator[Finding]:
    message = f"Its metadata is invalid: {clip(problem.requirement, 80)} is no valid requirement, so it was left out."
    yield warning(problem, Code.UNREADABLE, message)
