"""Words the problems of a pixi workspace."""

from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems import pixi
from gpucheck.rules.problems.base import error, explain, not_checked
from gpucheck.text import listed

# Each virtual package's key under [system-requirements].
_KEYS = {"__cuda": "cuda", "__glibc": "libc", "__osx": "macos", "__linux": "linux", "__archspec": "archspec"}
_CODES = {"__glibc": Code.LIBC, "__osx": Code.OS, "__linux": Code.OS}
_NOT_THE_MACHINE = "pixi solves for the manifest's system requirements, not for the machine"


@explain.register
def _lock_not_used(problem: pixi.PixiLockNotUsed, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "This solves it afresh; pixi would install what pixi.lock lists, so check that.")


@explain.register
def _other_wheels_not_solved(problem: pixi.OtherWheelsNotSolved, machine: Machine) -> Iterator[Finding]:
    names = listed(problem.environments)
    yield not_checked(problem, f"pixi also has to lock the PyPI dependencies of {names}; --environment checks one.")


@explain.register
def _conda_source_not_built(problem: pixi.CondaSourceNotBuilt, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "pixi builds it from source, and only a build could tell its dependencies.")


@explain.register
def _emulated(problem: pixi.Emulated, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"pixi installs the packages for {problem.subdir}, which this machine has to emulate.")


@explain.register
def _cuda_not_declared(problem: pixi.CudaNotDeclared, machine: Machine) -> Iterator[Finding]:
    message = f'{_NOT_THE_MACHINE}. For the CUDA builds, add cuda = "{problem.cuda}" under [system-requirements].'
    yield not_checked(problem, message)


@explain.register
def _beyond_declared(problem: pixi.BeyondDeclared, machine: Machine) -> Iterator[Finding]:
    name = problem.needs.split()[0]
    declared = f"it goes by {problem.declared}" if problem.declared else "they have none"
    message = f"It needs {problem.needs}. {_NOT_THE_MACHINE}, and {declared}."
    if name in _KEYS:
        message += f" Set {_KEYS[name]} under [system-requirements]."
    yield error(problem, _CODES.get(name, Code.CONFLICT), message)


@explain.register
def _wheel_beyond_declared(problem: pixi.WheelBeyondDeclared, machine: Machine) -> Iterator[Finding]:
    key = _KEYS[problem.virtual_package]
    yield not_checked(
        problem, f"{_NOT_THE_MACHINE}, and goes by {key} {problem.declared}. Raise that under [system-requirements]."
    )


@explain.register
def _other_solve_fails(problem: pixi.OtherSolveFails, machine: Machine) -> Iterator[Finding]:
    message = (
        "pixi locks every environment and platform before it installs, and cannot solve "
        f"{listed(problem.packages) or 'the dependencies'} of {problem.environment} for {problem.platform}."
    )
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _channel_not_listed(problem: pixi.ChannelNotListed, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, f"It names {problem.channel}, which pixi wants under channels too.")


@explain.register
def _no_python_for_wheels(problem: pixi.NoPythonForWheels, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, "pixi needs python among the conda dependencies to install from PyPI.")
