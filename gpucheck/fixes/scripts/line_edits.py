"""Edits to the lines of a script, a Dockerfile or pasted text, and the fixes that consist of them."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from gpucheck.config import reporter
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import not_enough
from gpucheck.fixes.commands import check, edits
from gpucheck.fixes.trials import Trial
from gpucheck.inputs import targets
from gpucheck.inputs.shell import pasted, recognition
from gpucheck.machine.interpreter import active_prefix
from gpucheck.model.line import PASTED
from gpucheck.model.location import Location
from gpucheck.model.report import Fix, FixKind
from gpucheck.parsing import MAX_FILE_BYTES, read_text
from gpucheck.text import redact


class LineEdit(NamedTuple):
    """The columns from `start` to `end` of one line give way to `new`."""

    place: Location
    start: int
    end: int
    new: str


class Claim(NamedTuple):
    """What may be said of a fix, once it has been tried."""

    summary: str
    is_checked: bool

    @classmethod
    def of_passing(cls, trials: Iterable[Trial], summary: str) -> "Claim":
        """It is checked unless a trial leaves a doubt, which the summary then tells."""
        doubt = next(filter(None, (trial.doubt(()) for trial in trials)), None)
        return cls(f"{summary} {doubt}" if doubt else summary, is_checked=not doubt)


def line_at(case: Case, place: Location) -> str:
    """Return a line as the user has written it; empty if it cannot be read again."""
    lines = _text_of(case, place.file).split("\n")
    return lines[place.line - 1].rstrip("\r") if place.line and place.line <= len(lines) else ""


def code_lines(case: Case, file: str) -> list[tuple[Location, str]]:
    """Return the lines of a file that are no comments, with their places."""
    numbered = enumerate(_text_of(case, file).split("\n"), 1)
    return [(Location(file, number), text) for number, text in numbered if not text.lstrip().startswith("#")]


def tried(case: Case, changes: Sequence[LineEdit], image: str | None = None) -> Trial:
    """Check the input afresh with these edits, and with another `--image` if one is given."""
    context = case.evaluator.context
    request = case.request._replace(image=image or case.request.image)
    prefix = context.interpreter.prefix if context.interpreter else active_prefix()
    texts = {file: _edited(case, file, changes) for file in {one.place.file for one in changes}}
    with reporter.reading(for_reporter=case.host.listed is not None):
        inputs = targets.read(request, prefix, lambda url: context.client.download(url, MAX_FILE_BYTES // 10), texts)
    return case.trials.afresh(inputs.plan, case.host)


def claim_for(case: Case, changes: Sequence[LineEdit], summary: str) -> Claim | None:
    """Try edits on every machine. Return None if they mend nothing."""
    trials = [tried(one, changes) for one in (case.origin, *case.others)]
    if all(trial.result.passes for trial in trials) and case.is_solved_by(trials[0].result):
        return Claim.of_passing(trials, summary)
    left = {(finding.code, finding.package) for finding in trials[0].result.findings if finding.needs_attention}
    mends_some = any((fault.code, fault.package) not in left for fault in case.faults)
    return Claim(not_enough(summary, trials[0].result), is_checked=False) if mends_some else None


def as_fix(
    case: Case, kind: FixKind, summary: str, changes: Sequence[LineEdit], *, checked: bool, image: str | None = None
) -> Fix:
    """Pasted text is given again whole. A file's fix is its edits, and no command."""
    in_files = [one for one in changes if one.place.file != PASTED]
    text = redact(_edited(case, PASTED, changes)) if _text_of(case, PASTED) else None
    return Fix(
        kind=kind,
        summary=summary,
        checked=checked,
        options=("--image", image) if image else (),
        edits=tuple(_sentences(case, in_files)),
        command=text if changes else None,
        check_command=check.as_run(case, [text] if text else (), image=image or case.request.image),
    )


def _text_of(case: Case, file: str) -> str:
    if file != PASTED:
        return read_text(file) if os.path.isfile(file) else ""  # noqa: PTH113  # Path's raises on an absurd name.
    words, sequence = case.request.targets, case.plan.sequence
    if "-" in words or not (sequence and any(one.line.location.file == PASTED for one in sequence.actions)):
        return ""
    return pasted.as_typed(recognition.as_text(words) if words[1:] else words[0]).strip()


def _edited(case: Case, file: str, changes: Iterable[LineEdit]) -> str:
    lines = _text_of(case, file).split("\n")
    for place, start, end, new in sorted({one for one in changes if one.place.file == file}, reverse=True):
        index = (place.line or 1) - 1
        lines[index] = lines[index][:start] + new + lines[index][end:]
    return "\n".join(lines)


def _sentences(case: Case, changes: Iterable[LineEdit]) -> Iterable[str]:
    """One for each line, quoting whole words, and enough of them to stand only once in it."""
    for place, group in groupby(sorted(set(changes)), key=lambda one: one.place):
        own, old = list(group), line_at(case, place)
        new = _edited(case, place.file, own).split("\n")[(place.line or 1) - 1].rstrip("\r")
        gaps = ' "\\' if place.file.endswith(".ipynb") else " "  # Its user does not see the JSON around a cell's text.
        start, end = own[0].start, max(one.end for one in own)
        while start > 0 and old[start - 1] not in gaps:
            start -= 1
        while end < len(old) and old[end] not in gaps:
            end += 1
        while start > 0 and old.count(old[start:end]) > 1:
            start = old.rfind(" ", 0, start - 1) + 1
        while end < len(old) and old.count(old[start:end]) > 1:
            end = (old + " ").find(" ", end + 1)
        yield edits.replacing(place, old[start:end], new[start : len(new) - (len(old) - end)])
