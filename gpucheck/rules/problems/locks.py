"""Words the conflicts with what a lock file has fixed."""

from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.locks import LockedOtherwise, LocksDisagree
from gpucheck.rules.problems.base import error, explain


@explain.register
def _locks_disagree(problem: LocksDisagree, machine: Machine) -> Iterator[Finding]:
    locked = {
        "version": problem.other_version,
        "file": f"another build of {problem.other_version}, {problem.other_file}",
        "origin": f"{problem.other_version} from another source",
    }[problem.differs_in]
    message = f"{problem.other_location} locks {locked}. Check lock files one at a time, unless they are one install."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _locked_otherwise(problem: LockedOtherwise, machine: Machine) -> Iterator[Finding]:
    locked = f"{problem.package} {problem.version}".strip()
    yield error(problem, Code.CONFLICT, f"{problem.locked_at} locks {locked}, which is not {problem.requirement}.")
