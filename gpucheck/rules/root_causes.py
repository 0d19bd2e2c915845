"""One root cause is one finding: places each finding in the install, and folds those that share a cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from gpucheck.data.packages import pypi_name
from gpucheck.model.finding import UNKNOWN_CODES, Code, Finding
from gpucheck.model.location import Location
from gpucheck.model.package import Package, dependency_graph

# One machine fault, or one index, explains these for any package, related or not.
_SHARED_BY_ALL = UNKNOWN_CODES | {Code.DRIVER_BROKEN, Code.DRIVER_MISMATCH}
_MAX_LEADS = 20  # of one cause, that later findings are compared with; more would be quadratic


def located(findings: Iterable[Finding], install: Mapping[str, Package]) -> list[Finding]:
    """The findings, each with the chain to its package and the nearest place in the user's files."""
    places = {name: package.location for name, package in install.items() if package.location}
    return [_located(finding, install, places) for finding in findings]


def _located(finding: Finding, install: Mapping[str, Package], places: Mapping[str, Location]) -> Finding:
    if finding.package is None:
        return finding
    if package := install.get(finding.package):
        chain = package.chain
    else:
        parents = () if finding.location else (p.chain for p in install.values() if p.depends_on(finding.package))
        chain = (*min(parents, key=len, default=()), finding.package)
    nearest_first = filter(None, map(places.get, reversed(chain)))
    of_command = package.origin.line.location if package and package.origin and package.is_left_over else None
    return replace(finding, chain=chain, location=finding.location or next(nearest_first, of_command))


def folded(findings: Sequence[Finding], install: Mapping[str, Package]) -> tuple[Finding, ...]:
    """One lead finding for each cause, naming the other packages in `also`; the gravest first.

    Ignoring a lead also ignores what follows from it: the same finding on its runtime packages and dependents.
    """
    folding = _Folding(install)
    shown = folding.fold(replace(finding, ignored=False) for finding in findings)
    ignored = {(finding.code, finding.package) for finding in findings if finding.ignored}
    if not ignored:
        return shown
    for lead in [lead for lead in shown if (lead.code, lead.package) in ignored]:
        ignored |= {(lead.code, name) for name in lead.also if folding.follows_from(name, lead.package)}
    return folding.fold(replace(finding, ignored=(finding.code, finding.package) in ignored) for finding in findings)


class _Folding:
    """Decides which finding of a cause leads, and which others it stands for."""

    def __init__(self, install: Mapping[str, Package]) -> None:
        self._install = install
        self._dependencies = dependency_graph(install)

    def fold(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        by_cause: dict[Hashable, list[Finding]] = defaultdict(list)
        for finding in dict.fromkeys(findings):
            by_cause[finding if finding.cause is None else (finding.code, finding.cause, finding.ignored)].append(
                finding
            )
        leads = [lead for group in by_cause.values() for lead in self._leads(group)]
        return tuple(sorted(leads, key=lambda finding: (finding.ignored, finding.severity.rank)))

    def follows_from(self, name: str, origin: str | None) -> bool:
        package = self._install.get(name)
        return package is not None and (package.is_runtime or self._pulls_in(name, origin))

    def _pulls_in(self, name: str | None, other: str | None) -> bool:
        return bool(name and other and name != other and self._dependencies.leads_to(name, other))

    def _leads(self, group: list[Finding]) -> list[Finding]:
        if len(group) == 1:
            return group
        also: dict[Finding, list[str]] = {}
        for finding in sorted(group, key=self._precedence):
            able = (lead for lead in islice(also, _MAX_LEADS) if self._stands_for(lead, finding))
            lead = min(able, key=lambda lead: not self._pulls_in(lead.package, finding.package), default=None)
            if lead is None:
                also[finding] = []
            elif finding.package and finding.package != lead.package:
                also[lead].append(finding.package)
        return [replace(lead, also=tuple(dict.fromkeys(names))) for lead, names in also.items()]

    def _precedence(self, finding: Finding) -> tuple[int, bool, bool, int]:
        """The gravest leads, then a package before its runtime, then a framework before what builds on it."""
        package = self._install.get(finding.package or "")
        if package is None:
            return finding.severity.rank, False, True, 0
        is_framework = package.known is not None and not package.extends
        by_chain = package.ecosystem == "conda" or package.is_runtime
        depth = len(package.chain) if by_chain else len(self._dependencies.below(package.name)) - 1
        return finding.severity.rank, package.is_runtime, not is_framework, depth

    def _stands_for(self, lead: Finding, finding: Finding) -> bool:
        if finding.code in _SHARED_BY_ALL or finding.package == lead.package:
            return True
        host, package = self._install.get(lead.package or ""), self._install.get(finding.package or "")
        if package and package.is_runtime:
            return True
        if host is None or package is None:
            return False
        # A lock file without edges does not say that torchvision goes with torch; our table does.
        if package.extends == pypi_name(host.name) or (finding.code is Code.CPU_ONLY and not package.requested):
            return True
        return self._pulls_in(host.name, package.name) or self._pulls_in(package.name, host.name)
