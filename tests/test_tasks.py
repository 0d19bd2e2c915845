"""Background work never holds up the end of a process."""

import signal
import subprocess
import sys
import threading

import pytest


def interrupted(server, *arguments):
    """The exit code and stderr of a Python that gets Ctrl-C while a server keeps it waiting."""
    asked = threading.Event()

    def never_answer(handler):
        asked.set()
        handler.server.stopping.wait()

    server.fail("/", never_answer)
    running = subprocess.Popen(
        [sys.executable, *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not asked.wait(0.1):
            assert running.poll() is None
        running.send_signal(signal.SIGINT)
        _, errors = running.communicate(timeout=600)  # Only a process that waits for the server takes this long.
        return running.returncode, errors
    finally:
        running.kill()


@pytest.mark.parametrize("conda", [False, True])
def test_ctrl_c_stops_with_130(server, conda):
    channel = ["-c", server.url] if conda else []
    assert interrupted(server, "-m", "gpucheck", "a", "--timeout", "86400", *channel) == (130, b"")


def test_ctrl_c_ends_a_script_without_waiting_for_its_requests(server):
    code, errors = interrupted(server, "-c", "import gpucheck; gpucheck.check('a', timeout=86400)")
    assert (code, errors.splitlines()[-1]) == (-signal.SIGINT, b"KeyboardInterrupt")
