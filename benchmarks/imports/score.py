"""Grades verdicts against real outcomes, and words the result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from benchmarks.imports.truth import Truth
from benchmarks.imports.verdict import Moment, Verdict

_TITLES = {Moment.BEFORE: "Before the install", Moment.INSTALLED: "With --installed"}
_LONGEST_MESSAGE = 400


class Grade(StrEnum):
    CAUGHT = "caught"
    MISSED = "MISSED"
    PASSED = "passed"
    FALSE_ALARM = "FALSE ALARM"
    UNDECIDED = "UNDECIDED"  # A working stack that was neither passed nor failed. It counts as wrong.


@dataclass(frozen=True)
class Trial:
    """One verdict on one stack."""

    truth: Truth
    moment: Moment
    verdict: Verdict

    @property
    def grade(self) -> Grade:
        if self.verdict.word == "incompatible":
            return Grade.FALSE_ALARM if self.truth.works else Grade.CAUGHT
        if not self.truth.works:
            return Grade.MISSED
        return Grade.PASSED if self.verdict.word == "compatible" else Grade.UNDECIDED

    @property
    def counts(self) -> bool:
        """`--installed` is about this machine, so a stack that needs another is shown but not scored."""
        return self.moment is Moment.BEFORE or self.truth.stack.gpu is None


def describe(truth: Truth, trials: list[Trial]) -> Iterator[str]:
    """Yield a stack's real outcome, and under it gpucheck's reasons, for a reader to judge whether they are true."""
    yield f"{truth.stack.id}: {truth.outcome[:_LONGEST_MESSAGE]}"
    if truth.differs_from_record:
        yield f"  but the stacks file records: {truth.stack.outcome}"
    for trial in trials:
        verdict = trial.verdict
        remark = "" if trial.counts else ", not scored"
        cost = f"{verdict.seconds:.1f} s, {verdict.megabytes:.1f} MB"
        yield f"  {trial.moment:<10} {trial.grade} ({verdict.word}, {cost}{remark})"
        yield from (f"    error {text[:_LONGEST_MESSAGE]}" for text in verdict.errors)
        if trial.grade in (Grade.MISSED, Grade.UNDECIDED):
            yield from (f"    warning {text[:_LONGEST_MESSAGE]}" for text in verdict.warnings)


def summarize(moment: Moment, trials: list[Trial], *, with_names: bool) -> Iterator[str]:
    """Yield the score of one moment, and the stacks that it got wrong."""
    scored = [trial for trial in trials if trial.moment is moment and trial.counts]
    if not scored:
        return
    count = Counter(trial.grade for trial in scored)
    right = count[Grade.CAUGHT] + count[Grade.PASSED]
    failing = count[Grade.CAUGHT] + count[Grade.MISSED]
    yield (
        f"{_TITLES[moment]}: {right} of {len(scored)} right ({right / len(scored):.0%}). "
        f"Failures caught: {count[Grade.CAUGHT]} of {failing}. "
        f"False alarms: {count[Grade.FALSE_ALARM]} of {len(scored) - failing}. Undecided: {count[Grade.UNDECIDED]}."
    )
    for grade in (Grade.MISSED, Grade.FALSE_ALARM, Grade.UNDECIDED):
        if with_names and count[grade]:
            yield f"  {grade.lower()}: {','.join(trial.truth.stack.id for trial in scored if trial.grade is grade)}"
