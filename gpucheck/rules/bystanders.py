"""Would the install break a package that is already there, and is no part of it?"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.facts import Facts
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.package import Package, by_name
from gpucheck.text import listed

LoadingFindings = Callable[[Package, Mapping[str, Package]], list[Finding]]


def newly_broken(facts: Facts, after: Mapping[str, Package], findings_of: LoadingFindings) -> Iterator[Finding]:
    """A fault that a package had before is not the install's."""
    before = by_name(facts.before)
    for name in sorted(facts.at_risk):
        old = [*findings_of(before[name], before), *_unmet(before[name], before)]
        was_broken = any(finding.blocks for finding in old)
        had = {(finding.code, finding.severity) for finding in old}
        new = [*findings_of(after[name], after), *_unmet(after[name], after)]
        fresh = [f for f in new if f.needs_attention and (f.code, f.severity) not in had and not was_broken]
        # An unmet requirement adds nothing to the error that it has led to.
        yield from [_as_broken(finding) for finding in fresh if finding.blocks] or fresh


def _as_broken(finding: Finding) -> Finding:
    return replace(finding, message=f"It is already installed, and this install would break it. {finding.message}")


def _unmet(package: Package, environment: Mapping[str, Package]) -> Iterator[Finding]:
    """pip warns of this, and installs all the same."""
    others = ((one, environment[one.name]) for one in package.requires if one.name in environment)
    unmet = [(one, other) for one, other in others if package.ecosystem == "pypi" and not one.admits(other.version)]
    if unmet:
        yield Finding(
            code=Code.CONFLICT,
            severity=Severity.WARNING,
            package=package.name,
            message=f"It is installed, and requires {listed(str(one) for one, _ in unmet)}. "
            f"The install would leave it with {listed(other.label for _, other in unmet)}.",
            cause=Cause(Topic.COMPANION, (package.name, *(one.name for one, _ in unmet))),
        )
