"""Asks the real pip which wheels a stack installs, and in what order.

pip's dry run does not tell the order, which decides who wins when two wheels write one file. So pip really installs
the stack, from stubs: wheels that hold nothing but their metadata.
"""

import json
import re
import tempfile
import venv
import zipfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from benchmarks.imports import pip
from benchmarks.imports.stack import Stack
from benchmarks.imports.workspace import Workspace, appearing


class Step(NamedTuple):
    """The install of one wheel."""

    wheel: str
    requested: bool


class Plan(NamedTuple):
    """The steps for a stack's `installed_first`, and then those for its `install`."""

    first: list[Step]
    then: list[Step]


def make_plan(stack: Stack, workspace: Workspace) -> Plan:
    for wheel in workspace.wheels.glob("*.whl"):
        if not (workspace.stubs / wheel.name).exists():
            _write_stub(wheel, workspace.stubs / wheel.name)
    with tempfile.TemporaryDirectory() as folder:
        environment = Path(folder)
        venv.create(environment, symlinks=True)
        constraints = environment / "constraints.txt"
        constraints.write_text("\n".join(stack.resolved))
        options = ["-c", str(constraints), *(["--no-deps"] if stack.no_deps else [])]
        first = _install(stack.installed_first, environment, workspace.stubs) if stack.installed_first else []
        return Plan(first, _install([*options, *stack.install], environment, workspace.stubs))


def _write_stub(wheel: Path, stub: Path) -> None:
    with zipfile.ZipFile(wheel) as source, appearing(stub) as draft, zipfile.ZipFile(draft, "w") as target:
        for name in source.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/(METADATA|WHEEL)", name):
                target.writestr(name, source.read(name))
            elif re.fullmatch(r"[^/]+\.dist-info/RECORD", name):
                target.writestr(name, "")


def _install(arguments: list[str], environment: Path, stubs: Path) -> list[Step]:
    report = environment / "report.json"
    printed = pip.install("--find-links", stubs, "--report", report, *arguments, python=environment)
    steps = {}
    for item in json.loads(report.read_text(encoding="utf-8"))["install"]:
        wheel = unquote(item["download_info"]["url"].rpartition("/")[2])
        steps[canonicalize_name(item["metadata"]["name"])] = Step(wheel, item["requested"])
    order = re.search(r"^Installing collected packages: (.+)", printed, re.MULTILINE)
    return [steps[canonicalize_name(name)] for name in order[1].split(", ")] if order else []
