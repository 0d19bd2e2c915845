"""Which environment a line of pip or `uv pip` installs into, and whether the installer agrees to."""

import re
from pathlib import PurePosixPath

from gpucheck.config.configuration import is_true
from gpucheck.config.uv.settings import Settings
from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs import system_pythons
from gpucheck.inputs.commands import pip_programs
from gpucheck.inputs.commands.arguments import Arguments
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.installing import Destination
from gpucheck.inputs.shell import environments
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.refusals import ExternallyManaged, NoPip, NoVirtualEnvironment, UserSiteHidden
from gpucheck.model.problems.shell import ActiveEnvironmentTaken
from gpucheck.model.request import Request
from gpucheck.model.sequence import OWN_ENVIRONMENT, NewEnvironment

UV_SYSTEM_VARIABLES = ("UV_PIP_SYSTEM_PYTHON", "UV_SYSTEM_PYTHON")  # The first that is set decides.
_VERSION = re.compile(r"(?:c?python[-@]?)?(\d(?:\.\d+)?)(?:\.\d+)?t?")


def python_of_pip(arguments: Arguments, view: CallViewpoint, call: Call, session: Session) -> str:
    """Return the environment whose Python pip runs on."""
    if python := arguments.last("python"):
        return _named(python, view, call, session)
    return call.environment or OWN_ENVIRONMENT


def of_pip(arguments: Arguments, python: str, view: CallViewpoint, call: Call, session: Session) -> Destination:
    kind, place = session.pythons.kinds.get(python), call.line.location
    refusal: Failure | None = None
    if arguments.has("require-virtualenv") and kind == "system" and session.image:
        refusal = NoVirtualEnvironment(tool="pip", location=place)
    if not arguments.has("python") and pip_programs.is_absent(python, session):
        refusal = NoPip(environment=python, location=place)
    if folder := arguments.last("target") or arguments.last("root") or arguments.last("prefix"):
        # Only --target makes pip look away from what is installed.
        sees_base = not arguments.has("target", "ignore-installed")
        return Destination(in_folder(view.absolute(folder), python, call, session, sees_base=sees_base), refusal)
    if arguments.switch("user", "no-user") and kind == "virtual" and pip_programs.is_isolated(python, session):
        refusal = UserSiteHidden(location=place)
    may_break = arguments.has("break-system-packages") or view.unseen_settings
    if not may_break and system_pythons.is_externally_managed(session, python):
        refusal = ExternallyManaged(tool="pip", location=place)
    return Destination(python, refusal)


def of_uv(arguments: Arguments, view: CallViewpoint, call: Call, session: Session) -> Destination:
    settings = Settings(Request(), None, is_project=False)

    def is_on(option: str, *variables: str) -> bool:
        if (on_line := arguments.switch(option, f"no-{option}")) is not None:
            return on_line
        text = next(filter(None, map(view.variables.get, variables)), None)
        return is_true(text) if text else settings.first(option) is True

    asked = arguments.last("python") or view.variables.get("UV_PYTHON") or str(settings.first("python") or "")
    folder = arguments.last("target", "prefix") or settings.first("target") or settings.first("prefix")
    is_system, refusal = is_on("system", *UV_SYSTEM_VARIABLES), None
    if "/" in asked or (asked and not _VERSION.fullmatch(asked) and not re.match(r"[<>=~!]", asked)):
        python = _named(asked, view, call, session)
    elif not is_system and (virtual := _virtual(view, call, session)) is not None:
        python = virtual
    else:
        python = _system(asked, call, session)
        if not (is_system or folder) and _surely_has_no_virtual(view, call, session):
            refusal = NoVirtualEnvironment(tool="uv", location=call.line.location)
    if folder:
        return Destination(in_folder(view.absolute(str(folder)), python, call, session, sees_base=False))
    may_break = is_on("break-system-packages", "UV_BREAK_SYSTEM_PACKAGES")
    if not (refusal or may_break) and system_pythons.is_externally_managed(session, python):
        return Destination(python, ExternallyManaged(tool="uv", location=call.line.location))
    return Destination(python, refusal)


