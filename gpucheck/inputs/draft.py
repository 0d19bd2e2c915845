"""What the readers of targets and files have gathered, on its way to a plan."""

from dataclasses import dataclass, field

from gpucheck.model.location import Location
from gpucheck.model.lock import Lock
from gpucheck.model.plan import (
    CondaLockSync,
    CondaSolve,
    FetchPython,
    LockSync,
    PipInstall,
    Plan,
    PythonRange,
    RequirePython,
    Step,
    UseInstalled,
)
from gpucheck.model.problems.base import Problem
from gpucheck.model.request import Request
from gpucheck.model.requirements import CondaRequirement, LocalProject, UserRequirement
from gpucheck.model.sources import IndexPin, Sources


@dataclass(slots=True, kw_only=True)
class Draft:
    """Readers of targets and files add to this; from then on it is only copied."""

    entries: list[UserRequirement] = field(default_factory=list)
    constraints: list[UserRequirement] = field(default_factory=list)
    overrides: list[UserRequirement] = field(default_factory=list)
    locks: list[Lock] = field(default_factory=list)
    conda: list[CondaRequirement] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    no_default_channels: bool = False
    notes: list[Problem] = field(default_factory=list)
    index_options: list[tuple[str, str]] = field(default_factory=list)  # from files, in order
    pins: list[IndexPin] = field(default_factory=list)
    project_folder: str | None = None
    tool: str = "pip"  # whose idiom a fix speaks
    requires_python: list[tuple[str, Location]] = field(default_factory=list)
    python_pin: str | None = None
    brings_python: bool = False  # the installer fetches the Python that the file asks for
    require_hashes: bool | None = None  # None: if any requirement has one
    folders: list[str] = field(default_factory=list)  # local projects, as the user named them
    has_guessed_names: bool = False  # a repository, archive or folder was given without its project's name
    ignores_installed: bool = False
    local_projects: dict[str, LocalProject] = field(default_factory=dict)

    def plan(self, request: Request, sources: Sources) -> Plan:
        is_fresh = request.ignore_installed or self.ignores_installed or self.brings_python or bool(self.conda)
        return Plan(
            steps=(UseInstalled(tuple(self.entries)),) if request.installed else self._steps(request, sources),
            sources=sources,
            tool=self.tool,
            starts_empty=is_fresh,
            problems=() if request.installed else tuple(self.notes),
        )

    def _steps(self, request: Request, sources: Sources) -> tuple[Step, ...]:
        """conda comes first, because the Python that it installs is the one that wheels have to fit."""
        pythons = tuple(PythonRange(*pair) for pair in self.requires_python)
        steps: list[Step] = []
        if self.brings_python:
            steps.append(FetchPython(self.python_pin, pythons))
        if self.conda:
            steps.append(
                CondaSolve(tuple(self.conda), tuple(self.channels), self.no_default_channels, self.brings_python)
            )
        steps += (CondaLockSync(lock) for lock in self.locks if lock.is_conda)
        if pythons:
            steps.append(RequirePython(pythons))
        steps += (LockSync(lock, sources) for lock in self.locks)
        if self.entries:
            steps.append(
                PipInstall(
                    requirements=tuple(self.entries),
                    sources=sources,
                    constraints=tuple(self.constraints),
                    overrides=tuple(self.overrides),
                    local_projects=tuple(self.local_projects.items()),
                    folders=tuple(self.folders),
                    upgrade=request.upgrade,
                    upgrade_all=request.upgrade and request.installer == "uv",
                    require_hashes=self.require_hashes,
                    has_guessed_names=self.has_guessed_names,
                )
            )
        return tuple(steps)
