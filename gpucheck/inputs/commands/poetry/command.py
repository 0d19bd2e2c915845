"""One command of Poetry, with its project and the environment that it acts on."""

from contextlib import AbstractContextManager, suppress
from pathlib import PurePosixPath

from gpucheck.config.poetry import PoetrySettings
from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs.commands import project_files, tool_environments, tool_files
from gpucheck.inputs.commands.arguments import Arguments
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.project_files import LockFile, ProjectFile
from gpucheck.inputs.context import MissingFile
from gpucheck.inputs.shell import environments
from gpucheck.inputs.shell.call import Call, UnknownWord, unknown_value
from gpucheck.inputs.shell.pythons import without_patch
from gpucheck.inputs.shell.session import Session
from gpucheck.model.sequence import OWN_ENVIRONMENT, NewEnvironment
from gpucheck.parsing import expecting


class PoetryCommand:
    """A parsed command, in its session."""

    def __init__(self, verb: str, given: Arguments, call: Call, session: Session) -> None:
        self.verb, self.given, self.call, self.session = verb, given, call, session
        self.place = call.line.location
        self.view = CallViewpoint(call, session, folder=given.last("directory") or ".")

    def attempt(self, environment: str | None = None) -> AbstractContextManager[None]:
        call = self.call if environment is None else self.call._replace(environment=environment)
        return tool_files.attempt(self.view, call, self.session)

    def project(self) -> ProjectFile:
        """Raises MissingFile if there is none, and CannotSee if it or a word of the command cannot be told."""
        words = (*(one.value for one in self.given.unknown), *(word.text for word in self.given.words))
        if unknown := next((word for word in words if isinstance(word, UnknownWord)), None):
            raise CannotSee(unknown_value(unknown))
        found = project_files.nearest(self.view, self.session.files, self.given.last("project") or ".")
        if found is None:
            raise MissingFile(self.place, "pyproject.toml")
        return found

    def lock(self, found: ProjectFile) -> LockFile:
        return LockFile.at(found.folder / "poetry.lock", self.view, self.session.files)

    def environment(self, python: str | None = None) -> str | None:
        """Return the project's environment, and make it if it is new. `python` is that of `poetry env use`."""
        key = None
        with self.attempt():
            found = None
            with suppress(CannotSee, MissingFile):
                found = project_files.nearest(self.view, self.session.files, self.given.last("project") or ".")
            with expecting(self.place, "configuration of Poetry"):
                settings = PoetrySettings(found.project.file.folder if found else None, {})
                key = self._environment(found.folder if found else self.view.folder, settings, python)
        return key

    def _environment(self, project: PurePosixPath, settings: PoetrySettings, python: str | None) -> str:
        session, variables = self.session, self.call.variables
        in_cache = self.view.absolute(f"~/.cache/pypoetry/virtualenvs/{project.name or 'project'}")
        is_inside = settings.is_on("virtualenvs.in-project", default=str(project / ".venv") in session.pythons.kinds)
        folder, base = project / ".venv" if is_inside else in_cache, self.call.environment
        if python:
            word = f"python{without_patch(python)}" if python[0].isdigit() else python
            if (base := environments.environment_of(word, session, self.call.line, variables)) is None:
                raise CannotSee(f"{python} is not a Python that is known here")
        elif (made := tool_environments.at(folder, session)) is not None and not self._active():
            return made
        elif (active := self._active()) is not None:
            return active
        elif not settings.is_on("virtualenvs.create", default=True):
            return base or OWN_ENVIRONMENT
        sees_base = settings.is_on("virtualenvs.options.system-site-packages")
        action = NewEnvironment(self.call.line, str(folder), base, sees_base=sees_base)
        return tool_environments.make(action, session, has_pip=not settings.is_on("virtualenvs.options.no-pip"))

    def _active(self) -> str | None:
        """Poetry installs into an active environment, unless that is conda's base."""
        variables, session = self.call.variables, self.session
        conda = variables.get("CONDA_PREFIX") if variables.get("CONDA_DEFAULT_ENV") != "base" else None
        folder = variables.get("VIRTUAL_ENV") or conda
        key = tool_environments.at(self.view.absolute(folder), session) if folder else None
        return OWN_ENVIRONMENT if folder and key is None and not session.image else key
