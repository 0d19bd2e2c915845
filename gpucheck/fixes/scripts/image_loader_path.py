"""Words a change of the loader's path as an ENV at the end of a Dockerfile."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import edits
from gpucheck.model.location import Location
from gpucheck.model.plan import Plan
from gpucheck.model.report import Fix
from gpucheck.model.systems.image import ROOT_HOME
from gpucheck.text import dotted


def with_env(fix: Fix, case: Case, plan: Plan, folders: Sequence[str]) -> Fix | None:
    """Return the fix with that edit. `folders` lie in site-packages, and `plan` has the fix's other changes."""
    sequence, site = plan.sequence, _site_packages(case)
    if sequence is None or site is None or sequence.actions[0].line.location.line is None:  # that of --image
        return None
    variables = dict(sequence.variables)
    path, before = ":".join(f"{site}/{folder}" for folder in folders), variables.get("LD_LIBRARY_PATH")
    variables["LD_LIBRARY_PATH"] = f"{path}:{before}" if before else path
    trial = case.trials.afresh(plan._replace(sequence=sequence._replace(variables=tuple(variables.items()))), case.host)
    is_checked = trial.result.passes and case.is_solved_by(trial.result) and not (case.others or trial.doubt(()))
    file, line = sequence.actions[0].line.location.file, f"ENV LD_LIBRARY_PATH={path}"
    edit = edits.adding(Location(file), [f"{line}:$LD_LIBRARY_PATH" if before else line])
    if case.request.target:
        edit = edit.replace("at the end", f"at the end of stage {case.request.target}", 1)
    return replace(fix, edits=(*fix.edits, edit), command=None, checked=is_checked)


def _site_packages(case: Case) -> PurePosixPath | None:
    """Return where the command at fault installs, if that is the folder of the Python that the image runs."""
    sequence = case.plan.sequence
    command = sequence.focused if sequence else None
    if sequence is None or command is None or command.environment != sequence.active:
        return None
    key, python = PurePosixPath(command.environment), f"python{dotted(case.machine.python.version[:2])}"
    if key.parent.name != "bin":  # It is a virtual environment, or one of conda's.
        return key / "lib" / python / "site-packages"
    if "--user" in command.line.text or dict(command.variables).get("HOME") != ROOT_HOME:
        return None
    if key.parent != PurePosixPath("/usr/bin"):
        return key.parent.parent / "lib" / python / "site-packages"
    return PurePosixPath("/usr/local/lib", python, "dist-packages") if case.machine.package_manager == "apt" else None
