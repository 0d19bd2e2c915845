"""One stage of a Dockerfile, while it is followed."""

from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from gpucheck.inputs import images
from gpucheck.inputs.context import ReadContext
from gpucheck.inputs.docker.syntax import Instruction
from gpucheck.inputs.docker.words import Scope
from gpucheck.inputs.shell.session import Session
from gpucheck.model.line import Line
from gpucheck.model.sequence import Action, CopyEnvironment, ResumeStage, RunInstaller, Unfollowed
from gpucheck.model.systems.system import StartImage


class Arrival(NamedTuple):
    """Packages that came from another stage without a Python. Theirs may yet be installed, by a later line."""

    action: CopyEnvironment
    version: str | None  # of the Python that they were installed for
    links: tuple[PurePosixPath, ...] = ()  # where a virtual environment looks for its Python
    folder: PurePosixPath | None = None  # where they lie, if they came without their environment
    is_meant: bool = True  # False where a folder such as /usr/local may have been copied for its other contents


class Copied(NamedTuple):
    """A file or folder that has come from another stage."""

    line: Line
    origin: "Stage"
    source: PurePosixPath
    target: PurePosixPath


@dataclass(kw_only=True)
class Stage:
    """A shell's session, and the settings that the builder keeps around it."""

    name: str
    session: Session  # Its variables include those of ARG.
    env: dict[str, str]  # those that stay in the image
    earlier_actions: tuple[Action, ...] = ()  # of the stages that it continues
    shell: tuple[str, ...] = ("/bin/sh", "-c")
    entrypoint: Instruction | None = None
    command: Instruction | None = None
    has_own_home: bool = False  # ENV has set HOME, so USER does not.
    arrivals: list[Arrival] = field(default_factory=list)
    copied: list[Copied] = field(default_factory=list)
    gives_environment: bool = False  # Another stage has copied one from it.

    @classmethod
    def of_image(cls, name: str, reference: str, line: Line, context: ReadContext, platform: str | None) -> "Stage":
        session = images.start(reference, line, name, context, platform=platform)
        has_own_home = session.image is not None and "HOME" in dict(session.image.variables)
        return cls(name=name, session=session, env=dict(session.variables), has_own_home=has_own_home)

    def continued(self, name: str, line: Line) -> "Stage":
        """Return a stage that starts from this one."""
        session = copy_of(self.session)
        session.actions.append(ResumeStage(line, name, self.name))
        return replace(
            self,
            name=name,
            session=session,
            env=dict(self.env),
            earlier_actions=self.all_actions,
            arrivals=list(self.arrivals),
            copied=list(self.copied),
            gives_environment=False,
        )

    def take_over(self, origin: "Stage", line: Line) -> None:
        """Become a copy of another stage's files, as when an image is flattened. The settings stay."""
        own, other = self.session, origin.continued(self.name, line)
        self.session = replace(other.session, variables=own.variables, folder=own.folder)
        self.earlier_actions = other.earlier_actions
        self.arrivals, self.copied = other.arrivals, other.copied
        origin.gives_environment = True

    @property
    def is_empty(self) -> bool:
        image = self.session.image
        return image is not None and image.reference == "scratch" and len(self.all_actions) == 1

    @property
    def all_actions(self) -> tuple[Action, ...]:
        return (*self.earlier_actions, *self.session.actions)

    def has_installed_in(self, environment: str | None) -> bool:
        kinds = RunInstaller | CopyEnvironment | Unfollowed
        return environment is not None and any(
            isinstance(action, kinds) and action.environment == environment for action in self.all_actions
        )

    @property
    def has_own_packages(self) -> bool:
        """Whether a line has installed or copied Python packages, beyond those of its base image."""
        starts = {action.line for action in self.all_actions if isinstance(action, StartImage)}
        return any(
            action.is_install if isinstance(action, Unfollowed) else isinstance(action, RunInstaller | CopyEnvironment)
            for action in self.all_actions
            if action.line not in starts
        )

    @property
    def scope(self) -> Scope:
        return Scope(self.session.variables, has_unseen=self.session.has_unseen_variables)


def copy_of(session: Session) -> Session:
    """Return a session in the same state, which has done nothing yet and changes nothing of the first."""
    return replace(session.snapshot(), actions=[], problems=[], http=[])
