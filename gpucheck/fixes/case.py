"""What a search for fixes starts from, and how it tries a change."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from packaging.requirements import Requirement

from gpucheck.errors import GpucheckError
from gpucheck.evaluate import Evaluator
from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.markers import Markers
from gpucheck.model.package import Package
from gpucheck.model.plan import CondaSolve, FetchPython, LockSync, PipInstall, Plan, RequirePython, Step, UseInstalled
from gpucheck.model.report import Result
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.pypi.candidate import Veto

MAX_TARGETS = 400
_FIXABLE_WARNINGS = (Code.CPU_ONLY, Code.MISSING_LIBRARY, Code.PTX_TOO_NEW)


def changed(
    original: UserRequirement,
    *,
    name: str | None = None,
    extras: Iterable[str] | None = None,
    specifier: str | None = None,
) -> UserRequirement:
    """A requirement with some of its parts replaced."""
    old = original.requirement
    new = Requirement(f"{name or old.name}{old.specifier if specifier is None else specifier}")
    new.extras, new.marker = set(old.extras if extras is None else extras), old.marker
    return UserRequirement(new, original.location, any_of=original.any_of if specifier is None else ())


def texts(requirements: Iterable[UserRequirement]) -> list[str]:
    return [str(one.requirement) for one in requirements]


class Case:
    """A result that has faults, with the means to try other plans on its machine."""

    def __init__(self, evaluator: Evaluator, plan: Plan, result: Result) -> None:
        self.evaluator = evaluator
        self.request = evaluator.request
        self.plan = plan
        self.result = result
        self.machine = result.machine
        self.install = result.install
        self.faults = _faults(result)
        self.pip = next(iter(plan.steps_of(PipInstall)), PipInstall((), plan.sources))
        self.conda = next(iter(plan.steps_of(CondaSolve)), CondaSolve(()))
        # A lock file or an environment is not resolved again as a whole: only the packages at fault are.
        self.is_partial = any(isinstance(step, LockSync | UseInstalled) for step in plan.steps)

    def having(self, *codes: Code) -> list[Finding]:
        return [finding for finding in self.faults if finding.code in codes]

    def packages_of(self, findings: Iterable[Finding]) -> list[Package]:
        """The packages that these findings are about, and those that they stand for."""
        names = dict.fromkeys(name for finding in findings for name in finding.packages)
        return [self.install[name] for name in names if name in self.install]

    @cached_property
    def culprits(self) -> set[str]:
        """The names of the packages at fault, and of those that pull them in."""
        names = {name for finding in self.faults for name in (*finding.chain, *finding.also)}
        if self.having(Code.TORCH_ABI):
            names.add("torch")
        return names | {parent for name in names if name in self.install for parent in self.install[name].chain}

    @cached_property
    def requirements(self) -> list[UserRequirement]:
        """What a fix may change: the user's requirements that apply here, or else the packages at fault."""
        if not self.is_partial:
            markers = Markers(self.machine)
            return [one for one in self.pip.requirements if markers.holds(one.requirement.marker)]
        wheels = [p for p in self.packages_of(self.faults) if p.ecosystem == "pypi" and not p.is_project]
        chosen = [package for package in wheels if not package.is_runtime] or wheels[:1]
        return [UserRequirement(Requirement(package.name)) for package in chosen]

    def plan_with(
        self, requirements: Sequence[UserRequirement] | None = None, specs: Sequence[CondaRequirement] | None = None
    ) -> Plan:
        """The user's plan with other requirements or conda specs. Lock files are left out of it."""
        pip = self.pip._replace(requirements=tuple(self.requirements if requirements is None else requirements))
        conda = self.conda._replace(specs=tuple(specs or self.conda.specs))
        steps: list[Step] = [] if self.is_partial else [*self.plan.steps_of(FetchPython)]
        steps += [conda] if conda.specs else []
        steps += [] if self.is_partial else self.plan.steps_of(RequirePython)
        steps += [pip] if pip.requirements else []
        return self.plan._replace(steps=tuple(steps))

    def trial(
        self,
        requirements: Sequence[UserRequirement] | None = None,
        specs: Sequence[CondaRequirement] | None = None,
        veto: Veto | None = None,
    ) -> Result:
        if len(self.requirements) > MAX_TARGETS:
            raise GpucheckError(f"more than {MAX_TARGETS} requirements would have to be resolved again")
        return self.evaluator.trial(self.plan_with(requirements, specs), self.machine, veto)

    def is_solved_by(self, trial: Result) -> bool:
        """Whether a trial passes, has none of the warnings that were to be mended, and has not given up the GPU."""
        warned = {(finding.code, finding.package) for finding in trial.findings if finding.severity is Severity.WARNING}
        is_still_warned = any((fault.code, fault.package) in warned for fault in self.faults if not fault.blocks)
        has_lost_gpu = trial.cpu_only and self._has_to_use_gpu
        return trial.passes and not is_still_warned and not has_lost_gpu and not self._changes_nothing(trial)

    def _changes_nothing(self, trial: Result) -> bool:
        """A part of an environment can pass as it is, when the trial leaves out the package that it clashes with."""
        is_same_place = trial.machine == self.machine and bool(self.plan.steps_of(UseInstalled))
        return is_same_place and all(package.installed for package in trial.packages)

    @property
    def _has_to_use_gpu(self) -> bool:
        meant_to_use_it = bool(self.machine.gpus) and not self.result.cpu_only and not self.having(Code.NO_GPU)
        return meant_to_use_it or bool(self.having(Code.CPU_ONLY))


def _faults(result: Result) -> list[Finding]:
    """What is to be mended: the errors, or else those warnings that a fix can end."""
    errors = [f for f in result.findings if f.verdict in (Verdict.INCOMPATIBLE, Verdict.NEEDS_BUILD)]
    return errors or [f for f in result.findings if f.needs_attention and f.code in _FIXABLE_WARNINGS]
