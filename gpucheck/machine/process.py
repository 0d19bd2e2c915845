"""Runs a helper program that may be missing, hang or crash."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Outcome(NamedTuple):
    """What a program printed, and whether it had to be stopped."""

    output: str  # stdout, then stderr
    timed_out: bool = False


def run(command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> Outcome | None:
    """Run a program, keeping what it printed before a hang or a crash. None if it could not be started."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env
        )
    except (OSError, ValueError):
        return None
    try:
        out, err = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired as late:
        # Not waited for: a process stuck inside a driver can ignore even this.
        process.kill()
        return Outcome((late.stdout or b"").decode(errors="replace"), timed_out=True)
    return Outcome((out + b"\n" + err).decode(errors="replace"))
