"""Words the problems of the user's targets, project files and lock files."""

import re
from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.inputs import (
    DynamicDependencies,
    LockNotUsed,
    MachineNotCovered,
    NoDependencies,
    NothingSelected,
    PathMissing,
    ProjectNotBuilt,
    RefusedLockName,
    ScriptLockNotUsed,
    StrayOptions,
    SubdirNotLocked,
    TakenAsName,
)
from gpucheck.rules.problems.base import error, explain, not_checked, warning
from gpucheck.text import clip, listed

_CODES = {"os": Code.OS, "cpu": Code.CPU_ARCH, "python": Code.PYTHON_VERSION}


@explain.register
def _taken_as_name(problem: TakenAsName, machine: Machine) -> Iterator[Finding]:
    target = problem.target
    yield not_checked(problem, f"{target} was taken as a package name; for the folder, write ./{target}.")


@explain.register
def _stray_options(problem: StrayOptions, machine: Machine) -> Iterator[Finding]:
    message = f"pip ignores {listed(problem.options)} after a requirement; it has to stand on a line of its own."
    yield not_checked(problem, message)


@explain.register
def _project_not_built(problem: ProjectNotBuilt, machine: Machine) -> Iterator[Finding]:
    unknown = "" if problem.declares_dependencies else ", and it lists its dependencies only when it is built"
    yield not_checked(problem, f"The project in {problem.folder} was not built or checked{unknown}.")


@explain.register
def _no_dependencies(problem: NoDependencies, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "The project declares no dependencies.")


@explain.register
def _dynamic_dependencies(problem: DynamicDependencies, machine: Machine) -> Iterator[Finding]:
    yield not_checked(
        problem, "The project's dependencies are dynamic, so they were not checked; name the file that lists them."
    )


@explain.register
def _lock_not_used(problem: LockNotUsed, machine: Machine) -> Iterator[Finding]:
    instead = f"{problem.command} would install what {problem.lock_file} lists"
    yield not_checked(problem, f"This resolves the project afresh; {instead}, so check that.")


@explain.register
def _script_lock_not_used(problem: ScriptLockNotUsed, machine: Machine) -> Iterator[Finding]:
    message = "This resolves the script afresh; uv run would install what the .lock beside it lists, so check that."
    yield not_checked(problem, message)


@explain.register
def _path_missing(problem: PathMissing, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, f"{problem.path} does not exist, so pip fails after conda has done its part.")


@explain.register
def _machine_not_covered(problem: MachineNotCovered, machine: Machine) -> Iterator[Finding]:
    covered = clip("; ".join(problem.markers), 240)
    part = {"os": "OS", "cpu": "CPU", "python": "Python"}[problem.differs_in]
    message = f"{_file_name(problem.path)} does not cover this {part}. It is for: {covered}."
    yield error(problem, _CODES[problem.differs_in], message)


@explain.register
def _subdir_not_locked(problem: SubdirNotLocked, machine: Machine) -> Iterator[Finding]:
    message = f"{_file_name(problem.path)} is locked for {listed(problem.locked)}, and the machine is {problem.subdir}."
    yield error(problem, _CODES[problem.differs_in], message)


@explain.register
def _nothing_selected(problem: NothingSelected, machine: Machine) -> Iterator[Finding]:
    options = [*(f"--group {name}" for name in problem.groups), *(f"--extra {name}" for name in problem.extras)]
    message = f"Nothing in {_file_name(problem.path)} is selected, so nothing would be installed."
    if options:
        message += f" Choose from it with {listed(options, 20, 'or')}."
    yield warning(problem, Code.NOT_CHECKED, message)


@explain.register
def _refused_lock_name(problem: RefusedLockName, machine: Machine) -> Iterator[Finding]:
    message = (
        f"pip and uv do not take a lock file named {problem.name}. "
        "Name it pylock.toml, or pylock.NAME.toml with no dot in NAME."
    )
    yield warning(problem, Code.NOT_CHECKED, message)


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]
