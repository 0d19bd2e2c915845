"""The fixes for a source build in a script or Dockerfile, as edits to the command that builds."""

import shlex
from collections.abc import Iterator, Sequence

from gpucheck.fixes.build_trials import NOT_RUN, build_tools, has_trouble_with_torch, would_build
from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import lines
from gpucheck.fixes.scripts import line_edits
from gpucheck.fixes.scripts.line_edits import LineEdit
from gpucheck.model.line import Line
from gpucheck.model.report import Fix
from gpucheck.text import listed


def without_isolation(case: Case, line: Line, torches: Sequence[str]) -> Iterator[Fix]:
    """Build beside the torch that is there, or else beside the first of `torches` that would do."""
    names = listed(dict.fromkeys(fault.package for fault in case.faults if fault.package), 3)
    flag = [] if "--no-build-isolation" in line.text else list(lines.adding(case, line, ["--no-build-isolation"]))
    lacking = [tool for tool in build_tools(line_edits.tried(case, flag)) if tool not in case.install]
    installer, verb, _ = line.text.partition(" install")
    options = ["--system"] if "--system" in line.text.split() else []
    choices = [[f"torch{specifier}"] for specifier in torches]
    present = case.install.get("torch")
    if present and present.origin and present.origin.line != line:
        choices.insert(0, [])
    for torch in choices if verb else ():
        first = f"{installer} install {shlex.join([*options, *torch, *lacking])} &&"
        changes = [*(lines.prefixing(case, line, first) if torch or lacking else ()), *flag]
        if _would_build_with(case, changes):
            beside = (
                f"Install {torch[0]} first, then build {names} against it" if torch else f"Build {names} beside torch"
            )
            yield line_edits.as_fix(case, "build", f"{beside}, without isolation. {NOT_RUN}", changes, checked=False)
            return


def with_variable(case: Case, line: Line, package: str, variable: tuple[str, str]) -> Iterator[Fix]:
    setting = f"{variable[0]}={shlex.quote(variable[1])}"
    changes = list(lines.prefixing(case, line, setting))
    if changes and would_build(case, line_edits.tried(case, changes).result):
        yield line_edits.as_fix(case, "build", f"Build {package} with {setting}. {NOT_RUN}", changes, checked=False)


def _would_build_with(case: Case, changes: Sequence[LineEdit]) -> bool:
    trial = line_edits.tried(case, changes).result
    return bool(changes) and would_build(case, trial) and not has_trouble_with_torch(trial)
