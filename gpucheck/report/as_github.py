"""The report as GitHub Actions workflow commands, which annotate the file and line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gpucheck.model.finding import Finding, Severity
from gpucheck.model.report import Fix, Report, Result
from gpucheck.model.support import STATUSES, Support
from gpucheck.report import changes, prominence, support_table, wording
from gpucheck.report.grid import Grid
from gpucheck.report.opening import Opening, of_result, of_several
from gpucheck.text import printable, redact, without_runner_commands

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def lines(report: Report) -> Iterator[str]:
    """The verdict and its cause, then an annotation for each finding that is not ignored or known."""
    has_supports = any(result.supports for result in report.results)
    yield without_runner_commands(printable(redact(f"gpucheck: {_opening(report).sentence}")))
    yield from _since_baseline(report.results)
    if report.results[0].cell and not has_supports:
        yield from _matrix(Grid(report))
        return
    is_fleet = len(report.results) > 1
    for result in support_table.distinct(report.results) if has_supports else report.results:
        machine = f"On {wording.name_of(result)}: " if is_fleet else ""
        for finding in prominence.findings(result):
            if not finding.is_excused:
                message = _data(machine + _message(finding, result))
                yield f"::{_LEVELS[finding.severity]} {_properties(finding)}::{message}"
        if result.supports:
            yield f"::notice title=gpucheck supports::{_data(machine + _supports(result, result.supports))}"
    for fix in wording.fleet_fixes(report) if is_fleet else ():
        yield f"::notice title=gpucheck fix::{_data(_fix(fix))}"


def _opening(report: Report) -> Opening:
    first = report.results[0]
    if first.cell or len(report.results) > 1:
        return of_several(report)
    return support_table.opening(first, first.supports) if first.supports else of_result(first)


def _since_baseline(results: Sequence[Result]) -> Iterator[str]:
    if any(result.baseline for result in results):
        yield from (f"::notice title=gpucheck support::{_data(text)}" for text in changes.support_changes(results))
        mended = (f"Mended: {text}" for _, text in changes.mended(results))
        yield f"::notice title=gpucheck baseline::{'%0A'.join(map(_data, (changes.tally(results), *mended)))}"


def _supports(result: Result, support: Support) -> str:
    by_status = {status: [row.arch for row in support.gpus if row.status == status] for status in STATUSES}
    told = (f"{status}: {support_table.spans(arches, support)}." for status, arches in by_status.items() if arches)
    headline = support_table.opening(result, support).verdict
    return " ".join((_sentence(f"{headline}."), *map(_sentence, told), *support_table.summary(support)))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _matrix(grid: Grid) -> Iterator[str]:
    """An annotation for each cause, with its cells, since GitHub shows only ten errors of a step."""
    for cause in (*grid.causes, *(note for note in grid.notes if not note.finding.is_excused)):
        told = (f"On {grid.where(points)}: {_message(finding, result)}" for finding, result, points in cause.tellings)
        yield f"::{_LEVELS[cause.finding.severity]} {_properties(cause.finding)}::{'%0A'.join(map(_data, told))}"
    for fix in grid.fixes:
        yield f"::notice title=gpucheck fix::{_data(_fix(fix))}"


def _message(finding: Finding, result: Result) -> str:
    """The finding in full. An error also has the best fix."""
    message = wording.detail(finding)
    if subject := wording.subject_of(finding, result):
        message = f"{subject}: {message}"
    if finding.blocks and result.fixes and not result.cell:
        message = " ".join([message, *map(_fix, wording.best_fixes(result.fixes))])
    return message


def _fix(fix: Fix) -> str:
    commands = (f"{purpose}: `{command}`." for purpose, command in wording.fix_commands(fix))
    return " ".join([f"{wording.fix_label(fix)}: {fix.summary}", *fix.edits, *commands])


def _properties(finding: Finding) -> str:
    place = wording.shown_place(finding.location)
    properties = {
        "file": place and _in_workspace(place.file),
        "line": place and place.line,
        "title": f"gpucheck {finding.code}",
    }
    return ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)


def _in_workspace(file: str) -> str:
    """The path from the repository's root, as GitHub wants it."""
    with suppress(ValueError):
        return Path(file).absolute().relative_to(os.environ.get("GITHUB_WORKSPACE") or Path.cwd()).as_posix()
    return file


def _data(text: str) -> str:
    """Text that the runner cannot take for a command."""
    return without_runner_commands(printable(redact(text))).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
