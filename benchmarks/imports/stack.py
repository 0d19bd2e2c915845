"""A stack: one real install, the system that it is made on, and a statement that shows whether it works."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.imports import BenchmarkError

KNOWN = Path(__file__).with_name("stacks") / "known.jsonl"


@dataclass(frozen=True)
class Gpu:
    """A card and driver that gpucheck is told of. The statement still runs without them."""

    name: str
    driver: str


@dataclass(frozen=True)
class Stack:
    """One line of a stacks file."""

    id: str
    install: list[str]  # The requirements that gpucheck is asked about.
    run: str
    installed_first: list[str] = field(default_factory=list)
    no_deps: bool = False  # Applies to `install` only.
    resolved: list[str] = field(default_factory=list)  # Constraints on `install`, against drift as the index grows.
    absent: list[str] = field(default_factory=list)  # Patterns of system libraries to hide, such as "libGL.so*".
    conda_libraries: list[str] = field(default_factory=list)  # conda-forge specs to put on LD_LIBRARY_PATH.
    gpu: Gpu | None = None
    outcome: str | None = None  # What `run` did when the stack was recorded: "ok", or the error.
    note: str | None = None


def read_stacks(file: Path, only: list[str]) -> list[Stack]:
    """Return the stacks of a JSON Lines file: all of them, or those whose ids are in `only`."""
    try:
        lines = file.read_text(encoding="utf-8").splitlines()
    except OSError as error:
        raise BenchmarkError(f"{file}: {error.strerror}") from None
    stacks: dict[str, Stack] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            stack = _parse(line)
        except (ValueError, TypeError) as error:
            raise BenchmarkError(f"{file}:{number}: not a stack: {error}") from None
        if stack.id in stacks:
            raise BenchmarkError(f"{file}:{number}: the id {stack.id} is used twice")
        stacks[stack.id] = stack
    if unknown := [name for name in only if name not in stacks]:
        raise BenchmarkError(f"{file} has no stack {', '.join(unknown)}")
    return [stacks[name] for name in dict.fromkeys(only or stacks)]


def _parse(line: str) -> Stack:
    fields = dict(json.loads(line))
    if fields.get("gpu"):
        fields["gpu"] = Gpu(**fields["gpu"])
    stack = Stack(**fields)
    # The id names a folder that is emptied when the stack changes.
    if not stack.id[:1].isalnum() or Path(stack.id).name != stack.id:
        raise ValueError("an id is a plain file name")
    return stack
