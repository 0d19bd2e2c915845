"""What the readers of all installers share: reading as a command sees things, and recording what it comes to."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gpucheck.config import installer, viewpoint
from gpucheck.config.configuration import Configuration
from gpucheck.errors import InputError
from gpucheck.inputs.commands.arguments import split_verb
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.option_table import OptionTable
from gpucheck.inputs.configured import configured
from gpucheck.inputs.context import MissingFile, ReadContext
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.planning import as_plan
from gpucheck.inputs.shell.call import Call, UnknownWord, unknown_value
from gpucheck.inputs.shell.session import Session
from gpucheck.model.plan import PipInstall
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.inputs import DynamicDependencies, ProjectNotBuilt
from gpucheck.model.problems.refusals import NotInImage
from gpucheck.model.problems.settings import SettingsNotApplied
from gpucheck.model.sequence import RunInstaller, Unfollowed
from gpucheck.model.sources import Sources
from gpucheck.net.settings import HttpSettings
from gpucheck.text import clip


@contextmanager
def seen_from(view: CallViewpoint, call: Call, session: Session) -> Iterator[CallViewpoint]:
    """Have inputs and settings read as a command sees them.

    If it needs a file that is unseen, it is not followed. One that an image lacks makes it fail.
    """
    try:
        with viewpoint.taken(view):
            yield view
    except viewpoint.CannotSee as cause:
        unfollowed(call, session, str(cause))
    except MissingFile as error:
        if view.is_host:
            raise MissingFile(error.named_at or call.line.location, error.path) from None
        refusal = NotInImage(path=error.path, location=error.named_at)
        session.actions.append(RunInstaller(call.line, call.environment or "", (), Sources(), refusal=refusal))
    except InputError as error:
        place = call.line.location
        has_place = re.match(r".+?:\d+: ", str(error)) or str(error).startswith(place.file)
        if has_place:
            raise
        raise InputError(f"{place}: {error}") from None
    not_checked(call, session, view.unseen_settings)


def known_verb(call: Call, table: OptionTable, session: Session) -> tuple[str | None, Call]:
    """Return a command's verb, and the rest. A verb whose value is not known gives None, and is noted as unfollowed."""
    verb, rest = split_verb(call, table)
    if isinstance(verb, UnknownWord):
        unfollowed(call, session, unknown_value(clip(verb, 60)))
        return None, rest
    return verb, rest


def unfollowed(call: Call, session: Session, reason: str) -> None:
    """Record that a command installs something, and that gpucheck cannot tell what."""
    session.actions.append(Unfollowed(call.line, reason, call.environment, is_install=True))


def not_checked(call: Call, session: Session, settings: Iterable[str]) -> None:
    """Name the options, variables or files that can change what a command does, and that are not followed."""
    if named := tuple(dict.fromkeys(settings)):
        session.problems.append(SettingsNotApplied(tool=call.program, settings=named, location=call.line.location))


def as_action(
    declared: Declared, context: ReadContext, call: Call, session: Session, environment: str, prefix: Path | None = None
) -> RunInstaller:
    """Join what a command declares with its tool's settings, within `seen_from`. The caller appends the action."""
    declared, config = configured(declared, context, prefix)
    return from_configured(declared, config, context, call, session, environment)


def from_configured(
    declared: Declared, config: Configuration, context: ReadContext, call: Call, session: Session, environment: str
) -> RunInstaller:
    """Return a command's action. Its problems and its network settings go to the session."""
    request = context.request._replace(upgrade=context.request.upgrade or config.upgrades, installed=False)
    sources = config.sources._replace(has_unseen_settings=bool(viewpoint.current().unseen_settings))
    plan = as_plan(declared, request, sources)
    session.problems += (one if one.location else _placed(one, call) for one in plan.problems)
    session.http.append(_own_connections(config.http, session))
    variables = tuple(call.variables.items())
    action = RunInstaller(call.line, environment, plan.steps, plan.sources, plan.tool, variables, config.reinstalls)
    return action._replace(has_untold_dependencies=not sources.no_deps and any(map(_hides_dependencies, plan.problems)))


def with_install(action: RunInstaller, change: Callable[[PipInstall], PipInstall]) -> RunInstaller:
    """Return a command with its step of pip changed."""
    return action._replace(steps=tuple(change(one) if isinstance(one, PipInstall) else one for one in action.steps))


def _hides_dependencies(problem: Problem) -> bool:
    is_undescribed = isinstance(problem, ProjectNotBuilt) and not problem.declares_dependencies
    return is_undescribed or isinstance(problem, DynamicDependencies)


def _placed(problem: Problem, call: Call) -> Problem:
    return replace(problem, location=call.line.location)


def _own_connections(http: HttpSettings, session: Session) -> HttpSettings:
    """An image's proxy and certificates are of no use to gpucheck, which runs on the host."""
    if session.image is None:
        return http
    with viewpoint.taken(viewpoint.Viewpoint()):
        own = installer.load(session.context.request, installer.FromFiles(), None).http
    return own._replace(trusted_hosts=(*own.trusted_hosts, *http.trusted_hosts))
