"""A package's table under -v: each of its needs beside what the machine has."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from gpucheck.model.finding import UNKNOWN_CODES, Code, Finding
from gpucheck.model.package import Package
from gpucheck.model.report import Result
from gpucheck.report import prominence, wording
from gpucheck.report.as_text.layout import LABEL_WIDTH, MARK_STYLES, Layout, Line
from gpucheck.report.rows import Row, rows

_CODES_WITHOUT_TABLE = UNKNOWN_CODES | {Code.NOT_FOUND, Code.CONFLICT}


def featured(result: Result) -> list[Package]:
    """The packages that are worth a table: the ones at fault, else the GPU packages, else a lone target.

    Of the GPU packages that a base image brings, only the first has one, after the user's.
    """
    findings = prominence.findings(result)
    if not result.passes:
        return _packages_of([finding for finding in findings if finding.blocks], result)
    for_gpu = prominence.gpu_packages(result)
    of_image = [package for package in for_gpu if package.installed and result.machine.image]
    warned = _packages_of([finding for finding in findings if finding.needs_attention], result)
    own = [package for package in for_gpu if package not in of_image] or _lone_target(result)
    return list({package.name: package for package in (*own, *warned, *of_image[:1])}.values())


def lines(layout: Layout, package: Package, result: Result) -> Iterator[Line]:
    yield Line()
    yield from _header(layout, _title(package, result))
    for row in rows(package, result):
        mark = _mark(row, package, result)
        yield from layout.table_row(f"  {mark} {row.label}", row.needs, row.has, _row_style(mark))


def _packages_of(findings: Sequence[Finding], result: Result) -> list[Package]:
    names = dict.fromkeys(finding.package for finding in findings if finding.code not in _CODES_WITHOUT_TABLE)
    return [result.install[name] for name in names if name and name in result.install]


def _lone_target(result: Result) -> list[Package]:
    requested = [package for package in result.packages if package.requested and package.artifact]
    return requested if len(requested) == 1 else []


def _title(package: Package, result: Result) -> str:
    """`torch 2.14.1 (via app)`, and whether it is installed or is only the file that came nearest to fitting."""
    file = package.artifact.name.text if package.artifact else None
    is_miss = bool(file) and not package.fits and not package.installed
    file_shows_build = is_miss and package.ecosystem == "conda"
    title = package.label if file_shows_build else f"{package.label} {package.build}".strip()
    between = prominence.via(package.chain, result)
    asides = [*(["installed"] if package.installed else ()), *([f"via {' → '.join(between)}"] if between else ())]
    title += f" ({', '.join(asides)})" if asides else ""
    return f"{title}, nearest miss: {file}" if is_miss else title


def _header(layout: Layout, title: str) -> Iterator[Line]:
    """The title and the columns' names, on one line if the title fits in the first column."""
    if cell_len(title) >= LABEL_WIDTH:
        yield from layout.paragraph(title, style="bold")
        yield from layout.table_row("", "needs", "gets", "dim")
    else:
        yield from layout.table_row(title, "needs", "gets", "bold")


def _mark(row: Row, package: Package, result: Result) -> str:
    """The row's mark. Another package's finding counts too, where the same goes for this package."""
    related = [one for one in result.findings if one.code in row.codes and package.name in one.packages]
    if faults := [finding for finding in related if finding.needs_attention]:
        return wording.SEVERITY_MARKS[faults[0].severity]
    if any(finding.is_excused for finding in related):
        return "·"
    return "✓" if row.is_checked else "?"


def _row_style(mark: str) -> str:
    """Only what is wrong or unknown is coloured."""
    return "" if mark == "✓" else MARK_STYLES[mark]
