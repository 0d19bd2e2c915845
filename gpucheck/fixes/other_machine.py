"""Fixes that change the machine: the oldest driver, or the Python versions, that would do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from gpucheck.data import cuda
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import not_enough
from gpucheck.machine.describe import with_python
from gpucheck.model.finding import GPU_CODES, Code
from gpucheck.model.machine import Machine
from gpucheck.model.plan import PipInstall
from gpucheck.model.report import Fix, FixKind, Result
from gpucheck.text import dotted, listed, redact
from gpucheck.values import Release

_PYTHONS = ((2, 7), *((3, minor) for minor in range(4, 16)))
_MAX_PYTHONS = 3
_MAX_EDITED_PYTHONS = 7  # Each of these is a whole check.


def other_driver(case: Case) -> Iterator[Fix]:
    machine = case.host
    is_mismatched = bool(case.having(Code.DRIVER_MISMATCH))
    is_all_about_driver = case.having(Code.DRIVER_TOO_OLD, Code.PTX_TOO_NEW, Code.DRIVER_MISMATCH) == case.faults
    # A Jetson's driver comes with its system image.
    if not (is_all_about_driver or is_mismatched) or machine.is_jetson or not (machine.cuda or is_mismatched):
        return
    last_branch = _last_branch(machine)
    usable = None
    for other in _with_other_drivers(machine, last_branch):
        trial = _trial_on(other, case)
        if trial.passes and case.is_solved_by(trial):
            yield _driver_fix(case, other, last_branch)
            return
        if is_mismatched and all(finding.code is not Code.DRIVER_MISMATCH for finding in trial.findings):
            usable = usable or _first_step(case, other, trial)
    if usable:  # No package works before the driver does.
        yield usable


def driver_beside_other_faults(case: Case) -> Iterator[Fix]:
    """The driver with which the GPU could be used, where something else is wrong too."""
    machine = case.host
    if not case.having(Code.DRIVER_TOO_OLD) or case.having(Code.GPU_ARCH) or machine.is_jetson or not machine.cuda:
        return
    for other in _with_other_drivers(machine, _last_branch(machine)):
        trial = _trial_on(other, case)
        errors = [finding.code for finding in trial.findings if finding.blocks]
        if errors and GPU_CODES.isdisjoint(errors):
            yield _first_step(case, other, trial)


def _last_branch(machine: Machine) -> int | None:
    return min(filter(None, map(cuda.last_driver, machine.capabilities)), default=None)


def _first_step(case: Case, other: Machine, trial: Result) -> Fix:
    fix = _driver_fix(case, other, _last_branch(case.host))
    return replace(fix, summary=not_enough(fix.summary, trial))


def _driver_fix(case: Case, other: Machine, last_branch: int | None) -> Fix:
    if _is_past(case.host, last_branch):
        summary = f"Go back to the {last_branch} branch of the NVIDIA driver, the last for this GPU."
    else:
        summary = f"Upgrade the NVIDIA driver to {other.driver} or newer (CUDA {other.cuda})"
        summary += f", but not past the {last_branch} branch, the last for this GPU." if last_branch else "."
    return _fix(case, "driver", summary, ("--cuda", str(other.cuda), "--driver", str(other.driver)))


def other_python(case: Case) -> Iterator[Fix]:
    if not case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI) or case.request.installed or case.is_in_image:
        return
    major, minor = case.machine.python.version[:2]
    nearest_first = sorted(_PYTHONS, key=lambda version: (version[0] != major, abs(version[1] - minor), -version[1]))
    passing = ((version, result) for version in nearest_first if (result := _passing_with(version, case)))
    if working := dict(islice(passing, _MAX_PYTHONS)):
        summary = f"Use Python {listed(map(dotted, sorted(working)), last='or')}."
        summary = " ".join((summary, *_other_releases(case, working)))
        yield _fix(case, "python", summary, ("--python", dotted(next(iter(working)))))
    elif case.plan.sequence:
        from gpucheck.fixes.scripts import line_pythons

        yield from line_pythons.other_version(case, nearest_first[1:_MAX_EDITED_PYTHONS])


def _with_other_drivers(machine: Machine, last_branch: int | None) -> list[Machine]:
    """The machine with the first driver of each later CUDA release; past its GPU's last branch, with that one."""
    found = []
    for release in cuda.releases():
        branch = cuda.first_branch(release) or 0
        if not (last_branch and branch > last_branch):
            driver = max(str(branch), machine.driver_floor(release) or "", key=Release.parse)
            found.append(replace(machine, cuda=dotted(release), driver=driver))
    if _is_past(machine, last_branch):
        return found[-1:]
    return [other for other in found if other.cuda_release >= machine.cuda_release]


def _is_past(machine: Machine, last_branch: int | None) -> bool:
    branch = machine.driver_release.major or (machine.cuda and cuda.first_branch(machine.cuda_release))
    return bool(last_branch and branch and branch > last_branch)


def _trial_on(machine: Machine, case: Case) -> Result:
    """With another driver conda's solver and uv's torch backend pick other builds; pip picks the same."""
    if case.conda.specs or case.plan.sources.torch_backend or case.plan.sequence:
        return case.trials.explore(case.plan, machine).result
    return case.evaluator.on_other_machine(case.result, machine)


def _other_releases(case: Case, results: Mapping[tuple[int, int], Result]) -> Iterator[str]:
    """Say which Pythons would get another release than the one that the report is about."""
    at_fault = case.packages_of(case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI))
    pythons: dict[str, list[str]] = {}
    for python in sorted(results):
        taken = ((package, results[python].install.get(package.name)) for package in at_fault)
        if labels := listed((new.label for old, new in taken if new and new.version != old.version), 3):
            pythons.setdefault(labels, []).append(dotted(python))
    for labels, versions in pythons.items():
        yield f"With {listed(versions, last='or')} you would get {labels}."


def _passing_with(python: tuple[int, ...], case: Case) -> Result | None:
    other = replace(with_python(case.host, python), given=case.host.given | {"python"})
    if other.python.abi == case.machine.python.abi:
        return None
    result = case.trials.explore(case.plan, other).result
    return result if result.passes else None


def _fix(case: Case, kind: FixKind, summary: str, options: tuple[str, ...]) -> Fix:
    """It is not `checked`, which is said of this machine as it is."""
    given = case.plan.steps_of(PipInstall)
    requirements = (str(one.requirement) for step in given for one in step.requirements if not one.of_folder)
    folders = (folder for step in given for folder in step.folders)
    targets = (*requirements, *folders, *(one.spec for one in case.conda.specs))
    return Fix(kind=kind, summary=summary, options=options, requirements=tuple(map(redact, targets)))
