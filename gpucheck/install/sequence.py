"""Takes a script or Dockerfile through its actions, stage by stage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gpucheck.install import commands, copied_environment, system
from gpucheck.install.commands import Tracked
from gpucheck.install.environment import Environment, Site
from gpucheck.install.stages import Stage
from gpucheck.model.history import Status, StepTaken
from gpucheck.model.listed import HasListed
from gpucheck.model.machine import Machine
from gpucheck.model.plan import CondaLockSync, CondaSolve, Plan
from gpucheck.model.problems.base import Failure, FetchFailed, Problem
from gpucheck.model.problems.conda import ChannelsUnknown
from gpucheck.model.problems.pypi import DirectSourceNotBuilt, SdistChosen
from gpucheck.model.problems.sequences import EnvironmentNotJudged, FailureTolerated, NotFollowed
from gpucheck.model.problems.shell import ProgramMissing
from gpucheck.model.sequence import (
    Action,
    CopyEnvironment,
    NewEnvironment,
    ResumeStage,
    RunInstaller,
    Sequence,
    Unfollowed,
)
from gpucheck.model.systems.system import StartImage, System, SystemPackages

ApplySteps = Callable[[Plan, Environment], Environment]


def run(plan: Plan, sequence: Sequence, own: Environment, apply_steps: ApplySteps) -> Environment:
    """Return the environment that runs in the end. `own` is that of the run's interpreter."""
    state = _Run(plan, sequence, own, apply_steps)
    for order, action in enumerate(sequence.actions):
        state.apply(action, order)
    return state.final_environment()


