"""Writes to the terminal: colour where it is wanted, ASCII where it must be, and silence on a closed pipe."""

import errno
import json
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from gpucheck.model.machine import Machine
from gpucheck.text import printable, redact, without_runner_commands

if TYPE_CHECKING:
    from gpucheck.model.report import Report
    from gpucheck.report.as_text.layout import Layout, Line

_MAX_WIDTH = 100
_LINES_AT_A_TIME = 500
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # The second is how Windows says it.
_ASCII = str.maketrans({"✓": "+", "✗": "x", "·": "-", "→": ">", "×": "x"})


def write(text: str, stream: TextIO | None) -> None:
    """Write text in what the stream can encode. A stream that is missing or closed is no error."""
    if stream is None:
        return
    encoding = stream.encoding or "ascii"
    try:
        "✓✗→".encode(encoding)
    except UnicodeError:
        text = text.translate(_ASCII)
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        if error.errno not in _CLOSED_PIPE:
            raise


def show_document(report: "Report", format: str) -> None:
    """Print a report as JSON, as Markdown or for GitHub. Only the format that is asked for is imported."""
    if format == "json":
        from gpucheck.report import as_json

        for chunk in as_json.chunks(report):
            write(chunk, sys.stdout)
    elif format == "markdown":
        from gpucheck.report import as_markdown

        _print(as_markdown.lines(report))
    else:
        from gpucheck.report import as_github

        _print(as_github.lines(report))


class TextReport:
    """Prints a text report, whose opening can be shown while fixes are still searched for."""

    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._shown: list[Line] = []

    def show_opening(self, report: "Report") -> None:
        """Print the verdict and its cause, unless just that has been printed."""
        from gpucheck.report.as_text import parts

        opening = list(parts.opening(_layout(), report, verbose=self._verbose))
        if opening != self._shown:
            _print_styled(opening)
        self._shown = opening

    def show_rest(self, report: "Report") -> None:
        from gpucheck.report.as_text import parts

        self.show_opening(report)
        _print_styled(parts.remainder(_layout(), report, verbose=self._verbose))


def show_machines(machines: Sequence[Machine], format: str) -> None:
    """Print the machines. As JSON, one machine is a machine file, and several are a list of them."""
    if format == "json":
        from gpucheck.machine import machine_file

        documents = [machine_file.to_json(machine) for machine in machines]
        _print([json.dumps(documents if len(documents) > 1 else documents[0], indent=2)])
        return
    from gpucheck.report.as_text import machine as machine_text

    indent = "    " if format == "markdown" else ""  # which makes it a block of code
    for index, machine in enumerate(machines):
        if index:
            _print([indent])
        _print(indent + line.text for line in machine_text.lines(_layout(), machine))


def _layout() -> "Layout":
    from gpucheck.report.as_text.layout import Layout

    return Layout(min(shutil.get_terminal_size((80, 24)).columns, _MAX_WIDTH))


def _print(lines: Iterable[str]) -> None:
    """Write lines a few at a time, since writing copies its text. All are made first, so a fault leaves no half."""
    ended = [f"{line}\n" for line in lines]
    for start in range(0, len(ended), _LINES_AT_A_TIME):
        write("".join(ended[start : start + _LINES_AT_A_TIME]), sys.stdout)


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    is_terminal = sys.stdout is not None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return is_terminal or bool(os.environ.get("FORCE_COLOR"))


def _print_styled(lines: Iterable["Line"]) -> None:
    lines = (line._replace(text=without_runner_commands(line.text)) for line in lines)
    if not _wants_colour():
        _print(line.text for line in lines)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(force_terminal=True, soft_wrap=True)
    with console.capture() as captured:
        for line in lines:
            console.print(Text(line.text, style=line.style))
    write(captured.get(), sys.stdout)


class _StderrHandler(logging.Handler):
    """Logs to standard error, without secrets or control codes."""

    def emit(self, record: logging.LogRecord) -> None:
        write("".join(f"{printable(line)}\n" for line in redact(self.format(record)).split("\n")), sys.stderr)


def set_logging(*, verbose: bool) -> None:
    """Send gpucheck's log to standard error: warnings, and under -v what the run did."""
    log = logging.getLogger("gpucheck")
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO if verbose else logging.WARNING)
