"""Fixes that change the machine: the oldest driver, or the Python versions, that would do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from gpucheck.data import cuda
from gpucheck.fixes.case import Case
from gpucheck.machine.describe import with_python
from gpucheck.model.finding import Code
from gpucheck.model.machine import Machine
from gpucheck.model.report import Fix, FixKind, Result
from gpucheck.text import dotted, listed, redact
from gpucheck.values import Release

_PYTHONS = ((2, 7), *((3, minor) for minor in range(4, 16)))
_MAX_PYTHONS = 3


def newer_driver(case: Case) -> Iterator[Fix]:
    machine = case.machine
    is_all_about_driver = case.having(Code.DRIVER_TOO_OLD, Code.PTX_TOO_NEW) == case.faults
    # A Jetson's driver comes with its system image.
    if not is_all_about_driver or not machine.cuda or machine.driver_floor(machine.cuda_release) is None:
        return
    last_branch = min(filter(None, map(cuda.last_driver, machine.capabilities)), default=None)
    for upgraded in _with_newer_drivers(machine, last_branch):
        if case.is_solved_by(_trial_on(upgraded, case)):
            summary = f"Upgrade the NVIDIA driver to {upgraded.driver} or newer (CUDA {upgraded.cuda})"
            summary += f", but not past the {last_branch} branch, the last for this GPU." if last_branch else "."
            yield _fix(case, "driver", summary, ("--cuda", str(upgraded.cuda), "--driver", str(upgraded.driver)))
            return


def other_python(case: Case) -> Iterator[Fix]:
    if not case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI) or case.request.installed:
        return
    major, minor = case.machine.python.version[:2]
    nearest_first = sorted(_PYTHONS, key=lambda version: (version[0] != major, abs(version[1] - minor), -version[1]))
    if working := list(islice((version for version in nearest_first if _works_with(version, case)), _MAX_PYTHONS)):
        summary = f"Use Python {listed(map(dotted, sorted(working)), last='or')}."
        yield _fix(case, "python", summary, ("--python", dotted(working[0])))


def _with_newer_drivers(machine: Machine, last_branch: int | None) -> Iterator[Machine]:
    """The machine with the first driver of each CUDA release, as far as its GPU is supported."""
    for release in cuda.releases():
        branch = cuda.first_branch(release) or 0
        if release >= machine.cuda_release and not (last_branch and branch > last_branch):
            driver = max(str(branch), machine.driver_floor(release) or "", key=Release.parse)
            yield replace(machine, cuda=dotted(release), driver=driver)


def _trial_on(machine: Machine, case: Case) -> Result:
    """With a newer driver conda's solver picks other builds; pip picks the same."""
    if case.conda.specs:
        return case.evaluator.trial(case.plan_with(), machine)
    return case.evaluator.on_other_machine(case.result, machine)


def _works_with(python: tuple[int, ...], case: Case) -> bool:
    other = replace(with_python(case.machine, python), given=case.machine.given | {"python"})
    return other.python.abi != case.machine.python.abi and case.evaluator.trial(case.plan, other).passes


def _fix(case: Case, kind: FixKind, summary: str, options: tuple[str, ...]) -> Fix:
    """It is not `checked`, which is said of this machine as it is."""
    requirements = (str(one.requirement) for one in case.pip.requirements if not one.of_folder)
    targets = (*requirements, *case.pip.folders, *(one.spec for one in case.conda.specs))
    return Fix(kind=kind, summary=summary, options=options, requirements=tuple(map(redact, targets)))
