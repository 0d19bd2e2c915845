"""The report as Markdown, for job summaries and bug reports."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gpucheck.model.finding import Finding, Severity
from gpucheck.model.report import Fix, Report, Result
from gpucheck.model.support import Support
from gpucheck.report import changes, prominence, support_table, wording
from gpucheck.report.grid import Grid, SharedCause
from gpucheck.report.opening import Opening, of_result, of_several
from gpucheck.text import listed, printable, redact

_ENTITIES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "&#64;"})
_MARKUP = re.compile(
    r"""
      [\\`*\[\]|~#$!]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    | :(?=//) | (?<=www)\.        # what would turn an address into a link
    """,
    re.VERBOSE,
)


def escaped(text: str) -> str:
    """The text as plain Markdown: no markup, HTML, link or mention survives."""
    return _MARKUP.sub(r"\\\g<0>", printable(redact(text))).translate(_ENTITIES)


def lines(report: Report) -> Iterator[str]:
    """One machine's result, or a fleet's table and the results that need a word."""
    first = report.results[0]
    if any(result.supports for result in report.results):
        for index, result in enumerate(support_table.distinct(report.results)):
            yield from [""] if index else ()
            yield from _supports(result, result.supports or Support(()))
        return
    is_single = len(report.results) == 1 and not first.cell
    yield from _opening(of_result(first) if is_single else of_several(report))
    yield from _since_baseline(*report.results)
    if first.cell:
        yield from _matrix(Grid(report))
    else:
        yield from _result(first) if is_single else _fleet(report)


def _opening(opening: Opening) -> Iterator[str]:
    yield f"## gpucheck: {opening.mark} {opening.verdict}"
    if opening.cause:
        yield from ("", escaped(f"Why: {opening.cause}"))


def _fleet(report: Report) -> Iterator[str]:
    for fix in wording.fleet_fixes(report):
        yield from _fix(fix)
    yield from _table(("Machine", "Verdict", "GPU", "Reason"), map(_machine_row, report.results))
    for result in report.results:
        if wording.reason(result):
            yield from ("", f"### {escaped(result.machine.name or 'machine')}: {wording.headline(result)}")
            yield from _result(result)


def _supports(result: Result, support: Support) -> Iterator[str]:
    """A table that can stand in a README."""
    yield from _opening(support_table.opening(result, support))
    yield from _since_baseline(result)
    asked = listed((package.label for package in result.packages if package.requested), 3)
    facts = (asked and f"Install: {asked}", f"Machine: {wording.platform_text(result)}", *result.machine.remarks)
    yield from ("", *(f"- {escaped(text)}" for text in (*facts, *support_table.summary(support)) if text))
    rows = [
        row._replace(status=f"{support_table.MARKS[row.status]} {row.status}") for row in support_table.rows(support)
    ]
    yield from _table(support_table.HEADER, (row[: len(support_table.HEADER)] for row in rows)) if rows else ()
    yield from _findings([one for one in prominence.findings(result) if one.severity is not Severity.NOTE], result)


def _since_baseline(*results: Result) -> Iterator[str]:
    if any(result.baseline for result in results):
        yield from ("", escaped(changes.tally(results)))
        items = [f"**{escaped(sentence)}**" for sentence in changes.support_changes(results)]
        items += (f"✓ Mended ({escaped(old.code)}): {escaped(text)}" for old, text in changes.mended(results))
        yield from (line for item in items for line in ("", item))


def _findings(findings: Sequence[Finding], result: Result) -> Iterator[str]:
    if findings:
        rows = (_finding_row(finding, result) for finding in findings)
        yield from _table(("Severity", "Code", "Package", "Finding", "Place"), rows)


def _matrix(grid: Grid) -> Iterator[str]:
    """The fixes, the grid with the last key across, and then each cause once."""
    for fix in grid.fixes:
        yield from _fix(fix)
    yield ""
    yield from (f"- {escaped(text)}" for text in (grid.tally, grid.in_common, *grid.remarks()) if text)
    yield from _table(*grid.as_table())
    yield from ("", escaped(grid.legend(" · ")))
    if rows := [row for cause in (*grid.causes, *grid.notes) for row in _cause_rows(cause, grid)]:
        yield from _table(("Cause", "Severity", "Code", "Package", "Finding", "Place", "Cells"), rows)


def _cause_rows(cause: SharedCause, grid: Grid) -> Iterator[tuple[str, ...]]:
    """A row for each telling, of which only the first says what they share."""
    for index, (finding, result, points) in enumerate(cause.tellings):
        *shared, detail, place = (str(cause.number), *_finding_row(finding, result))
        yield *("" if index else text for text in shared), detail, place, grid.where(points)


def _result(result: Result) -> Iterator[str]:
    for fix in result.fixes:
        yield from _fix(fix)
    yield from ("", escaped(wording.no_fix(result))) if result.no_fix else ()
    yield from _findings(prominence.findings(result), result)
    facts = {
        "Machine": wording.machine_text(result),
        "Given": listed(sorted(result.machine.given)),
        "Note": " ".join(result.machine.remarks),
        "Install": wording.extent(result),
        "From": ", ".join(result.sources),
    }
    yield ""
    yield from (f"- {label}: {escaped(text)}" for label, text in facts.items() if text)


def _machine_row(result: Result) -> tuple[str, ...]:
    machine = result.machine
    return machine.name or "", wording.headline(result), wording.gpus_text(machine), wording.reason(result)


def _finding_row(finding: Finding, result: Result) -> tuple[str, ...]:
    return (
        "ignored" if finding.ignored else f"{wording.standing(finding)} {finding.severity}".strip(),
        finding.code,
        wording.subject_of(finding, result),
        wording.detail(finding),
        str(wording.shown_place(finding.location) or ""),
    )


def _fix(fix: Fix) -> Iterator[str]:
    yield from ("", f"**{wording.fix_label(fix)}:** {escaped(fix.summary)}")
    for edit in fix.edits:
        sentence, *file_lines = edit.splitlines()
        yield from ("", escaped(sentence))
        yield from _block("", file_lines) if file_lines else ()
    for purpose, command in wording.fix_commands(fix):
        yield from ("", f"{purpose}:", *_block("sh", [command]))


def _block(language: str, code: Iterable[str]) -> Iterator[str]:
    """Code in a fence that nothing in it can close."""
    safe = [printable(redact(line)) for line in code]
    fence = "`" + max(["``", *re.findall("`+", " ".join(safe))], key=len)
    yield from ("", fence + language, *safe, fence)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    yield ""
    yield f"| {' | '.join(header)} |"
    yield "|" + " --- |" * len(header)
    yield from (f"| {' | '.join(map(escaped, row))} |" for row in rows)
