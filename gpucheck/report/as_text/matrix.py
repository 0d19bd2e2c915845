"""The text report for a matrix: one grid, then each cause once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import ceil

from rich.cells import cell_len

from gpucheck.model.report import Report
from gpucheck.report import sentences, wording
from gpucheck.report.as_text import baseline, fixes
from gpucheck.report.as_text.findings import by_name, tagged
from gpucheck.report.as_text.fixes import Detail
from gpucheck.report.as_text.layout import Layout, Line, clipped, padded, wrap
from gpucheck.report.grid import Grid, Point, SharedCause, meaning
from gpucheck.text import listed, printable, redact

_MAX_CAUSES = 6  # that are shown without -v
_MAX_TELLINGS = 3
_MAX_NOTES = 3
_MAX_LABEL_WIDTH = 30
_TALL = 12  # rows, past which a second key goes across
_GAP = "  "
Table = list[list[str]]


def remainder(layout: Layout, report: Report, *, verbose: bool) -> Iterator[Line]:
    grid = Grid(report)
    yield from fixes.lines(layout, grid.fixes, Detail.EVERYTHING if verbose else Detail.COMMANDS)
    yield Line()
    yield from _grid(layout, grid)
    yield from _fitted(layout, _causes(layout, grid, verbose=verbose))
    yield from baseline.mended(layout, *report.results, verbose=verbose)
    if verbose:
        yield from _files(layout, grid)
    yield Line()
    yield from layout.labelled("Machine", grid.in_common)
    yield from layout.labelled("From", listed((source for result in report.results for source in result.sources), 2))
    for remark in grid.remarks():
        yield from layout.labelled("Note", remark)
    if not report.fixes and not all(result.passes for result in report.results):
        yield from layout.paragraph("For a cell's details and fixes, check it without --matrix.", style="dim")


def _grid(layout: Layout, grid: Grid) -> Iterator[Line]:
    """The first layout that fits the width."""
    for tables in _layouts(grid):
        rows = [row for table in tables for row in (*_aligned(table), "")]
        if max(map(cell_len, rows)) <= layout.width:
            yield from map(Line, rows)
            yield from layout.paragraph(grid.legend("   "), "  ", style="dim")
            return
    yield from _as_list(layout, grid)


def _layouts(grid: Grid) -> Iterator[list[Table]]:
    """Yield each as its tables: one, or else ever more that share out the last key's values."""
    yield from ([_table(grid, across)] for across in _ways_across(grid))
    *down, last = grid.dimensions
    whole, count = _table(grid, [last]), len(grid.dimensions[last])
    for size in sorted({ceil(count / parts) for parts in range(2, count // 2 + 1)}, reverse=True) if down else ():
        starts = range(len(down), len(down) + count, size)
        yield [[row[: len(down)] + row[start : start + size] for row in whole] for start in starts]


def _ways_across(grid: Grid) -> list[list[str]]:
    """The last key goes across. In a tall grid the last two do, or else the key with the most values."""
    keys = list(grid.dimensions)
    single = [[key] for key in reversed(keys)] if len(keys) > 1 else []
    if len(keys) < 3 or len(grid.results) // len(grid.dimensions[keys[-1]]) <= _TALL:
        return single
    return [keys[-2:], *sorted(single, key=lambda one: -len(grid.dimensions[one[0]]))]


def _table(grid: Grid, across: Sequence[str]) -> Table:
    down = [key for key in grid.dimensions if key not in across]
    columns = list(product(*(grid.dimensions[key] for key in across)))
    rows = list(product(*(grid.dimensions[key] for key in down)))
    headers = zip(*_without_repeats(columns), strict=True)
    table = [[*[""] * (len(down) - 1), f"{key}:", *values] for key, values in zip(across, headers, strict=True)]
    table.append([*down, *[""] * len(columns)])
    for row, labels in zip(rows, _without_repeats(rows), strict=True):
        places = (dict(zip((*down, *across), row + column, strict=True)) for column in columns)
        table.append([*labels, *(grid.entry(tuple(place[key] for key in grid.dimensions)) for place in places)])
    return table


def _as_list(layout: Layout, grid: Grid) -> Iterator[Line]:
    """A row for each cell, with its verdict in words."""
    points = list(product(*grid.dimensions.values()))
    table = [[*grid.dimensions, "", ""]]
    for point, labels in zip(points, _without_repeats(points), strict=True):
        table.append([*labels, grid.entry(point), meaning(grid.results[point])])
    bare = _aligned([row[:-1] for row in table])
    width = max(map(cell_len, bare)) + len(_GAP)
    for rows in ([(padded(start, width) + row[-1]).rstrip() for start, row in zip(bare, table, strict=True)], bare):
        if max(map(cell_len, rows)) <= layout.width:
            yield from map(Line, rows)
            return
    for point in points:
        yield from layout.paragraph(f"{grid.entry(point)}  {grid.where([point])}", "  ", "      ")


def _without_repeats(points: Sequence[Point]) -> Iterator[list[str]]:
    """Yield each point's values, less the leading ones that it shares with the point before it."""
    for before, point in zip([(), *points], points, strict=False):
        yield ["" if point[: end + 1] == before[: end + 1] else value for end, value in enumerate(point)]


def _aligned(table: Table) -> list[str]:
    table = [[clipped(printable(redact(text)), _MAX_LABEL_WIDTH) for text in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return [(_GAP + _GAP.join(map(padded, row, widths))).rstrip() for row in table]


def _causes(layout: Layout, grid: Grid, *, verbose: bool) -> Iterator[Line]:
    causes = grid.causes if verbose else grid.causes[:_MAX_CAUSES]
    notes = grid.notes if verbose else grid.notes[:_MAX_NOTES]
    for cause in causes:
        yield Line()
        sign = "!" if not cause.finding.blocks else wording.VERDICT_MARKS[cause.finding.verdict]
        yield from _cause(layout, grid, cause, f"{sign} {cause.number}  ", verbose=verbose)
    for index, note in enumerate(notes):
        yield from [] if index else [Line()]
        yield from _cause(layout, grid, note, "· ", verbose=verbose)
    if left_out := [*grid.causes[len(causes) :], *grid.notes[len(notes) :]]:
        yield from by_name(layout, [cause.finding for cause in left_out])
        yield from layout.paragraph("-v shows them all.", "  ", style="dim")


def _fitted(layout: Layout, told: Iterable[Line]) -> Iterator[Line]:
    """Break a word that is longer than a line, as a C++ symbol can be. The single check has it whole."""
    for line in told:
        if cell_len(line.text) <= layout.width:
            yield line
            continue
        text = line.text.lstrip()
        indent = line.text.removesuffix(text)
        yield from (Line(part, line.style) for part in wrap(text, layout.width, indent, indent or _GAP))


def _cause(layout: Layout, grid: Grid, cause: SharedCause, lead: str, *, verbose: bool) -> Iterator[Line]:
    indent, (first, *others) = " " * len(lead), cause.tellings
    finding = first.finding if verbose else replace(first.finding, also=())
    text = sentences.told(finding, first.result, with_evidence=verbose, runs_on=True).whole
    yield from tagged(layout, f"On {grid.where(first.points)}: {text}", finding, lead, indent)
    told = others if verbose or len(others) < _MAX_TELLINGS else []
    for finding, _, points in told:
        message = wording.detail(finding) if verbose else finding.message
        yield from layout.paragraph(f"On {grid.where(points)}: {message}", indent)
    if untold := [point for telling in others[len(told) :] for point in telling.points]:
        yield from layout.paragraph(f"Likewise on {grid.where(untold)}.", indent)


def _files(layout: Layout, grid: Grid) -> Iterator[Line]:
    """The file that each cell takes of the packages that were asked for."""
    cells: dict[str, list[Point]] = {}
    for point, result in grid.results.items():
        for package in result.packages:
            if package.requested and package.fits and package.artifact:
                cells.setdefault(package.artifact.name.text, []).append(point)
    yield from [Line()] if cells else []
    for name in sorted(cells):
        yield from layout.paragraph(f"{name} on {grid.where(cells[name])}", "  ", "    ", "dim")
