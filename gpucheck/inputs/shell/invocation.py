"""A command whose words are expanded, on its way to whatever follows it."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from gpucheck.inputs.shell import environments
from gpucheck.inputs.shell.call import Call, UnknownWord, outline
from gpucheck.inputs.shell.outcome import DONE, Outcome
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.syntax.statements import Locate
from gpucheck.model.line import Line
from gpucheck.model.location import Location
from gpucheck.model.sequence import Unfollowed


class Runner(Protocol):
    """The interpreter, for the commands that start others."""

    def run_text(self, text: str, locate: Locate, stdin: Outcome = DONE) -> Outcome: ...

    def run_program(self, invocation: "Invocation") -> Outcome: ...

    def take_line(self, stdin: Outcome) -> str: ...


class ScriptText(str):
    """A word that holds shell text, and knows where each part of it stands."""

    locate: Locate


class Invocation(NamedTuple):
    """One run of a program: its words as expanded, its variables and its streams."""

    runner: Runner
    session: Session
    line: Line
    words: tuple[str, ...]
    places: tuple[Location, ...]  # of each word
    variables: Mapping[str, str]  # the exported ones, with the leading `VAR=value` words
    stdin: Outcome = DONE
    output: PurePosixPath | None = None  # the file that its standard output goes to

    @property
    def name(self) -> str:
        """The program's name, without its folder."""
        return outline(self.words[0]).replace("\\", "/").rpartition("/")[2].removesuffix(".exe")

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        """The arguments that are no options."""
        return [word for word in self.arguments if word == "-" or not word.startswith("-")]

    @property
    def flags(self) -> str:
        """The letters of its short options."""
        return "".join(word[1:] for word in self.arguments if word.startswith("-") and not word.startswith("--"))

    @property
    def has_unknown_words(self) -> bool:
        return any(isinstance(word, UnknownWord) for word in self.words)

    @property
    def active_environment(self) -> str | None:
        """The one that `python` would start in this command's place."""
        return environments.active(self.session, self.variables)

    def option(self, *names: str) -> str | None:
        """Return the value of an option, spelled as `-x VALUE` or `--name=VALUE`."""
        for word, following in pairwise((*self.arguments, None)):
            if word in names:
                return following
            if word and word.partition("=")[0] in names:
                return outline(word).partition("=")[2]
        return None

    def after(self, count: int, *first: str) -> "Invocation":
        """Return it without its first words, and with these in their place."""
        places = (self.line.location,) * len(first) + self.places[count:]
        return self._replace(words=(*first, *self.words[count:]), places=places)

    def as_call(self, program: str, environment: str | None) -> Call:
        is_path = "/" in self.words[0] and not isinstance(self.words[0], UnknownWord)
        path = self.session.path(self.words[0]) if is_path else None
        return Call(self.line, program, self.arguments, self.variables, environment, self.places[1:], path, self.output)

    def report(self, reason: str, environment: str | None, *, system: bool = False, installs: bool = False) -> None:
        """Note that the command cannot be followed."""
        self.session.actions.append(Unfollowed(self.line, reason, environment, system, installs))
        self.session.unseen_writer = self.line


Handler = Callable[[Invocation], Outcome]
