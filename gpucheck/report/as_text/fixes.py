"""Fixes as paragraphs of the text report."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from gpucheck.model.report import Fix, Result
from gpucheck.report import wording
from gpucheck.report.as_text.layout import USUAL_LAYOUT, Layout, Line
from gpucheck.text import counted, printable, redact

_LONG_COMMAND = 800  # characters; a longer one is shown only with -v
_LONG_CHECK = 400
_MANY_EDITS = 16  # lines, likewise


class Detail(IntEnum):
    """How much is told of a list of fixes. Each includes those before it."""

    BEST = 0  # the best, and the best that was checked
    SUMMARIES = 1  # a sentence on each of the others
    COMMANDS = 2  # how to apply those too
    CHECKS = 3  # how to check those that were not checked
    EVERYTHING = 4  # however long it is


def lines(layout: Layout, fixes: Sequence[Fix], detail: Detail) -> Iterator[Line]:
    best = wording.best_fixes(fixes)
    shown = best if detail is Detail.BEST else fixes
    for fix in shown:
        summary, steps = list(_summary(layout, fix)), list(_steps(layout, fix, detail))
        is_cut = detail is Detail.SUMMARIES and fix not in best and len(steps) > 1
        yield from (Line(), *summary, *([Line("  -v shows how.", "dim")] if is_cut else steps))
    if others := len(fixes) - len(shown):
        yield Line(f"  -v shows {others} more {'fix' if others == 1 else 'fixes'}.", "dim")


def none_found(layout: Layout, *results: Result) -> Iterator[Line]:
    if text := wording.no_fix(*results):
        yield from (Line(), *layout.paragraph(text, rest="  "))


def _summary(layout: Layout, fix: Fix) -> Iterator[Line]:
    return layout.paragraph(f"{wording.fix_label(fix)}: {fix.summary}", rest="  ", style="bold")


def _steps(layout: Layout, fix: Fix, detail: Detail) -> Iterator[Line]:
    is_whole = detail is Detail.EVERYTHING
    # Some of the edits, or the command without them, would be another fix than the one that was checked.
    if not is_whole and len(list(_edits(USUAL_LAYOUT, fix))) > _MANY_EDITS:
        yield from layout.paragraph(f"It takes {counted(len(fix.edits), 'edit')}; -v shows them.", "  ", style="dim")
        return
    yield from _edits(layout, fix)
    if fix.command and len(fix.command) > _LONG_COMMAND and not is_whole:
        yield from layout.paragraph("-v shows the command, which is long.", "  ", style="dim")
    elif fix.command:
        yield from [Line("  Then run:", "dim")] if fix.edits else ()
        yield from layout.command(fix.command)
    check = fix.check_command
    if check and (is_whole or (detail is Detail.CHECKS and not fix.checked and len(check) <= _LONG_CHECK)):
        yield from layout.paragraph(f"{wording.check_purpose(fix)}:", "  ", style="dim")
        yield from layout.command(check)


def _edits(layout: Layout, fix: Fix) -> Iterator[Line]:
    for edit in fix.edits:
        sentence, *file_lines = edit.splitlines()
        yield from layout.paragraph(sentence, "  ", "    ")
        yield from (Line(f"    {printable(redact(line))}", "cyan") for line in file_lines)
