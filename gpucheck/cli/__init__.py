"""Runs the command line, and turns its outcome into an exit code."""

import json
import logging
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from gpucheck.cli import configured
from gpucheck.cli.options import command
from gpucheck.errors import InputError
from gpucheck.inputs.shell import recognition
from gpucheck.model.request import Request
from gpucheck.report import console
from gpucheck.report.status_line import StatusLine
from gpucheck.tasks import Task
from gpucheck.text import clip, printable, redact, with_safe_logins

if TYPE_CHECKING:
    from gpucheck.model.report import Report

_USAGE, _UNKNOWN = 2, 4
_WORST_FIRST = (1, _USAGE, _UNKNOWN, 3, 0)  # exit codes


def run(arguments: Sequence[str]) -> int:
    """Run the command in this process, and return its exit code. Any failure is one line on standard error."""
    arguments = _with_line_as_one_target([with_safe_logins(word) for word in arguments])
    arguments = ["--only-binary" if word == "--only-binary=:all:" else word for word in arguments]
    try:
        with command.make_context("gpucheck", list(arguments)) as context:
            configured.apply(context)
            return _execute(**context.params)
    except click.exceptions.Exit as done:
        return done.exit_code
    except (click.ClickException, InputError) as error:
        return _refuse(error.format_message() if isinstance(error, click.ClickException) else str(error))
    except BrokenPipeError:  # Under --help; a report handles its own.
        return 0
    except Exception as error:
        _show_crash(error, as_json="json" in arguments or "--format=json" in arguments)
        return _UNKNOWN


def _with_line_as_one_target(arguments: list[str]) -> list[str]:
    """From an installer's name and verb on, the words are the installer's."""
    with_values = {name for one in command.params if not getattr(one, "is_flag", True) for name in one.opts}
    for index, (before, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if (
            before not in with_values
            and not word.startswith("-")
            and recognition.starts_install_line(arguments[index:])
        ):
            return [*arguments[:index], recognition.as_text(arguments[index:])]
    return arguments


def _execute(format: str, quiet: bool, verbose: bool, show_machine: bool, **options: Any) -> int:
    console.set_logging(verbose=verbose)
    if options["only_binary"]:  # pip's form of it takes `:all:`.
        options["targets"] = tuple(target for target in options["targets"] if target != ":all:")
    request = Request(**options)
    if show_machine:
        from gpucheck.machine.describe import describe

        console.show_machines(describe(request).with_toolchains(), format)
        return 0
    check = partial(_check, format=format, quiet=quiet, verbose=verbose)
    if len(request.targets) > 1:
        from gpucheck.inputs.docker import separate

        if len(parts := separate.checks(request)) > 1:
            if format == "json":
                raise InputError(
                    "--format json: a report holds one install, so check each Dockerfile in a run of its own"
                )
            return _check_each(parts, check, has_headings=format == "text" and not quiet)
    return check(request)


def _check_each(parts: list[Request], check: Callable[[Request], int], *, has_headings: bool) -> int:
    """Check several installs, and return the worst exit code."""
    codes: list[int] = []
    for part in parts:
        if has_headings:
            console.write("\n" * bool(codes) + f"{printable(' '.join(part.targets))}:\n", sys.stdout)
        try:
            codes.append(check(part))
        except InputError as error:
            codes.append(_refuse(str(error)))
    return min(codes, key=_WORST_FIRST.index)


def _check(request: Request, *, format: str, quiet: bool, verbose: bool) -> int:
    from gpucheck.machine.describe import describe

    machines = Task(lambda: describe(request))
    if not request.matrix:  # Each of its cells has machines of its own.
        machines.start()  # The interpreter and the driver answer while the rest of gpucheck is imported.
    from gpucheck import pipeline

    status = StatusLine(quiet=quiet)
    text = console.TextReport(verbose=verbose) if format == "text" and not quiet else None

    def before_fixes(verdicts: "Report") -> None:
        status.hide()
        if text:
            text.show_opening(verdicts)
        status.show("Looking for a fix")

    status.show("Checking")
    try:
        report = pipeline.run(request, status.counting, machines, before_fixes)
    finally:
        status.hide()
    if text:
        text.show_rest(report)
    elif format != "text":
        console.show_document(report, format)
    return report.exit_code


def _refuse(message: str) -> int:
    console.write(f"gpucheck: {clip(printable(redact(message)), 1000)}\n", sys.stderr)
    return _USAGE


def _show_crash(error: Exception, *, as_json: bool) -> None:
    """Name an internal error. A reader of JSON still gets a report."""
    logging.getLogger("gpucheck").info("Internal error", exc_info=error)
    console.write(f"gpucheck: internal error: {printable(redact(repr(error)))}\n", sys.stderr)
    if as_json:
        console.write(json.dumps({"schema": 1, "verdict": "unknown", "results": []}) + "\n", sys.stdout)
