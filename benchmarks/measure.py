"""Runs commands in turn, and prints the time, memory and traffic of each."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

import gpucheck

GPUCHECK = [sys.executable, "-m", "gpucheck", "--python", sys.executable, "--gpu", "H100", "--cuda", "13.0"]
UV_COMPILE = [find_uv_bin(), "pip", "compile", "-q", "--python", sys.executable]
# A forked child starts out with its parent's peak memory, so a small process in between measures it.
MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - started, cpu, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Figures(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: float
    requests: float
    megabytes: float


class Bench:
    """Measures commands in a folder, against one loopback server."""

    def __init__(self, server, folder, repeats):
        self.server, self.folder, self.repeats = server, folder, repeats
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.env = kept | {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}
        compileall.compile_dir(Path(gpucheck.__file__).parent, quiet=1)  # As installing it would.
        print("| Case | Command | Time | Ratio | CPU | Requests | Received | Peak memory |\n|" + " --- |" * 8)

    def once(self, command, exit_code=0):
        self.server.requests.clear()
        self.server.sent = 0
        line = [sys.executable, "-S", "-c", MEASURE, *map(str, command)]
        done = subprocess.run(line, env=self.env, cwd=self.folder, capture_output=True, text=True, check=True)
        seconds, cpu_seconds, memory, status = map(float, done.stdout.split())
        if status != exit_code:
            sys.exit(f"{command} exited {status:.0f}:\n{done.stderr}")
        time.sleep(0.05)  # Lets the server finish counting.
        return Figures(seconds, cpu_seconds, memory, len(self.server.requests), self.server.sent / 1e6)

    def compare(self, case, *, repeats=None, exit_code=0, **commands):
        """Print each command's medians, with its time over the last command's.

        The commands take turns, so that a noisy spell on the machine falls on each of them.
        """
        rounds = [[self.once(one, exit_code) for one in commands.values()] for _ in range(repeats or self.repeats)]
        medians = [Figures(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
        for name, figures in zip(commands, medians, strict=True):
            ratio = figures.seconds / medians[-1].seconds
            print(
                f"| {case} | {name.replace('_', ' ')} | {figures.seconds:.2f} s | {ratio:.2f} "
                f"| {figures.cpu_seconds:.2f} s | {figures.requests:.0f} | {figures.megabytes:,.1f} MB "
                f"| {figures.memory:.0f} MB |",
                flush=True,
            )
            case = ""
