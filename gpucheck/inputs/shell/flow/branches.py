"""Follows branches that may or may not be taken."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gpucheck.inputs.context import MissingFile
from gpucheck.inputs.shell import effort, environments
from gpucheck.inputs.shell.flow.merging import merge
from gpucheck.inputs.shell.outcome import DONE, FAILED, RAN, UNKNOWN_TEXT, Jump, Outcome, Status
from gpucheck.inputs.shell.session import Departure, Session
from gpucheck.model.line import Line
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.shell import InputRedirected, ProgramMissing, VersionUnquoted
from gpucheck.model.sequence import Action, NewEnvironment, RunInstaller, Unfollowed
from gpucheck.model.systems.system import SystemPackages

Branch = Callable[[], Outcome]


class _Trial(NamedTuple):
    """What a branch would do."""

    end: Outcome | Jump
    state: Session
    actions: list[Action]
    problems: list[Problem]

    @property
    def fails(self) -> bool:
        return isinstance(self.end, Jump) and self.end.is_failure


def undecided(line: Line, session: Session, branches: Iterable[Branch], *, is_work: bool = False) -> Outcome:
    """Follow a choice that cannot be told. A branch that ends the script with an error is taken not to run.

    With `is_work`, the choice goes by whether a program succeeded.
    """
    trials = [_try(branch, line, session) for branch in branches]
    trials = [trial for trial in trials if not trial.fails] or trials[:1]
    if len(trials) == 1:
        return _take(trials[0], session)
    for trial in trials:
        session.actions += _in_doubt(trial.actions, line, session)
        session.problems += (problem for problem in trial.problems if isinstance(problem, VersionUnquoted))
    going_on = [trial for trial in trials if isinstance(trial.end, Outcome)] or trials[:1]
    for trial in trials:
        if isinstance(trial.end, Jump) and trial is not going_on[0]:
            _note_departure(trial, trial.end, line, session, is_work=is_work)
    merge([trial.state for trial in going_on], line, session)
    if isinstance(going_on[0].end, Jump):
        raise going_on[0].end
    return _either([trial.end for trial in going_on])


def _note_departure(trial: _Trial, jump: Jump, line: Line, session: Session, *, is_work: bool) -> None:
    """Record that a branch may have left its loop, function or shell. `settled` takes that into account at the end."""
    installs = any(isinstance(action, RunInstaller | Unfollowed) for action in trial.actions)
    state = None if is_work and jump.status is Status.FAILED else trial.state
    session.departures.append(Departure(jump, line, state, len(session.actions) if installs else None))


def by_success(line: Line, first_action: int, session: Session, success: Branch, failure: Branch) -> Outcome:
    """Follow a choice by whether some programs succeeded. Only for installers will that come to be known."""
    actions = session.actions[first_action:]
    if any(isinstance(action, RunInstaller | SystemPackages) for action in actions):
        _on_failure(failure, line, first_action, session)
    return success() if actions else undecided(line, session, [success, failure], is_work=True)


def settled(outcome: Outcome, kind: str, first: int, session: Session) -> Outcome:
    """Return how a loop, function or shell ends, given the jumps of this kind that may have left it earlier."""
    departures = [one for one in session.departures[first:] if one.jump.kind == kind]
    session.departures[first:] = [one for one in session.departures[first:] if one.jump.kind != kind]
    for jump, line, state, next_action in departures:
        if next_action is not None:
            session.actions[next_action:] = list(_in_doubt(session.actions[next_action:], line, None))
        if state is None:
            outcome = outcome._replace(status=Status.LIKELY) if outcome.status is Status.OK else outcome
            continue
        outcome = _either([outcome, jump])
        if kind != "exit":  # A shell that has ended leaves no variables.
            merge([session.snapshot(), state], line, session)
    return outcome


def until_return(body: Branch, session: Session) -> Outcome:
    """Follow a function or a sourced file."""
    first = len(session.departures)
    try:
        outcome = body()
    except Jump as jump:
        if jump.kind == "exit":
            raise
        outcome = Outcome(jump.status, jump.output)
    return settled(outcome, "return", first, session)


def _either(ends: Sequence[Outcome | Jump]) -> Outcome:
    statuses = {end.status for end in ends}
    status = Status.LIKELY if statuses <= {Status.OK, Status.LIKELY} else Status.UNKNOWN
    is_same_output = len({end.output for end in ends}) == 1
    return Outcome(statuses.pop() if len(statuses) == 1 else status, ends[0].output if is_same_output else UNKNOWN_TEXT)


def _on_failure(branch: Branch, line: Line, first_action: int, session: Session) -> None:
    """Follow what runs only if one of the installers from this action on has failed."""
    trial = _try(branch, line, session)
    if trial.fails or trial.end.status is Status.FAILED:
        return
    tried = session.actions[first_action:]
    session.actions[first_action:] = [
        action._replace(may_fail=True) if isinstance(action, RunInstaller | SystemPackages) else action
        for action in tried
    ]
    session.problems += (problem for problem in trial.problems if isinstance(problem, VersionUnquoted))
    has_installer = any(isinstance(action, RunInstaller) for action in tried)
    for action in trial.actions:
        if isinstance(action, SystemPackages):
            session.actions.append(action._replace(may_fail=True))
        elif isinstance(action, RunInstaller) and has_installer:
            session.actions.append(action._replace(is_fallback=True))
        else:
            session.actions += _in_doubt([action], line, session)


def tolerated(branch: Branch, line: Line, session: Session) -> Outcome:
    """Follow a statement whose failure the script catches. One that cannot even start is then no verdict."""
    first = len(session.problems)
    try:
        outcome = branch()
    except MissingFile as missing:
        session.actions.append(Unfollowed(line, f"{missing.path} is not there, and the script goes on without it"))
        return FAILED
    met = session.problems[first:]
    if not any(isinstance(problem, InputRedirected | ProgramMissing) for problem in met):
        return outcome
    session.problems[first:] = [
        VersionUnquoted(text=one.text, location=one.location) if isinstance(one, InputRedirected) else one
        for one in met
        if not isinstance(one, ProgramMissing)
    ]
    return FAILED


def nothing() -> Outcome:
    return DONE


def _try(branch: Branch, line: Line, session: Session) -> _Trial:
    session.effort.spend(effort.BRANCH)
    before, actions, problems = session.snapshot(), len(session.actions), len(session.problems)
    try:
        end: Outcome | Jump = branch()
    except Jump as jump:
        end = jump
    except MissingFile as missing:  # The branch may be meant for where the file is.
        reason, end = f"a branch of it needs {missing.path}, which is not there", RAN
        session.actions.append(Unfollowed(line, reason, environments.active(session), is_install=True))
    trial = _Trial(end, session.snapshot(), session.actions[actions:], session.problems[problems:])
    del session.actions[actions:], session.problems[problems:]
    session.restore(before)
    return trial


def _take(trial: _Trial, session: Session) -> Outcome:
    session.restore(trial.state)
    session.actions += trial.actions
    session.problems += trial.problems
    if isinstance(trial.end, Jump):
        raise trial.end
    return trial.end


def _in_doubt(actions: list[Action], line: Line, before: Session | None) -> Iterator[Action]:
    reason = f"whether it runs depends on line {line.location.line}, which cannot be decided"
    for action in actions:
        if isinstance(action, RunInstaller):
            yield Unfollowed(action.line, reason, action.environment, is_install=True)
        elif isinstance(action, SystemPackages):
            yield Unfollowed(action.line, reason, changes_system=True)
        elif not (isinstance(action, NewEnvironment) and before and action.environment in before.pythons.kinds):
            yield action  # An environment is most often made only if it is not there yet.
