"""Reads the commands of uv that make or choose a Python: `uv venv`, `uv python install` and `uv python pin`."""

from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs.commands import project_files
from gpucheck.inputs.commands.uv import python_choice
from gpucheck.inputs.commands.uv.command import UvCommand
from gpucheck.inputs.shell.call import UnknownWord, unknown_value
from gpucheck.inputs.shell.files import Unseen, Written
from gpucheck.inputs.shell.pythons import without_patch
from gpucheck.model.plan import FetchPython
from gpucheck.model.sequence import NewEnvironment, RunInstaller
from gpucheck.model.sources import Sources


def venv(command: UvCommand) -> None:
    session, view = command.session, command.view
    with command.attempt():
        try:
            found = None if command.given.has("no-project") else project_files.nearest(view, session.files)
        except CannotSee:
            found = None
        in_project = command.value("project-environment") if found and found.folder == view.folder else ""
        place = command.given.words[0].text if command.given.words else in_project or ".venv"
        asked = python_choice.asked_for(command, view.folder)
        allowed, keeps = python_choice.allowed_by(found), command.given.has("allow-existing")
        key = python_choice.environment(command, view.absolute(place), asked, allowed, keeps=keeps)
        ranges = python_choice.ranges_of(asked, command.place) or (() if asked else allowed)
        if ranges and python_choice.may_fetch(command):
            session.actions.append(
                RunInstaller(command.call.line, key, (FetchPython(None, ranges),), Sources(), "uv pip")
            )


def install(command: UvCommand) -> None:
    session, given, view = command.session, command.given, command.view
    data = view.variables.get("XDG_DATA_HOME") or "~/.local/share"
    home = view.absolute(given.last("install-dir") or command.value("python-install-dir") or f"{data}/uv/python")
    links = view.absolute(command.value("python-bin-dir") or view.variables.get("XDG_BIN_HOME") or "~/.local/bin")
    with command.attempt():
        if command.unknown:
            raise CannotSee(unknown_value(command.unknown))
        for asked in [word.text for word in given.words] or [python_choice.asked_for(command, view.folder)]:
            version = python_choice.version_of(asked) or python_choice.newest(command, home)
            folder, minor = home / f"{python_choice.MANAGED}{version or 3}", without_patch(version or "3")
            names = ["python", "python3", f"python{minor}"]
            linked = names if given.has("default") else names[-1:]
            programs = [
                *(folder / "bin" / name for name in (*names, "pip", "pip3")),
                *(links / name for name in linked if not given.has("no-bin")),
            ]
            session.pythons.add(str(folder), "system", *programs)
            if version:
                session.pythons.versions[str(folder)] = version
            session.actions.append(NewEnvironment(command.call.line, str(folder), python=version))


def pin(command: UvCommand) -> None:
    folder = python_choice.settings_folder(command) if command.given.has("global") else command.project_folder
    path = command.view.absolute(f"{folder}/.python-version")
    if command.given.has("rm"):
        command.session.files.place(path, None)
    for word in command.given.words[:1]:
        is_unknown = isinstance(word.text, UnknownWord)
        content = Unseen(unknown_value(word.text)) if is_unknown else Written(word.text, word.place)
        command.session.files.place(path, content)
