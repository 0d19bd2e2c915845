"""The commands of a script or Dockerfile, with what became of each."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gpucheck.model.history import StepTaken
from gpucheck.report import wording
from gpucheck.report.as_text.layout import Layout, Line, clipped
from gpucheck.text import counted, listed, printable, redact

_MARKS = {"applied": "✓", "failed": "✗", "skipped": "·", "not-followed": "?", "unknown": "?"}


def tally(steps: Sequence[StepTaken]) -> str:
    """`4 steps, 1 not followed`."""
    counts = Counter(step.status.replace("-", " ") for step in steps if step.status != "applied")
    return ", ".join((counted(len(steps), "step"), *(f"{count} {status}" for status, count in counts.items())))


def each(layout: Layout, steps: Sequence[StepTaken]) -> Iterator[Line]:
    yield from [Line()] if steps else ()
    for step in steps:
        text = ": ".join(filter(None, (str(wording.shown_place(step.line.location) or ""), step.line.text)))
        yield Line(clipped(f"  {_MARKS[step.status]} {printable(redact(text))}", layout.width))
        new = dict(step.installed)
        if replaced := [f"{name} {old} → {new[name]}" for name, old in step.removed if new.get(name, old) != old]:
            yield from layout.paragraph(listed(replaced), "    ", style="dim")
