"""The state of a shell that is being followed, and what its commands have come to so far."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from gpucheck.data.distributions import Distribution
from gpucheck.inputs.context import ReadContext
from gpucheck.inputs.shell.effort import Effort
from gpucheck.inputs.shell.files import Files, Unseen
from gpucheck.inputs.shell.outcome import Jump
from gpucheck.inputs.shell.pythons import Pythons
from gpucheck.inputs.shell.state import ShellState
from gpucheck.model.line import Line
from gpucheck.model.problems.base import Problem
from gpucheck.model.sequence import Action, Unfollowed
from gpucheck.model.systems.image import Image
from gpucheck.net.settings import HttpSettings


class Departure(NamedTuple):
    """A jump that may have been taken. What comes after it is followed as if it had not."""

    jump: Jump
    line: Line  # of the choice
    state: "Session | None"  # None: it is taken only if some work fails
    next_action: int | None  # The actions from here on are in doubt, since its branch installs something else.


@dataclass(kw_only=True)
class Session:
    """A script, a notebook, or one stage of a Dockerfile."""

    context: ReadContext
    files: Files
    folder: PurePosixPath  # the working folder
    variables: dict[str, str]  # the exported ones; a value can be an UnknownWord
    image: Image | None = None  # None: it runs on the machine itself
    pythons: Pythons = field(default_factory=Pythons)
    shell: ShellState = field(default_factory=ShellState)
    has_unseen_variables: bool = False  # One that is not listed may still be set, as by an unknown base image.
    unseen_writer: Line | None = None  # the last command that may have made files which `files` lacks
    builds_native_code: bool = False  # CMake, `configure` or their like has run.
    last_environment: str | None = None  # that of the last program that was started

    effort: Effort = field(default_factory=Effort)
    actions: list[Action] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    http: list[HttpSettings] = field(default_factory=list)  # of each installer's command

    @property
    def distribution(self) -> Distribution | None:
        return self.image.distribution if self.image else None

    @property
    def has_unfollowed(self) -> bool:
        """Whether some command so far could not be followed."""
        return any(isinstance(action, Unfollowed) for action in self.actions)

    def path(self, word: str) -> PurePosixPath:
        """Return the absolute path that a word names."""
        return PurePosixPath(posixpath.normpath(self.folder / word))

    def enter_unseen_folder(self, reason: str) -> None:
        """Go on in a working folder that cannot be told."""
        self.files.place(PurePosixPath("/..."), Unseen(reason))
        self.folder = PurePosixPath("/.../.../...")  # It is deep enough for a `cd ..`.

    def snapshot(self) -> "Session":
        """Return a copy of the state. It shares the lists of results."""
        return replace(
            self,
            files=self.files.copy(),
            variables=dict(self.variables),
            pythons=self.pythons.copy(),
            shell=self.shell.copy(),
        )

    def restore(self, snapshot: "Session") -> None:
        vars(self).update(vars(snapshot.snapshot()))

    @contextmanager
    def subshell(self) -> Iterator[None]:
        """Undo afterwards what a child process cannot pass back: its variables, functions and working folder."""
        variables, folder, shell = self.variables, self.folder, self.shell
        self.variables, self.shell = dict(variables), shell.copy()
        try:
            yield
        finally:
            self.variables, self.folder, self.shell = variables, folder, shell

    def value(self, name: str) -> str | tuple[str, ...] | None:
        """Return a variable, exported or not. A tuple is an array."""
        return self.variables.get(name, self.shell.values.get(name))

    def assign(self, name: str, value: str | tuple[str, ...] | None, *, exports: bool = False) -> None:
        """Set a variable. None unsets it."""
        exports = exports or name in self.variables or name in self.shell.exported or "a" in self.shell.options
        self.variables.pop(name, None)
        self.shell.values.pop(name, None)
        if exports and isinstance(value, str):
            self.variables[name] = value
        elif value is not None:
            self.shell.values[name] = value
