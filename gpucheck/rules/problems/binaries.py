"""Words why the libraries of a package were not read."""

from collections.abc import Iterator

from gpucheck.model.finding import Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.binaries import AllowanceSpent, BinariesOffline, BinariesOutOfReach, InspectionOff
from gpucheck.rules.problems.base import explain, not_checked
from gpucheck.text import size_text


@explain.register
def _inspection_off(problem: InspectionOff, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its binaries were not read (--inspect never).")


@explain.register
def _allowance_spent(problem: AllowanceSpent, machine: Machine) -> Iterator[Finding]:
    reason = f"a run reads at most {size_text(problem.allowance)} of binaries, unless it has --inspect full"
    yield not_checked(problem, f"Its binaries were not read: {reason}.")


@explain.register
def _offline(problem: BinariesOffline, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its binaries were not read: this run is offline.")


@explain.register
def _out_of_reach(problem: BinariesOutOfReach, machine: Machine) -> Iterator[Finding]:
    reason = f"{problem.local_file}: {problem.reason}" if problem.local_file else problem.reason
    yield not_checked(problem, f"Its binaries were not read: {reason}.")
