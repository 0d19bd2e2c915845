"""Tries changes to the user's plan, and decides which of them work."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement

from gpucheck.errors import GpucheckError
from gpucheck.fixes import in_place, sequences
from gpucheck.fixes.change import Change, Proposal, edits_between, with_requirements
from gpucheck.fixes.situation import Situation, errors_of
from gpucheck.fixes.trials import Trial, Trials, source_builds, without_builds
from gpucheck.model.finding import Code, Severity, Verdict
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.plan import LockSync, PipInstall, Plan, Step
from gpucheck.model.report import FixKind, Result
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.pypi.candidate import Veto

MAX_TARGETS = 400
Accepts = Callable[[Result], bool]


class Outcome(NamedTuple):
    """What becomes of a change on one machine."""

    case: "Case"
    change: Change
    result: Result
    works: bool
    doubt: str | None  # why that could not be checked in full


class Case(Situation):
    """A machine's result, with the means to try changes on it, and on the `others` that a fix has to serve too."""

    def __init__(self, trials: Trials, plan: Plan, result: Result, project: Plan | None = None) -> None:
        """`project` is the plan of the project that the lock file in `plan` was made from."""
        super().__init__(plan, result)
        self.trials = trials
        self.evaluator = trials.evaluator
        self.request = trials.evaluator.request
        self.others: Sequence[Case] = ()
        self.origin = self  # as the user has it, before `serving` and `after`
        self._project = project
        self._made = Change()
        self._outcomes: dict[Change, Outcome] = {}

    def serving(self, cases: Iterable["Case"]) -> "Case":
        """Return this case, for a search whose fixes must work on the machines of those too."""
        wider = copy(self)
        wider.others = [case for case in cases if case is not self.origin]
        return wider

    def after(self, failure: Outcome) -> "Case":
        """Return the case of a change that was not enough, for a search that goes on from it."""
        narrower = failure.case.serving([self.origin, *self.others])
        narrower.result, narrower._made = failure.result, failure.change
        return narrower

    def on(self, machine: Machine) -> "Case":
        """Return the case of the user's plan on another machine, such as this one with a setting changed."""
        return Case(self.trials, self.plan, self.trials.afresh(self.plan, machine).result, self._project)

    def beside_builds(self) -> "Case | None":
        """Return the case of its other faults, where packages are also built from source."""
        names = source_builds(self.result)
        if not names or self.result.verdict is not Verdict.INCOMPATIBLE or self.others:
            return None
        return Case(self.trials.beside_builds_of(names), self.plan, without_builds(self.result, names), self._project)

    @property
    def machines(self) -> tuple[Machine, ...]:
        return (self.machine, *(other.machine for other in self.others))

    @property
    def culprits(self) -> set[str]:
        """The names of the packages at fault on any of the machines, and of those that pull them in."""
        names = {name for finding in self.faults for name in (*finding.chain, *finding.also)}
        if self.having(Code.TORCH_ABI):
            names.add("torch")
        names |= {parent for name in names if name in self.install for parent in self.install[name].chain}
        return names.union(*(other.culprits for other in self.others if not other.result.passes))

    @property
    def pip(self) -> PipInstall:
        """The step that a fix changes. For a lock file it resolves the project again."""
        own = next(iter(self.origin._resolving.steps_of(PipInstall)), PipInstall((), self.plan.sources))
        return sequences.as_one_step(self.plan, own) if self.spans_commands else own

    @cached_property
    def spans_commands(self) -> bool:
        """Whether the requirements are those of all the pip commands of a sequence."""
        return not self.is_partial and bool(sequences.pip_steps(self.plan))

    @property
    def requirements(self) -> list[UserRequirement]:
        """What a fix may change: the requirements that apply here. In an environment, the packages at fault."""
        return self._applying(self._changed_by(self._made))

    def _applying(self, requirements: Iterable[UserRequirement]) -> list[UserRequirement]:
        """Poetry's requirements of an extra carry it as a marker."""
        markers, extras = Markers(self.machine), self.pip.chosen_extras
        return [one for one in requirements if markers.holds_in_lock(str(one.requirement.marker or ""), extras)]

    @cached_property
    def _resolving(self) -> Plan:
        if self.plan.steps_of(LockSync):
            return self.trials.relocked(self.plan, self._project, self.result)
        if not self.is_installed:
            return self.plan
        wheels = [p for p in self.packages_of(self.faults) if p.ecosystem == "pypi" and not p.is_project]
        chosen = [package for package in wheels if not package.is_runtime] or wheels[:1]
        at_fault = tuple(UserRequirement(Requirement(package.name)) for package in chosen)
        return self.plan._replace(steps=(PipInstall(at_fault, self.plan.sources),), starts_empty=False)

    def _changed_by(self, change: Change) -> list[UserRequirement]:
        """Another machine of a fleet may have had other packages of the same lock or environment to start from."""
        own = self.pip.requirements
        foreign = (edit for edit in change.edits if edit.old and edit.old not in own)
        return [*change.applied_to(own), *(e.new for e in foreign if e.old and e.new and e.old.name in self.install)]

    def plan_with(
        self,
        requirements: Sequence[UserRequirement] | None = None,
        specs: Sequence[CondaRequirement] | None = None,
        *,
        is_loose: bool = False,
    ) -> Plan:
        """The user's plan with other requirements or conda specs. In a loose one, no unused extra pins a culprit."""
        wanted = tuple(self.requirements if requirements is None else requirements)
        if len(wanted) > MAX_TARGETS:
            raise GpucheckError(f"more than {MAX_TARGETS} requirements would have to be resolved again")
        if self.spans_commands:
            own = self._applying(self.pip.requirements)
            return sequences.with_all_requirements(self.plan, own, wanted, self.origin.install)
        pip, plan = with_requirements(self.pip, wanted, self.culprits if is_loose else ()), self.origin._resolving
        conda = self.conda._replace(specs=tuple(specs or self.conda.specs))
        if specs and conda.pixi and self.machine.cuda and self.machine.gpus_of("nvidia"):
            workspace = conda.pixi.with_driver(self.machine.cuda, if_silent=bool(self.having(Code.CPU_ONLY)))
            conda = conda._replace(pixi=workspace)  # as the fix's command does
        steps: list[Step] = [conda if s is self.conda else s for s in plan.steps if not isinstance(s, PipInstall)]
        return plan._replace(steps=(*steps, pip) if wanted else tuple(steps))

    def trial(
        self,
        requirements: Sequence[UserRequirement] | None = None,
        specs: Sequence[CondaRequirement] | None = None,
        veto: Veto | None = None,
    ) -> Result:
        """A step of a search, on this machine alone. Only `propose` says that something works."""
        uninstalled = self._uninstalled_by(self._made)
        if veto and self.spans_commands:
            veto = sequences.keeping(self.requirements if requirements is None else requirements, veto)
        return self.trials.explore(
            self.plan_with(requirements, specs, is_loose=True), self.host, veto, uninstalled
        ).result

    def propose(
        self,
        kind: FixKind,
        summary: str,
        requirements: Sequence[UserRequirement] | None = None,
        specs: Sequence[CondaRequirement] = (),
        *,
        accepts: Accepts | None = None,
    ) -> Proposal | None:
        """Return a fix, checked afresh on every machine; None if it fails on one.

        `accepts` takes the place of the test that the warnings at fault are gone.
        """
        change = self.change_to(requirements, specs)
        if self.failure(change, accepts):
            return None
        outcomes = [case.outcome(change) for case in (self.origin, *self.others)]
        doubt = next((outcome.doubt for outcome in outcomes if outcome.doubt), None)
        result = outcomes[0].result
        return Proposal(kind, summary, change, doubt, {name: p.version for name, p in result.install.items()})

    def change_to(
        self, requirements: Sequence[UserRequirement] | None, specs: Sequence[CondaRequirement] = ()
    ) -> Change:
        """Return the change from what the user has to these requirements."""
        if requirements is None:
            return Change(specs=tuple(specs))
        pulled_in = {name for case in (self, self.origin) for name, p in case.install.items() if p.required_by}
        between = sequences.edits_across if self.spans_commands else edits_between
        change = Change(between(self.origin.requirements, requirements, pulled_in), tuple(specs))
        if self.is_installed and change.edits:
            at_fault = self.origin.packages_of(self.origin.faults)
            leftovers = in_place.leftovers(at_fault, self.origin.result, self.origin.outcome(change).result)
            change = change._replace(edits=(*change.edits, *leftovers))
        return change

    def failure(self, change: Change, accepts: Accepts | None = None) -> Outcome | None:
        """Return the outcome on the first machine where a change does not do, if there is one."""
        own = self.origin.outcome(change)
        if not (change.edits or change.specs) or not own.works or not (accepts or self.origin.is_mended)(own.result):
            return own
        return next((outcome for other in self.others if not (outcome := other.outcome(change)).works), None)

    def outcome(self, change: Change) -> Outcome:
        """Check a change on this machine as a new run would. This alone decides whether a fix is `checked`."""
        if change not in self._outcomes:
            plan = self.plan_with(self._changed_by(change), change.specs)
            trial = self.trials.afresh(plan, self.host, self._uninstalled_by(change))
            self._outcomes[change] = Outcome(self, change, trial.result, self._works(change, trial), self._doubt(trial))
        return self._outcomes[change]

    def _uninstalled_by(self, change: Change) -> frozenset[str]:
        """What the command removes first: whatever it drops and finds installed."""
        installed = (package.name for package in self.origin.result.packages if package.installed)
        return change.removed if self.is_installed else change.removed.intersection(installed)

    def _works(self, change: Change, trial: Trial) -> bool:
        result = trial.result
        if self.is_installed and not in_place.is_whole(change, self.packages_of(self.faults), self.result, result):
            return False
        named = (one.name for one in self._applying(edit.new for edit in change.edits if edit.new))
        return self.may_pass(result) and (result.passes or trial.may_be_read_later(named))

    def _doubt(self, trial: Trial) -> str | None:
        interpreter = self.evaluator.context.interpreter
        if (
            self.is_installed
            and self.machine.listed is None
            and interpreter
            and interpreter.python != self.machine.python
        ):
            return "The rest of the environment is for another Python, and was left out."
        before = {package.label for package in self.result.packages}
        return trial.doubt({package.name for package in trial.result.packages if package.label not in before})

    def may_pass(self, trial: Result) -> bool:
        """Whether nothing is known to fail in a trial, and it has not given up the GPU."""
        was_meant_for_gpu = bool(self.machine.gpus) and not self.result.cpu_only and not self.having(Code.NO_GPU)
        is_relapse = not _known_errors(trial) <= _known_errors(self.origin.result)
        return not errors_of(trial) and not is_relapse and not (trial.cpu_only and was_meant_for_gpu)

    def is_mended(self, trial: Result) -> bool:
        """Whether a trial is rid of the warnings at fault."""
        warned = {(finding.code, finding.package) for finding in trial.findings if finding.severity is Severity.WARNING}
        is_still_warned = any((fault.code, fault.package) in warned for fault in self.faults if not fault.blocks)
        return not is_still_warned and not (trial.cpu_only and self.having(Code.CPU_ONLY))

    def is_solved_by(self, trial: Result) -> bool:
        return self.origin.may_pass(trial) and self.origin.is_mended(trial)


def _known_errors(result: Result) -> set[Code]:
    """A baseline excuses these. One that has been mended since is still no error to bring back."""
    errors = (finding for finding in result.findings if finding.severity is Severity.ERROR and not finding.ignored)
    return {finding.code for finding in errors if finding.new is False}
