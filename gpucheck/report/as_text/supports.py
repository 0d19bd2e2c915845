"""The text report of `--supports`: a row for each GPU architecture, then why."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from gpucheck.model.report import Report, Result
from gpucheck.model.support import Support
from gpucheck.report import prominence, sentences, support_table, wording
from gpucheck.report.as_text import baseline, findings
from gpucheck.report.as_text.findings import ALL, Room, tagged
from gpucheck.report.as_text.layout import MARK_STYLES, Layout, Line, padded
from gpucheck.report.support_table import MARKS, Row
from gpucheck.text import counted, listed

_MAX_REASONS = 4  # that are shown without -v
_FAULTS = Room(full=2, brief=2)
_NOTES = Room(full=0, brief=2)
_MAX_WIDTH = 80


def lines(layout: Layout, report: Report, *, verbose: bool) -> Iterator[Line]:
    """A table for each machine, or each cell of a matrix."""
    for index, result in enumerate(support_table.distinct(report.results)):
        yield from [Line()] if index else ()
        yield from _result(layout, result, result.supports or Support(()), verbose=verbose)


def _result(layout: Layout, result: Result, support: Support, *, verbose: bool) -> Iterator[Line]:
    opening = support_table.opening(result, support, with_evidence=verbose)
    yield from findings.opening_lines(layout, opening)
    for text in support_table.summary(support):
        yield from layout.paragraph(text, "  ")
    yield from baseline.summary(layout, result)
    if rows := list(support_table.rows(support, in_full=verbose)):
        yield Line()
        yield from _table(layout, rows)
    untold = [finding for finding in prominence.findings(result) if finding != opening.finding]
    reasons = list(_reasons(layout, result, support, verbose=verbose))
    yield from reasons or [Line()] * bool(untold)
    faults = [finding for finding in untold if finding.needs_attention]
    notes = [finding for finding in untold if not finding.needs_attention]
    yield from findings.within(layout, faults, result, ALL if verbose else _FAULTS, verbose=verbose)
    yield from findings.within(layout, notes, result, ALL if verbose else _NOTES, verbose=verbose)
    yield from baseline.mended(layout, result, verbose=verbose)
    yield Line()
    yield from layout.labelled("Machine", wording.platform_text(result))
    for remark in result.machine.remarks:
        yield from layout.labelled("Note", remark)
    yield from layout.labelled("Install", wording.extent(result))
    yield from layout.labelled("From", listed(result.sources, 2))
    yield from layout.paragraph("" if verbose else "-v shows every architecture and finding.", style="dim")


def _table(layout: Layout, rows: Sequence[Row]) -> Iterator[Line]:
    """Columns, of which the last goes on a line of its own where it would not fit."""
    header = Row(*support_table.HEADER)
    columns = [index for index in range(len(support_table.HEADER) - 1) if any(row[index] for row in rows)]
    widths = {index: max(cell_len(row[index]) for row in (header, *rows)) + 2 for index in columns}
    header = header if any(row.limited_by for row in rows) else header._replace(limited_by="")
    room = min(layout.width, _MAX_WIDTH) - 2 - sum(widths.values())
    for row in rows if room < 0 else (header, *rows):
        mark = MARKS.get(row.status, " ")
        style = "dim" if row is header else MARK_STYLES[mark]
        if room < 0:
            facts = ", ".join(filter(None, (row.status, row.driver, row.limited_by)))
            yield from layout.paragraph(f"{row.gpu} ({row.cards}): {facts}", f"{mark} ", "    ", style)
            continue
        start = f"{mark} " + "".join(padded(row[index], width) for index, width in widths.items())
        if fitting := [text for text in (row.limited_by, row.limited_in_short) if 0 < cell_len(text) <= room]:
            yield from layout.paragraph(fitting[0], start, style=style)
        else:
            yield Line(start.rstrip(), style)
            if row.limited_by and row is not header:
                yield from layout.paragraph(f"limited by {row.limited_by}", " " * (2 + widths[0]), style=style)


def _reasons(layout: Layout, result: Result, support: Support, *, verbose: bool) -> Iterator[Line]:
    # Where it fails on the GPU that fares best, that comes first.
    reasons = list(support_table.reasons(result, support)) if result.passes or verbose else []
    yield from [Line()] if reasons else ()
    for status, gpus, subject, finding in reasons if verbose else reasons[:_MAX_REASONS]:
        lead = f"{gpus}, on an older driver" if status == "yes" else gpus
        text = wording.detail(finding) if verbose else finding.message
        text = sentences.about(subject, "", text, runs_on=True) if subject else text
        first = "· " if status == "yes" else f"{MARKS[status]} "
        yield from tagged(layout, f"{lead}: {text}", finding, first, "  ")
    if not verbose and (left_out := reasons[_MAX_REASONS:]):
        yield from layout.paragraph(f"{counted(len(left_out), 'more reason')}; -v shows all.", "  ", style="dim")
