"""The instructions that set something for those after them: ARG, ENV, WORKDIR, USER, SHELL, ENTRYPOINT and CMD."""

from gpucheck.inputs.docker.arguments import Arguments
from gpucheck.inputs.docker.stage import Stage
from gpucheck.inputs.docker.syntax import Instruction
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.files import Unseen
from gpucheck.model.systems.image import ROOT_HOME

_NEED_ARGUMENTS = ("ARG", "ENV", "WORKDIR", "USER", "SHELL")


def apply(instruction: Instruction, stage: Stage, arguments: Arguments) -> None:
    """The other instructions, such as LABEL and EXPOSE, change nothing that is installed."""
    if instruction.name in _NEED_ARGUMENTS and not instruction.arguments:
        raise instruction.error(f"{instruction.name} needs an argument")
    if instruction.name == "SHELL" and not instruction.is_json:
        raise instruction.error('SHELL takes a JSON list, as in SHELL ["/bin/bash", "-c"]')
    match instruction.name:
        case "ARG":
            _declare(instruction, stage, arguments)
        case "ENV":
            _set_variables(instruction, stage)
        case "WORKDIR":
            _enter_folder(instruction, stage)
        case "USER":
            _become_user(instruction, stage)
        case "SHELL":
            stage.shell = instruction.arguments
        case "ENTRYPOINT":
            stage.entrypoint = instruction
        case "CMD":
            stage.command = instruction


def _declare(instruction: Instruction, stage: Stage, arguments: Arguments) -> None:
    """As in BuildKit, the later of an ARG and an ENV of one name holds for the rest of the build."""
    for word in instruction.arguments:
        stage.session.variables |= arguments.declared(word, instruction, stage.scope)
        if stage.session.has_unseen_variables:  # What the file declares is not expected from its base image.
            stage.session.variables.setdefault(word.partition("=")[0], "")


def _set_variables(instruction: Instruction, stage: Stage) -> None:
    """Each value is expanded with the variables as they were before the instruction."""
    scope = stage.scope
    # The parser gives three words for each variable: its name, its value and the separator between them.
    for name, value in zip(instruction.arguments[::3], instruction.arguments[1::3], strict=True):
        if not name:
            raise instruction.error("ENV needs a name before `=`")
        key = scope.expand(name, instruction)
        stage.env[key] = stage.session.variables[key] = scope.expand(value, instruction)
        stage.has_own_home |= key == "HOME"


def _enter_folder(instruction: Instruction, stage: Stage) -> None:
    session = stage.session
    word = stage.scope.expand(instruction.arguments[0], instruction)
    session.folder = session.path(word)
    unknown = Unseen(f"the working folder of line {instruction.location.line} is not known")
    session.files.make_folder(session.folder, unknown if isinstance(word, UnknownWord) else None)


def _become_user(instruction: Instruction, stage: Stage) -> None:
    user = stage.scope.expand(instruction.arguments[0], instruction).partition(":")[0]
    if not stage.has_own_home:
        stage.env["HOME"] = stage.session.variables["HOME"] = ROOT_HOME if user in ("root", "0") else f"/home/{user}"
