"""The outcome of a check: one result per machine."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from gpucheck.frozen import Frozen
from gpucheck.model.finding import Code, Finding, Verdict, worst
from gpucheck.model.history import StepTaken
from gpucheck.model.machine import Machine
from gpucheck.model.package import Package, Packages, by_name

if TYPE_CHECKING:
    from gpucheck.model.comparison import Comparison
    from gpucheck.model.support import Support

GpuUse = Literal["yes", "no", "unknown"]
NoFix = Literal["", "offline", "releases", "other"]  # `releases`: it had the indexes or channels to choose from
FixKind = Literal[
    "version",
    "sibling",
    "extra",
    "wheel",
    "pin",
    "index",
    "driver",
    "python",
    "system",
    "environment",
    "build",
    "image",
]


class Fix(Frozen):
    """Something that would work."""

    kind: FixKind
    summary: str
    requirements: tuple[str, ...] = ()  # they replace the user's targets
    options: tuple[str, ...] = ()  # gpucheck options that go with them
    command: str | None = None  # It installs, or changes the machine.
    checked: bool = False  # A fresh check of it passes on every machine that it is offered for.
    check_command: str | None = None
    edits: tuple[str, ...] = ()  # to the user's files, before the command
    breaks: tuple[str, ...] = ()  # the other machines of a fleet that pass now, and would fail with it


class FixGroup(Frozen):
    """Machines that one fix serves, in a fleet that none serves whole."""

    machines: tuple[str, ...]
    fix: Fix


class Result(Frozen):
    """The outcome on one machine."""

    machine: Machine
    packages: tuple[Package, ...] = ()
    findings: tuple[Finding, ...] = ()
    gpu_use: GpuUse = "unknown"
    sources: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    cell: Mapping[str, str] = field(default_factory=dict)  # under `--matrix`, each key's value as it was given
    steps: tuple[StepTaken, ...] = ()  # of a script or Dockerfile
    host: Machine | None = None  # the machine as it was described, where a sequence has made another of it
    supports: "Support | None" = None  # under `--supports`, whose other fields are for the GPU that fares best
    baseline: "Comparison | None" = None
    no_fix: NoFix = ""  # set where the result is incompatible, and a search for fixes has found none

    @cached_property
    def verdict(self) -> Verdict:
        return worst(finding.verdict for finding in self.findings)

    @property
    def passes(self) -> bool:
        """Whether the command would exit 0. Reports and fixes both go by this."""
        return self.verdict is Verdict.COMPATIBLE

    @cached_property
    def install(self) -> dict[str, Package]:
        """The packages by name."""
        return self.packages.by_name if isinstance(self.packages, Packages) else by_name(self.packages)

    @property
    def cpu_only(self) -> bool:
        """Whether a GPU package would run without the GPU."""
        return any(finding.code is Code.CPU_ONLY and not finding.ignored for finding in self.findings)


class Report(Frozen):
    """What `check()` returns."""

    results: tuple[Result, ...]
    fixes: tuple[Fix, ...] = ()  # Each serves every machine.
    fix_groups: tuple[FixGroup, ...] = ()
    remarks: tuple[str, ...] = ()  # under `--matrix`, what its values have replaced in the user's files

    @cached_property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code
