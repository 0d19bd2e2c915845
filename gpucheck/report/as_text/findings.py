"""Findings as paragraphs of the text report: in full, in a sentence, or counted and named."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpucheck.model.finding import Finding, Severity, Verdict
from gpucheck.model.problems.sequences import NotFollowed
from gpucheck.model.report import Result
from gpucheck.report import sentences, wording
from gpucheck.report.as_text.layout import Layout, Line
from gpucheck.report.opening import Opening
from gpucheck.text import clip, counted, listed

_MAX_UNFOLLOWED = 3  # Past this many, the first stands for the rest.
_MAX_MESSAGE = 1500  # characters
_MAX_BRIEF = 220


class Room(NamedTuple):
    """How many findings of a list are told in full, and how many more in a sentence each."""

    full: int
    brief: int = 0


ALL = Room(10**6)


def opening_lines(layout: Layout, opening: Opening) -> Iterator[Line]:
    code = f" {tag(opening.finding)}" if opening.finding else ""
    yield from layout.heading(opening.mark, clip(opening.sentence, _MAX_MESSAGE) + code)
    yield from layout.paragraph(clip(opening.rest, _MAX_MESSAGE), "  ")


def tagged(layout: Layout, text: str, finding: Finding, first: str, rest: str) -> Iterator[Line]:
    """A paragraph about a finding, with the finding's code after it."""
    style = "" if finding.needs_attention else "dim"
    return layout.paragraph(f"{clip(text, _MAX_MESSAGE)} {tag(finding)}", first, rest, style)


def within(layout: Layout, findings: Sequence[Finding], result: Result, room: Room, *, verbose: bool) -> Iterator[Line]:
    """As much of the findings as there is room for. The others are counted and named."""
    folded = [] if verbose else _later_unfollowed(findings)
    findings = _without(findings, folded)
    # Where room is short, it does not go to the same sentence about another package.
    distinct = findings if room is ALL else _first_of_each_message(findings)
    shown = distinct[: room.full + room.brief]
    if any(finding.blocks for finding in _without(findings, shown)):
        shown = [finding for finding in shown if finding.blocks]  # No warning comes before an error.
    for index, finding in enumerate(shown):
        told = sentences.told(finding, result, with_evidence=verbose)
        text = told.whole if index < room.full else _in_brief(told, finding)
        yield from tagged(layout, text, finding, f"{mark(finding)} ", "  ")
    if folded:
        places = listed(dict.fromkeys(str(finding.location) for finding in folded), 4)
        yield from tagged(layout, f"{len(folded)} more commands were not followed, at {places}.", folded[0], "? ", "  ")
    yield from by_name(layout, _without(findings, shown))


def by_name(layout: Layout, findings: Sequence[Finding]) -> Iterator[Line]:
    """`✗ 12 more errors: gpu-arch (a, b and 9 more) and libc (c).`"""
    kinds: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        kinds[f"{wording.standing(finding)} finding" if finding.is_excused else finding.severity].append(finding)
    for kind, own in kinds.items():
        packages: dict[str, list[str]] = defaultdict(list)
        for finding in own:
            packages[finding.code] += finding.packages[:1]
        limit = 8 if own[0].blocks else 3
        named = (f"{code} ({listed(names, limit)})" if names else code for code, names in packages.items())
        text = f"{counted(len(own), f'more {kind}')}: {listed(named, len(packages))}."
        yield from layout.paragraph(text, f"{mark(own[0])} ", "  ", "" if own[0].needs_attention else "dim")


def tag(finding: Finding) -> str:
    return f"[{','.join(filter(None, (finding.code, wording.standing(finding))))}]"


def mark(finding: Finding) -> str:
    if finding.is_excused:
        return "·"
    return "?" if finding.verdict is Verdict.UNKNOWN else wording.SEVERITY_MARKS[finding.severity]


def _in_brief(told: sentences.Told, finding: Finding) -> str:
    others = finding.also[0] if len(finding.also) == 1 else counted(len(finding.also), "other package")
    return clip(told.first, _MAX_BRIEF) + (f" The same goes for {others}." if finding.also else "")


def _without(findings: Sequence[Finding], others: Sequence[Finding]) -> list[Finding]:
    left_out = set(map(id, others))
    return [finding for finding in findings if id(finding) not in left_out]


def _first_of_each_message(findings: Sequence[Finding]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.message, finding)
    return list(first.values())


def _later_unfollowed(findings: Sequence[Finding]) -> list[Finding]:
    unfollowed = [one for one in findings if isinstance(one.cause, NotFollowed) and one.severity is not Severity.NOTE]
    return unfollowed[1:] if len(unfollowed) > _MAX_UNFOLLOWED else []
