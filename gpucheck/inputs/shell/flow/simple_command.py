"""Follows one command: its assignments, its words and its redirections."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from gpucheck.inputs.shell import dash
from gpucheck.inputs.shell.flow import assignments, branches, redirection
from gpucheck.inputs.shell.invocation import Invocation
from gpucheck.inputs.shell.outcome import FAILED, Outcome, Status
from gpucheck.inputs.shell.programs import conditions
from gpucheck.inputs.shell.recognition import starts_installer
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.syntax.statements import Block, Command, Word
from gpucheck.inputs.shell.words.expansion import Expander
from gpucheck.model.problems.shell import InputRedirected, NotInDash, VariableNotSet, VersionUnquoted
from gpucheck.model.sequence import RunInstaller

if TYPE_CHECKING:
    from gpucheck.inputs.shell.flow.interpreter import Interpreter

_MAX_WRAPPER_WORDS = 8  # An installer is looked for so far into a command, behind the likes of `sudo -E`.


def run(command: Command, stdin: Outcome, interpreter: "Interpreter") -> Outcome:
    first, session = command.words[0].text if command.words else "", interpreter.session
    if dash.lacks(first, session):
        session.problems.append(NotInDash(word=first, location=command.line.location))
        return FAILED
    return _run(command, stdin, interpreter)


def _run(command: Command, stdin: Outcome, interpreter: "Interpreter") -> Outcome:
    first_unset = len(interpreter.unset)
    session, expander = interpreter.session, interpreter.expander(command.line.location)
    texts = [word.text for word in command.words]
    leading = list(takewhile(assignments.is_assignment, texts))
    written = texts[len(leading) :]
    if written[:1] == ["[["]:
        return Outcome(conditions.double_brackets(written[1:-1], expander, session))
    if written and written[0] in assignments.DECLARATIONS:
        return assignments.declare(written, expander, session)
    placed = [(text, word.location) for word in command.words[len(leading) :] for text in expander.words(word.text)]
    streams = redirection.opened(command.redirects, stdin, expander, session)
    if not placed:
        return streams.deliver(_assign_only(leading, expander, session), command.line, session)
    variables = _variables_with(leading, expander, session)
    words, places = zip(*placed, strict=True)
    line = command.line
    if session.shell.caller and re.search(r"\$\{?[@*1]", line.text):  # The function only passes its arguments on.
        line, places = session.shell.caller, (session.shell.caller.location,) * len(words)
    invocation = Invocation(interpreter, session, line, words, places, variables, streams.stdin, streams.output)
    first_action = len(session.actions)
    if any(starts_installer(words[index:]) for index in range(min(len(words), _MAX_WRAPPER_WORDS))):
        _note_redirections(command, session, fails=streams.lacks_input)
        if streams.lacks_input:
            return Outcome(Status.LIKELY)  # The finding stops the check; the steps after it are still read.
    body = session.shell.functions.get(words[0])
    outcome = interpreter.run_program(invocation) if body is None else _call(body, invocation, interpreter)
    if any(isinstance(one, RunInstaller) and one.line == command.line for one in session.actions[first_action:]):
        _note_unset(command, interpreter.unset[first_unset:], session)
    return streams.deliver(outcome, command.line, session)


def _assign_only(texts: list[str], expander: Expander, session: Session) -> Outcome:
    """Follow a command that has nothing but assignments. One that reads `$?` still sees the last status."""
    if not any("$?" in text for text in texts):
        session.shell.status = Status.OK
    for text in texts:
        assignments.assign(text, expander, session)
    return Outcome(session.shell.status)


def _variables_with(leading: list[str], expander: Expander, session: Session) -> Mapping[str, str]:
    """Return the variables that a program sees. The assignments before its name count for it alone."""
    with session.subshell():
        for text in leading:
            assignments.assign(text, expander, session, exports=True)
        return session.variables


def _call(body: Block, invocation: Invocation, interpreter: "Interpreter") -> Outcome:
    session = invocation.session
    arguments, shadowed = session.shell.arguments, session.shell.shadowed
    own = {name: value for name, value in invocation.variables.items() if session.variables.get(name) != value}
    session.shell.arguments, session.shell.shadowed = invocation.arguments, {name: session.value(name) for name in own}
    session.variables |= own
    caller, session.shell.caller = session.shell.caller, invocation.line
    try:
        return branches.until_return(partial(interpreter.block, body, invocation.stdin), session)
    finally:
        session.shell.caller = caller
        for name, value in session.shell.shadowed.items():
            session.assign(name, value)
        session.shell.arguments, session.shell.shadowed = arguments, shadowed


def _note_redirections(command: Command, session: Session, *, fails: bool) -> None:
    meant: list[Word] = []
    for redirect in filter(redirection.is_version_limit, command.redirects):
        limit = redirect.operator + redirect.target.text
        if meant and meant[-1].text.endswith(","):  # `a>=1,<2`
            meant[-1] = meant[-1]._replace(text=meant[-1].text + limit)
        else:
            meant.append(Word(redirect.follows + limit, redirect.target.location))
    for text, location in meant:
        kind = InputRedirected if fails and "<" in text else VersionUnquoted
        if kind is InputRedirected or not fails:
            session.problems.append(kind(text=text, location=location))


def _note_unset(command: Command, unset: list[str], session: Session) -> None:
    if names := tuple(dict.fromkeys(unset)):
        session.problems.append(VariableNotSet(names=names, location=command.line.location))
