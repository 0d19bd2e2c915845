"""On a terminal a long run says what it reads, and the verdict does not wait for the fixes."""

import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from tests.support.packages import cuda_runtime, wheel


class Terminal:
    """A run with a terminal for both of its streams."""

    def __init__(self, *arguments):
        self.screen, side = pty.openpty()
        line = [sys.executable, "-m", "gpucheck", *arguments]
        self.process = subprocess.Popen(line, stdout=side, stderr=side, env=os.environ | {"TERM": "xterm"})
        os.close(side)
        self.shown = b""

    def read_until(self, text):
        while text.encode() not in self.shown:
            self.shown += os.read(self.screen, 4096)  # It raises once the run has ended.

    def finish(self):
        with suppress(OSError):
            self.read_until("\0")
        os.close(self.screen)
        return self.process.wait()


def held(server, pattern):
    """Hold the replies to some requests until the returned event is set."""
    released = threading.Event()
    server.fail(pattern, lambda handler: (released.wait(20), handler.serve()))
    return released


def test_it_shows_what_it_waits_for_and_then_the_verdict_before_the_fix(server):
    for version, major in (("1.0", 12), ("2.0", 13)):
        runtime, requirement = cuda_runtime(major)
        server.add(wheel("app", version, requires=[requirement]), runtime)
    page, older_release = held(server, "/simple/app/"), held(server, "app-1.0")
    terminal = Terminal("app", "--python", "3.12", "--gpu", "T4", "--cuda", "12.4")
    terminal.read_until("Checking: reading the page of app")
    page.set()
    terminal.read_until("Looking for a fix: reading app-1.0")
    assert b"incompatible" in terminal.shown and b"app==1.0" not in terminal.shown
    older_release.set()
    assert terminal.finish() == 1
    assert terminal.shown.count(b"incompatible") == 1 and b"app==1.0" in terminal.shown
    assert terminal.shown.rfind(b"\x1b[?25l") < terminal.shown.rfind(b"\x1b[?25h")  # The cursor shows.


@pytest.mark.parametrize("is_terminal", [True, False])
def test_it_is_silent_when_quiet_and_in_a_pipe(server, process, is_terminal):
    server.add(wheel("app"))
    server.latency = 0.5
    if is_terminal:
        terminal = Terminal("app", "--quiet")
        assert (terminal.finish(), terminal.shown) == (0, b"")
    else:
        assert process("app", FORCE_COLOR="1").err == ""
