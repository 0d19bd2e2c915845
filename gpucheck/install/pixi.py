"""The steps of `pixi install` on a manifest: lock conda's packages and then PyPI's, and install this machine's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.conda import pixi_platforms
from gpucheck.conda.pixi import PixiSolver
from gpucheck.data.packages import pypi_name
from gpucheck.errors import FetchError
from gpucheck.inputs import pep508
from gpucheck.inputs.locks.conda_common import not_locked
from gpucheck.install import conda, pip
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.model.location import Location
from gpucheck.model.lock import Locked
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install, Package
from gpucheck.model.pixi import PixiSolve, PixiWorkspace
from gpucheck.model.plan import CondaSolve, PipInstall
from gpucheck.model.problems.base import Failure, FetchFailed, Problem
from gpucheck.model.problems.conda import RecordDoesNotFit
from gpucheck.model.problems.pixi import NoPythonForWheels, OtherSolveFails, WheelBeyondDeclared
from gpucheck.model.problems.resolution import NoFileFits
from gpucheck.model.requirements import UserRequirement
from gpucheck.pypi.candidate import Veto
from gpucheck.rules.compatibility.wheel import mismatches
from gpucheck.text import dotted


def install_conda(
    step: CondaSolve, workspace: PixiWorkspace, environment: Environment, context: RunContext, *, explain: bool
) -> Environment:
    """Return the environment with the conda packages of the machine's platform, if all the others can be locked."""
    subdirs = {solve.platform.subdir for solve in workspace.solves}
    environment = conda.on_platform_of_pixi(environment, subdirs)
    machine = environment.machine
    own = pixi_platforms.solve_for(workspace.solves, machine)
    if own is None:
        return environment.after(Install(problems=(not_locked(workspace.path, subdirs, machine),)))
    # A fix changes the specs of this platform alone, since the others may have no such build.
    others = (*(solve for solve in workspace.solves if solve != own), *workspace.others)
    own = own._replace(specs=workspace.specs_for(own, step.specs))
    if context.saved.repodata:  # It stands in for every channel, and nothing is solved.
        return conda.solve(step._replace(specs=own.specs, pixi=None), environment, context, explain=explain)
    try:
        install = _solver(workspace, own, machine, context).install(explain=explain)
        if _locks_all(workspace, context) and not any(isinstance(one, Failure) for one in install.problems):
            answers = (_solver(workspace, solve, machine, context).locked() for solve in others)
            install += Install(problems=tuple(_first_failure(answers)))
    except FetchError as error:
        install = Install(problems=(FetchFailed.of(error),))
    environment = environment._replace(conda_solves=(*environment.conda_solves, step))
    environment = conda.with_own_python(install, environment, "pixi")
    return conda.with_python_of_specs(step._replace(specs=own.specs), environment)


def install_wheels(
    step: PipInstall, environment: Environment, context: RunContext, *, explain: bool, veto: Veto | None
) -> Environment:
    """Return the environment with the wheels that pixi picks for the declared platform, beside conda's packages."""
    workspace, machine = step.pixi, environment.machine
    assert workspace
    own = pixi_platforms.solve_for(workspace.solves, machine)
    if own is None:
        return environment
    if conda.python_in(environment.packages) is None:
        is_blamed = workspace.requirements_for(own, step.requirements) and not environment.has_failed
        problems = (NoPythonForWheels(location=Location(workspace.path)),) if is_blamed else ()
        return environment.after(Install(problems=problems))
    wheels = _Wheels(step, workspace, context, explain=explain, veto=veto)
    environment = environment.after(_on_machine(wheels.of(own, environment.packages, machine), own, machine))
    if environment.has_failed or not _locks_all(workspace, context):
        return environment
    return environment.after(Install(problems=tuple(wheels.first_failure_beside(own, machine))))


