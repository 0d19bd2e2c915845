"""The sentences of `--baseline`, which the text, Markdown and GitHub reports share."""

from collections.abc import Callable, Iterator, Sequence

from gpucheck.model.comparison import Recorded, SupportChange
from gpucheck.model.finding import Severity
from gpucheck.model.report import Report, Result
from gpucheck.report import wording
from gpucheck.report.grid import Grid
from gpucheck.report.support_table import card_names
from gpucheck.text import listed, numbers


def tally(results: Sequence[Result]) -> str:
    """`Since old.lock: 1 new, 2 known, 1 mended.` It counts errors and warnings, on each machine."""
    comparisons = [result.baseline for result in results if result.baseline]
    findings = [one for result in results for one in result.findings if one.severity is not Severity.NOTE]
    marks = [finding.new for finding in findings if not finding.ignored]
    mended = sum(len(comparison.mended) for comparison in comparisons)
    file = comparisons[0].file
    name = "the baseline" if file == "-" or file.startswith(("/dev/", "/proc/")) else file
    text = f"Since {name}: {marks.count(True)} new, {marks.count(False)} known, {mended} mended."
    added = [result for result in results if result.baseline and not result.baseline.has_machine]
    if len(results) == 1 and added:
        return f"{text} It is for another machine, so every finding is new."
    return f"{text} It does not have {_namer(results)(added)}, so every finding there is new." if added else text


def support_changes(results: Sequence[Result]) -> Iterator[str]:
    """Yield what was lost or gained, each once."""
    changes = (change for result in results if result.baseline for change in result.baseline.changes)
    yield from dict.fromkeys(map(sentence, changes))


def sentence(change: SupportChange) -> str:
    """`torch 2.7.1 to 2.14.1: drops V100, needs driver 580`."""
    parts = [f"drops {card_names(change.drops[::-1])}"] if change.drops else []  # The newest matters most.
    parts += [f"adds {card_names(change.adds)}"] if change.adds else []
    if change.new_driver:
        is_raised = numbers(change.new_driver) > numbers(change.old_driver or "")
        where = f" on {card_names(change.driver_for)}" if change.driver_for else ""
        parts.append(f"needs {'' if is_raised else 'only '}driver {change.new_driver}{where}")
    return f"{_subject(change)}: {', '.join(parts)}"


def mended(results: Sequence[Result]) -> Iterator[tuple[Recorded, str]]:
    """Yield each mended finding once, with a sentence about it."""
    machines: dict[Recorded, list[Result]] = {}
    for result in results:
        for old in result.baseline.mended if result.baseline else ():
            machines.setdefault(old, []).append(result)
    named = _namer(results) if machines and len(results) > 1 else lambda _: ""
    for old, own in machines.items():
        subject = " on ".join(filter(None, (listed(old.packages[:1]), named(own))))
        yield old, f"{subject}: {old.message}" if subject else old.message


def _namer(results: Sequence[Result]) -> Callable[[Sequence[Result]], str]:
    """Return what names some of the results: by their machines, or as a block of the grid."""
    if not results[0].cell or results[0].supports:
        return lambda some: listed(map(wording.name_of, some), 3)
    grid = Grid(Report(results=tuple(results)))
    points = {id(result): point for point, result in grid.results.items()}
    return lambda some: grid.where([points[id(result)] for result in some])


def _subject(change: SupportChange) -> str:
    package, old, new = change.package, change.old_version, change.new_version
    if old is None:
        return f"{package} {new or ''}".strip() + " is added"
    if new is None:
        return f"{package} {old} is removed"
    return f"{package} {old}" if old == new else f"{package} {old} to {new}"
