"""What a script or Dockerfile does, in order. Actions are data; `install/sequence.py` applies them.

An environment is named by a key that is unique within its stage: its folder, or the path of a system's Python.
"""

from typing import TYPE_CHECKING, NamedTuple

from gpucheck.model.line import Line
from gpucheck.model.problems.base import Failure
from gpucheck.model.sources import Sources
from gpucheck.model.systems.system import StartImage, SystemPackages

if TYPE_CHECKING:
    from gpucheck.model.plan import Step

OWN_ENVIRONMENT = ""  # that of the interpreter which a run without an image is about


class ResumeStage(NamedTuple):
    """A stage begins where an earlier one ended."""

    line: Line
    stage: str
    parent: str


class NewEnvironment(NamedTuple):
    """An empty environment comes to be: a virtual one, one of conda's, or a Python that is installed."""

    line: Line
    environment: str
    base: str | None = None  # the environment whose Python it has
    python: str | None = None  # as `--python` spells a version. Without this or `base`, it has the machine's.
    sees_base: bool = False  # The base's packages count as installed.
    is_empty: bool = True  # False where it was there already, with packages that are not known
    is_python_assumed: bool = False  # Nothing told its version, so `python` is a guess.
    may_be_own: bool = False  # It is this machine's `python3.11`, and so the run's interpreter if that is a 3.11.
    is_on_disk: bool = False  # Its key is a folder of this machine, and the packages in that count.


class CopyEnvironment(NamedTuple):
    """An environment is copied, with its Python and packages."""

    line: Line
    stage: str  # where it comes from
    source: str
    environment: str
    merges: bool = False  # Its packages are added to those that are there.
    only_of: frozenset[Line] | None = None  # Only what these commands have installed is copied.


class RunInstaller(NamedTuple):
    """One command of pip, uv, Poetry or conda."""

    line: Line
    environment: str
    steps: "tuple[Step, ...]"
    sources: Sources
    tool: str = "pip"  # as in `Plan.tool`
    variables: tuple[tuple[str, str], ...] = ()  # all that it is started with
    reinstalls: bool = False  # It chooses as if nothing were installed.
    removes_rest: bool = False  # It then uninstalls whatever it did not choose, as `uv sync` does.
    may_fail: bool = False  # `||` follows it, so its failure stops nothing.
    is_fallback: bool = False  # It runs only if the installer before it failed.
    refusal: Failure | None = None  # The installer stops before it installs anything. Its steps are judged even so.
    script: str | None = None  # as in `Plan.script`
    has_untold_dependencies: bool = False  # It installs a project of which only a build could tell what it requires.


class Unfollowed(NamedTuple):
    """A command whose effect cannot be told."""

    line: Line
    reason: str  # a clause, such as "it runs a downloaded script"
    environment: str | None = None  # whose packages it may change
    changes_system: bool = False  # It may add libraries or tools.
    is_install: bool = False  # It surely installs Python packages.


Action = StartImage | ResumeStage | NewEnvironment | CopyEnvironment | RunInstaller | SystemPackages | Unfollowed


class Sequence(NamedTuple):
    """The actions of a script or Dockerfile, and the state in which it ends."""

    actions: tuple[Action, ...]
    active: str | None = OWN_ENVIRONMENT  # what `python` starts at the end
    variables: tuple[tuple[str, str], ...] = ()  # an image's ENV at the end
    focus: int | None = None  # the action whose steps are `Plan.steps`, which a fix changes

    @property
    def has_image(self) -> bool:
        return any(isinstance(action, StartImage) for action in self.actions)

    @property
    def installers(self) -> dict[int, RunInstaller]:
        """The commands of installers, by their places among the actions."""
        return {index: action for index, action in enumerate(self.actions) if isinstance(action, RunInstaller)}

    @property
    def focused(self) -> RunInstaller | None:
        return None if self.focus is None else self.installers[self.focus]

    @property
    def other_steps(self) -> "tuple[Step, ...]":
        return tuple(step for index, one in self.installers.items() if index != self.focus for step in one.steps)
