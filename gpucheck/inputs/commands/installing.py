"""What a line of pip and one of `uv pip` do alike, once their options are read."""

from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.config import viewpoint
from gpucheck.errors import InputError
from gpucheck.inputs import requirements
from gpucheck.inputs.commands import earlier_projects, pip_programs, reading
from gpucheck.inputs.commands.arguments import Arguments
from gpucheck.inputs.commands.named_packages import NamedPackages
from gpucheck.inputs.commands.option_table import OptionTable
from gpucheck.inputs.context import ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.shell import contents
from gpucheck.inputs.shell.call import Call, UnknownWord, unknown_value
from gpucheck.inputs.shell.files import Written
from gpucheck.inputs.shell.session import Session
from gpucheck.model.plan import Uninstall
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.refusals import Cause, NothingNamed, OptionRefused
from gpucheck.model.sequence import RunInstaller, Unfollowed
from gpucheck.model.sources import Sources
from gpucheck.text import clip

# Without these, not even the packages that are named outright can be looked up.
# An unknown `--target` on the line is no obstacle: any folder gets the same packages.
_DECIDING = (
    *("index-url", "extra-index-url", "find-links", "index", "default-index", "torch-backend"),
    *("directory", "config-file", "python", "prefix", "root", "wheel-dir", "dest"),
)


# An unknown value of one of these is reported with the packages, by `NamedPackages.gaps`.
_NAMING = ("requirement", "requirements", "constraint", "constraints", "overrides", "editable", "group")


class Destination(NamedTuple):
    """The environment that a command installs into."""

    environment: str
    refusal: Failure | None = None  # why the installer will not


def is_followed(arguments: Arguments, table: OptionTable, call: Call, session: Session) -> bool:
    """Say whether enough of a command's options and variables are known. Record what is not."""
    unknown = {one.name: clip(one.value, 60) for one in arguments.unknown if one.name in _DECIDING}
    variables = dict(_unknown_variables(table, call))
    overruled = {one.name for one in arguments.given("index-url", "default-index", "python")}
    overruled |= {"index-url"} if session.context.request.index_url else set()
    unknown |= {name: text for name, text in variables.items() if name in {*_DECIDING, "target"} - overruled}
    if unknown:
        reading.unfollowed(call, session, unknown_value(next(iter(unknown.values()))))
        return False
    others = [f"--{one.name}" for one in arguments.unknown if one.name not in _NAMING]
    others += (text for name, text in variables.items() if name not in overruled)
    reading.not_checked(call, session, [*arguments.unchecked, *others])
    return True


def _unknown_variables(table: OptionTable, call: Call) -> Iterator[tuple[str, str]]:
    """Yield each variable of the installer's whose value is not known, after the name of its option."""
    prefix = f"{call.program.upper()}_"
    for variable, value in call.variables.items():
        option = table.spellings.get("--" + variable.removeprefix(prefix).lower().replace("_", "-"))
        if variable.startswith(prefix) and isinstance(value, UnknownWord) and option and option.treatment != "silent":
            yield option.name, variable


def refuse_empty(command: str, call: Call, session: Session, environment: str) -> None:
    """A line that names no package is bad usage, unless a variable of a script has come out empty."""
    if "$" not in call.line.text:
        raise InputError(f"{call.line.location}: {command} names no package")
    refusal = NothingNamed(tool=call.program, location=call.line.location)
    session.actions.append(RunInstaller(call.line, environment, (), Sources(), refusal=refusal))


def own_constraints(context: ReadContext) -> Declared:
    """Read the files of gpucheck's `--constraint`, which are this machine's even for an image."""
    with viewpoint.taken(viewpoint.Viewpoint()):
        files = map(context.open, context.request.constraint)
        return merged(requirements.read(file, context, as_constraints=True) for file in files)


def refused(option: str, cause: Cause, into: Destination, call: Call) -> Destination:
    """Return the destination of a line with an option that the installer knows, and stops at."""
    return into._replace(
        refusal=OptionRefused(tool=call.program, option=option, cause=cause, location=call.line.location)
    )


def record(action: RunInstaller, named: NamedPackages, into: Destination, call: Call, session: Session) -> None:
    """Append a command's action. What could not be told comes first, so that the pins of the rest stay certain."""
    if named.gaps:
        reading.unfollowed(call._replace(environment=into.environment), session, named.gaps[0])
    if not action.reinstalls:
        action = reading.with_install(action, lambda step: earlier_projects.beside(step, into.environment, session))
    refusal = into.refusal or named.missing
    if action.steps or refusal or not named.gaps:
        removes_rest = action.removes_rest and not (named.gaps or named.missing)
        session.actions.append(action._replace(refusal=refusal, removes_rest=removes_rest))
    pip_programs.note_installed(action, session)


def uninstall(
    named: NamedPackages, into: Destination, call: Call, session: Session, tool: str, *, asks: bool = False
) -> None:
    names = tuple(dict.fromkeys(one.name for one in named.declared.requirements if not one.of_folder))
    if names or named.missing:
        refusal = into.refusal or named.missing
        step = Uninstall(names, is_unconfirmed=asks and _has_no_input(session))
        session.actions.append(RunInstaller(call.line, into.environment, (step,), Sources(), tool, refusal=refusal))
    if named.gaps:
        session.actions.append(Unfollowed(call.line, named.gaps[0], into.environment))


def _has_no_input(session: Session) -> bool:
    """Outside a build, someone can answer at the terminal."""
    stdin = session.files.find(contents.STDIN)
    is_build = session.image is not None and not session.context.request.image
    return is_build and isinstance(stdin, Written) and not stdin.text
