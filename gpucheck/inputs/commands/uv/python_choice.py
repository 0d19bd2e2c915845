"""Which Python uv takes for an environment."""

import re
from pathlib import PurePosixPath

from gpucheck.config.uv.settings import Settings
from gpucheck.data.tables import table
from gpucheck.inputs.commands import reading, tool_environments, tool_files
from gpucheck.inputs.commands.project_files import ProjectFile
from gpucheck.inputs.commands.uv.command import UvCommand
from gpucheck.inputs.shell import environments
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.machine import values
from gpucheck.model.location import Location
from gpucheck.model.markers import python_satisfies
from gpucheck.model.plan import PythonRange
from gpucheck.model.problems.tool_commands import PythonAssumed, PythonNotInstalled
from gpucheck.model.request import Request
from gpucheck.model.sequence import NewEnvironment
from gpucheck.parsing import expecting
from gpucheck.text import numbers

# `3.12`, `python3.12.4`, `cp312`, `==3.12.*`, `cpython@3.13t` or `cpython-3.13+freethreaded-linux-x86_64-gnu`.
_VERSION = re.compile(r"(?:(?:c?python|cp)[-@]?|==)?(3)\.?(\d{1,2})(\.\d{1,3})?(?:\.\*)?(t|\+freethreaded)?(?:-\w+)*")
_RANGE = re.compile(r"(?:c?python)?([<>~!]=?\d[\d.,<>~!=* ]*)")
_ANY = ("", "3", "any", "default", "python", "python3", "cpython")
MANAGED = "cpython-"  # how the folder of a Python that uv has installed begins


def version_of(request: str) -> str | None:
    """Return the version in a request such as `3.12`, `python3.12` or `cpython@3.13t`, as `--python` spells it."""
    found = _VERSION.fullmatch(request)
    if found is None:
        return request.replace("@", "") if re.fullmatch(r"pypy@?3\.\d{1,2}", request) else None
    return f"{found[1]}.{found[2]}{found[3] or ''}{'t' if found[4] and int(found[2]) >= 13 else ''}"


def asked_for(command: UvCommand, folder: PurePosixPath) -> str:
    """Return the request for a Python: the command's, else that of a pin. gpucheck's `--python` overrules a pin."""
    if command.given.has("python") or not command.session.context.request.python:
        return command.value("python") or _pinned(command, folder)
    return "" if version_of(command.value("python")) else command.value("python")


def _pinned(command: UvCommand, folder: PurePosixPath) -> str:
    places = [*(str(parent) for parent in (folder, *folder.parents)), settings_folder(command)]
    files = (command.view.file(f"{place}/.python-version") for place in places)
    file = None if command.given.has("no-config") else next(filter(None, files), None)
    lines = (line.strip() for line in (file.text if file else "").split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "")


def settings_folder(command: UvCommand) -> str:
    return f"{command.view.variables.get('XDG_CONFIG_HOME') or '~/.config'}/uv"


def ranges_of(request: str, place: Location) -> tuple[PythonRange, ...]:
    found = _RANGE.fullmatch(request)
    return (PythonRange((found[1],), place),) if found else ()


def may_fetch(command: UvCommand) -> bool:
    """Whether uv can come by a Python that is not known to be there. This machine may have any."""
    settings = Settings(Request(), None, is_project=True)
    downloads = command.value("python-downloads") or str(settings.first("python-downloads"))
    is_off = command.given.has("no-python-downloads") or downloads.lower() in ("never", "manual", "false", "0", "no")
    return command.session.image is None or not (is_off or _preference(command) == "only-system")


def _preference(command: UvCommand) -> str:
    if command.is_on("managed-python"):
        return "only-managed"
    stated = command.value("python-preference") or Settings(Request(), None, is_project=True).first("python-preference")
    return "only-system" if command.is_on("no-managed-python") else str(stated or "managed")


def allowed_by(found: ProjectFile | None) -> tuple[PythonRange, ...]:
    with expecting(found.project.file.path if found else "", "pyproject.toml"):
        return found.project.pythons() if found else ()


