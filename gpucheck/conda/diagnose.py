"""Solves for the target machine. Where that fails, it relaxes the machine until the causes show in a solution."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from gpucheck.conda import fit, records, specs
from gpucheck.conda.specs import Spec
from gpucheck.conda.worker_client import Record, Solver, Unsolvable
from gpucheck.data import cuda
from gpucheck.errors import FetchError
from gpucheck.model.conda_record import package_of_record
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install
from gpucheck.model.platforms import conda_subdir
from gpucheck.text import clip, dotted, listed, numbers, redact

log = logging.getLogger("gpucheck")
_OTHER_SUBDIRS = ("linux-64", "win-64", "osx-arm64", "linux-aarch64", "osx-64")
_ANY = {"__cuda": "99", "__cuda_arch": "99", "__glibc": "2.99", "__osx": "99", "__linux": "99", "__win": "99"}
# What to try for a fact that stands in the way, the least demanding first. "" lifts a pin on Python.
_LADDERS = {
    "python": [""],
    "__glibc": ["2.17", "2.28", "2.34", "2.99"],
    "__osx": ["11.0", "14.0", "99"],
    "__linux": ["99"],
    "__archspec": ["x86_64_v4", "x86_64"],
    "__cuda_arch": ["7.5", "8.0", "9.0", "10.0", "12.0", "99"],
    "__cuda": ["10.2", "11.8", "12.9", "13.5", "99"],
}
Facts = dict[str, str | None]  # None: the machine lacks that virtual package


def facts_of(machine: Machine, *, pin_python: bool) -> Facts:
    """Never this host's. A fact that is unknown gets a value that fails nothing."""
    platform = machine.platform
    version = dotted(platform.version or ()) or None
    facts: Facts = {"python": dotted(machine.python.version[:2]) if pin_python else ""}
    if platform.os == "linux":
        kernel = dotted(numbers(machine.markers.get("platform_release", "")))
        facts |= {
            "__linux": kernel or _ANY["__linux"],
            "__glibc": (version if platform.libc == "glibc" else None) or _ANY["__glibc"],
        }
    facts |= {"__osx": version or _ANY["__osx"]} if platform.os == "macos" else {}
    facts |= {"__win": _ANY["__win"]} if platform.os == "windows" else {"__unix": "0"}
    facts["__archspec"] = "x86_64_v3" if platform.arch == "x86_64" else platform.cpu
    cards = [gpu.architecture.capability if gpu.architecture else 0 for gpu in machine.gpus_of("nvidia")]
    if platform.os == "macos" or (machine.gpus is not None and not cards and not machine.cuda):
        return facts | {"__cuda": None, "__cuda_arch": None}
    lowest = min(filter(None, cards), default=None)
    last_driver = cuda.last_driver(lowest) if lowest else None
    return facts | {
        "__cuda": machine.cuda or (cuda.reported_by(str(last_driver)) if last_driver else _ANY["__cuda"]),
        "__cuda_arch": f"{lowest // 10}.{lowest % 10}" if lowest else _ANY["__cuda_arch"],
    }


