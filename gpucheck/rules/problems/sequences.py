"""Words the problems between the commands of a script or Dockerfile."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.finding import Code, Finding, error_if
from gpucheck.model.machine import Machine
from gpucheck.model.problems.sequences import (
    EnvironmentNotJudged,
    FailureTolerated,
    FilesTaken,
    NotFollowed,
    RequestUndone,
    RequirementUndone,
)
from gpucheck.rules.history import TO_SETTLE_UNFOLLOWED, quoted, quoted_with_place
from gpucheck.rules.problems.base import error, explain, not_checked, warning


@explain.register
def _not_followed(problem: NotFollowed, machine: Machine) -> Iterator[Finding]:
    message = f"{quoted(problem.text)} was not followed: {problem.reason}."
    if problem.changes_packages:
        outcome = "So what is installed is not known." if problem.is_all else "It may change any package."
        outcome += f" {TO_SETTLE_UNFOLLOWED}" if problem.is_all else ""
        yield replace(error(problem, Code.NOT_CHECKED, f"{message} {outcome}"), severity=error_if(problem.is_all))
    else:
        yield not_checked(problem, f"{message} It may add libraries and tools." if problem.changes_system else message)


@explain.register
def _failure_tolerated(problem: FailureTolerated, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"{quoted(problem.text)} would fail, and the script goes on without it.")


@explain.register
def _environment_not_judged(problem: EnvironmentNotJudged, machine: Machine) -> Iterator[Finding]:
    own, judged = (name or "the interpreter's own environment" for name in (problem.environment, problem.judged))
    yield not_checked(problem, f"The verdict is for {judged}; {own} was checked only for whether it installs.")


@explain.register
def _request_undone(problem: RequestUndone, machine: Machine) -> Iterator[Finding]:
    message = (
        f"{quoted_with_place(problem.asked_on)} asks for {problem.requirement}, "
        f"and {quoted_with_place(problem.undone_on)} replaces it with {problem.version}. "
        "To keep it, have that command ask for it too."
    )
    yield warning(problem, Code.CONFLICT, message)


@explain.register
def _requirement_undone(problem: RequirementUndone, machine: Machine) -> Iterator[Finding]:
    outcome = f"replaces that with {problem.version}" if problem.version else "removes that"
    origin = f"comes with {quoted_with_place(problem.installed_on)}" if problem.installed_on else "is installed"
    message = f"It {origin}, and requires {problem.requirement}. {quoted_with_place(problem.undone_on)} {outcome}."
    yield replace(warning(problem, Code.CONFLICT, message), also=problem.others)


@explain.register
def _files_taken(problem: FilesTaken, machine: Machine) -> Iterator[Finding]:
    message = (
        f"It and {problem.other} write the same files, and {quoted_with_place(problem.removed_on)} "
        f"deletes them. It stays listed as installed, and would fail to load. Uninstall both, and then install "
        f"{problem.package} again."
    )
    yield error(problem, Code.CONFLICT, message)
