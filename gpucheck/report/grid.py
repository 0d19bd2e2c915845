"""A matrix's results as a grid with numbered causes, for the text, Markdown and GitHub reports."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from packaging.utils import canonicalize_name

from gpucheck.model.cause import Cause
from gpucheck.model.finding import Code, Finding, Verdict
from gpucheck.model.problems.base import Problem
from gpucheck.model.report import Fix, Report, Result
from gpucheck.model.request import MATRIX_OPTIONS
from gpucheck.report import prominence, wording
from gpucheck.text import counted, listed

Point = tuple[str, ...]  # a value of each dimension
MACHINE = "machine"
_MAX_NUMBERS = 3  # of causes, in one cell
_MAX_REGIONS = 3
_LONG_LIST = 30  # characters
_ABOUT_THE_REQUEST = (Code.NOT_CHECKED, Code.NOT_FOUND, Code.CONFLICT)  # Their causes hold nothing of the machine.


class Telling(NamedTuple):
    """A cause as it is worded for some cells, with the first of their results."""

    finding: Finding
    result: Result
    points: list[Point]


class SharedCause(NamedTuple):
    """What is wrong in some cells. It has several tellings where it names each one's GPU, driver or Python."""

    number: int
    tellings: list[Telling]

    @property
    def finding(self) -> Finding:
        return self.tellings[0].finding


class Grid:
    """The dimensions are the keys that have several values, and the machines if there are several."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._places = _places(report.results)
        every = {key: list(dict.fromkeys(place[key] for place in self._places)) for key in self._places[0]}
        self.dimensions = {key: values for key, values in every.items() if len(values) > 1} or every
        points = (tuple(place[key] for key in self.dimensions) for place in self._places)
        self.results = dict(zip(points, report.results, strict=True))
        self._causes = _causes(self.results)
        self.causes = [cause for cause in self._causes.values() if cause.finding.needs_attention]
        self.notes = [cause for cause in self._causes.values() if not cause.finding.needs_attention]

    @property
    def tally(self) -> str:
        counts = Counter(result.verdict for result in self.report.results)
        parts = (f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])
        return f"{counted(len(self.results), 'cell')}: {listed(parts)}"

    @property
    def in_common(self) -> str:
        """What all the machines share."""
        by_machine = [
            (
                machine.python.label,
                machine.platform.label,
                wording.gpus_text(machine),
                wording.driver_text(machine),
                f"ROCm {machine.rocm}" if machine.rocm else "",
            )
            for machine in (result.machine for result in self.report.results)
        ]
        return " · ".join(parts[0] for parts in zip(*by_machine, strict=True) if parts[0] and len(set(parts)) == 1)

    @property
    def fixes(self) -> list[Fix]:
        return [replace(fix, summary=f"For every cell. {fix.summary}") for fix in self.report.fixes]

    def as_table(self) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
        """Return a header and rows, with the last of several keys across."""
        *down, across = self.dimensions
        if not down:
            return (across, "Verdict"), [(*point, self.entry(point)) for point in self.results]
        columns = self.dimensions[across]
        rows = product(*(self.dimensions[key] for key in down))
        header = (*down, *(f"{across} {value}" for value in columns))
        return header, [(*row, *(self.entry((*row, value)) for value in columns)) for row in rows]

    def remarks(self) -> list[str]:
        """What the values have replaced, and what they came to."""
        cell = self.report.results[0].cell
        extra = [f"The extra is {cell['extra']}."] if "extra" in cell and "extra" not in self.dimensions else []
        return [*self.report.remarks, *extra, *self._forced_releases()]

    def _forced_releases(self) -> Iterator[str]:
        taken: dict[str, list[Point]] = {}
        for point, result in self.results.items():
            for finding in (one for one in result.findings if _is_forced_by_key(one, result)):
                taken.setdefault(wording.label_of(finding, result), []).append(point)
        return (f"On {self.where(points)}, the installer takes {label}." for label, points in taken.items())

    def entry(self, point: Point) -> str:
        """A cell's mark, and the numbers of the causes behind it: `✗ 1,3`."""
        result = self.results[point]
        deciding = (one for one in _told(result) if one.needs_attention and (one.blocks or result.passes))
        numbers = sorted({self._causes[identity(finding, result)].number for finding in deciding})
        text = ",".join(map(str, numbers[:_MAX_NUMBERS])) + ("+" if len(numbers) > _MAX_NUMBERS else "")
        return f"{mark(result)} {text}".strip()

    def legend(self, gap: str) -> str:
        results = sorted(self.report.results, key=_gravity)
        return gap.join(dict.fromkeys(f"{mark(result)} {meaning(result)}" for result in results))

    def where(self, points: Collection[Point]) -> str:
        """These cells in few words: `gpu=V100`, or `python=3.9,3.10 driver=535`."""
        regions = list(_regions(frozenset(points), list(self.dimensions.items())))
        texts = [" ".join(region) or "every cell" for region in regions[:_MAX_REGIONS]]
        if len(regions) > _MAX_REGIONS:
            texts.append(f"{counted(len(points), 'cell')} in all")
        return "; ".join(texts)


