"""Runs a stack's statement. This is the only place where a package's code runs."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from benchmarks.imports import BenchmarkError

OK = "ok"
_TIME_LIMIT = 600
_STARTED = "The statement starts."
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)(?::\s+.*|$)", re.MULTILINE)
_LOADER_ERROR = re.compile(
    r"[^\s:]+: (?:undefined symbol: \w+|cannot open shared object file|version `[^']+' not found)"
)


def run_statement(statement: str, environment: Path, launcher: list[str], log: Path) -> str:
    """Return "ok" or the error in one line, and write all that the statement printed to `log`."""
    source = f"print({_STARTED!r}, flush=True)\n{statement}"
    # -B keeps bytecode out of the environment, which gpucheck is to see as it was installed.
    command = [*launcher, str(environment / "bin/python"), "-I", "-B", "-c", source]
    with tempfile.TemporaryDirectory() as home, log.open("wb") as output:
        variables = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
        try:
            status = subprocess.call(
                command,
                env=variables,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            raise BenchmarkError(f"the statement did not end in {_TIME_LIMIT} s; see {log}") from None
    before, started, printed = log.read_text(errors="replace").partition(_STARTED)
    if not started:
        raise BenchmarkError(f"could not set up the stack's system:\n{before.strip()}")
    if status == 0:
        return OK
    return _summary(status, re.sub(rf"{re.escape(str(environment))}/lib/[^/]+/site-packages/", "", printed))


def _summary(status: int, printed: str) -> str:
    """Return the last exception, with the loader's own words if the package wrapped them in others."""
    telling = _EXCEPTION.findall(printed) or re.findall(r"^\S.*", printed, re.MULTILINE) or [f"exit {status}"]
    summary = " ".join(telling[-1].split())
    if status < 0:
        summary = f"{signal.Signals(-status).name} after: {summary}"
    cause = _LOADER_ERROR.search(printed)
    if cause and not _LOADER_ERROR.search(summary):
        summary += f" ({cause[0]})"
    return summary
