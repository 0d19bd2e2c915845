"""Installs a stack and runs it, once: later runs find the environments and the outcome in the work folder."""

import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.imports.environment import build_environment
from benchmarks.imports.outcome import OK, run_statement
from benchmarks.imports.plan import make_plan
from benchmarks.imports.stack import Stack
from benchmarks.imports.system import launcher
from benchmarks.imports.workspace import Workspace


@dataclass(frozen=True)
class Truth:
    """A stack as it really installed and ran."""

    stack: Stack
    before: Path  # The environment that holds only `installed_first`.
    after: Path
    wheels: list[str]
    outcome: str

    @property
    def works(self) -> bool:
        return self.outcome == OK

    @property
    def differs_from_record(self) -> bool:
        return self.stack.outcome is not None and self.works != (self.stack.outcome == OK)


def establish(stack: Stack, workspace: Workspace, *, afresh: bool = False) -> Truth:
    folder = workspace.folder(stack)
    before, after, file = folder / "before", folder / "after", folder / "truth.json"
    definition = asdict(replace(stack, gpu=None, outcome=None, note=None))
    saved = json.loads(file.read_text()) if file.exists() and not afresh else None
    if saved is None or saved["stack"] != definition:
        plan = make_plan(stack, workspace)
        steps = plan.first + plan.then
        if folder.exists():
            shutil.rmtree(folder)
        build_environment(before, plan.first, workspace)
        build_environment(after, steps, workspace)
        outcome = run_statement(stack.run, after, launcher(stack, workspace, offline=True), folder / "output.txt")
        saved = {"stack": definition, "wheels": [step.wheel for step in steps], "outcome": outcome}
        file.write_text(json.dumps(saved, indent=1))
    return Truth(stack, before, after, saved["wheels"], saved["outcome"])
