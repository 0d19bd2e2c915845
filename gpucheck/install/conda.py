"""The steps that install conda packages."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpucheck.conda import locked_files, pixi_platforms, records, specs
from gpucheck.conda.install import selected
from gpucheck.config import pixi as pixi_config
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.install.lock import with_locked
from gpucheck.machine.describe import with_python
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install, Package
from gpucheck.model.plan import CondaLockSync, CondaSolve
from gpucheck.model.platforms import conda_subdir
from gpucheck.model.problems.conda import BringsOtherPython
from gpucheck.model.problems.inputs import SubdirNotLocked
from gpucheck.model.problems.locks import LockedOtherwise
from gpucheck.model.problems.pixi import Emulated


def solve(step: CondaSolve, environment: Environment, context: RunContext, *, explain: bool) -> Environment:
    """Return the environment with the solution of the step's specs."""
    install = context.conda.install(step, environment.machine, explain=explain)
    environment = environment._replace(conda_solves=(*environment.conda_solves, step))
    return with_python_of_specs(step, _after(install, environment, brings_python=step.brings_python))


def with_python_of_specs(step: CondaSolve, environment: Environment) -> Environment:
    """Where the solve has failed, a spec such as `python=3.12` still says which Python the environment would have."""
    machine = environment.machine
    if python_in(environment.packages) or "python" in machine.given:
        return environment
    for spec in selected(step, machine)[1]:
        series = specs.series_of(spec) if spec.name == "python" else ()
        if len(series) == 2 and series != machine.python.version[:2]:
            return environment.with_python_of(with_python(machine, series))
    return environment


def sync(step: CondaLockSync, environment: Environment, context: RunContext) -> Environment:
    """Return the environment with the conda records of a lock file."""
    if step.lock.tool == "pixi":
        for problem in step.lock.select(environment.machine).problems:
            if isinstance(problem, SubdirNotLocked):
                environment = on_platform_of_pixi(environment, problem.locked)
    machine = environment.machine
    locked = [one for one in step.lock.select(machine).packages if one.package.ecosystem == "conda"]
    config = pixi_config.load(Path(step.lock.path).parent).conda if step.lock.tool == "pixi" else context.condarc
    depth = "never" if context.saved else context.request.inspect
    files = locked_files.checked([one.package for one in locked], config, context.store, depth)
    # The records agree with the lock file's own Python.
    install = files + records.as_install(files.packages, machine, with_python=False)
    install += Install(problems=tuple(_unmet_specs(environment, install.packages)))
    return with_locked(with_own_python(install, environment, step.lock.tool), locked, install)


def on_platform_of_pixi(environment: Environment, subdirs: Collection[str]) -> Environment:
    """pixi falls back on x86-64 where the machine can emulate it."""
    other = pixi_platforms.emulated(environment.machine)
    if other is None or conda_subdir(environment.machine.platform) in subdirs:
        return environment
    if (subdir := conda_subdir(other.platform)) not in subdirs:
        return environment
    return environment._replace(machine=other).after(Install(problems=(Emulated(subdir=subdir),)))


def with_own_python(install: Install, environment: Environment, tool: str) -> Environment:
    """Add an install whose file settles the Python. The tool installs that one, whatever `--python` says."""
    python, machine = python_in(install.packages), environment.machine
    if python is None:
        return environment.after(install)
    own = with_conda_python(python, machine)
    if "python" in machine.given:
        if (own.python.version[:2], own.python.abi) == (machine.python.version[:2], machine.python.abi):
            return environment.after(install)
        other = BringsOtherPython(tool=tool, given=machine.python.label, location=python.location)
        install += Install(problems=(other,))
        own = replace(own, given=own.given - {"python"})
    return environment.after(install).with_python_of(own)


def _unmet_specs(environment: Environment, locked: Sequence[Package]) -> Iterator[LockedOtherwise]:
    """Yield the user's specs that a locked record would undo."""
    by_name = {package.name: package for package in locked}
    for step in environment.conda_solves:
        _, named = selected(step, environment.machine)
        for spec in named:
            package = by_name.get(spec.name)
            if package and not specs.matches_package(spec.text, package):
                yield LockedOtherwise(
                    package=spec.name,
                    location=spec.location,
                    requirement=spec.text,
                    version=f"{package.version} {package.build}",
                    locked_at=package.location,
                )


def _after(install: Install, environment: Environment, *, brings_python: bool) -> Environment:
    """Add an install. The Python that conda installs becomes the environment's, unless `--python` has settled it."""
    environment = environment.after(install)
    python = python_in(install.packages)
    if python is None or "python" in environment.machine.given or not (brings_python or python.requested):
        return environment
    return environment.with_python_of(with_conda_python(python, environment.machine))


def python_in(packages: Sequence[Package]) -> Package | None:
    return next((package for package in packages if package.name == "python"), None)


def with_conda_python(python: Package, machine: Machine) -> Machine:
    return with_python(machine, python.release[:3], free_threaded=python.build.endswith("t"))
