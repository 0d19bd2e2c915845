"""Reads a command of Poetry, and hands it to the reader of its verb."""

from collections.abc import Callable

from gpucheck.inputs.commands import arguments, option_table, project_wheel, reading
from gpucheck.inputs.commands.poetry import editing, installing
from gpucheck.inputs.commands.poetry.command import PoetryCommand
from gpucheck.inputs.shell import environments, follow
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session

_TABLES = "poetry_options"
_READERS: dict[str, Callable[[PoetryCommand], None]] = {
    "install": installing.install,
    "sync": installing.install,
    "update": installing.update,
    "lock": installing.lock,
    "export": installing.export,
    "add": editing.add,
    "remove": editing.remove,
    "source": editing.source,
    "config": editing.config,
    "init": editing.init,
}


def read(call: Call, session: Session) -> None:
    general = option_table.load(_TABLES, "poetry")
    verb, rest = reading.known_verb(call, general, session)
    if verb in ("run", "env"):
        given, inner = arguments.split_command(rest, general)
        (_run if verb == "run" else _env)(PoetryCommand(verb, given, inner, session))
    elif verb == "build":
        project_wheel.note(rest, session)
    elif verb in _READERS:
        table = option_table.load(_TABLES, f"poetry {'install' if verb == 'sync' else verb}")
        given = arguments.parse(rest, table)
        if not (given.has("help", "version") or (given.has("dry-run") and verb not in ("install", "sync"))):
            _READERS[verb](PoetryCommand(verb, given, rest, session))
            reading.not_checked(call, session, given.unchecked)


def _run(command: PoetryCommand) -> None:
    call, session = command.call, command.session
    key = command.environment()
    if not call.arguments or key is None:
        return
    with session.subshell():
        session.variables |= call.variables
        session.folder = command.view.folder
        if session.pythons.kinds.get(key) == "virtual":
            environments.activate(session, key)
        follow.run_words(call.arguments, call.line, session, places=call.places)


def _env(command: PoetryCommand) -> None:
    arguments = command.call.arguments
    pythons = [word for word in arguments[1:] if not word.startswith("-")]
    if arguments[:1] == ("use",) and pythons:
        command.environment(python=pythons[0])
