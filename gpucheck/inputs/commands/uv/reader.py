"""Reads a command of uv, and hands it to the reader of its verb."""

from collections.abc import Callable

from gpucheck.inputs.commands import arguments, option_table, project_wheel, reading
from gpucheck.inputs.commands.uv.command import UvCommand
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session

_TABLES = "uv_project_options"


def read(call: Call, session: Session) -> None:
    if call.program == "uvx":
        return
    general = option_table.load(_TABLES, "uv")
    verb, rest = reading.known_verb(call, general, session)
    if verb == "pip":
        from gpucheck.inputs.commands.uv import pip

        pip.read(call, session)
        return
    if verb == "python":
        second, rest = arguments.split_verb(rest, general)
        verb = f"python {second}"
    verb = "venv" if verb in ("v", "virtualenv") else verb
    if verb == "build":
        project_wheel.note(rest, session)
    # Any other verb, such as `tool`, changes no environment that is judged.
    if verb and (act := _readers().get(verb)):
        table = option_table.load(_TABLES, f"uv {verb}")
        given, rest = arguments.split_command(rest, table) if verb == "run" else (arguments.parse(rest, table), rest)
        if not given.has("help", "version", "show-settings"):
            act(UvCommand(verb, given, rest, session))
            reading.not_checked(call, session, given.unchecked)


def _readers() -> dict[str, Callable[[UvCommand], None]]:
    """They are imported on first use, since `uv pip` needs none of them."""
    from gpucheck.inputs.commands.uv import editing, python_commands, running, syncing

    return {
        "sync": syncing.read,
        "lock": syncing.lock,
        "export": syncing.export,
        "run": running.read,
        "add": editing.add,
        "remove": editing.remove,
        "init": editing.init,
        "venv": python_commands.venv,
        "python install": python_commands.install,
        "python pin": python_commands.pin,
    }
