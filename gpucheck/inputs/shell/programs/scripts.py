"""Commands that run more shell text: `bash`, `source`, `eval`, and a script by its path."""

import re
from bisect import bisect_left
from functools import partial

from gpucheck.inputs.shell import contents, environments
from gpucheck.inputs.shell.call import Download, UnknownWord, outline
from gpucheck.inputs.shell.flow import branches
from gpucheck.inputs.shell.invocation import Handler, Invocation, ScriptText
from gpucheck.inputs.shell.outcome import DONE, RAN, Jump, Outcome, Status, joined
from gpucheck.inputs.shell.programs import installers
from gpucheck.inputs.shell.state import ShellState
from gpucheck.inputs.shell.syntax.statements import Locate
from gpucheck.model.location import Location
from gpucheck.model.problems.shell import ScriptStops

# These set up a shell, and install nothing.
_PROFILE = r"(^|/)(\.?(bashrc|zshrc|bash_profile|profile)|profile\.d/[^/]*|(cargo|bin)/env|nvm\.sh|enable|setvars\.sh)$"
# These add tools or libraries, and no Python package.
_SYSTEM_INSTALLER = r"(?i)\.run$|cmake-[^/]*\.sh$|rustup\.rs|nodesource\.com|/nvm/|bazel[^/]*\.sh$|/llvm\.sh$"
# What these print for `eval` only sets up the shell.
_HOOK = r"\b(shell\.\w+ +hook|shell +hook|pyenv +(virtualenv-)?init|ssh-agent|shellenv|direnv)\b"


def lines_from(text: str, first: Location) -> Locate:
    """Return the places of a text that begins at this one."""
    breaks = [match.start() for match in re.finditer("\n", text)]
    return lambda offset: Location(first.file, (first.line or 1) + bisect_left(breaks, offset))


def _shell(invocation: Invocation) -> Outcome:
    words, index, letters = invocation.words, 1, ""
    while index < len(words) and re.fullmatch(r"[-+][-\w]*", words[index]):
        letters += "" if words[index].startswith("--") else words[index][1:]
        index += 2 if re.fullmatch(r"[-+]\w*[oO]|--rcfile", words[index]) else 1
    operands = words[index:]
    if "c" in letters and operands:
        state = ShellState(name=next(iter(operands[1:]), words[0]), arguments=operands[2:], options=frozenset(letters))
        place = invocation.places[index]
        return _child(invocation.after(index + 1), Outcome(output=operands[0], location=place), state)
    if operands and "s" not in letters:
        return run_file(invocation.after(index))
    state = ShellState(name=words[0], arguments=operands, options=frozenset(letters))
    return _child(invocation.after(index, "-")._replace(stdin=DONE), invocation.stdin, state)


def run_file(invocation: Invocation) -> Outcome:
    """`invocation` begins with the script's path."""
    path = invocation.words[0]
    state = ShellState(name=path, source=path, arguments=invocation.arguments)
    return _child(invocation, contents.read(path, invocation.session), state)


def _child(invocation: Invocation, script: Outcome, state: ShellState) -> Outcome:
    session, first = invocation.session, len(invocation.session.departures)
    with session.subshell():
        session.variables, session.shell = dict(invocation.variables), state
        try:
            outcome = _follow(invocation, script)
        except Jump as jump:
            if jump.is_failure:
                session.problems.append(ScriptStops(location=jump.line.location))
            outcome = Outcome(jump.status, jump.output)
        outcome = branches.settled(outcome, "exit", first, session)
    return outcome._replace(status=Status.LIKELY) if outcome.status is Status.UNKNOWN else outcome


def _follow(invocation: Invocation, script: Outcome) -> Outcome:
    text = script.output
    if not isinstance(text, UnknownWord):
        locate = text.locate if isinstance(text, ScriptText) else None
        locate = locate or lines_from(text, script.location or invocation.line.location)
        return invocation.runner.run_text(text, locate, invocation.stdin)
    is_download, has_name = isinstance(text, Download), bool(invocation.words) and invocation.words[0] != "-"
    name = invocation.name if has_name else "-"
    call = invocation if invocation.words else invocation.after(0, "-")
    source = text if is_download else name
    if installers.is_known_setup(call, source):
        return RAN
    reason = f"{name} cannot be read" if has_name else "the text that it runs cannot be told"
    environment = None if re.search(_SYSTEM_INSTALLER, source) else invocation.active_environment
    invocation.report("it runs a downloaded script" if is_download else reason, environment, system=True)
    return RAN


def _source(invocation: Invocation) -> Outcome:
    if not invocation.arguments:
        return DONE
    session, inner = invocation.session, invocation.after(1)
    path = outline(inner.words[0])
    if inner.name in ("activate", "deactivate"):
        return _activate(inner)
    script = contents.read(inner.words[0], session)
    if re.search(_PROFILE, path) and (not session.image or isinstance(script.output, UnknownWord)):
        return DONE
    if isinstance(script.output, UnknownWord):
        session.shell.has_unseen_values = True
        if re.search(r"(-release|\.env)$", path):
            return RAN
    source, arguments = session.shell.source, session.shell.arguments
    session.shell.source, session.shell.arguments = path, inner.arguments or arguments
    try:
        return branches.until_return(partial(_follow, inner, script), session)
    finally:
        session.shell.source, session.shell.arguments = source, arguments


def _activate(invocation: Invocation) -> Outcome:
    """`invocation` begins with the path of an `activate`: a virtual environment's, or conda's."""
    session, word = invocation.session, invocation.words[0]
    folder = session.path(outline(word)).parent.parent
    kind = session.pythons.kinds.get(str(folder))
    if kind == "virtual":
        environments.activate(session, str(folder))
    elif kind == "conda" or "/" not in word or invocation.arguments or re.search("conda|forge|mamba", folder.name):
        installers.run_by_name(invocation.after(1, "conda", invocation.name))
    elif session.image:
        invocation.report(f"the environment of {word} is not known", environments.active(session))
    else:
        environments.activate_foreign(folder, word, session, invocation.line)
    return DONE


def _eval(invocation: Invocation) -> Outcome:
    text = joined(invocation.arguments, " ")
    if isinstance(text, UnknownWord) and re.search(_HOOK, invocation.line.text):
        return DONE
    if isinstance(text, UnknownWord) and invocation.arguments[0] == "set":
        return invocation.runner.run_program(invocation.after(1))
    text = invocation.arguments[0] if len(invocation.arguments) == 1 else text
    return _follow(invocation.after(len(invocation.words)), Outcome(output=text))


def _su(invocation: Invocation) -> Outcome:
    words = invocation.words
    return _shell(invocation.after(words.index("-c"), "sh")) if "-c" in words else RAN


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("bash", "sh", "dash", "ash", "zsh", "ksh"), _shell),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("su", "runuser"), _su),
    "eval": _eval,
}
