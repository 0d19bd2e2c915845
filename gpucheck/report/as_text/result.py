"""The text report for one machine: the verdict and its cause, the fix, then as much else as a screen holds."""

from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.model.finding import Code, Finding
from gpucheck.model.need import Need
from gpucheck.model.package import Package
from gpucheck.model.report import Result
from gpucheck.report import prominence, sentences, wording
from gpucheck.report.as_text import baseline, findings, fixes, package_table
from gpucheck.report.as_text.findings import ALL, Room
from gpucheck.report.as_text.fixes import Detail
from gpucheck.report.as_text.layout import USUAL_LAYOUT, Layout, Line
from gpucheck.report.opening import of_result
from gpucheck.report.rows import rows
from gpucheck.text import listed


class _Level(NamedTuple):
    """How much a report tells."""

    fixes: Detail
    faults: Room  # errors and warnings, after the one that the report opens with
    notes: Room
    max_lines: int = 24  # past this, the next level is taken

    @property
    def is_verbose(self) -> bool:
        return self.fixes is Detail.EVERYTHING


class _Untold(NamedTuple):
    """What the opening has left to say."""

    findings: list[Finding]
    doubts: str


_LEVELS = (
    _Level(Detail.CHECKS, ALL, ALL),
    _Level(Detail.COMMANDS, ALL, ALL),
    _Level(Detail.SUMMARIES, Room(3, 3), Room(2, 4)),
    _Level(Detail.SUMMARIES, Room(1, 5), Room(0, 3), max_lines=28),
    _Level(Detail.BEST, Room(0, 5), Room(0, 2), max_lines=32),
    _Level(Detail.BEST, Room(0, 2), Room(0, 1)),
)
_VERBOSE = _Level(Detail.EVERYTHING, ALL, ALL)
_MAX_TABLES = 10


def opening(layout: Layout, result: Result, *, verbose: bool) -> Iterator[Line]:
    yield from findings.opening_lines(layout, of_result(result, with_evidence=verbose))
    yield from baseline.summary(layout, result)


def remainder(layout: Layout, result: Result, *, verbose: bool) -> list[Line]:
    """The rest at the first level that fits a screen; under -v, all of it and every package's needs."""
    told = of_result(result).finding
    untold = _Untold([finding for finding in prominence.findings(result) if finding != told], _doubts(result))
    if verbose:
        return [*_at_level(layout, result, untold, _VERBOSE), *_tables(layout, result), *_every_need(layout, result)]
    above = len(list(opening(USUAL_LAYOUT, result, verbose=False)))
    for level in _LEVELS:
        usual = list(_at_level(USUAL_LAYOUT, result, untold, level))
        if above + len(usual) <= level.max_lines:
            break
    return usual if layout.width == USUAL_LAYOUT.width else list(_at_level(layout, result, untold, level))


def _at_level(layout: Layout, result: Result, untold: _Untold, level: _Level) -> Iterator[Line]:
    verbose = level.is_verbose
    faults = [finding for finding in untold.findings if finding.needs_attention]
    notes = [finding for finding in untold.findings if not finding.needs_attention]
    fix_lines = [*fixes.lines(layout, result.fixes, level.fixes), *fixes.none_found(layout, result)]
    fault_lines = list(findings.within(layout, faults, result, level.faults, verbose=verbose))
    note_lines = list(layout.paragraph(untold.doubts, "? ", "  ", "dim"))
    note_lines += findings.within(layout, notes, result, level.notes, verbose=verbose)
    if len(untold.findings) == len(result.findings):  # The opening has not said what the fixes are for.
        yield from (*_spaced(fault_lines), *fix_lines, *_spaced(note_lines))
    else:
        yield from (*fix_lines, *_spaced([*fault_lines, *note_lines]))
    yield from baseline.mended(layout, result, verbose=verbose)
    yield Line()
    yield from _facts(layout, result, verbose=verbose)
    if _may_mean_another_machine(result):
        hint = "To check for a machine that has a GPU, give --gpu and --driver, or --machine."
        yield from layout.paragraph(hint, style="dim")
    if not verbose and (result.packages or result.findings):
        yield from layout.paragraph("-v shows everything, with the evidence and each package's needs.", style="dim")


def _spaced(block: list[Line]) -> list[Line]:
    return [Line(), *block] if block else []


def _doubts(result: Result) -> str:
    """What the main package's answer rests on, where no finding says so."""
    for package in package_table.featured(result)[:1]:
        if doubts := [row.doubt for row in rows(package, result) if row.doubt]:
            return sentences.about(package.name, "", " ".join(doubts), runs_on=False)
    return ""


def _facts(layout: Layout, result: Result, *, verbose: bool) -> Iterator[Line]:
    """What was checked against what."""
    machine, size = result.machine, wording.extent(result)
    if len(result.steps) > 1 and not verbose:
        from gpucheck.report.as_text import steps

        size = "; ".join(filter(None, (size, steps.tally(result.steps))))
    facts = (
        ("Machine", ": ".join(filter(None, (machine.name, wording.system_text(result))))),
        ("GPU", wording.gpu_text(machine)),
        *(("Note", remark) for remark in machine.remarks),
        ("Given", listed(sorted(machine.given)) if verbose else ""),
        ("Install", size),
        ("From", listed(result.sources, 102 if verbose else 2)),
    )
    for label, text in facts:
        yield from layout.labelled(label, text)


def _may_mean_another_machine(result: Result) -> bool:
    """Whether a GPU package was checked on this host, which has no GPU."""
    machine = result.machine
    is_this_host = not machine.name and not machine.given & {"gpu", "platform"}
    misses_gpu = any(finding.code in (Code.NO_GPU, Code.CPU_ONLY) for finding in result.findings)
    return is_this_host and machine.gpus == () and misses_gpu


def _tables(layout: Layout, result: Result) -> Iterator[Line]:
    if result.steps:
        from gpucheck.report.as_text import steps

        yield from steps.each(layout, result.steps)
    for package in () if layout.is_narrow else package_table.featured(result)[:_MAX_TABLES]:
        yield from package_table.lines(layout, package, result)


def _every_need(layout: Layout, result: Result) -> Iterator[Line]:
    yield Line()
    for package in sorted(result.packages, key=lambda package: package.name):
        yield from layout.paragraph(f"{package.label}   {_origin(package)}", rest="    ")
        for need in package.needs:
            yield from layout.paragraph(_need_text(need), "    ", "        ", "dim")


def _origin(package: Package) -> str:
    if package.installed:
        return "installed"
    return package.artifact.name.text if package.artifact else ""


def _need_text(need: Need) -> str:
    """`cuda 13.0: metadata, nvidia-cuda-runtime==13.0.1`."""
    variant = f"[{need.alternative}] " if need.alternative else ""
    use = "" if need.use == "always" else f" ({need.use})"
    text = f"{variant}{need.kind} {need.value}{use}: {need.source.name.lower()}, {need.qualified_evidence}"
    return text.replace(" :", ":")  # Some kinds have no value.