def in_folder(folder: PurePosixPath, python: str, call: Call, session: Session, *, sees_base: bool) -> str:
    """Return the environment that a folder of packages is, which may be a Python's own."""
    key, programs = str(folder), session.pythons.programs
    prefixes = {path.parent.parent: environment for path, environment in programs.items()}
    library = re.fullmatch(r"(.*)/lib(64)?/python[\d.]+/(site|dist)-packages", key)
    prefix = PurePosixPath(library[1]) if library else folder
    if key == "/" or any(path.parent.parent == prefix for path in session.pythons.programs_of(python)):
        return python
    if prefix in prefixes and session.pythons.kinds.get(prefixes[prefix]) != "system":
        return prefixes[prefix]
    return detached(key, python, call, session, sees_base=sees_base)


def detached(key: str, python: str, call: Call, session: Session, *, sees_base: bool) -> str:
    """Return an environment that has another's Python and no programs, and make it if it is new."""
    if key not in session.pythons.kinds:
        session.pythons.add(key, "system")
        session.actions.append(NewEnvironment(call.line, key, base=python, sees_base=sees_base))
    return key


def of_dry_run(python: str, call: Call, session: Session) -> Destination:
    """A dry run can fail as an install does. It changes a copy, which is judged only if nothing else is installed."""
    return Destination(detached(f"the dry run at {call.line.location}", python, call, session, sees_base=True))


def _named(python: str, view: CallViewpoint, call: Call, session: Session) -> str:
    """Return the environment of an interpreter's name or path, or of a virtual environment's folder."""
    path = str(view.absolute(python))
    if path in session.pythons.kinds:
        return path
    if not PurePosixPath(path).name.startswith(("python", "pypy")):
        word = f"{path}/bin/python"
    else:
        word = path if "/" in python else python
    environment = environments.environment_of(word, session, call.line, call.variables)
    if environment is None:
        raise CannotSee(f"it installs for {python}, which is not a Python that is known here")
    return environment


def _virtual(view: CallViewpoint, call: Call, session: Session) -> str | None:
    """uv takes the active environment, else the nearest `.venv`, else one that is on PATH."""
    kinds = session.pythons.kinds
    active = (view.variables.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    named = [str(view.absolute(folder)) for folder in active if folder]
    nearest = [str(PurePosixPath(folder, ".venv")) for folder in view.upwards()]
    if view.variables.get("CONDA_DEFAULT_ENV") in ("base", "root") and not view.variables.get("VIRTUAL_ENV"):
        named, nearest = nearest, named
    for folder in (*named, *nearest):
        if kinds.get(folder) in ("virtual", "conda"):
            return folder
        if environments.is_on_disk(PurePosixPath(folder), session):
            if folder in named and kinds.keys() & nearest:
                session.problems.append(ActiveEnvironmentTaken(active=folder, location=call.line.location))
            return environments.environment_of(f"{folder}/bin/python", session, call.line)
    on_path = environments.environment_of("python", session, call.line, call.variables)
    return on_path if on_path is not None and kinds.get(on_path) == "virtual" else None


def _system(asked: str, call: Call, session: Session) -> str:
    """Return the first Python on PATH that is no virtual environment's, of the version that is asked for."""
    kinds, version = session.pythons.kinds, _VERSION.fullmatch(asked)
    folders = call.variables.get("PATH", "").split(":")
    outside = ":".join(one for one in folders if kinds.get(str(PurePosixPath(one).parent)) != "virtual")
    for name in [f"python{version[1]}"] if version and "." in version[1] else ["python", "python3"]:
        found = environments.environment_of(name, session, call.line, {**call.variables, "PATH": outside})
        if found is not None:
            return found
    if version and session.image:
        raise CannotSee(f"it installs for Python {asked}, which the image is not known to have")
    return call.environment or OWN_ENVIRONMENT


def _surely_has_no_virtual(view: CallViewpoint, call: Call, session: Session) -> bool:
    """A line on the host may be meant for an environment that is yet to be made, and `python -m uv` needs none."""
    if session.image is None or re.search(r"-m\s*uv\b", call.line.text):
        return False
    may_be_active = any(name in call.variables for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    may_be_near = any(session.files.find(PurePosixPath(folder, ".venv")) for folder in view.upwards())
    return not (may_be_active or session.has_unfollowed or may_be_near)