class _Wheels:
    """Resolves the PyPI dependencies of one environment, a platform at a time."""

    def __init__(
        self, step: PipInstall, workspace: PixiWorkspace, context: RunContext, *, explain: bool, veto: Veto | None
    ) -> None:
        self._step, self._workspace, self._context = step, workspace, context
        self._explain, self._veto = explain, veto

    def of(self, solve: PixiSolve, from_conda: Sequence[Package], machine: Machine) -> Install:
        """Return a platform's wheels. Its solve group is resolved first, and settles their versions."""
        declared = pixi_platforms.as_declared(solve.platform, machine)
        own = self._workspace.requirements_for(solve, self._step.requirements)
        if declared is None or not own:
            return Install()
        python = conda.python_in(from_conda)
        if python is None:
            return Install(problems=(NoPythonForWheels(package="python"),))
        declared = conda.with_conda_python(python, declared)
        # What conda has installed for Python stays, whatever a wheel asks for.
        locked = tuple(Locked(_locked(one, self._workspace)) for one in from_conda if one.depends_on("python"))
        start = Environment(declared, packages=tuple(from_conda), locked=locked)
        step = self._step._replace(
            sources=self._step.sources._replace(pins=self._step.sources.pins + solve.pins),
            overrides=self._step.overrides + solve.overrides,
        )
        if solve.group_requirements:
            of_group = self._resolved(step._replace(requirements=own + solve.group_requirements), start)
            if any(isinstance(problem, Failure) for problem in of_group.problems):
                return of_group
            step = step._replace(constraints=(*step.constraints, *_as_pins(of_group.packages)))
        return self._resolved(step._replace(requirements=own), start)

    def first_failure_beside(self, own: PixiSolve, machine: Machine) -> Iterator[Problem]:
        for solve in (solve for solve in self._workspace.solves if solve != own):
            solver = _solver(self._workspace, solve, machine, self._context)
            from_conda = solver.locked()  # The conda step has asked this, and the answer is remembered.
            problems = () if isinstance(from_conda, Problem) else self.of(solve, from_conda, machine).problems
            if failures := [problem for problem in problems if isinstance(problem, Failure)]:
                faults: list[Problem] = [problem for problem in failures if isinstance(problem, FetchFailed)]
                yield from faults or [solver.failure(tuple(one.package for one in failures if one.package))]
                return

    def _resolved(self, step: PipInstall, start: Environment) -> Install:
        done = pip.install(step, start, self._context, explain=self._explain, veto=self._veto)
        packages = tuple(package for package in done.packages if package.ecosystem != "conda")
        return Install(packages=packages, problems=done.problems, sources=done.sources)


def _solver(workspace: PixiWorkspace, solve: PixiSolve, machine: Machine, context: RunContext) -> PixiSolver:
    return PixiSolver(context.conda, context.request, workspace, solve, machine)


def _locks_all(workspace: PixiWorkspace, context: RunContext) -> bool:
    return not (workspace.is_locked or context.request.no_deps or context.saved.repodata)


def _first_failure(answers: Iterator[Sequence[Package] | OtherSolveFails]) -> list[OtherSolveFails]:
    return next(([answer] for answer in answers if isinstance(answer, OtherSolveFails)), [])


def _locked(package: Package, workspace: PixiWorkspace) -> Package:
    return replace(package, location=package.location or Location(workspace.path))


def _as_pins(packages: Sequence[Package]) -> Iterator[UserRequirement]:
    released = (package for package in packages if package.version and not package.is_project)
    return (UserRequirement(pep508.parse(f"{pypi_name(one.name)}=={one.version}", None)) for one in released)


def _on_machine(install: Install, solve: PixiSolve, machine: Machine) -> Install:
    """Add how the wheels for the declared platform miss the machine, or how the declaration stands in their way."""
    problems: list[Problem] = []
    for package in install.packages:
        if package.fits and package.artifact and package.artifact.name.tags:
            name, file = package.name, package.artifact.name.text
            found = mismatches(package.artifact, machine, ignore_caps=True)
            problems += (RecordDoesNotFit(package=name, file=file, mismatch=mismatch) for mismatch in found)
    declared = pixi_platforms.as_declared(solve.platform, machine)
    version, own = declared and declared.platform.version, machine.platform.version
    if version and (own is None or own > version) and any(isinstance(one, NoFileFits) for one in install.problems):
        name = "__glibc" if machine.platform.os == "linux" else "__osx"
        problems.append(WheelBeyondDeclared(virtual_package=name, declared=dotted(version)))
    return install + Install(problems=tuple(problems))
