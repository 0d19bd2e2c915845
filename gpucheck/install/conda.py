"""The steps that install conda packages."""

from gpucheck.conda.install import of_locked
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.machine.describe import with_python
from gpucheck.model.package import Install
from gpucheck.model.plan import CondaLockSync, CondaSolve
from gpucheck.text import numbers


def solve(step: CondaSolve, environment: Environment, context: RunContext, *, explain: bool) -> Environment:
    install = context.conda.install(step, environment.machine, explain=explain)
    return _after(install, environment, brings_python=step.brings_python)


def sync(step: CondaLockSync, environment: Environment) -> Environment:
    packages = (entry.package for entry in step.lock.select(environment.machine).entries)
    install = of_locked([package for package in packages if package.ecosystem == "conda"], environment.machine)
    return _after(install, environment, brings_python=True)


def _after(install: Install, environment: Environment, *, brings_python: bool) -> Environment:
    """The Python that conda installs becomes the environment's, unless `--python` has settled it."""
    environment = environment.after(install)
    python = next((package for package in install.packages if package.name == "python"), None)
    if python is None or "python" in environment.machine.given or not (brings_python or python.requested):
        return environment
    version, is_free_threaded = numbers(python.version)[:3], python.build.endswith("t")
    return environment.with_python_of(with_python(environment.machine, version, free_threaded=is_free_threaded))