def mark(result: Result) -> str:
    """A plain tick is for a pass that leaves nothing open about the GPU."""
    sign = wording.mark(result)
    if result.passes and wording.has_known_errors(result):
        return "="
    if wording.is_cpu_only(result):
        return f"{sign}cpu"
    return f"{sign}?" if result.passes and result.gpu_use == "unknown" else sign


def meaning(result: Result) -> str:
    headline = wording.headline(result)
    is_open = result.passes and result.gpu_use == "unknown" and headline == result.verdict
    return f"{headline}, {wording.left_open(result)}" if is_open else headline


def _gravity(result: Result) -> tuple[int, str]:
    return list(Verdict).index(result.verdict), mark(result)


def _places(results: Sequence[Result]) -> list[dict[str, str]]:
    """Each result's cell, and its machine where a cell has several. Two machines may have one name."""
    size = sum(result.cell == results[0].cell for result in results)
    if size == 1:
        return [dict(result.cell) for result in results]
    names = [result.machine.name or MACHINE for result in results[:size]]
    names = [name if names.count(name) == 1 else f"{name} ({index})" for index, name in enumerate(names, 1)]
    key = f"{MACHINE} file" if MACHINE in results[0].cell else MACHINE
    return [{key: names[index % size], **result.cell} for index, result in enumerate(results)]


def _told(result: Result) -> list[Finding]:
    return [finding for finding in prominence.findings(result) if not _is_forced_by_key(finding, result)]


def _is_forced_by_key(finding: Finding, result: Result) -> bool:
    """An older torchvision is no surprise in the cell of an older torch."""
    if finding.code is not Code.OLDER_RELEASE or finding.blocks or getattr(finding.cause, "reason", None):
        return False
    package = result.install.get(finding.package or "")
    keys = (canonicalize_name(key.partition("[")[0]) for key in result.cell if key not in MATRIX_OPTIONS)
    return package is not None and any(map(package.depends_on, keys))


def _causes(results: dict[Point, Result]) -> dict[Hashable, SharedCause]:
    """Each cause once, the gravest first."""
    found: dict[Hashable, dict[str, Telling]] = {}
    every = ((finding, result, point) for point, result in results.items() for finding in _told(result))
    for finding, result, point in sorted(every, key=lambda each: (not each[0].blocks, each[0].severity.rank)):
        if not finding.ignored:
            tellings = found.setdefault(identity(finding, result), {})
            told = tellings.get(finding.message) or Telling(finding, result, [])
            tellings[finding.message] = _with_cell(told, finding, result, point)
    return {key: SharedCause(number, list(own.values())) for number, (key, own) in enumerate(found.items(), 1)}


def _with_cell(told: Telling, finding: Finding, result: Result, point: Point) -> Telling:
    """Add a cell. A version or a line is named only if all the cells have it."""
    told.points.append(point)
    if finding.location != told.finding.location:
        told = told._replace(finding=replace(told.finding, location=None))
    if told.result.packages and _version(finding, result) != _version(finding, told.result):
        told = told._replace(result=replace(told.result, packages=()))
    return told


def _version(finding: Finding, result: Result) -> str | None:
    package = result.install.get(finding.package or "")
    return package.version if package else None


def identity(finding: Finding, result: Result) -> Hashable:
    """A cause without the facts of one machine, such as which driver is too old."""
    kind = finding.cause
    if finding.code in _ABOUT_THE_REQUEST:
        return finding.code, finding.severity, finding.new, finding.package, finding.message
    if isinstance(kind, Cause | Problem):
        kind = kind.topic if isinstance(kind, Cause) else type(kind).__name__
    return finding.code, finding.severity, finding.new, finding.package, _version(finding, result), kind


def _regions(points: frozenset[Point], dimensions: Sequence[tuple[str, list[str]]]) -> Iterator[list[str]]:
    """Yield blocks that together hold the points, each as the limits that set it apart."""
    if not dimensions:
        yield []
        return
    key, values = dimensions[0]
    by_rest: dict[frozenset[Point], list[str]] = {}
    for value in values:
        if rest := frozenset(point[1:] for point in points if point[0] == value):
            by_rest.setdefault(rest, []).append(value)
    for rest, own in by_rest.items():
        comma = "," if sum(map(len, own)) < _LONG_LIST else ", "  # A line breaks only at a space.
        limit = [] if len(own) == len(values) > 1 else [f"{key}={comma.join(own)}"]
        yield from ([*limit, *region] for region in _regions(rest, dimensions[1:]))
