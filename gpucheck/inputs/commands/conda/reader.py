"""Reads the commands of conda, mamba and micromamba."""

from collections.abc import Callable
from functools import partial

from gpucheck.inputs.commands import arguments, option_table, reading
from gpucheck.inputs.commands.arguments import Arguments
from gpucheck.inputs.commands.conda import config, line_settings, prefixes, solving
from gpucheck.inputs.commands.option_table import OptionTable
from gpucheck.inputs.shell import environments, follow
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session
from gpucheck.model.sequence import Unfollowed

_ALIASES = {"upgrade": "update", "uninstall": "remove"}
_SOLVING = ("install", "create", "update", "env create", "env update")


def read(call: Call, session: Session) -> None:
    verb, call = _verb(call, session)
    if verb in _SOLVING:
        _with_arguments(call, session, "solve", partial(solving.install, verb))
    elif verb in ("remove", "env remove"):
        _with_arguments(call, session, "remove", partial(solving.remove, is_whole=verb == "env remove"))
    elif verb == "config":
        config.read(call, session, _table(call, "config"))
    elif verb == "run":
        _run(call, session)
    elif verb == "activate":
        names = [word for word in call.arguments if not word.startswith("-")]
        place = prefixes.folder(names[0] if names else "base", call, session)
        prefixes.activate(place, call, session)
    elif verb == "deactivate":
        environments.deactivate(session, "conda")
        session.variables.pop("CONDA_DEFAULT_ENV", None)
    elif verb in ("pack", "build"):
        session.unseen_writer = call.line
    elif verb == "rename":
        session.actions.append(Unfollowed(call.line, "it renames an environment"))


def _table(call: Call, kind: str = "") -> OptionTable:
    table = option_table.load("conda_options", f"{line_settings.tool_of(call)} {kind}".strip())
    return table._replace(command=call.program)


def _verb(call: Call, session: Session) -> tuple[str | None, Call]:
    verb, call = reading.known_verb(call, _table(call), session)
    if verb == "env":
        second, call = arguments.split_verb(call, _table(call, "solve"))
        return f"env {second}", call
    return _ALIASES.get(verb or "", verb), call


def _with_arguments(call: Call, session: Session, kind: str, act: Callable[[Arguments, Call, Session], None]) -> None:
    given = arguments.parse(call, _table(call, kind))
    if not given.has("help", "version"):
        act(given, call, session)
        reading.not_checked(call, session, given.unchecked)


def _run(call: Call, session: Session) -> None:
    given, inner = arguments.split_command(call, _table(call, "run"))
    if not inner.arguments:
        return
    with session.subshell():
        session.variables |= call.variables
        place = prefixes.target(given, call, session)
        prefixes.activate(place, call, session)
        session.variables |= dict(value.split("=", 1) for value in given.values("env") if "=" in value)
        session.folder = session.path(given.last("cwd") or ".")
        follow.run_words(inner.arguments, call.line, session, places=inner.places)
