"""`--supports`: the answer for each GPU architecture, with its oldest driver.

Each answer is that of the rules for one machine, so it cannot differ from a single check. The facts are gathered once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpucheck.data import architectures, cuda
from gpucheck.data.architectures import Architecture
from gpucheck.evaluate import Evaluator
from gpucheck.machine.describe import Machines
from gpucheck.model.machine import Machine
from gpucheck.model.plan import Plan
from gpucheck.model.report import Result
from gpucheck.model.support import STATUSES, Choice, GpuSupport, Support
from gpucheck.model.systems import start_requirements
from gpucheck.rules import support
from gpucheck.tasks import Memo
from gpucheck.text import numbers
from gpucheck.views.candidates import Candidates
from gpucheck.views.drivers import Driver, supporting


class _Row(NamedTuple):
    """An architecture's answer, and the drivers for which it holds, the newest first."""

    architecture: Architecture
    answer: GpuSupport
    drivers: Sequence[Driver]


def results(evaluator: Evaluator, plan: Plan, machines: Machines, shared: Memo[Result] | None = None) -> list[Result]:
    """Return a result for each machine.

    Those that differ in name, GPU and libraries alone share the work, as do calls with the same `shared`.
    """
    shared = shared or Memo()
    found = []
    for index, machine in enumerate(machines.complete.result()):
        of_builds = (machine.tools, repr(machine.toolchain))
        kind = (machine.python, machine.platform, machine.wsl, machine.rocm, machine.listed, of_builds)
        one = shared.get((evaluator, kind), partial(_result, evaluator, plan, machines, index))
        found.append(replace(one, machine=replace(one.machine, name=machine.name)))
    return found


def _result(evaluator: Evaluator, plan: Plan, machines: Machines, index: int) -> Result:
    """Return the result on the GPU that fares best, with the answers for all in `supports`."""
    machine = machines.complete.result()[index]
    listed = _listed_for(machine)
    if not listed:
        return replace(evaluator.result(plan, machines, index), supports=Support(()))
    candidates = Candidates(evaluator, plan, machine)
    search = _Search(candidates)
    # From the newest down, since each search starts at the driver where the last one ended.
    rows = [search.row(architecture) for architecture in reversed(listed)][::-1]
    best = min(rows, key=lambda row: support.telling_order(row.answer, search.result_of(row)))
    shown = candidates.without_gpu(best.architecture, best.drivers[0])
    if machine.given & {"gpu", "driver"}:
        shown = replace(shown, remarks=("--supports tries every GPU and driver, so those given are not used.",))
    return replace(search.result_of(best), machine=shown, supports=search.summary(rows, best))


def _listed_for(machine: Machine) -> list[Architecture]:
    """The usual ones for the platform, and any other that `--gpu` names."""
    usual = architectures.found_with(machine.platform.os, machine.platform.arch)
    given = (architectures.named(gpu.arch) for gpu in machine.gpus or () if gpu.arch and "gpu" in machine.given)
    return sorted(dict.fromkeys([*usual, *given]), key=lambda one: one.vendor != "nvidia")


def _surest_and_oldest(row: _Row) -> tuple[bool, tuple[int, ...]]:
    return row.answer.status != "yes", numbers(row.answer.driver or "")


