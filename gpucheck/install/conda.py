"""The steps that install conda packages."""

from collections.abc import Iterator, Sequence

from gpucheck.conda import records, specs
from gpucheck.conda.install import selected
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.install.lock import with_locked
from gpucheck.machine.describe import with_python
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install, Package
from gpucheck.model.plan import CondaLockSync, CondaSolve
from gpucheck.model.problems.locks import LockedOtherwise


def solve(step: CondaSolve, environment: Environment, context: RunContext, *, explain: bool) -> Environment:
    """Return the environment with the solution of the step's specs."""
    install = context.conda.install(step, environment.machine, explain=explain)
    environment = environment._replace(conda_solves=(*environment.conda_solves, step))
    return _after(install, environment, brings_python=step.brings_python)


def sync(step: CondaLockSync, environment: Environment) -> Environment:
    """Return the environment with the conda records of a lock file."""
    machine = environment.machine
    locked = [one for one in step.lock.select(machine).packages if one.package.ecosystem == "conda"]
    install = _as_locked([one.package for one in locked], machine)
    install += Install(problems=tuple(_unmet_specs(environment, install.packages)))
    return with_locked(_after(install, environment, brings_python=True), locked, install)


def _as_locked(packages: Sequence[Package], machine: Machine) -> Install:
    """Check a lock file's records. They agree with its own Python, so only that is compared with `--python`."""
    is_given = "python" in machine.given
    each = [records.as_install([one], machine, with_python=is_given and one.name == "python") for one in packages]
    return Install(
        packages=tuple(package for one in each for package in one.packages),
        problems=tuple(problem for one in each for problem in one.problems),
    )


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
    python = next((package for package in install.packages if package.name == "python"), None)
    if python is None or "python" in environment.machine.given or not (brings_python or python.requested):
        return environment
    version, is_free_threaded = python.release[:3], python.build.endswith("t")
    return environment.with_python_of(with_python(environment.machine, version, free_threaded=is_free_threaded))
