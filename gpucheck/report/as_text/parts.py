"""A text report in two parts, so that a terminal can show the verdict while fixes are still searched for.

Only the module for the kind of report at hand is imported.
"""

from collections.abc import Iterable

from gpucheck.model.report import Report
from gpucheck.report.as_text.layout import Layout, Line


def opening(layout: Layout, report: Report, *, verbose: bool) -> Iterable[Line]:
    """The verdict and its cause. It is the same with and without the report's fixes."""
    if any(one.supports for one in report.results):
        from gpucheck.report.as_text import supports

        return supports.lines(layout, report, verbose=verbose)  # It has no fixes to wait for.
    if report.results[0].cell or len(report.results) > 1:
        from gpucheck.report.as_text import fleet

        return fleet.opening(layout, report)
    from gpucheck.report.as_text import result

    return result.opening(layout, report.results[0], verbose=verbose)


def remainder(layout: Layout, report: Report, *, verbose: bool) -> Iterable[Line]:
    """The fixes, and all else that follows the opening."""
    if any(one.supports for one in report.results):
        return ()
    if report.results[0].cell:
        from gpucheck.report.as_text import matrix

        return matrix.remainder(layout, report, verbose=verbose)
    if len(report.results) > 1:
        from gpucheck.report.as_text import fleet

        return fleet.remainder(layout, report, verbose=verbose)
    from gpucheck.report.as_text import result

    return result.remainder(layout, report.results[0], verbose=verbose)
