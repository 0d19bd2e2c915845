"""Words the problems of a run as a whole."""

from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.run import InternalError, PythonRefused
from gpucheck.rules.problems.base import error, explain
from gpucheck.text import clip, dotted


@explain.register
def _python_refused(problem: PythonRefused, machine: Machine) -> Iterator[Finding]:
    message = f"The project requires Python {problem.required}, and the environment has {dotted(problem.python)}."
    yield error(problem, Code.PYTHON_VERSION, message)


@explain.register
def _internal_error(problem: InternalError, machine: Machine) -> Iterator[Finding]:
    message = f"gpucheck failed with {problem.kind}: {clip(problem.detail)}. Please report this, with -v."
    yield error(problem, Code.UNREADABLE, message)
