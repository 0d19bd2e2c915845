"""Evaluates the plans that a search for fixes tries, and tells what each trial has left unread."""

from collections.abc import Collection, Hashable, Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from gpucheck.evaluate import Evaluator, installer_view
from gpucheck.fixes import allowance
from gpucheck.fixes.allowance import Allowance
from gpucheck.fixes.relocking import relocked
from gpucheck.install import steps
from gpucheck.install.environment import Environment
from gpucheck.model.facts import Facts
from gpucheck.model.finding import Verdict
from gpucheck.model.machine import Machine
from gpucheck.model.plan import Plan
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.binaries import AllowanceSpent, BinariesOffline, BinariesOutOfReach
from gpucheck.model.report import Result
from gpucheck.pypi.candidate import Veto
from gpucheck.tasks import Memo
from gpucheck.text import listed, size_text


class Trial(NamedTuple):
    """The result of a plan, and what it rests on."""

    result: Result
    problems: tuple[Problem, ...]
    is_shallow: bool  # The search's allowance did not cover its binaries.
    builds: tuple[str, ...] = ()  # the source builds that were let pass

    def may_be_read_later(self, named: Iterable[str]) -> bool:
        """A file that is damaged or gone would be so next time too, and a page that went unread shows no release."""
        failed = [problem for problem in self.problems if isinstance(problem, FetchFailed)]
        is_lasting = any(one.is_damaged or one.is_gone for one in failed)
        return not is_lasting and all(name in self.result.install for name in named)

    def doubt(self, arriving: Collection[str]) -> str | None:
        """Say in a sentence why its passing proves too little. `arriving` names the packages that a fix brings."""
        if unknown := next((f for f in self.result.findings if f.verdict is Verdict.UNKNOWN), None):
            return f"It could not be checked in full: {unknown.message}"
        if self.builds:
            return f"{listed(self.builds, 3)} would still have to be built from source."
        if self.is_shallow:
            return f"Its binaries were not read: the search's allowance of {size_text(allowance.MAX_BYTES)} is spent."
        if names := [one.package or "" for one in self.problems if isinstance(one, BinariesOffline)]:
            return f"The binaries of {listed(names, 2)} were not read: this run is offline."
        # What stays, and was out of reach before, is no more in doubt than it is in any verdict.
        for problem in (one for one in self.problems if one.package in arriving):
            if isinstance(problem, AllowanceSpent):
                return f"The binaries of {problem.package} were not read: a run's allowance would be spent."
            if isinstance(problem, BinariesOutOfReach):
                return f"The binaries of {problem.package} were not read: {problem.reason}."
        return None


class _Examined(NamedTuple):
    environment: Environment
    facts: Facts
    is_shallow: bool = False


class Trials:
    """The trials of one run, on all its machines."""

    def __init__(self, evaluator: Evaluator, results: Iterable[Result]) -> None:
        self.evaluator = evaluator
        self.machine_files: Memo[dict[str, list[str | None]]] = Memo()  # Each fix's command names some of them.
        self._allowances: dict[Hashable, Allowance] = {}
        self._examined: Memo[_Examined] = Memo()
        self._relocked: Memo[tuple[Plan, object]] = Memo()
        self._let_pass: Collection[str] = ()
        for result in results:
            self._allowance(result.machine).exempt(result.packages)

    def beside_builds_of(self, names: Collection[str]) -> "Trials":
        """Return trials in which it is no fault that these packages are built from source."""
        lenient = copy(self)
        lenient._let_pass = names
        return lenient

    def relocked(self, plan: Plan, project: Plan | None, result: Result) -> Plan:
        """Return a plan that resolves in place of its lock files. Machines with the same packages share it."""
        inputs = (plan, project, result.packages)  # They are kept, so that nothing else comes to have their identity.
        key = (*map(id, inputs), installer_view(result.machine, plan))
        return self._relocked.get(key, lambda: (relocked(plan, project, result, self.evaluator.context), inputs))[0]

    def explore(
        self, plan: Plan, machine: Machine, veto: Veto | None = None, uninstalled: frozenset[str] = frozenset()
    ) -> Trial:
        """A step of a search, for which it counts whether a plan works, and not why it fails."""
        veto = veto and self._allowance(machine).counting(veto)
        environment = steps.run(plan, machine, self.evaluator.context, explain=False, veto=veto)
        return self._judged(self._examine(environment, uninstalled), machine)

    def by_metadata(self, plan: Plan, machine: Machine) -> Trial:
        """A step of a search that reads no binaries, and so costs little."""
        environment = steps.run(plan, machine, self.evaluator.context, explain=False)
        return self._judged(_Examined(environment, self.evaluator.gather(environment, machine, "never")), machine)

    def afresh(self, plan: Plan, machine: Machine, uninstalled: frozenset[str] = frozenset()) -> Trial:
        """What a new run would say of a plan. Machines that an installer cannot tell apart share the work."""
        examined = self._examined.get(
            (plan, uninstalled, installer_view(machine, plan)),
            lambda: self._examine(steps.run(plan, machine, self.evaluator.context), uninstalled),
        )
        return self._judged(examined, machine)

    def _examine(self, environment: Environment, uninstalled: frozenset[str]) -> _Examined:
        allowed = self._allowance(environment.machine)
        is_shallow = not environment.has_failed and not allowed.pay_for(environment.packages)
        depth = "never" if is_shallow or environment.has_failed else self.evaluator.request.inspect
        facts = self.evaluator.gather(environment, environment.machine, depth, uninstalled)
        return _Examined(environment, facts, is_shallow)

    def _judged(self, examined: _Examined, machine: Machine) -> Trial:
        environment, facts, is_shallow = examined
        result = self.evaluator.judged(environment, facts, machine)
        builds = tuple(name for name in source_builds(result) if name in self._let_pass)
        return Trial(without_builds(result, builds), facts.problems, is_shallow, builds)

    def _allowance(self, machine: Machine) -> Allowance:
        new = Allowance(self.evaluator.files, self.evaluator.request.inspect)
        return self._allowances.setdefault((machine.python, machine.platform), new)


def source_builds(result: Result) -> list[str]:
    return list(dict.fromkeys(name for f in result.findings if f.verdict is Verdict.NEEDS_BUILD for name in f.packages))


def without_builds(result: Result, names: Collection[str]) -> Result:
    kept = (f for f in result.findings if f.verdict is not Verdict.NEEDS_BUILD or not set(f.packages) <= set(names))
    return replace(result, findings=tuple(kept)) if names else result
