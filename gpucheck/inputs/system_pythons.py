"""Makes the Pythons of an image, and those that its package manager installs, known to a session."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from gpucheck.data.distributions import Distribution
from gpucheck.data.tables import table
from gpucheck.inputs.shell.files import Unseen, Written
from gpucheck.inputs.shell.pythons import program_names
from gpucheck.inputs.shell.session import Session
from gpucheck.model.line import Line
from gpucheck.model.sequence import NewEnvironment
from gpucheck.model.systems.image import ImagePython
from gpucheck.model.systems.system import SystemPackages
from gpucheck.text import dotted, numbers

_SYSTEM = PurePosixPath("/usr/bin")
_VERSIONED = re.compile(r"python3\.?(\d+)")


def add_of_image(python: ImagePython, session: Session, line: Line) -> str:
    """Return the key of its environment."""
    series, folder = dotted(numbers(python.version)[:2]), PurePosixPath(python.prefix, "bin")
    key = str(folder / f"python{series}") if python.kind == "system" else python.prefix
    names = program_names("", series[0], series)
    session.pythons.add(key, python.kind, *(folder / name for name in names))
    action = NewEnvironment(line, key, python=python.version, is_empty=python.is_empty)
    _create(session, action._replace(is_python_assumed=python.is_assumed))
    if not python.is_assumed:
        session.pythons.versions[key] = series
    if python.channel:
        from gpucheck.inputs.commands.conda import installer_scripts

        base = PurePosixPath(python.prefix.partition("/envs/")[0])
        installer_scripts.add_base(base, python.channel, session.pythons.versions.get(str(base)), line, session)
    return key


def add_of_packages(packages: Collection[str], session: Session, line: Line) -> None:
    """Note the Pythons among these packages, which include their dependencies."""
    distribution = session.distribution
    for name in sorted(packages):
        if (versioned := _VERSIONED.fullmatch(name)) and name != "python3":
            version = f"3.{versioned[1]}"
            pips = [f"pip{version}"] if f"{name}-pip" in packages else []
            _add(version, [f"python{version}", *pips], session, line)
    # An image that is not known has a Python of its own, which may be this one.
    if "python3" in packages and distribution and not (session.image and session.image.family is None):
        version = distribution.python or table("images")["assumed"]["python"]
        is_assumed = distribution.manager == "apk" or bool(session.image and session.image.is_distribution_assumed)
        _add(version, _programs(packages, distribution, version), session, line, is_assumed=is_assumed)
    for key, version in session.pythons.versions.items():
        names = {f"python{version}", *(["python3"] if distribution and version == distribution.python else [])}
        has_venv = any(f"{one}-{part}" in packages for one in names for part in ("venv", "full"))
        if has_venv and PurePosixPath(key).parent == _SYSTEM:
            session.files.place(_marker(key).with_name("ensurepip"), Unseen("it is a part of Python"))


def need_ensurepip(session: Session, environment: str | None, line: Line) -> None:
    """Note that a line runs `venv` with pip. Under apt, that takes a package of its own, `python3-venv`."""
    image, version = session.image, session.pythons.versions.get(environment or "")
    if not (image and environment and version) or PurePosixPath(environment).parent != _SYSTEM:
        return
    is_from_apt = image.package_manager == "apt" and not (image.python and image.python.prefix == "/usr")
    if is_from_apt and session.files.find(_marker(environment).with_name("ensurepip")) is None:
        session.actions.append(SystemPackages(line, (), needs=f"python{version}-venv"))


def is_externally_managed(session: Session, environment: str) -> bool:
    """Whether pip and uv refuse to install there, since the distribution's marker of PEP 668 is in place."""
    is_of_distribution = session.image is not None and PurePosixPath(environment).parent == _SYSTEM
    return is_of_distribution and isinstance(session.files.find(_marker(environment)), Written)


def _programs(packages: Collection[str], distribution: Distribution, version: str) -> list[str]:
    programs = ["python3", f"python{version}"]
    if distribution.manager == "apk" or any(name.endswith(("is-python3", "unversioned-command")) for name in packages):
        programs.append("python")
    # dnf installs pip with Python unless it is told not to.
    if "python3-pip" in packages or "py3-pip" in packages or distribution.manager == "dnf":
        programs += ["pip3", f"pip{version}", "pip"]
    return programs


def _add(version: str, programs: list[str], session: Session, line: Line, *, is_assumed: bool = False) -> None:
    key = str(_SYSTEM / f"python{version}")
    if key not in session.pythons.kinds:
        _create(session, NewEnvironment(line, key, python=version, is_empty=False, is_python_assumed=is_assumed))
        session.pythons.versions[key] = version
    # A link that the script has made stays.
    session.pythons.add(key, "system", *({_SYSTEM / name for name in programs} - session.pythons.programs.keys()))


def _create(session: Session, action: NewEnvironment) -> None:
    session.actions.append(action)
    distribution = session.distribution
    is_its_own = distribution and action.environment == str(_SYSTEM / f"python{distribution.python or action.python}")
    if distribution and distribution.is_managed and is_its_own:
        session.files.place(_marker(action.environment), Written("", action.line.location))


def _marker(environment: str) -> PurePosixPath:
    return PurePosixPath("/usr/lib", PurePosixPath(environment).name, "EXTERNALLY-MANAGED")
