"""The Python environments and packages that a COPY takes from another stage."""

import re
from pathlib import PurePosixPath

from gpucheck.inputs.docker import arrivals, prefixes
from gpucheck.inputs.docker.prefixes import series
from gpucheck.inputs.docker.stage import Arrival, Stage
from gpucheck.model.line import Line
from gpucheck.model.problems.dockerfiles import NoSuchPythonFolder
from gpucheck.model.sequence import CopyEnvironment, NewEnvironment, RunInstaller
from gpucheck.model.systems.image import ROOT_HOME


def copy(source: PurePosixPath, target: PurePosixPath, origin: Stage, stage: Stage, line: Line) -> None:
    """Note what a path of `origin` holds, now that it is at `target`."""
    source = source.parent if source.name == "*" else source
    pythons, named = origin.session.pythons, prefixes.version_in(source)
    of_user = _user_environment(source, origin)
    looking = [key for key in pythons.kinds if key == of_user or not prefixes.is_passed_over(source, key, origin)]
    # A path such as `/usr/local/lib/python3.11` concerns only the Pythons of that release.
    keys = [key for key in looking if not named or series(_version(key, origin)) in (named, ())]
    there = [key for key in looking if prefixes.of_environment(key, pythons) == prefixes.of_folder(source)]
    if there and set(there).isdisjoint(keys):
        python = series(_version(max(there, key=origin.has_installed_in), origin))
        stage.session.problems.append(NoSuchPythonFolder(path=str(source), python=python, location=line.location))
        keys = there  # The rest is judged as if the line were right.
    for key in keys:
        one = _Copy(CopyEnvironment(line, origin.name, key, key), source, target, origin, stage)
        origin.gives_environment |= one.apply(is_of_user=key == of_user)


class _Copy:
    """What one COPY does with one environment."""

    def __init__(
        self, action: CopyEnvironment, source: PurePosixPath, target: PurePosixPath, origin: Stage, stage: Stage
    ) -> None:
        self._action, self._source, self._target, self._origin, self._stage = action, source, target, origin, stage
        self._key = action.source
        self._theirs, self._ours = origin.session.pythons, stage.session.pythons
        self._version = _version(self._key, origin)
        paths = self._theirs.programs_of(self._key)
        self._programs = [self._moved(path) for path in paths if path.is_relative_to(source)]
        self._is_bare_folder = not paths  # as `pip install --target` makes one

    def apply(self, *, is_of_user: bool) -> bool:
        """Return whether anything of the environment is copied."""
        prefix, source = prefixes.of_environment(self._key, self._theirs), self._source
        is_within = prefix.is_relative_to(source)
        has_packages = is_within or prefixes.of_folder(source) == prefix
        has_packages |= self._is_bare_folder and source.is_relative_to(prefix) and source.name != "bin"
        pythons = list(filter(prefixes.is_python, self._programs))
        if self._theirs.kinds[self._key] != "system" and is_within:
            self._whole(str(self._moved(prefix)))
        elif pythons and (has_packages or self._ours.programs.keys().isdisjoint(pythons)) and not self._is_virtual:
            self._system_python(pythons)
        elif has_packages and self._origin.has_installed_in(self._key):
            is_meant = self._is_bare_folder or "python" in str(source) or self._is_virtual
            self._packages(self._moved(prefix) if is_within else self._target, is_meant=is_meant)
        elif is_of_user:
            is_home = not prefixes.is_user_base(prefixes.of_folder(source), self._origin)
            self._action = self._action._replace(only_of=frozenset(one.line for one in _as_user(self._origin)))
            self._packages(self._target / ".local" if is_home else self._target, is_meant=not is_home)
        else:
            return False
        return True

    @property
    def _is_virtual(self) -> bool:
        return self._theirs.kinds[self._key] == "virtual"

    def _moved(self, path: PurePosixPath) -> PurePosixPath:
        return self._target / path.relative_to(self._source)

    def _whole(self, key: str) -> None:
        """Copy a whole environment. One of conda's holds its Python, and a virtual one only a link to it."""
        action = self._with_programs(key)
        links = _links(self._key, self._origin) if self._is_virtual else None
        if links is not None:
            self._stage.arrivals.append(Arrival(action, self._version, links=links))

    def _system_python(self, pythons: list[PurePosixPath]) -> None:
        there = next((self._ours.programs[path] for path in pythons if path in self._ours.programs), None)
        is_same = there is not None and series(self._ours.versions.get(there)) == series(self._version)
        self._with_programs(there or str(pythons[0]), merges=is_same)

    def _with_programs(self, key: str, *, merges: bool = False) -> CopyEnvironment:
        self._ours.add(key, self._theirs.kinds[self._key], *self._programs)
        self._ours.versions.pop(key, None)
        if self._version:
            self._ours.versions[key] = self._version
        action = self._action._replace(environment=key, merges=merges)
        self._stage.session.actions.append(action)
        return action

    def _packages(self, folder: PurePosixPath, *, is_meant: bool) -> None:
        arrival = Arrival(self._action, self._version, folder=folder, is_meant=is_meant)
        if receiver := prefixes.owner(folder, series(self._version), self._stage):
            arrivals.merge(arrival, receiver, self._stage)
        else:
            self._stage.arrivals.append(arrival)


def _user_environment(source: PurePosixPath, origin: Stage) -> str | None:
    """Return the environment into which `pip install --user` has gone, if it puts its packages in this folder."""
    prefix, kinds = prefixes.of_folder(source), origin.session.pythons.kinds
    is_home = str(source) == origin.session.variables.get("HOME")
    if str(prefix) in kinds or not (prefixes.is_user_base(prefix, origin) or is_home):
        return None
    return next((one.environment for one in reversed(_as_user(origin))), None)


def _as_user(stage: Stage) -> list[RunInstaller]:
    """Return the commands of pip that install for the user. It does so unasked where it cannot write elsewhere."""
    commands = (one for one in stage.all_actions if isinstance(one, RunInstaller) and one.tool == "pip")
    return [
        one
        for one in commands
        if stage.session.pythons.kinds.get(one.environment) != "virtual"
        and (re.search(r"--user|\$", one.line.text) or _is_user_by_variables(dict(one.variables)))
    ]


def _is_user_by_variables(variables: dict[str, str]) -> bool:
    return "PIP_USER" in variables or variables.get("HOME", ROOT_HOME) != ROOT_HOME


def _making(key: str, stage: Stage) -> NewEnvironment | None:
    made = (one for one in reversed(stage.all_actions) if isinstance(one, NewEnvironment) and one.environment == key)
    return next(made, None)


def _bases(key: str, stage: Stage) -> list[str]:
    """Return an environment, the one whose Python it has, and so on."""
    chain = [key]
    while (made := _making(chain[-1], stage)) and made.base is not None and made.base not in chain:
        chain.append(made.base)
    return chain


def _version(key: str, stage: Stage) -> str | None:
    return next(filter(None, map(stage.session.pythons.versions.get, _bases(key, stage))), None)


def _links(key: str, origin: Stage) -> tuple[PurePosixPath, ...] | None:
    """Return the paths of a virtual environment's Python: none for one that uv has fetched, None if it is unknown."""
    last = _bases(key, origin)[-1]
    pythons = origin.session.pythons
    if pythons.kinds.get(last) != "virtual":
        return tuple(sorted(filter(prefixes.is_python, pythons.programs_of(last)))) or None
    if arrival := next((one for one in origin.arrivals if one.action.environment == last and not one.folder), None):
        return arrival.links
    made = _making(last, origin)
    return () if made and made.python else None
