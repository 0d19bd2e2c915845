"""One run: from the request to its machines and plan, then a result for each machine, then fixes."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from gpucheck.errors import FetchError, InputError
from gpucheck.evidence.inspection import Progress, no_progress
from gpucheck.machine.describe import Machines, describe
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.run import InternalError
from gpucheck.model.report import Report, Result
from gpucheck.model.request import Request
from gpucheck.rules.gate import Gate
from gpucheck.rules.run import explained
from gpucheck.run import Cell, Check, Run
from gpucheck.tasks import Task

log = logging.getLogger("gpucheck")


def run(
    request: Request,
    progress: Progress = no_progress,
    described: Task[Machines] | None = None,
    before_fixes: Callable[[Report], None] = lambda report: None,
) -> Report:
    """Raises InputError for bad usage. Any other failure is an `unknown` verdict with its cause.

    `before_fixes` is given the verdicts if a search for fixes is to follow.
    """
    _check_usage(request)
    cells = _cells(request, described)
    try:
        with closing(Run(request, cells[0], progress)) as opened:
            return _report(opened, cells, before_fixes)
    except InputError:
        raise
    except Exception as error:
        return Report(results=tuple(result for cell in cells for result in _unknown(cell, error)))


def _unknown(cell: Cell, error: Exception) -> list[Result]:
    """Return the results of a cell whose check has failed."""
    if isinstance(error, FetchError):
        failure: Problem = FetchFailed.of(error)
    else:
        log.info("Internal error", exc_info=error)
        failure = InternalError(kind=type(error).__name__, detail=str(error))
    return [
        Result(machine=machine, findings=tuple(explained([failure], machine)), cell=dict(cell.values))
        for machine in cell.machines.complete.result()
    ]


def _cells(request: Request, described: Task[Machines] | None) -> list[Cell]:
    if request.matrix:
        from gpucheck.matrix.cells import cells_of

        return cells_of(request)
    return [Cell(request, described.result() if described else describe(request))]


def _report(opened: Run, cells: Sequence[Cell], before_fixes: Callable[[Report], None]) -> Report:
    baseline = None
    if opened.request.baseline is not None:
        from gpucheck.views.baseline import Baseline

        baseline = Baseline(opened.request)
    checks, report = _of_matrix(opened, cells) if opened.request.matrix else _of_one(opened, cells[0])
    if baseline:
        report = baseline.compared(opened, checks, report)
    opened.log_cost("The verdict took")
    if not (opened.request.no_fixes or opened.request.supports):
        if any(finding.needs_attention for result in report.results for finding in result.findings):
            before_fixes(report)
            report = _with_fixes(opened, checks, report)
        opened.log_cost("With fixes,")
    return report


def _of_one(opened: Run, cell: Cell) -> tuple[list[Check], Report]:
    check = Check(cell, opened.plan, opened.evaluator(cell))
    return [check], Report(results=tuple(_results(check)))


def _of_matrix(opened: Run, cells: Sequence[Cell]) -> tuple[list[Check], Report]:
    from gpucheck.matrix import remarks
    from gpucheck.matrix.checks import checks_of, examine_side_by_side

    checks, replaced = checks_of(opened, cells)
    if not opened.request.supports:  # It judges other machines than the cells'.
        examine_side_by_side(checks)
    results: list[Result] = []
    for check in checks:
        try:
            results += _results(check)
        except InputError:
            raise
        except Exception as error:  # The other cells keep their verdicts.
            results += _unknown(check.cell, error)
    return checks, Report(results=tuple(results), remarks=replaced + remarks.of_results(results))


def _results(check: Check) -> list[Result]:
    """Return the result on each machine of a check."""
    cell, plan, evaluator = check
    if cell.request.supports:
        from gpucheck.views import supports

        results = supports.results(evaluator, plan, cell.machines)
    else:
        results = [evaluator.result(plan, cell.machines, index) for index in range(len(cell.machines.outlines))]
    return [replace(result, cell=dict(cell.values)) for result in results]


def _with_fixes(opened: Run, checks: Sequence[Check], report: Report) -> Report:
    cell, plan, evaluator = checks[0]
    read = partial(opened.read_file, cell=cell)
    try:
        if cell.values:
            from gpucheck.matrix import fixes

            return fixes.with_fixes(checks, report, read)
        from gpucheck.fixes import fleet

        return fleet.with_fixes(evaluator, plan, report, read)
    except Exception:  # The verdict stands, whatever becomes of the advice.
        log.info("The search for fixes failed", exc_info=True)
        return report


def _check_usage(request: Request) -> None:
    if not (request.targets or request.requirement or request.metadata or request.installed or request.matrix):
        raise InputError("nothing to check: name a package or a file, as in `gpucheck torch` (see --help)")
    for channel in request.channel:
        if channel.lower().endswith((".txt", ".in")) or os.path.isfile(channel):  # noqa: PTH113
            raise InputError(f"-c {channel}: -c names a conda channel; for a constraints file, use --constraint")
    if request.timeout is not None and not 0 < request.timeout < 10**6:
        raise InputError(f"--timeout {request.timeout:g}: expected a number of seconds above 0")
    if request.inspect not in ("auto", "never", "full") or request.installer not in (None, "pip", "uv"):
        raise InputError("inspect is auto, never or full, and installer is pip or uv")
    Gate.of(request)