class _Run:
    """The stages so far, and what has been met on the way."""

    def __init__(self, plan: Plan, sequence: Sequence, own: Environment, apply_steps: ApplySteps) -> None:
        self._plan = plan
        self._sequence = sequence
        self._apply_steps = apply_steps
        self._host: Machine = own.machine
        self._stage = Stage.of_host(own._replace(problems=()))
        self._stages: dict[str, Stage] = {}
        self._problems: list[Problem] = list(own.problems)
        self._sites: dict[Problem, Site] = {}
        self._taken: list[StepTaken] = []
        self._unfollowed: dict[int, Unfollowed] = {}
        self._last_status: Status = "applied"  # of an installer

    def apply(self, action: Action, order: int) -> None:
        match action:
            case StartImage():
                started = System(action.image, started_at=action.line.location)
                self._stage = self._stages[action.stage] = Stage(started, self._host)
                self._taken.append(StepTaken(action.line))
            case ResumeStage():
                self._stage = self._stages[action.stage] = self._stages[action.parent].copy()
                self._taken.append(StepTaken(action.line))
            case SystemPackages():
                self._stage.system, problems = system.install(action, self._stage.system)
                self._problems += problems
                self._taken.append(StepTaken(action.line))
            case NewEnvironment():
                self._stage.create(action)
            case CopyEnvironment():
                self._problems += copied_environment.copy(
                    action, self._stages.get(action.stage, self._stage), self._stage
                )
                self._taken.append(StepTaken(action.line, environment=action.environment))
            case Unfollowed():
                self._pass_over(action, order)
            case RunInstaller():
                self._install(action, order)

    def _pass_over(self, action: Unfollowed, order: int) -> None:
        if action.changes_system:
            self._stage.system = self._stage.system._replace(has_unknown_libraries=True)
        if action.environment is not None:
            self._stage[action.environment] = self._stage[action.environment].disturbed(order)
        if action.is_install:
            self._last_status = "not-followed"
        self._unfollowed[order] = action
        self._taken.append(StepTaken(action.line, "not-followed", action.environment))

    def _install(self, command: RunInstaller, order: int) -> None:
        if command.is_fallback and self._last_status == "applied":
            self._taken.append(StepTaken(command.line, "skipped", command.environment))
            return
        if command.is_fallback and self._last_status == "not-followed":
            self._pass_over(_unfollowed(command, "it runs only if the command before it fails"), order)
            return
        plan = self._plan if order == self._sequence.focus else self._plan.focused_on(order)
        before = self._stage.while_building(command.environment)
        command = command._replace(steps=plan.steps)
        after, problems = commands.after(before, command, order, partial(self._apply_steps, plan))
        if self._lacks_git(command, before, after):
            problems.append(ProgramMissing(program="git"))
        status = _status(problems)
        if command.may_fail and status == "applied" and any(isinstance(one, SdistChosen) for one in problems):
            self._pass_over(_unfollowed(command, "it builds from source, and the script goes on if that fails"), order)
            return
        self._last_status = status
        if command.may_fail and status == "failed":
            after, problems = before, [FailureTolerated(text=command.line.text)]
        elif status != "applied":
            after = after._replace(is_known=False)
        self._stage[command.environment] = after
        problems = [one if one.location else replace(one, location=command.line.location) for one in problems]
        self._problems += problems
        self._sites |= dict.fromkeys(problems, Site(self._stage.system, after.environment.machine.python))
        if not any(isinstance(step, HasListed) for step in command.steps):  # That is part of the image.
            self._taken.append(_taken(command, status, before, after))

    def _lacks_git(self, command: RunInstaller, before: Tracked, after: Tracked) -> bool:
        """pip and uv run git for a `git+` address. Poetry has its own, and conda may have installed one."""
        fresh = (one for one in after.environment.problems if one not in before.environment.problems)
        clones = any(isinstance(one, DirectSourceNotBuilt) and one.place.startswith("git+") for one in fresh)
        if not (clones and command.tool.startswith(("pip", "uv"))) or self._unfollowed:
            return False
        steps = (step for one in self._sequence.installers.values() for step in one.steps)
        has_conda = any(isinstance(step, CondaSolve | CondaLockSync) for step in steps)
        return not has_conda and system.lacks(self._stage.system, "git")

    def final_environment(self) -> Environment:
        stage = self._stage
        key = stage.judged(self._sequence.active)
        tracked = stage.while_building(key)
        environment = commands.finished(tracked)
        copied = {one.source for one in self._sequence.actions if isinstance(one, CopyEnvironment)}
        not_judged = (
            EnvironmentNotJudged(environment=other, judged=key)
            for other in stage.in_use()
            if other != key and other not in copied
        )
        is_all = not tracked.is_in_use and not any(isinstance(one, Failure) for one in self._problems)
        if is_all:  # Then such a project is all that was asked for, and nothing of it has been checked.
            self._unfollowed |= {
                order: _unfollowed(command, "only a build could tell what the project requires")
                for order, command in self._sequence.installers.items()
                if command.has_untold_dependencies
            }
        unfollowed = (
            NotFollowed(
                location=action.line.location,
                text=action.line.text,
                reason=action.reason,
                changes_packages=order in tracked.disturbed_by or (is_all and action.is_install),
                changes_system=action.changes_system,
                is_all=is_all,
            )
            for order, action in self._unfollowed.items()
        )
        final = stage.system._replace(variables=self._sequence.variables)
        of_image = (*system.at_start(final), *system.overruled(final, self._host, environment.machine))
        return environment._replace(
            problems=(*self._problems, *environment.problems, *unfollowed, *not_judged, *of_image),
            system=final,
            sites=self._sites,
            steps=tuple(dict.fromkeys(self._taken)),
        )


def _status(problems: list[Problem]) -> Status:
    if any(isinstance(problem, FetchFailed | ChannelsUnknown) for problem in problems):
        return "unknown"
    return "failed" if any(isinstance(problem, Failure) for problem in problems) else "applied"


def _unfollowed(command: RunInstaller, reason: str) -> Unfollowed:
    return Unfollowed(command.line, reason, command.environment, is_install=True)


def _taken(command: RunInstaller, status: Status, before: Tracked, after: Tracked) -> StepTaken:
    old, new = ({(p.name, p.version) for p in one.environment.packages if p.fits} for one in (before, after))
    kept = {(p.name, p.version) for p in after.environment.packages if p.installed}
    return StepTaken(
        command.line, status, command.environment, tuple(sorted(new - old - kept)), tuple(sorted(old - new))
    )
