"""What a search for fixes starts from: the faults of one plan on one machine."""

from collections.abc import Iterable

from gpucheck.model.finding import Code, Finding, Verdict
from gpucheck.model.line import Line
from gpucheck.model.package import Package
from gpucheck.model.plan import CondaSolve, LockSync, Plan, UseInstalled
from gpucheck.model.report import Result

_FIXABLE_WARNINGS = (Code.CPU_ONLY, Code.MISSING_LIBRARY, Code.PTX_TOO_NEW, Code.CONTAINER_START)


class Situation:
    """A plan with its result: what kind of install it is, and what is at fault in it."""

    def __init__(self, plan: Plan, result: Result) -> None:
        self.plan = plan
        self.machine = result.machine
        self.host = result.host or result.machine  # the one that the plan starts from
        self.conda = next(iter(plan.steps_of(CondaSolve)), CondaSolve(()))
        self.is_installed = bool(plan.steps_of(UseInstalled))
        # A lock file or an environment keeps the rest, so its fix names only what has to move.
        self.is_partial = self.is_installed or bool(plan.steps_of(LockSync))
        self.result = result

    @property
    def is_in_image(self) -> bool:
        return bool(self.plan.sequence and self.plan.sequence.has_image)

    @property
    def line(self) -> Line | None:
        """The command of a sequence that brings what is at fault."""
        command = self.plan.sequence and self.plan.sequence.focused
        return command.line if command else None

    @property
    def install(self) -> dict[str, Package]:
        return self.result.install

    @property
    def faults(self) -> list[Finding]:
        """What is to be mended: the errors, or else those warnings that a fix can end."""
        return errors_of(self.result) or [
            finding for finding in self.result.findings if finding.needs_attention and finding.code in _FIXABLE_WARNINGS
        ]

    def having(self, *codes: Code) -> list[Finding]:
        return [finding for finding in self.faults if finding.code in codes]

    def packages_of(self, findings: Iterable[Finding]) -> list[Package]:
        """The packages that these findings are about, and those that they stand for."""
        names = dict.fromkeys(name for finding in findings for name in finding.packages)
        return [self.install[name] for name in names if name in self.install]


def errors_of(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.verdict in (Verdict.INCOMPATIBLE, Verdict.NEEDS_BUILD)]