class Solving:
    def __init__(
        self,
        solver: Solver,
        machine: Machine,
        channel_of: dict[str, str],
        *,
        priority: str,
        pinned: Sequence[str],
        pin_python: bool,
    ) -> None:
        self._pinned = pinned
        self._solver = solver
        self._machine = machine
        self._channel_of = channel_of
        self._subdir = conda_subdir(machine.platform)
        self._priority = priority if priority in ("strict", "disabled") else "flexible"
        self._pin_python = pin_python
        self._facts = facts_of(machine, pin_python=pin_python)

    def install(self, wanted: Sequence[Spec], *, explain: bool) -> Install:
        # Fetching comes first, on its own, so that a silent channel is not given the solver's time.
        self._solver.records([self._subdir, "noarch"], [spec.name for spec in wanted], limit=0)
        try:
            return self._as_install(self._solve(wanted, self._facts), wanted)
        except Unsolvable as failure:
            if not explain:
                return Install(problems=(Finding(code=Code.CONFLICT, message="conda cannot solve it."),))
            log.info("The solver's account:\n%s", redact(str(failure)))
        absent = {spec: self._absent(spec) for spec in wanted}
        rest = [spec for spec in wanted if absent[spec] is None]
        return sum(filter(None, absent.values()), self._relaxed(rest) if rest else Install())

    def without_deps(self, spec: Spec, pins: Sequence[Spec]) -> Install:
        found = self._solver.records([self._subdir, "noarch"], [spec.name])
        return self._absent(spec) or records.choose(spec, found, self._machine, pins, with_python=self._pin_python)

    def _solve(self, wanted: Sequence[Spec], facts: Facts) -> list[Record]:
        python = facts["python"]
        constraints = [*self._pinned, *([f"python {python}.*"] if python else [])]
        if python and self._machine.python.free_threaded:
            constraints.append(f"python {python}.* *t")
        virtual = {
            name: ("1", value) if name == "__archspec" else (value, "0")
            for name, value in facts.items()
            if name != "python" and value is not None
        }
        texts = [
            f"{self._channel_of[s.channel]}::{s.text}" if s.channel in self._channel_of else s.text for s in wanted
        ]
        if self._priority == "strict":
            # rattler would look for the first channel with a matching record, and conda for the first with the name.
            constraints += (spec.text for spec in wanted if not spec.channel)
            texts = [text if spec.channel else spec.name for spec, text in zip(wanted, texts, strict=True)]
        return self._solver.solve(self._subdir, texts, constraints, virtual, priority=self._priority)

    def _try(self, wanted: Sequence[Spec], facts: Facts) -> list[Record] | None:
        with suppress(Unsolvable):
            return self._solve(wanted, facts)
        return None

    def _account(self, wanted: Sequence[Spec], facts: Facts) -> str:
        """Why the solver fails; empty if it does not."""
        try:
            self._solve(wanted, facts)
        except Unsolvable as failure:
            return str(failure)
        return ""

    def _as_install(self, solution: Sequence[Record], wanted: Sequence[Spec]) -> Install:
        places = {spec.name: spec.entry.location for spec in wanted}
        packages = [
            replace(p, requested=p.name in places, location=places.get(p.name))
            for p in map(package_of_record, solution)
        ]
        has_python = any(package.name == "python" for package in packages)
        findings: list[Finding] = []
        for package in packages:
            # Python's own record fails a pin only because something else asked for it.
            with_python = (
                self._pin_python and has_python and (package.name not in ("python", "python_abi") or package.requested)
            )
            findings += fit.findings(package, fit.faults(package, self._machine, with_python=with_python))
        return Install(packages=tuple(packages), problems=tuple(findings))

    def _absent(self, spec: Spec) -> Install | None:
        """Why a spec matches nothing in the machine's subdir, if that is so."""
        here = self._solver.records([self._subdir, "noarch"], [spec.name])
        if own := self._channel_of.get(spec.channel or ""):
            if here and not (here := [record for record in here if str(record.get("url")).startswith(f"{own}/")]):
                return Install(problems=(records.not_found(spec, here),))
        if any(specs.matches(spec.text, record) for record in here):
            return None
        for subdir in _OTHER_SUBDIRS if not here else ():
            with suppress(FetchError):
                if subdir != self._subdir and (elsewhere := self._solver.records([subdir], [spec.name])):
                    return records.choose(spec, elsewhere, self._machine, with_python=False)
        return Install(problems=(records.not_found(spec, here),))

    def _relaxed(self, wanted: Sequence[Spec]) -> Install:
        """Every fact is lifted, then put back in turn. Those that cannot be are the causes, all at once."""
        if solution := self._try(wanted, self._facts):
            return self._as_install(solution, wanted)
        ladders = {name: ladder for name, ladder in _LADDERS.items() if name in self._facts}
        if self._machine.platform.arch != "x86_64":
            del ladders["__archspec"]
        lifted = self._facts | {name: ladder[-1] for name, ladder in ladders.items() if name != "__archspec"}
        # The highest value of a fact can fail too, where a package caps it.
        account = self._account(wanted, lifted)
        capped = [name for name in ladders if name in account and name != "python"]
        starts = [lifted, *(lifted | {name: rung} for name in capped for rung in (self._facts[name], *ladders[name]))]
        facts = next((start for start in starts if self._try(wanted, start)), None)
        if facts is None:
            return Install(problems=tuple(self._conflict(wanted, lifted)))
        for name, ladder in ladders.items():
            rungs = (self._facts[name], *ladder)
            facts[name] = next((rung for rung in rungs if self._try(wanted, facts | {name: rung})), facts[name])
        install = self._as_install(self._solve(wanted, facts), wanted)
        return replace(install, problems=(*install.problems, *self._unexplained(install, facts)))

    def _unexplained(self, install: Install, facts: Facts) -> Iterator[Finding]:
        """A failed solve must never read as a pass, even where no record shows the cause."""
        machine = self._machine
        if facts["python"] != self._facts["python"] and all(
            getattr(f, "code", None) not in (Code.PYTHON_VERSION, Code.PYTHON_ABI) for f in install.problems
        ):
            yield Finding(
                code=Code.PYTHON_VERSION, message=f"The channels cannot solve it with {machine.python.label}."
            )

    def _conflict(self, wanted: Sequence[Spec], facts: Facts) -> Iterator[Finding]:
        """No machine could solve it."""
        alone = {spec: text for spec in wanted[:30] if (text := self._account([spec], facts))}
        for spec, text in alone.items():
            lacking = re.findall(r"─ ([^\n]+?),? for which no candidates were found", text)
            system = next(
                (
                    name
                    for name in ("__win", "__unix", "__linux", "__osx")
                    if any(one.startswith(name) for one in lacking)
                ),
                None,
            )
            if system:
                code, message = Code.OS, f"It is not for this OS: it needs {system}."
            elif lacking:
                code, message = (
                    Code.NOT_FOUND,
                    f"It needs {listed(lacking, 3, 'or')}, which no channel has for {self._subdir}.",
                )
            else:
                code, message = Code.CONFLICT, "Its own dependencies conflict. -v shows the solver's account."
            yield Finding(code=code, package=spec.name, message=clip(message, 400), location=spec.entry.location)
        python = [spec for spec in wanted if spec.name == "python"]
        others = [spec for spec in wanted[:30] if python and not alone and spec.name != "python"]
        for spec in (spec for spec in others if self._account([*python, spec], facts)):
            alone[spec] = message = f"The channels have no build of {spec.text} for {python[0].text}."
            yield Finding(code=Code.PYTHON_VERSION, package=spec.name, message=message, location=spec.entry.location)
        if not alone:
            text = self._account(wanted, facts)
            named = [spec for spec in wanted if re.search(rf"(?m)^.{{0,3}}{re.escape(spec.name)}\b", text)] or list(
                wanted
            )
            message = f"{listed(spec.text for spec in named)} cannot be installed together; -v shows why."
            yield Finding(code=Code.CONFLICT, package=named[0].name, message=message, location=named[0].entry.location)
