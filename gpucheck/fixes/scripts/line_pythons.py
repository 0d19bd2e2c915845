"""Another Python for a script that names its own, as in `conda create python=3.10` or `uv venv -p 3.10`."""

import re
from collections.abc import Iterable, Iterator

from gpucheck.fixes.case import Case
from gpucheck.fixes.scripts import line_edits
from gpucheck.fixes.scripts.line_edits import LineEdit
from gpucheck.model.report import Fix
from gpucheck.text import dotted


def other_version(case: Case, pythons: Iterable[tuple[int, ...]]) -> Iterator[Fix]:
    """Yield a fix with the first of these Pythons that works."""
    mentions = list(_mentions(case))
    for version in map(dotted, pythons if mentions else ()):
        changes = [one._replace(new=version) for one in mentions]
        if all(line_edits.tried(one, changes).result.passes for one in (case.origin, *case.others)):
            yield line_edits.as_fix(case, "python", f"Use Python {version}.", changes, checked=True)
            return


def _mentions(case: Case) -> Iterator[LineEdit]:
    current = re.escape(dotted(case.machine.python.version[:2]))
    named = re.compile(rf"""(?i)(?:python\w*[= ]*|-p +)["']?({current}(?:\.\d+)?)(?!\d)""")
    for file in dict.fromkeys(action.line.location.file for action in case.plan.actions):
        for place, text in line_edits.code_lines(case, file):
            yield from (LineEdit(place, *match.span(1), "") for match in named.finditer(text))