def environment(
    command: UvCommand, folder: PurePosixPath, asked: str, allowed: tuple[PythonRange, ...], *, keeps: bool = True
) -> str:
    """Return the environment in a folder. It is made unless it is there with a Python that will do."""
    session, wanted = command.session, version_of(asked)
    key = tool_environments.at(folder, session)
    if key is not None and keeps:
        has_other_python = session.pythons.kinds.get(key) == "virtual" and _has(command, key, wanted) is False
        if not has_other_python:
            return key
    allowed = ranges_of(asked, command.place) or allowed
    if keeps and key is None and "/" not in asked and (own := _on_disk(command, folder, wanted, allowed)) is not None:
        return own
    if not (wanted or "/" in asked or _RANGE.fullmatch(asked) or asked in _ANY):
        reading.not_checked(command.call, session, [f"the Python {asked}"])
    base = _named(command, asked) if "/" in asked else _found(command, wanted, allowed)
    python = None if base is not None else wanted or newest(command, folder, allowed)
    if base is not None and PurePosixPath(base).name.startswith(MANAGED):  # Its folder's real name is not known.
        python = tool_environments.version_of(base, session)
        base = None
    sees_base = command.given.has("system-site-packages") and base is not None
    action = NewEnvironment(command.call.line, str(folder), base, python, sees_base=sees_base)
    return tool_environments.make(action, session, has_pip=command.given.has("seed") or command.is_on("venv-seed"))


def _on_disk(
    command: UvCommand, folder: PurePosixPath, wanted: str | None, allowed: tuple[PythonRange, ...]
) -> str | None:
    """Return the virtual environment that this machine has in a folder, unless uv would make it anew."""
    session = command.session
    version = environments.version_in(folder, session) if environments.is_on_disk(folder, session) else None
    if version is None or numbers(wanted or version)[:2] != numbers(version) or not _is_allowed(version, allowed):
        return None
    return environments.environment_of(f"{folder}/bin/python", session, command.call.line)


def _has(command: UvCommand, key: str, wanted: str | None) -> bool | None:
    """Whether an environment's Python is of a version; None if that is not known."""
    version = tool_environments.version_of(key, command.session)
    if wanted is None or version is None:
        return None
    length = min(len(numbers(version)), len(numbers(wanted)))
    return numbers(version)[:length] == numbers(wanted)[:length] and version.endswith("t") == wanted.endswith("t")


def _is_allowed(version: str | None, allowed: tuple[PythonRange, ...]) -> bool:
    """A version that is not known is left to the step that fetches a Python."""
    if version is None:
        return True
    python = values.python(version, values.platform("linux-64"))
    return all(any(python_satisfies(python, specifier) for specifier in one.any_of) for one in allowed)


def _named(command: UvCommand, asked: str) -> str | None:
    """Return the environment of an interpreter's path, or of a prefix."""
    call, path = command.call, command.view.absolute(asked)
    program = path if path.name.startswith(("python", "pypy")) else path / "bin/python"
    found = (
        None
        if isinstance(asked, UnknownWord)
        else environments.environment_of(str(program), command.session, call.line)
    )
    if found is None:
        reading.not_checked(call, command.session, [f"the Python {asked}"])
    return call.environment if found is None else found


def _found(command: UvCommand, wanted: str | None, allowed: tuple[PythonRange, ...]) -> str | None:
    """Return the environment whose Python uv takes; None if it downloads one."""
    session = command.session
    versions = {key: tool_environments.version_of(key, session) for key in session.pythons.kinds}
    managed = [key for key in versions if PurePosixPath(key).name.startswith(MANAGED)]
    managed.sort(key=lambda key: numbers(versions[key] or ""), reverse=True)
    on_path = [key for key in (command.call.environment, *session.pythons.programs.values()) if key is not None]
    orders = {"only-managed": managed, "managed": managed + on_path, "system": on_path + managed}
    choices = orders.get(_preference(command), on_path)
    if wanted is None:
        return next((key for key in choices if _is_allowed(versions.get(key), allowed)), next(iter(choices), None))
    found = next((key for key in choices if _has(command, key, wanted)), None)
    if found is None and not may_fetch(command) and all(_has(command, key, wanted) is False for key in choices):
        raise tool_files.Refused(PythonNotInstalled(version=wanted, location=command.place))
    return found


def newest(command: UvCommand, folder: PurePosixPath, allowed: tuple[PythonRange, ...] = ()) -> str | None:
    """Return the Python that uv downloads unasked; None where gpucheck's `--python` stands for it."""
    if command.session.context.request.python:
        return None
    version: str = table("installers")["uv"]["default_python"]
    if _is_allowed(version, allowed):
        assumed = PythonAssumed(environment=str(folder), version=version, location=command.place)
        command.session.problems.append(assumed)
    return version
