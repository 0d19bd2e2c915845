"""Tells a result's new findings from those that a baseline has too, and finds those that are mended."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gpucheck.data.packages import pypi_name
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.comparison import Comparison, Recorded, StableCause
from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.problems.base import Failure
from gpucheck.model.report import Result
from gpucheck.rules import stable_causes
from gpucheck.text import listed

# Where the messages of the first release, whose reports have no causes, name the facts of each kind of cause.
_FACTS_IN_MESSAGE = {
    "gpu": r"\b(?:sm_\d+|gfx\w+)",
    "card-and-driver": r"\bsm_\d+",
    "driver-release": r"It needs CUDA (\d+)",
    "rocm-release": r"libamdhip64\.so\.(\d+): cannot",
    "several-cudas": r"CUDA (\d+) \(",
    "missing-libraries": r"[\w.+-]+?\.(?:so(?:\.\d+)*|dll)\b",
    "symbol-version": r"needs ([A-Z]+_[\d.]*\d)",
    "undefined-symbol": rf"(?:undefined symbol: |version `)([\w.]{{1,{stable_causes.SYMBOL_LENGTH}}})",
}
# The first release's findings that name no package are known by their words alone. These have changed since.
_REWORDED = {
    "the environment has": "the machine has",
    r"does not cover this (OS|CPU|Python)\.": "does not cover this machine.",
    "The address of the channel": "The address of",
    "was not built or checked": "is not built",
    "it lists its dependencies only when it is built": "only a build could tell its dependencies",
    "so they were not checked; name the file that lists them": "so only a build could tell them",
}
_NOT_COMPARED = "Whether it is new is not known, since the baseline could not be checked."


def recorded(result: Result) -> tuple[Recorded, ...]:
    """Return a result's findings as a saved report has them."""
    return tuple(
        Recorded(one.code, one.severity, one.packages, one.message, stable_causes.of(one), one.ignored)
        for one in result.findings
    )


def compared(result: Result, comparison: Comparison) -> Result:
    """Return the result with each finding marked as new or known, and with what is mended."""
    mended = (old for old in comparison.recorded if _is_mended(old, result))
    return replace(marked(result, comparison.recorded), baseline=comparison._replace(mended=tuple(mended)))


def marked(result: Result, baseline: Sequence[Recorded]) -> Result:
    findings = (_marked(finding, baseline, result) for finding in result.findings)
    return replace(result, findings=tuple(sorted(findings, key=lambda finding: finding.is_excused)))


def with_new(result: Result, findings: Iterable[Finding]) -> Result:
    """Return the result with the first of these findings for each code and package, as new ones."""
    added = {(one.code, one.package): replace(one, new=True) for one in reversed(list(findings))}
    others = (one for one in result.findings if (one.code, one.package) not in added)
    return replace(result, findings=(*reversed(added.values()), *others))


def beside_outage(result: Result, baseline: Result) -> Result:
    """A fault never becomes a verdict: where it hid a baseline's findings, an error that it lacks may not be new."""
    outages = [one for one in baseline.findings if one.blocks and one.code is Code.UNREACHABLE]
    if not outages or result.verdict in (Verdict.COMPATIBLE, Verdict.UNKNOWN):
        return result
    in_doubt = (
        replace(one, severity=Severity.WARNING, message=f"{one.message} {_NOT_COMPARED}")
        if one.blocks and one.verdict is not Verdict.UNKNOWN
        else one
        for one in result.findings
    )
    told = (replace(one, message=f"For the baseline: {one.message}", new=True) for one in outages)
    return replace(result, findings=(*told, *in_doubt))


def _marked(finding: Finding, baseline: Sequence[Recorded], result: Result) -> Finding:
    if finding.code is Code.UNREACHABLE or finding.verdict is Verdict.UNKNOWN:
        return replace(finding, new=True)  # It leaves something unchecked, now as then.
    as_grave = [old for old in baseline if old.severity.rank <= finding.severity.rank and _is_same(old, finding)]
    known = {name for old in as_grave for name in old.packages}
    # The first release saw less of the packages that share a finding.
    others = _unrelated(finding, result) if all(old.cause for old in as_grave) else ()
    own = [] if _is_about_whole_install(finding) else [*filter(None, [finding.package]), *others]
    new_for = [name for name in own if name not in known]
    if new_for and len(new_for) < len(own) and finding.severity is not Severity.NOTE:
        return replace(finding, new=True, message=f"{finding.message} This is new for {listed(new_for, 3)}.")
    return replace(finding, new=bool(new_for) or not as_grave)


def _unrelated(finding: Finding, result: Result) -> Iterator[str]:
    """Yield those that share a finding, without the runtimes and add-ons that come and go with its package."""
    for name in finding.also:
        package = result.install.get(name)
        if not (package and (package.is_runtime or package.extends == pypi_name(finding.package or ""))):
            yield name


def _is_about_whole_install(finding: Finding) -> bool:
    """Such a finding names just any of the packages that it concerns."""
    return isinstance(finding.cause, Cause) and finding.cause.topic is Topic.SEVERAL_CUDAS


def _is_same(old: Recorded, finding: Finding) -> bool:
    """Whether the code and cause are the same. To miss fewer libraries than before, say, is nothing new."""
    if old.code != finding.code or bool(old.packages) != bool(finding.packages):
        return False
    cause = stable_causes.of(finding)
    if old.cause:
        return old.cause.kind == cause.kind and set(cause.facts) <= set(old.cause.facts)
    if not old.packages:  # Nothing else tells two of these apart.
        return _bare_words(old.message) == _bare_words(finding.message)
    return not _names_other_facts(old, cause)


def _names_other_facts(old: Recorded, cause: StableCause) -> bool:
    named = set(re.findall(_FACTS_IN_MESSAGE[cause.kind], old.message)) if cause.kind in _FACTS_IN_MESSAGE else set()
    if cause.kind == "missing-libraries" and re.search(r"and \d+ more, which", old.message):
        named.update(old.libraries)
    return bool(named) and not named.issuperset(cause.facts)


def _bare_words(message: str) -> list[str]:
    """The words of a message, without its paths and numbers."""
    for pattern, as_released in _REWORDED.items():
        message = re.sub(pattern, as_released, message)
    return [word for word in message.split() if not re.search(r"[/\\\d]", word)]


def _is_mended(old: Recorded, result: Result) -> bool:
    """Whether a fault is gone, and not merely out of sight."""
    if old.severity is Severity.NOTE or old.ignored or old.code in (Code.UNREACHABLE, Code.NOT_CHECKED):
        return False
    for finding in result.findings:
        has_package = not old.packages or not set(old.packages).isdisjoint(finding.packages)
        is_alike = finding.code == old.code and (has_package or _is_about_whole_install(finding))
        if is_alike or finding.verdict is Verdict.UNKNOWN:
            return False
        has_stopped = finding.severity is Severity.ERROR and isinstance(finding.cause, Failure)
        if has_stopped and not all(name in result.install and result.install[name].fits for name in old.packages[:1]):
            return False
    return True
