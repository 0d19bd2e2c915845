"""Words the problems of packages that are known by name and version alone."""

from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.listed import NothingListed, NotListed, OnlyListed
from gpucheck.rules.problems.base import error, explain, not_checked


@explain.register
def _nothing_listed(problem: NothingListed, machine: Machine) -> Iterator[Finding]:
    message = "The report lists no packages. Ask for the output of `python -m torch.utils.collect_env`."
    yield error(problem, Code.NOT_CHECKED, message)


@explain.register
def _not_listed(problem: NotListed, machine: Machine) -> Iterator[Finding]:
    yield error(
        problem,
        Code.NOT_CHECKED,
        "It is not in the report, which lists only some packages. Ask for its version, and check that.",
    )


@explain.register
def _only_listed(problem: OnlyListed, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its files were not read: it is judged by its version and gpucheck's tables.")
