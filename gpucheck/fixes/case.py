"""What a search for fixes starts from, and how it tries a change and words the command for it."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.data.packages import is_runtime
from gpucheck.errors import GpucheckError
from gpucheck.evaluate import Evaluator
from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.markers import Markers
from gpucheck.model.plan import (
    CondaSolve,
    FetchPython,
    LockSync,
    PipInstall,
    Plan,
    RequirePython,
    Step,
    UseInstalled,
)
from gpucheck.model.report import Fix, FixKind, Result
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.net.urls import shown
from gpucheck.pypi.finder import Veto
from gpucheck.text import redact

MAX_TARGETS = 400
_COMMANDS = {
    "pip": "pip install",
    "pipenv": "pipenv install",
    "poetry": "poetry add",
    "pdm": "pdm add",
    "uv pip": "uv pip install",
    "uv add": "uv add",
}
_OUR_OPTIONS = ("index-url", "extra-index-url", "find-links", "no-index", "pre")
_FIXABLE_WARNINGS = (Code.CPU_ONLY, Code.MISSING_LIBRARY, Code.PTX_TOO_NEW)


def name_of(entry: UserRequirement) -> str:
    return canonicalize_name(entry.requirement.name)


def changed(
    entry: UserRequirement,
    *,
    name: str | None = None,
    extras: Iterable[str] | None = None,
    specifier: str | None = None,
) -> UserRequirement:
    old = entry.requirement
    new = Requirement(f"{name or old.name}{old.specifier if specifier is None else specifier}")
    new.extras, new.marker = set(old.extras if extras is None else extras), old.marker
    return UserRequirement(new, entry.location)


class Case:
    """A result that has faults, with the means to try other plans on its machine."""

    def __init__(self, evaluator: Evaluator, plan: Plan, result: Result) -> None:
        self.evaluator = evaluator
        self.result = result
        self.machine = result.machine
        self.install = result.install
        self.original = plan
        live = [finding for finding in result.findings if not finding.ignored]
        self.faults: Sequence[Finding] = [
            f for f in live if f.verdict in (Verdict.INCOMPATIBLE, Verdict.NEEDS_BUILD)
        ] or [f for f in live if f.severity is Severity.WARNING and f.code in _FIXABLE_WARNINGS]
        # A lock file or an environment is not resolved again as a whole: only the packages at fault are.
        self.is_partial = any(isinstance(step, LockSync | UseInstalled) for step in plan.steps)
        self.pip = next(iter(plan.steps_of(PipInstall)), PipInstall((), plan.sources))
        self.conda = next(iter(plan.steps_of(CondaSolve)), CondaSolve(()))

    def having(self, *codes: Code) -> list[Finding]:
        return [finding for finding in self.faults if finding.code in codes]

    @cached_property
    def culprits(self) -> set[str]:
        """The packages at fault, and those that pull them in."""
        names = {name for finding in self.faults for name in (*finding.chain, *finding.also)}
        names |= {"torch"} if self.having(Code.TORCH_ABI) else set()
        return names | {parent for name in names if name in self.install for parent in self.install[name].chain}

    @cached_property
    def entries(self) -> list[UserRequirement]:
        """The user's pip targets that apply on this machine."""
        if not self.is_partial:
            markers = Markers(self.machine)
            return [entry for entry in self.pip.requirements if markers.holds(entry.requirement.marker)]
        names = dict.fromkeys(name for finding in self.faults for name in (finding.package, *finding.also))
        packages = [self.install[name] for name in names if name in self.install]
        own = [p for p in packages if p.ecosystem == "pypi" and not p.is_project]
        return [UserRequirement(Requirement(p.name)) for p in [p for p in own if not is_runtime(p.name)] or own[:1]]

    @property
    def conda_specs(self) -> list[CondaRequirement]:
        return list(self.conda.specs)

    def plan(
        self, entries: Sequence[UserRequirement] | None = None, conda: Sequence[CondaRequirement] | None = None
    ) -> Plan:
        """The user's plan with other requirements or conda specs. Lock files are left out of it."""
        pip = self.pip._replace(requirements=tuple(self.entries if entries is None else entries))
        solve = self.conda._replace(specs=tuple(conda or self.conda.specs))
        steps: list[Step] = [] if self.is_partial else [*self.original.steps_of(FetchPython)]
        steps += [solve] if solve.specs else []
        steps += [] if self.is_partial else self.original.steps_of(RequirePython)
        steps += [pip] if pip.requirements else []
        return self.original._replace(steps=tuple(steps))

    def trial(
        self,
        entries: Sequence[UserRequirement] | None = None,
        conda: Sequence[CondaRequirement] | None = None,
        veto: Veto | None = None,
    ) -> Result:
        if len(self.entries) > MAX_TARGETS:
            raise GpucheckError(f"more than {MAX_TARGETS} requirements would have to be resolved again")
        return self.evaluator.trial(self.plan(entries, conda), self.machine, veto)

    def is_solved_by(self, trial: Result) -> bool:
        """It passes, has none of the warnings that were to be mended, and has not got there by giving up the GPU."""
        warned = {(finding.code, finding.package) for finding in trial.findings if finding.severity is Severity.WARNING}
        mended = [finding for finding in self.faults if not finding.blocks]
        gave_up = (
            trial.cpu_only and not self.result.cpu_only and not self.having(Code.NO_GPU) and bool(self.machine.gpus)
        )
        still_idle = trial.cpu_only and bool(self.having(Code.CPU_ONLY))
        is_left = still_idle or any((finding.code, finding.package) in warned for finding in mended)
        return trial.passes and not gave_up and not is_left

    def pip_fix(
        self,
        kind: FixKind,
        summary: str,
        entries: Sequence[UserRequirement],
        *,
        checked: bool,
        index: Sequence[str] = (),
    ) -> Fix:
        plan, request = self.original, self.evaluator.request
        requirements = (
            *self.pip.folders,
            *(redact(str(entry.requirement)) for entry in entries if not entry.of_folder),
        )
        from_files = _as_words(plan.sources.options_in_files)
        options = tuple(
            map(redact, (*_as_words(o for o in plan.sources.options_in_files if o[0] in _OUR_OPTIONS), *index))
        )
        tool = plan.tool if plan.tool in _COMMANDS else "pip"
        words = [*requirements]
        if tool in ("pip", "uv pip"):
            given = {
                "--index-url": [request.index_url] if request.index_url and "--index-url" not in index else [],
                "--extra-index-url": request.extra_index_url,
                "--find-links": request.find_links,
                "--constraint": request.constraint,
                "--only-binary": [":all:"] if request.only_binary else [],
            }
            words += [word for option, values in given.items() for value in values for word in (option, value)]
            flags = {
                "--no-index": request.no_index and not index,
                "--pre": request.pre,
                "--no-deps": request.no_deps,
                "--upgrade": request.upgrade,
            }
            words += [*(flag for flag, is_set in flags.items() if is_set), *from_files, *index]
        else:
            # These tools keep the rest of the project, so only what changes is named.
            unchanged = {str(entry.requirement) for entry in self.pip.requirements}
            words = [text for text in requirements if text not in unchanged]
            words += [{"uv add": "--index", "pipenv": "--index"}.get(tool, "--source"), index[-1]] if index else []
        if plan.steps_of(LockSync):
            summary += " The rest of the lock file was not resolved again."
        return Fix(
            kind=kind,
            summary=summary,
            requirements=requirements,
            options=options,
            command=f"{_COMMANDS[tool]} {_quoted(words)}",
            checked=checked,
            check_command=None if checked else self.check_command(requirements, options),
        )

    def conda_fix(self, summary: str, specs: Sequence[str], *, checked: bool) -> Fix:
        channels = [word for name in (*self.evaluator.request.channel, *self.conda.channels) for word in ("-c", name)]
        return Fix(
            kind="pin",
            summary=summary,
            requirements=tuple(map(redact, specs)),
            options=("--conda",),
            command=f"pixi add {_quoted(specs)}"
            if self.original.tool == "pixi"
            else f"conda install {_quoted([*channels, *specs])}",
            checked=checked,
        )

    def check_command(self, requirements: Sequence[str], options: Sequence[str]) -> str:
        request = self.evaluator.request
        given: Mapping[str, Iterable[object]] = {
            "--machine": request.machine,
            "--python": [request.python],
            "--platform": [request.platform],
            "--gpu": request.gpu,
            "--cuda": [request.cuda],
            "--driver": [request.driver],
            "--rocm": [request.rocm],
        }
        machine = [w for option, values in given.items() for v in values if isinstance(v, str) for w in (option, v)]
        return f"gpucheck {_quoted([*requirements, *options, *machine])}"


def _as_words(options: Iterable[tuple[str, str]]) -> list[str]:
    return [word for option, value in options for word in (f"--{option}", shown(value)) if word]


def _quoted(words: Iterable[str]) -> str:
    """cmd.exe knows only double quotes, which serve its other shells too."""
    if sys.platform != "win32":
        return shlex.join(map(redact, words))
    plain = (redact(word).replace('"', "'") for word in words)
    return " ".join(word if re.fullmatch(r"[\w.:/+=-]+", word) else f'"{word}"' for word in plain)
