"""The text report for several machines: the verdict and its cause, the fixes, a row for each, then each cause."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from gpucheck.model.finding import Finding, Verdict
from gpucheck.model.report import Report, Result
from gpucheck.report import grid, prominence, sentences, wording
from gpucheck.report.as_text import baseline, findings, fixes
from gpucheck.report.as_text.fixes import Detail
from gpucheck.report.as_text.layout import MARK_STYLES, Layout, Line, clipped, padded
from gpucheck.report.opening import of_several
from gpucheck.text import counted, listed, printable

# Without -v:
_MAX_ROWS = 10  # Past this, machines that fare alike share a row.
_MAX_CAUSES = 3
_MAX_FIXES = 3
_MAX_NAME_WIDTH = 40


class _SharedFinding(NamedTuple):
    """A finding, the first result that has it, and the names of all the machines that do."""

    finding: Finding
    result: Result
    machines: list[str]


def opening(layout: Layout, report: Report) -> Iterator[Line]:
    yield from findings.opening_lines(layout, of_several(report))
    yield from baseline.summary(layout, *report.results)


def remainder(layout: Layout, report: Report, *, verbose: bool) -> Iterator[Line]:
    """The machines that fare worst come first."""
    results = sorted(report.results, key=_gravity, reverse=True)
    yield from _fixes(layout, report, verbose=verbose)
    yield Line()
    yield from _rows(layout, results) if verbose or len(results) <= _MAX_ROWS else _shared_rows(layout, results)
    yield from _causes(layout, results, verbose=verbose)
    yield from baseline.mended(layout, *results, verbose=verbose)
    sources = listed((source for result in results for source in result.sources), 2)
    given = listed(sorted(results[0].machine.given))
    has_more = not verbose and (len(results) > _MAX_ROWS or any(result.findings for result in results))
    yield from [Line()] if sources or given or has_more else ()
    yield from layout.labelled("From", sources)
    yield from layout.paragraph(given and f"Options replace each machine's {given}.")
    yield from layout.paragraph("-v shows every machine, finding and fix." if has_more else "", style="dim")


def _gravity(result: Result) -> tuple[int, bool]:
    return list(Verdict).index(result.verdict), wording.leaves_gpu_unused(result)


def _fixes(layout: Layout, report: Report, *, verbose: bool) -> Iterator[Line]:
    found = wording.fleet_fixes(report)
    yield from fixes.lines(
        layout, found if verbose else found[:_MAX_FIXES], Detail.EVERYTHING if verbose else Detail.COMMANDS
    )
    if not verbose and (left_out := found[_MAX_FIXES:]):
        yield from layout.paragraph(f"{counted(len(left_out), 'more group')}; -v shows all.", "  ", style="dim")
    yield from fixes.none_found(layout, *report.results)


def _rows(layout: Layout, results: Sequence[Result]) -> Iterator[Line]:
    name_width = max(cell_len(_name(result)) for result in results)
    for result in results:
        summary = _summary(result) or wording.gpus_text(result.machine)
        yield from _row(layout, padded(_name(result), name_width), result, summary)


def _shared_rows(layout: Layout, results: Sequence[Result]) -> Iterator[Line]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((_verdict(result), _summary(result)), []).append(result)
    name_width = len(counted(len(results), "machine"))
    for (_, summary), group in list(groups.items())[:_MAX_ROWS]:
        text = ": ".join(filter(None, (summary, listed(map(_name, group), 2))))
        yield from _row(layout, counted(len(group), "machine").ljust(name_width), group[0], text)
    if left_out := [result for group in list(groups.values())[_MAX_ROWS:] for result in group]:
        verdicts = listed(map(_verdict, left_out), last="or")
        yield from layout.paragraph(f"{counted(len(left_out), 'more machine')}, {verdicts}.", "  ", style="dim")


def _row(layout: Layout, name: str, result: Result, text: str) -> Iterator[Line]:
    mark = wording.mark(result)
    columns = f"{mark} {name}  {_verdict(result):<12}  "
    return layout.paragraph(text, columns, " " * min(cell_len(columns), layout.width // 2), MARK_STYLES[mark])


def _verdict(result: Result) -> str:
    return "as before" if result.passes and wording.has_known_errors(result) else result.verdict


def _name(result: Result) -> str:
    return clipped(printable(result.machine.name or "machine"), _MAX_NAME_WIDTH)


def _summary(result: Result) -> str:
    """Why the machine has its verdict; empty if nothing is wrong."""
    reason = wording.reason(result)
    if wording.is_cpu_only(result) and not wording.has_known_errors(result):
        label = "GPU unused" if wording.leaves_gpu_unused(result) else "CPU only"
        return f"{label}: {reason}" if reason else label
    return reason


def _causes(layout: Layout, results: Sequence[Result], *, verbose: bool) -> Iterator[Line]:
    shared = _shared_findings(results, verbose=verbose)
    shown = shared if verbose else shared[:_MAX_CAUSES]
    yield from [Line()] if shared else ()
    for finding, result, (first, *others) in shown:
        text = sentences.told(finding, result, runs_on=True).whole
        where = listed((first, *others), 20) if verbose else first
        likewise = f" Likewise on {listed(others, 3)}." if others and not verbose else ""
        yield from findings.tagged(layout, f"On {where}, {text}{likewise}", finding, f"{findings.mark(finding)} ", "  ")
    yield from findings.by_name(layout, [one.finding for one in shared[len(shown) :]])


def _shared_findings(results: Sequence[Result], *, verbose: bool) -> list[_SharedFinding]:
    """Each cause once, the gravest first. Under -v, once for each way in which it is worded."""
    shared: dict[Hashable, _SharedFinding] = {}
    for result in results:
        for finding in prominence.findings(result):
            if not finding.ignored:
                key = grid.identity(finding, result), finding.message if verbose else ""
                shared.setdefault(key, _SharedFinding(finding, result, [])).machines.append(_name(result))
    return sorted(shared.values(), key=lambda each: (each.finding.is_excused, each.finding.severity.rank))
