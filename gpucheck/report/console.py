"""Writes to the terminal: colour where it is wanted, ASCII where it must be, and silence on a closed pipe."""

import errno
import json
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from gpucheck.model.machine import Machine
from gpucheck.text import printable, redact, without_runner_commands

if TYPE_CHECKING:
    from gpucheck.model.report import Report
    from gpucheck.report.as_text.layout import Layout, Line

_MAX_WIDTH = 100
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


def show_report(report: "Report", format: str, *, verbose: bool) -> None:
    """Print the report. Only the format that is asked for is imported."""
    if format == "json":
        from gpucheck.report import as_json

        for chunk in as_json.chunks(report):
            write(chunk, sys.stdout)
    elif format == "markdown":
        from gpucheck.report import as_markdown

        _print(as_markdown.lines(report))
    elif format == "github":
        from gpucheck.report import as_github

        _print(as_github.lines(report))
    elif any(one.supports for one in report.results):
        from gpucheck.report.as_text import supports

        _print_styled(supports.lines(_layout(), report, verbose=verbose))
    elif report.results[0].cell:
        from gpucheck.report.as_text import matrix

        _print_styled(matrix.lines(_layout(), report, verbose=verbose))
    elif len(report.results) > 1:
        from gpucheck.report.as_text import fleet

        _print_styled(fleet.lines(_layout(), report, verbose=verbose))
    else:
        from gpucheck.report.as_text import result

        _print_styled(result.lines(_layout(), report.results[0], verbose=verbose))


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
    write("".join(f"{line}\n" for line in lines), sys.stdout)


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


@contextmanager
def progress_bar(total: int, *, quiet: bool) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal's standard error for `total` bytes, as the function that advances it."""
    if quiet or not total or sys.stderr is None or not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = ("Reading binaries", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda size: bar.advance(task, size)


class _StderrHandler(logging.Handler):
    """Logs to standard error, without secrets or control codes."""

    def emit(self, record: logging.LogRecord) -> None:
        write("".join(f"{printable(line)}\n" for line in redact(self.format(record)).split("\n")), sys.stderr)


def set_logging(*, verbose: bool) -> None:
    """Send gpucheck's log to standard error: warnings, and under -v what the run did."""
    log = logging.getLogger("gpucheck")
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO if verbose else logging.WARNING)
