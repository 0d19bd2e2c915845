"""The fix that installs with another Python of the image than the one that `pip` belongs to."""

from collections.abc import Iterator

from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import lines
from gpucheck.fixes.scripts import line_edits
from gpucheck.model.finding import Code
from gpucheck.model.report import Fix
from gpucheck.model.sequence import NewEnvironment

_OF_SYSTEM = "/usr/bin/python"  # how the key of a Python from apt, apk or dnf begins


def with_other_python(case: Case) -> Iterator[Fix]:
    sequence = case.plan.sequence
    if sequence is None or not case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI):
        return
    commands = [one for one in sequence.installers.values() if one.tool == "pip" and _is_of_system(one.environment)]
    made = (one.environment for one in sequence.actions if isinstance(one, NewEnvironment))
    for environment in filter(_is_of_system, dict.fromkeys(made)):
        python = environment.rpartition("/")[2]
        others = (one.line for one in commands if one.environment != environment)
        changes = [edit for line in others for edit in lines.running_pip_with(case, line, python)]
        summary = f"Install with {python}, which the image has too, and start the program with it."
        if changes and (claim := line_edits.claim_for(case, changes, summary)) and claim.is_checked:
            yield line_edits.as_fix(case, "python", summary, changes, checked=True)


def _is_of_system(environment: str) -> bool:
    return environment.startswith(_OF_SYSTEM)
