"""Asks a checkout of gpucheck about a stack, as a user would: through its command line."""

import json
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from benchmarks.imports import BenchmarkError
from benchmarks.imports.index import serve
from benchmarks.imports.pip import unconfigured
from benchmarks.imports.stack import Gpu
from benchmarks.imports.system import launcher
from benchmarks.imports.truth import Truth
from benchmarks.imports.workspace import Workspace

CRASHED = "crashed"
_DRIVER_LIBRARIES = ["libcuda.so.1", "libnvidia-ml.so.1"]


class Moment(StrEnum):
    """When gpucheck is asked."""

    BEFORE = "before"
    INSTALLED = "installed"


@dataclass(frozen=True)
class Verdict:
    """What gpucheck said, and what saying it cost."""

    word: str  # The report's verdict, or CRASHED if there is no report.
    errors: list[str]
    warnings: list[str]
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Checker:
    """One checkout of gpucheck."""

    checkout: Path
    workspace: Workspace

    def ask(self, truth: Truth, moment: Moment) -> Verdict:
        """Run gpucheck with a cold cache, and save its report in the work folder."""
        with serve(truth.wheels, self.workspace) as server:
            command = self.command(truth, moment, server.index)
            started = time.perf_counter()
            done = _run([*command, "--format", "json"])
            seconds = time.perf_counter() - started
        self._save(f"{truth.stack.id}.{moment}.json", done.stdout)
        try:
            report = json.loads(done.stdout)
        except ValueError:
            return Verdict(CRASHED, done.stderr.strip().splitlines()[-1:], [], seconds, server.sent / 1e6)
        errors, warnings = _findings(report, "error"), _findings(report, "warning")
        return Verdict(report["verdict"], errors, warnings, seconds, server.sent / 1e6)

    def command(self, truth: Truth, moment: Moment, index: str) -> list[str]:
        stack = truth.stack
        if moment is Moment.BEFORE:
            request = [*stack.install, *(["--no-deps"] if stack.no_deps else []), "--python", str(truth.before)]
        else:
            request = ["--installed", "--python", str(truth.after)]
        machine = self._machine_options(truth, stack.gpu, moment) if stack.gpu else []
        return [*self._gpucheck(truth), *request, *machine, "--index-url", index, "--no-cache", "--no-fixes"]

    def _gpucheck(self, truth: Truth) -> list[str]:
        in_checkout = ["env", f"--chdir={self.checkout}"]
        return [*launcher(truth.stack, self.workspace), *unconfigured(), *in_checkout, sys.executable, "-m", "gpucheck"]

    def _machine_options(self, truth: Truth, gpu: Gpu, moment: Moment) -> list[str]:
        """A machine file hides the environment and `--gpu` hides the libraries, so take the one that loses nothing."""
        if moment is Moment.INSTALLED or truth.stack.installed_first:
            return ["--gpu", gpu.name, "--driver", gpu.driver]
        command = [*self._gpucheck(truth), "--show-machine", "--python", str(truth.before), "--format", "json"]
        shown = _run(command)
        if shown.returncode:
            raise BenchmarkError(f"{shlex.join(command)} failed:\n{shown.stderr.strip()}")
        machine = json.loads(shown.stdout) | {"gpus": [gpu.name], "driver": gpu.driver, "cuda": None}
        machine["libraries"] += _DRIVER_LIBRARIES
        return ["--machine", str(self._save(f"{truth.stack.id}.machine.json", json.dumps(machine, indent=1)))]

    def _save(self, name: str, text: str) -> Path:
        file = self.workspace.reports(self.checkout) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def _findings(report: dict[str, Any], severity: str) -> list[str]:
    return [
        f"{finding['code']} [{finding['package'] or '-'}]: {finding['message']}"
        for finding in report["results"][0]["findings"]
        if finding["severity"] == severity
    ]
