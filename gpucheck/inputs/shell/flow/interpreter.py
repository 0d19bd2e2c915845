"""Follows statements in order: lists, pipelines, conditions, loops and functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gpucheck.inputs.shell import effort
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.flow import branches, choices, loops, redirection, simple_command
from gpucheck.inputs.shell.invocation import Invocation
from gpucheck.inputs.shell.outcome import DONE, Jump, Outcome, Status, in_turn, joined
from gpucheck.inputs.shell.programs import dispatch
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.syntax.parser import parse
from gpucheck.inputs.shell.syntax.statements import (
    Arithmetic,
    Block,
    Case,
    Chain,
    Command,
    For,
    Group,
    If,
    Locate,
    Pipeline,
    Statement,
    While,
)
from gpucheck.inputs.shell.words import arithmetic
from gpucheck.inputs.shell.words.expansion import Expander
from gpucheck.model.line import Line
from gpucheck.model.location import Location
from gpucheck.model.sequence import Unfollowed


class Interpreter:
    """Follows parsed statements in a session, and runs none of them."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._stdin = DONE
        self._is_condition = False  # A failure then ends no shell, even under `set -e`.
        self.unset: list[str] = []  # the variables that were found to have no value

    def run_text(self, text: str, locate: Locate, stdin: Outcome = DONE) -> Outcome:
        return self.block(parse(text, locate), stdin)

    def run_program(self, invocation: Invocation) -> Outcome:
        return dispatch.run(invocation)

    def expander(self, location: Location) -> Expander:
        return Expander(self.session, location, partial(self._substitute, location), self.unset)

    def _substitute(self, location: Location, text: str) -> str:
        text = f"cat {text}" if text.lstrip().startswith("<") else text
        with self._as_condition():
            outcome = self._subshell(parse(text, lambda _: location), DONE)
        self.session.shell.status = outcome.status
        return outcome.output

    def block(self, block: Block, stdin: Outcome | None = None) -> Outcome:
        """`stdin` is given where it differs from that of the statement around the block."""
        outer, outcomes = self._stdin, [DONE]
        self._stdin = outer if stdin is None else stdin
        try:
            for statement in block:
                outcomes.append(self._statement(statement))
        except Jump as jump:
            jump.output = joined([*(outcome.output for outcome in outcomes), jump.output])
            raise
        finally:
            self._stdin = self._stdin if stdin is None else outer
        return in_turn(outcomes)

    def condition(self, block: Block) -> Outcome:
        with self._as_condition():
            return self.block(block)

    @contextmanager
    def _as_condition(self) -> Iterator[None]:
        outer, self._is_condition = self._is_condition, True
        try:
            yield
        finally:
            self._is_condition = outer

    def _subshell(self, block: Block, stdin: Outcome | None = None) -> Outcome:
        first = len(self.session.departures)
        with self.session.subshell():
            try:
                outcome = self.block(block, stdin)
            except Jump as jump:
                outcome = Outcome(jump.status, jump.output)
            return branches.settled(outcome, "exit", first, self.session)

    def _statement(self, statement: Statement) -> Outcome:
        if isinstance(statement, Command | For | While):
            self.session.effort.place = statement.line.location
        self.session.effort.spend(effort.STATEMENT)
        outcome = self._dispatched(statement)
        self.session.shell.status = outcome.status
        stops = outcome.status is Status.FAILED and "e" in self.session.shell.options and not self._is_condition
        if stops and (isinstance(statement, Command) or (isinstance(statement, Group) and statement.is_subshell)):
            raise Jump("exit", statement.line, Status.FAILED)
        return outcome

    def _dispatched(self, statement: Statement) -> Outcome:
        match statement:
            case Command():
                return simple_command.run(statement, self._stdin, self)
            case Pipeline():
                return self._pipeline(statement)
            case Chain():
                return choices.follow_chain(statement, self)
            case Group():
                return self._group(statement)
            case If():
                return choices.follow_if(statement, self)
            case Case():
                return choices.follow_case(statement, self)
            case For():
                return loops.follow_for(statement, self)
            case While():
                return loops.follow_while(statement, self)
            case Arithmetic(expression):
                value = arithmetic.evaluate(self.expander(expression.location).document(expression.text), self.session)
                return Outcome(Status.of(None if value is None else value != 0))
        self.session.shell.functions[statement.name] = statement.body
        return DONE

    def _pipeline(self, pipeline: Pipeline) -> Outcome:
        outcome, actions, first = self._stdin, self.session.actions, len(self.session.actions)
        for part in pipeline.parts:
            outcome = self._subshell((part,), outcome) if len(pipeline.parts) > 1 else self.condition((part,))
        lines = [part.line for part in pipeline.parts if isinstance(part, Command)]
        for index, action in enumerate(actions[first:], first):
            if isinstance(action, Unfollowed) and action.line in lines[1:]:  # A bare `sh` would not say which one.
                whole = Line(lines[0].location, " | ".join(line.text for line in lines))
                actions[index] = action._replace(line=whole)
        return outcome._replace(status=outcome.status.negated) if pipeline.is_negated else outcome

    def _group(self, group: Group) -> Outcome:
        streams = redirection.opened(group.redirects, self._stdin, self.expander(group.line.location), self.session)
        stdin = None if streams.stdin is self._stdin else streams.stdin
        outcome = (self._subshell if group.is_subshell else self.block)(group.body, stdin)
        return streams.deliver(outcome, group.line, self.session)

    def take_line(self, stdin: Outcome) -> str:
        """Return the next line of a command's standard input. A later command with the same input gets the rest."""
        if stdin is DONE or isinstance(stdin.output, UnknownWord):
            return stdin.output
        line, newline, rest = stdin.output.partition("\n")
        self._stdin = Outcome(output=rest) if stdin is self._stdin else self._stdin
        return line + newline
