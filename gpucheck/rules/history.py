"""Sets findings beside the commands of a sequence: which one caused each, and which were not followed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpucheck.model.finding import LOADING_CODES, Code, Finding, Severity, Verdict
from gpucheck.model.line import Line
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.sequences import NotFollowed, RequestUndone, RequirementUndone
from gpucheck.text import clip

_IN_DOUBT = "This is not certain: a command that was not followed may change it."
TO_SETTLE_UNFOLLOWED = "For a verdict, give gpucheck the install commands that it would run."


def quoted(command: str) -> str:
    return f"`{clip(command, 70)}`"


def quoted_with_place(line: Line) -> str:
    """Pasted text has no file to point to."""
    is_in_file = line.location.line and not line.location.file.startswith("<")
    return f"{quoted(line.text)} ({line.location})" if is_in_file else quoted(line.text)


def with_replacements(findings: Sequence[Finding], install: Mapping[str, Package]) -> tuple[Finding, ...]:
    """Where a finding comes of a package that a later command replaced, name both commands."""
    culprits = [_replaced_behind(finding, install) for finding in findings]
    told = {culprit.name for finding, culprit in zip(findings, culprits, strict=True) if culprit and finding.blocks}
    return tuple(
        _with_replacement(finding, culprit) if culprit else finding
        for finding, culprit in zip(findings, culprits, strict=True)
        if not _repeats_an_error(finding, told, findings)
    )


def _repeats_an_error(finding: Finding, told: set[str], findings: Sequence[Finding]) -> bool:
    """A requirement that was undone adds nothing to the error that it has led to."""
    if isinstance(finding.cause, RequirementUndone):
        failing = {name for one in findings if one.blocks and one.code in LOADING_CODES for name in one.packages}
        return failing.issuperset(finding.packages)
    return isinstance(finding.cause, RequestUndone) and finding.package in told


def _replaced_behind(finding: Finding, install: Mapping[str, Package]) -> Package | None:
    """The finding's own package, or one that was replaced under it."""
    package = install.get(finding.package or "")
    if not (package and package.origin and finding.needs_attention) or isinstance(finding.cause, Problem):
        return None
    if finding.code in (*LOADING_CODES, Code.CONFLICT):
        for below in _built_against(finding, package, install):
            if below.origin and below.origin.replaced and below.origin.order > package.origin.order:
                return below
    own = (install[name] for name in finding.packages if name in install and not install[name].is_runtime)
    return next((one for one in (package, *own) if one.origin and one.origin.replaced), None)


def _built_against(finding: Finding, package: Package, install: Mapping[str, Package]) -> list[Package]:
    if finding.code is Code.NUMPY_ABI:
        names = ["numpy"]
    elif finding.code is Code.TORCH_ABI:
        names = ["torch"]
    else:
        below = (install[one.name] for one in package.requires if one.name in install)
        names = [one.name for one in below if one.is_runtime or one.name in finding.message]
    return [install[name] for name in names if name in install]


def _with_replacement(finding: Finding, package: Package) -> Finding:
    origin = package.origin
    if origin is None or origin.replaced is None:
        return finding
    sentence = (
        f"{quoted_with_place(origin.line)} brings {package.label} in place of "
        f"the {origin.replaced.version} of {quoted_with_place(origin.replaced.line)}."
    )
    return replace(finding, message=f"{finding.message} {sentence}", location=package.location or origin.line.location)


def beside_unfollowed(findings: Sequence[Finding], install: Mapping[str, Package]) -> list[Finding]:
    """An error that an unfollowed command could change becomes a warning, and the verdict is then unknown."""
    unfollowed = [one for one in findings if isinstance(one.cause, NotFollowed) and one.cause.changes_packages]
    doubtful = [one for one in findings if unfollowed and _could_change(one, install)]
    if not doubtful:
        return list(findings)
    changed = {one: replace(one, severity=Severity.WARNING, message=f"{one.message} {_IN_DOUBT}") for one in doubtful}
    if not any(one.verdict is Verdict.INCOMPATIBLE and one not in changed for one in findings):
        changed |= {one: _deciding(one) for one in unfollowed}
    return [changed.get(finding, finding) for finding in findings]


def _deciding(unfollowed: Finding) -> Finding:
    has_advice = isinstance(unfollowed.cause, NotFollowed) and unfollowed.cause.is_all
    message = unfollowed.message if has_advice else f"{unfollowed.message} {TO_SETTLE_UNFOLLOWED}"
    return replace(unfollowed, severity=Severity.ERROR, ignored=False, message=message)


def _could_change(finding: Finding, install: Mapping[str, Package]) -> bool:
    """What an installer itself stops at stands."""
    package = install.get(finding.package or "")
    if finding.verdict is not Verdict.INCOMPATIBLE or isinstance(finding.cause, Problem):
        return False
    if package is None:
        return finding.package is None
    return package.fits and (package.may_differ or finding.code in LOADING_CODES)