class _Search:
    """Finds the drivers that serve each architecture."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._last_found: Driver | None = None
        self._ruled_out: dict[str, _Row] = {}  # by vendor

    def result_of(self, row: _Row) -> Result:
        return self._candidates.result(row.architecture, row.drivers[0])

    def row(self, architecture: Architecture) -> _Row:
        if alike := self._ruled_out.get(architecture.vendor):
            return alike._replace(answer=alike.answer._replace(arch=architecture.name))
        row = self._searched(architecture)
        if support.is_for_other_vendor(row.answer) and self._candidates.installs_alike_on_all(architecture.vendor):
            self._ruled_out[architecture.vendor] = row
        return row

    def _searched(self, architecture: Architecture) -> _Row:
        drivers = supporting(architecture, self._candidates.drivers)
        drivers = drivers[drivers.index(self._newest_that_fares_best(architecture, drivers)) :]
        row = _Row(architecture, self._answer(architecture, drivers[0]), drivers[:1])
        if not row.answer.may_run or drivers[0] == Driver():
            return row
        serving = drivers[: self._count_serving(row, drivers)]
        self._last_found = serving[-1]
        row = row._replace(drivers=serving)
        if too_old := drivers[len(serving) : len(serving) + 1]:
            return self._limited(row, self._candidates.result(architecture, too_old[0]))
        return self._with_drivers(row) if support.knows_toolkit(self.result_of(row)) else row

    def summary(self, rows: Sequence[_Row], best: _Row) -> Support:
        with_driver = (row for row in rows if row.answer.driver)
        widest = min(with_driver, key=_surest_and_oldest, default=None)
        driver = widest.answer.driver if widest else None
        # What asks for the same driver on every GPU is told once.
        answers = (
            one._replace(limited_by=()) if one.status == "yes" and one.driver == driver else one
            for one in (row.answer for row in rows)
        )
        return Support(
            gpus=tuple(answers),
            driver=driver,
            limited_by=self._asking_for_driver(widest) if widest else (),
            unread=support.unread(self.result_of(best)),
            choices=self._choices(widest) if widest and self._candidates.installer_sees_gpu else (),
            has_gpu_code=any(support.gpu_packages(self.result_of(row)) or row.answer.driver for row in rows),
        )

    def _answer(self, architecture: Architecture, driver: Driver) -> GpuSupport:
        return support.answer(architecture.name, self._candidates.result(architecture, driver))

    def _newest_that_fares_best(self, architecture: Architecture, drivers: Sequence[Driver]) -> Driver:
        """Return the newest driver. Where the install depends on the driver, an older one may suit an older card."""
        tried = []
        for driver in self._with_other_installs(architecture, drivers):
            if support.has_outage(self._candidates.result(architecture, driver)):
                return driver
            tried.append((STATUSES.index(self._answer(architecture, driver).status), driver))
            if tried[-1][0] == 0:
                break
        return min(tried, key=lambda pair: pair[0])[1]

    def _with_other_installs(self, architecture: Architecture, drivers: Sequence[Driver]) -> Iterator[Driver]:
        """Yield the newest driver, and each older one of CUDA 11 or later that gets another install than the last."""
        yield drivers[0]
        for newer, older in zip(drivers, drivers[1:] if self._candidates.installer_sees_gpu else (), strict=False):
            if (older.cuda_major or 0) < cuda.MINOR_COMPATIBILITY_FROM:
                return
            if not self._candidates.installs_alike(architecture, older, newer):
                yield older

    def _count_serving(self, row: _Row, drivers: Sequence[Driver]) -> int:
        """Return how many of the drivers serve as well as the first, without a gap."""
        start = drivers.index(self._last_found) if self._last_found in drivers else 0
        vouching = (index for index in range(start, 0, -1) if self._vouches_for_newer(row, drivers[index]))
        count = next(vouching, 0) + 1
        while count < len(drivers) and self._serves(row, drivers[count]):
            count += 1
        return count

    def _vouches_for_newer(self, row: _Row, driver: Driver) -> bool:
        """Whether a driver serves, and so shows that all newer ones do.

        It does not show that if it gets other builds than they do, or if an image makes an exception for its branch.
        """
        if self._candidates.has_image and start_requirements.is_long_term(int(driver.branch or 0)):
            return False
        return self._candidates.installs_alike(row.architecture, driver, row.drivers[0]) and self._serves(row, driver)

    def _serves(self, row: _Row, driver: Driver) -> bool:
        if support.worse_in(self._candidates.result(row.architecture, driver), than=self.result_of(row)):
            return False
        return row.answer.status != "yes" or self._answer(row.architecture, driver).status == "yes"

    def _limited(self, row: _Row, too_old: Result) -> _Row:
        """Add what the next older driver runs into."""
        if support.has_outage(too_old):  # It might have served, so the oldest is not known.
            return _Row(row.architecture, support.answer(row.architecture.name, too_old), self._next_older(row))
        if row.answer.status == "yes":
            findings = support.worse_in(too_old, than=self.result_of(row))
            row = row._replace(answer=support.limited(row.answer, findings, too_old))
        return self._with_drivers(row)

    def _next_older(self, row: _Row) -> list[Driver]:
        """The driver before the oldest that serves, if the card has one."""
        drivers = supporting(row.architecture, self._candidates.drivers)
        return drivers[drivers.index(row.drivers[-1]) + 1 :][:1]

    def _with_drivers(self, row: _Row) -> _Row:
        newest, oldest = row.drivers[0], row.drivers[-1]
        last = newest.branch if newest != self._candidates.drivers[0] else None
        return row._replace(answer=row.answer._replace(driver=oldest.version, cuda=oldest.cuda, last_driver=last))

    def _asking_for_driver(self, row: _Row) -> tuple[str, ...]:
        for driver in self._next_older(row):
            too_old = self._candidates.result(row.architecture, driver)
            return support.at_fault(support.worse_in(too_old, than=self.result_of(row)), too_old)
        return ()

    def _choices(self, row: _Row) -> tuple[Choice, ...]:
        """Return the builds that each driver would get, if they differ, down to the oldest driver that serves."""
        drivers = self._candidates.drivers
        oldest_for: dict[tuple[str, ...], str] = {}
        for driver in drivers[: drivers.index(row.drivers[-1]) + 1]:
            environment, facts = self._candidates.install(row.architecture, driver)
            packages = support.gpu_packages(Result(machine=environment.machine, packages=facts.packages))
            if labels := tuple(f"{package.label} {package.build}".strip() for package in packages):
                oldest_for[labels] = driver.version or ""
        return tuple(Choice(driver, labels) for labels, driver in oldest_for.items()) if len(oldest_for) > 1 else ()
