"""Fixes that change the machine: the oldest driver, or the Python versions, that would do."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import cuda
from gpucheck.fixes.case import Case
from gpucheck.machine.describe import with_python
from gpucheck.model.finding import Code
from gpucheck.model.gpu_code import Target
from gpucheck.model.report import Fix
from gpucheck.rules.driver import driver_floor
from gpucheck.text import dotted, listed, numbers, redact

_PYTHONS = ((2, 7), *((3, minor) for minor in range(4, 16)))
_MAX_PYTHONS = 3


def newer_driver(case: Case) -> Iterator[Fix]:
    machine = case.machine
    about_driver = case.having(Code.DRIVER_TOO_OLD, Code.PTX_TOO_NEW)
    if not about_driver or len(about_driver) < len(case.faults) or not machine.cuda:
        return
    if driver_floor(machine.cuda, machine) is None and numbers(machine.cuda) <= cuda.releases()[-1]:
        return  # A Jetson's driver comes with its system image.
    limits = (cuda.last_driver(Target(gpu.arch).number) for gpu in machine.gpus_of("nvidia") if gpu.arch)
    last_branch = min(filter(None, limits), default=None)
    for release in (release for release in cuda.releases() if release >= numbers(machine.cuda)):
        branch = cuda.first_branch(release) or 0
        if last_branch and branch > last_branch:
            return
        driver = max(str(branch), driver_floor(dotted(release), machine) or "", key=numbers)
        upgraded = replace(machine, cuda=dotted(release), driver=driver)
        # With a newer driver conda's solver picks other builds; pip picks the same.
        if case.conda_specs:
            trial = case.evaluator.trial(case.plan(), upgraded)
        else:
            trial = case.evaluator.on_other_machine(case.result, upgraded)
        if case.is_solved_by(trial):
            summary = f"Upgrade the NVIDIA driver to {driver} or newer (CUDA {dotted(release)})"
            summary += f", but not past the {last_branch} branch, the last for this GPU." if last_branch else "."
            yield _machine_fix(
                case, Fix(kind="driver", summary=summary, options=("--cuda", dotted(release), "--driver", driver))
            )
            return


def other_python(case: Case) -> Iterator[Fix]:
    about_python = case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI)
    if not about_python or case.evaluator.request.installed:
        return
    machine = case.machine
    current = machine.python.version[:2]
    working: list[tuple[int, ...]] = []
    for version in sorted(_PYTHONS, key=lambda v: (v[0] != current[0], abs(v[1] - current[1]), -v[1])):
        other = replace(with_python(machine, version), given=machine.given | {"python"})
        if other.python.abi != machine.python.abi and case.evaluator.trial(case.original, other).passes:
            working.append(version)
        if len(working) == _MAX_PYTHONS:
            break
    if working:
        summary = f"Use Python {listed(map(dotted, sorted(working)), last='or')}."
        yield _machine_fix(case, Fix(kind="python", summary=summary, options=("--python", dotted(working[0]))))


def _machine_fix(case: Case, fix: Fix) -> Fix:
    """Not `checked`, which is said of this machine as it is."""
    texts = [
        *(str(entry.requirement) for entry in case.pip.requirements if not entry.of_folder),
        *case.pip.folders,
        *(entry.spec for entry in case.conda.specs),
    ]
    return replace(fix, requirements=tuple(map(redact, texts)))
