"""Words why a tool cannot lock a project, or cannot install its lock on this machine."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import OS_NAMES, Machine
from gpucheck.model.problems import locking
from gpucheck.rules.problems.base import error, explain, not_checked
from gpucheck.text import clip, dotted, listed

_TOOLS = {"uv": "uv", "poetry": "Poetry", "pdm": "PDM"}


@explain.register
def _cannot_lock(problem: locking.CannotLock, machine: Machine) -> Iterator[Finding]:
    what = "the project" if problem.tool == "pdm" else "every extra and group"  # PDM locks only those that it installs.
    opening = f"{_TOOLS[problem.tool]} locks {what} for every platform and Python before it installs"
    place = _where(problem.where)
    for finding in explain(problem.reason, machine):
        message = f"{opening}, and fails{' ' if place else ''}{place}. {finding.message}"
        yield replace(finding, message=message, cause=problem)


def _where(where: locking.Where) -> str:
    words = [f"for Python {_python(where.python)}"] if where.python else []
    if where.systems is not None:
        words.append(f"on {listed([OS_NAMES[name] for name in where.systems], last='or') or 'a rarer system'}")
    if where.parts:
        words.append(f"with {listed(f'the {part.kind} {part.name}' for part in where.parts)}")
    return " ".join(words)


def _python(version: tuple[int, ...]) -> str:
    return dotted(version if any(version[2:]) else version[:2])


@explain.register
def _locked_for_others(problem: locking.LockedForOthers, machine: Machine) -> Iterator[Finding]:
    why = f"{_TOOLS[problem.tool]} locks {problem.version} whether or not it fits, and does not fall back."
    for finding in explain(problem.reason, machine):
        yield replace(finding, message=f"{finding.message} {why}", location=problem.location, cause=problem)


@explain.register
def _python_left_out(problem: locking.PythonLeftOut, machine: Machine) -> Iterator[Finding]:
    needs = f"{problem.package} {problem.version} needs Python {clip(problem.requires, 60)}"
    message = f"{needs}, and the project allows {_python(problem.python)}. Narrow the project's requires-python."
    yield error(problem, Code.PYTHON_VERSION, message)


@explain.register
def _no_file_for_pythons(problem: locking.NoFileForPythons, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.package} {problem.version} has no file for any Python that the project allows."
    yield error(problem, Code.PYTHON_VERSION, message)


@explain.register
def _no_wheel_for_environment(problem: locking.NoWheelForEnvironment, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.package} {problem.version} has no wheel where {problem.marker}, which the project asks for."
    yield error(problem, Code.OS, message)


@explain.register
def _origins_clash(problem: locking.OriginsClash, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, f"{problem.package} is required from both {listed(problem.places)}.")


@explain.register
def _url_in_metadata(problem: locking.UrlInMetadata, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.parent} requires it by URL, which the installer follows only if you name that URL yourself."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _built_to_lock(problem: locking.BuiltToLock, machine: Machine) -> Iterator[Finding]:
    message = "It is not installed here, but locking builds its sdist to learn what it requires. That was not checked."
    yield not_checked(problem, message)


@explain.register
def _not_modelled(problem: locking.LockingNotModelled, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"With {problem.setting}, the project was resolved for this machine alone.")
