"""What every format opens with: the verdict and its cause, in one sentence. It never depends on the fixes."""

from collections.abc import Sequence
from typing import NamedTuple

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.need import backend
from gpucheck.model.package import Package
from gpucheck.model.report import Report, Result
from gpucheck.report import prominence, sentences, wording
from gpucheck.report.rows import rows
from gpucheck.text import counted, listed

# These warn of which release is taken, and cast no doubt on whether it runs.
_ABOUT_THE_CHOICE = (Code.OLDER_RELEASE, Code.YANKED)


class Opening(NamedTuple):
    """A verdict with its cause. `finding` is that cause, if a finding is; `rest` is what else it says."""

    mark: str
    verdict: str
    cause: str
    finding: Finding | None = None
    rest: str = ""

    @property
    def sentence(self) -> str:
        return f"{self.verdict}: {self.cause}" if self.cause else self.verdict


def of_result(result: Result, *, with_evidence: bool = False) -> Opening:
    mark, verdict, finding = wording.mark(result), wording.headline(result), _cause(result)
    if finding is None:
        return Opening(mark, verdict, _why_it_passes(result))
    if result.passes and verdict == result.verdict:
        verdict += ", with a warning"
    told = sentences.told(finding, result, with_evidence=with_evidence, runs_on=True)
    return Opening(mark, verdict, told.first, finding, f"{told.rest} {_waiver(finding, result)}".strip())


def of_several(report: Report) -> Opening:
    """For a fleet or a matrix: how many fare worst, and why the first of those does."""
    results, overall = report.results, wording.overall(report)
    noun, within = ("cell", "in") if results[0].cell else ("machine", "on")
    worst = _faring_worst(report)
    extent = f"{within} {len(worst):,} of {counted(len(results), noun)}"
    first = worst[0]
    if first.passes and not wording.leaves_gpu_unused(first):
        return Opening("✓", f"{overall} {extent}", "")
    opening = of_result(first)
    cause = opening.cause
    if opening.finding:
        alike = [result for result in worst if _has(result, opening.finding)] or [first]
        # Every cell that fares worst is in the grid.
        if len(alike) < len(worst if first.cell else results):
            cause = f"{within} {listed(map(wording.name_of, alike), 1 if first.cell else 2)}, {cause}"
    rest = _waiver(opening.finding, first) if opening.finding else ""
    return opening._replace(verdict=f"{opening.verdict} {extent}", cause=cause, rest=rest)


def _has(result: Result, finding: Finding) -> bool:
    return any(
        one.message == finding.message and finding.package in (one.package, *one.also) for one in result.findings
    )


def _faring_worst(report: Report) -> Sequence[Result]:
    worst = [result for result in report.results if result.verdict is report.verdict]
    return [result for result in worst if wording.leaves_gpu_unused(result)] or worst


def _cause(result: Result) -> Finding | None:
    """The finding that decides the verdict. Of a pass, a warning about something that the user cares for."""
    findings = prominence.findings(result)
    if not result.passes:
        return findings[0]
    if wording.has_known_errors(result):
        return None
    if wording.is_cpu_only(result):
        return next(one for one in findings if one.code is Code.CPU_ONLY and not one.ignored)
    warnings = (one for one in findings if one.needs_attention and one.code not in _ABOUT_THE_CHOICE)
    return next((one for one in warnings if not one.package or prominence.is_prominent(one.package, result)), None)


def _why_it_passes(result: Result) -> str:
    if excused := [one for one in result.findings if one.severity is Severity.ERROR]:
        standing = listed(("ignored" if one.ignored else "in the baseline too" for one in excused), last="or")
        return f"{counted(len(excused), 'error')} {'is' if len(excused) == 1 else 'are'} {standing}."
    if main := _user_of_gpu(result):
        return _use_of_gpu(main, result)
    if not result.packages:
        return "no package was checked."
    fitting = [package for package in result.packages if package.fits]
    requested = [package for package in result.packages if package.requested and not package.is_project]
    subject = requested[0].label if len(requested) == 1 else f"the {counted(len(fitting), 'package')}"
    is_installed = all(package.installed for package in result.packages)
    return f"nothing found stops {subject} from {'running' if is_installed else 'installing and running'}."


def _waiver(finding: Finding, result: Result) -> str:
    """A package on the CPU fails a run that requires the GPU, even where the one that matters would use it."""
    if finding.code is not Code.CPU_ONLY or not finding.blocks or not (main := _user_of_gpu(result)):
        return ""
    option = f"--ignore {finding.code}:{finding.package}"
    return f"{_use_of_gpu(main, result)} If {finding.package} may stay on the CPU, add {option}."


def _user_of_gpu(result: Result) -> Package | None:
    """The most prominent package that may use the GPU."""
    idle = wording.packages_on_cpu(result)
    users = (one for one in prominence.gpu_packages(result) if one.name not in idle and _is_for_gpu(one))
    return next(users, None) if result.gpu_use != "no" else None


def _is_for_gpu(package: Package) -> bool:
    built_for = backend(package.needs)
    return built_for is not None and built_for.runtime.vendor is not None


def _use_of_gpu(package: Package, result: Result) -> str:
    built_for = backend(package.needs)
    vendor = built_for and built_for.runtime.vendor
    cards = result.machine.working_gpus_of(vendor) if vendor else ()
    if result.gpu_use == "unknown" or not cards:
        unchecked = "the driver" if wording.lacks_driver_alone(result) else "its use of the GPU"
        state = "is installed" if package.installed else "installs"
        return f"{package.label} {state}, but {unchecked} was not checked."
    is_sure = all(row.is_checked for row in rows(package, result))
    return f"{package.label} {'can' if is_sure else 'should be able to'} use the {listed(gpu.label for gpu in cards)}."
