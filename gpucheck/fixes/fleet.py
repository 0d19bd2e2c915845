"""Gives a report its fixes: each machine's own, and those that serve all its machines or groups of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace

from gpucheck.errors import GpucheckError
from gpucheck.evaluate import Evaluator
from gpucheck.fixes import groups, relocking, sequences, versions
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Proposal
from gpucheck.fixes.groups import Group
from gpucheck.fixes.search import MAX_FIXES, Found, as_fix, search
from gpucheck.fixes.trials import Trials
from gpucheck.model.finding import Verdict
from gpucheck.model.plan import Plan
from gpucheck.model.report import Fix, FixGroup, NoFix, Report, Result
from gpucheck.text import listed


def with_fixes(evaluator: Evaluator, plan: Plan, report: Report, read: Callable[[str], Plan]) -> Report:
    """`read` returns the plan of a project's file."""
    plan = sequences.focused_on_fault(plan, report.results)
    trials, project = Trials(evaluator, report.results), relocking.project_of(plan, read)
    kinds: dict[Hashable, Case] = {}
    cases = [kinds.setdefault(_kind(r), Case(trials, plan, r, project)) for r in report.results]
    pairs = list(zip(cases, report.results, strict=True))
    fleet = _Fleet([(case, result.machine.name or "machine") for case, result in pairs])
    fixes = {case: fleet.fixes_of(case) for case in kinds.values()}
    return replace(
        report,
        results=tuple(
            replace(result, fixes=fixes[case], no_fix="" if fixes[case] else _no_fix(case)) for case, result in pairs
        ),
        fixes=fixes[cases[0]] if len(kinds) == 1 else fleet.fixes_for_all(),
        fix_groups=fleet.fix_groups(),
    )


class _Fleet:
    """The machines of a run, as one case for each kind of machine."""

    def __init__(self, names: Sequence[tuple[Case, str]]) -> None:
        self._names = names
        self._lists: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._shared_fixes: dict[int, Fix] = {}
        self._works: dict[Change, dict[Case, bool]] = defaultdict(dict)
        self._cases = list(dict.fromkeys(case for case, _ in names))
        self._passing = [case for case in self._cases if case.result.passes]
        is_mixed = len(self._cases) > 1
        # The search for all comes first, so that it has the allowance.
        self._for_all = groups.serving_all(self._cases) if is_mixed else []
        self._own = _own_fixes(self._cases)
        is_settled = not is_mixed or any(group.is_checked for group in self._for_all)
        fewest = [] if is_settled else groups.fewest(self._own)
        self._groups = [group for group in fewest if group.is_checked or not self._for_all]

    def fixes_for_all(self) -> tuple[Fix, ...]:
        advised = (Group(fix, tuple(self._cases)) for fix in self._advice_for_all())
        return tuple(map(self._worded, [*self._for_all, *advised][:MAX_FIXES]))

    def fix_groups(self) -> tuple[FixGroup, ...]:
        for_all = self._advice_for_all()
        partial = (group for group in self._groups if group.found not in for_all)
        return tuple(FixGroup(machines=self._named(group.cases), fix=self._worded(group)) for group in partial)

    def _advice_for_all(self) -> list[Fix]:
        advice = (found for found in self._own[self._cases[0]] if isinstance(found, Fix))
        return [fix for fix in advice if all(fix in own for own in self._own.values())]

    def fixes_of(self, case: Case) -> tuple[Fix, ...]:
        """What it shares with other machines comes first, and then its own fixes of other kinds."""
        shared = [group for group in (*self._for_all, *self._groups) if group.mends(case)]
        own = (Group(found, (case,)) for found in self._own[case])
        others = (group for group in own if not any(group.adds_nothing_to(one) for one in shared))
        chosen = [*shared, *others][:MAX_FIXES]
        return (*map(self._worded_once, chosen[: len(shared)]), *map(self._worded, chosen[len(shared) :]))

    def _worded_once(self, group: Group) -> Fix:
        """One of the fleet's own groups, which is asked for by each of its machines."""
        if id(group) not in self._shared_fixes:
            self._shared_fixes[id(group)] = self._worded(group)
        return self._shared_fixes[id(group)]

    def _worded(self, group: Group) -> Fix:
        found = group.found
        fix = as_fix(group.cases[0].serving(group.cases), found)
        if not isinstance(found, Proposal):
            return fix
        if broken := self._named(self._broken_by(found, set(group.cases))):
            return replace(fix, summary=f"{fix.summary} It would break {listed(broken, 3)}.", breaks=broken)
        return fix

    def _broken_by(self, proposal: Proposal, served: Collection[Case]) -> list[Case]:
        """The other machines that pass now, and would not with a change. Each is tried once, whoever proposes it."""
        others, works = [case for case in self._passing if case not in served], self._works[proposal.change]
        works |= {case: bool(groups.as_checked_on(case, proposal)) for case in others if case not in works}
        return [case for case in others if not works[case]]

    def _named(self, cases: Iterable[Case]) -> tuple[str, ...]:
        """The names of their machines. Many fixes name the same ones, and share the list."""
        chosen = set(cases)
        names = tuple(name for case, name in self._names if case in chosen)
        return self._lists.setdefault(names, names)


def _own_fixes(cases: Iterable[Case]) -> dict[Case, list[Found]]:
    """Machines with the same trouble share a search, as long as what it finds works on each."""
    by_trouble: dict[Hashable, list[Found]] = {}
    own = {}
    for case in cases:
        known = by_trouble.get(groups.trouble(case))
        checked = [one if isinstance(one, Fix) else groups.as_checked_on(case, one) for one in known or ()]
        own[case] = search(case) if known is None or not all(checked) else list(filter(None, checked))
        by_trouble.setdefault(groups.trouble(case), own[case])
    return own


def _no_fix(case: Case) -> NoFix:
    if case.result.verdict is not Verdict.INCOMPATIBLE:
        return ""
    if not case.packages_of(case.faults) or not _has_releases_to_try(case):
        return "other"
    return "offline" if case.request.offline else "releases"


def _has_releases_to_try(case: Case) -> bool:
    try:
        return bool(case.conda.specs) or versions.is_a_matter_of_version(case)
    except GpucheckError:  # The search stopped for the same reason.
        return False


def _kind(result: Result) -> Hashable:
    """All that a verdict depends on: the machine, and what a baseline excuses on it."""
    return (result.host or result.machine).without_name(), tuple(finding.new for finding in result.findings)
