"""The function that words problems, and the forms that its findings take."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import singledispatch
from importlib import import_module

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.problems.base import FetchFailed, PlaceSkipped, Problem, VersionsUnsettled


@singledispatch
def explain(problem: Problem, machine: Machine) -> Iterable[Finding]:
    """Return the findings for a problem. Each kind of problem registers its own wording."""
    # A module of wordings is imported when one of its problems is first met. All of them would take 40 ms.
    kind = type(problem)
    import_module(f"{__package__}.{kind.__module__.rpartition('.')[2]}")
    wording = explain.dispatch(kind)
    if wording is explain.dispatch(object):
        raise NotImplementedError(f"{kind.__name__} has no wording")
    return wording(problem, machine)


def error(problem: Problem, code: Code, message: str, *evidence: str) -> Finding:
    return Finding(
        code=code, message=message, package=problem.package, location=problem.location, evidence=evidence, cause=problem
    )


def warning(problem: Problem, code: Code, message: str, *evidence: str) -> Finding:
    return replace(error(problem, code, message, *evidence), severity=Severity.WARNING)


def not_checked(problem: Problem, message: str) -> Finding:
    """A note on what was left out. Its cause omits the package, so that a report tells it once for all of them."""
    cause = replace(problem, package=None)
    return replace(error(problem, Code.NOT_CHECKED, message), severity=Severity.NOTE, cause=cause)


@explain.register
def _fetch_failed(problem: FetchFailed, machine: Machine) -> Iterator[Finding]:
    code = Code.UNREADABLE if problem.is_damaged else Code.UNREACHABLE
    failure = f"{problem.place} could not be read: {problem.reason}" if problem.place else problem.reason
    message = f"{failure}. {_next_step(problem)}"
    # One outage is told once, whichever files it hit. Each place that pip passes over is told.
    outage = FetchFailed(place="", reason=problem.reason)
    cause = problem if isinstance(problem, PlaceSkipped) else outage
    yield replace(error(problem, code, message), cause=cause)


def _next_step(problem: FetchFailed) -> str:
    if not problem.place:
        return "Pin more versions, or try again."
    if problem.is_offline:
        return "Run gpucheck once without --offline, to fill the cache."
    if problem.needs_login:
        return "Put the login in the URL, in ~/.netrc or in keyring."
    if not (problem.is_fault or problem.is_damaged):
        return "Name the index that has it, with --index-url."
    if "://" not in problem.place:
        return "Check the file, or get it again."
    if problem.is_gone:
        return "Check the address."
    if problem.is_damaged:
        return "Check the address and any proxy, or try another index."
    return "Check the address, the network and any proxy, and try again."


@explain.register
def _versions_unsettled(problem: VersionsUnsettled, machine: Machine) -> Iterable[Finding]:
    return ()  # It only tells which other findings are in doubt.
