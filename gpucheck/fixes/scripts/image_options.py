"""The fix that adds the option without which pip or uv refuses to install into an image's own Python."""

from collections.abc import Iterator

from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import lines
from gpucheck.fixes.scripts import line_edits
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.refusals import ExternallyManaged, NoVirtualEnvironment
from gpucheck.model.report import Fix
from gpucheck.text import listed

_BREAK = "--break-system-packages"


def with_options(case: Case) -> Iterator[Fix]:
    refused = {one.line: option for one in case.plan.installers.values() if (option := _option_for(one.refusal))}
    fallback = None
    # uv tells of the missing environment first, and only then of the distribution's marker.
    for more in ([], [_BREAK]) if "--system" in refused.values() else ([],):
        options = {line: list(dict.fromkeys([option, *more])) for line, option in refused.items()}
        changes = [edit for line, words in options.items() for edit in lines.adding(case, line, words)]
        named = listed(dict.fromkeys(word for words in options.values() for word in words))
        summary = f"Install into the image's own Python, with {named}."
        if changes and (claim := line_edits.claim_for(case, changes, summary)):
            fix = line_edits.as_fix(case, "environment", claim.summary, changes, checked=claim.is_checked)
            if fix.checked:
                yield fix
                return
            fallback = fallback or fix
    yield from filter(None, [fallback])


def _option_for(refusal: Failure | None) -> str | None:
    if isinstance(refusal, NoVirtualEnvironment) and refusal.tool == "uv":
        return "--system"
    return _BREAK if isinstance(refusal, ExternallyManaged) else None
