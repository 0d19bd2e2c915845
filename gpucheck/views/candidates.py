"""Checks one plan on machines that differ only in GPU and driver, with as few installs as that takes."""

import re
from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from functools import cache

from gpucheck.data.architectures import Architecture
from gpucheck.evaluate import Evaluator, as_left_by, has_torch_backend, sees_gpu
from gpucheck.install.environment import Environment
from gpucheck.machine.given import GivenParts
from gpucheck.model.facts import Facts
from gpucheck.model.machine import Machine
from gpucheck.model.plan import Plan
from gpucheck.model.problems.systems import StartRequirement
from gpucheck.model.report import Result
from gpucheck.rules import support
from gpucheck.values import GpuArch
from gpucheck.views.drivers import Driver, every_driver

Install = tuple[Environment, Facts]


class Candidates:
    """The machines that `--gpu` and `--driver` would make of one machine."""

    def __init__(self, evaluator: Evaluator, plan: Plan, machine: Machine) -> None:
        self._evaluator = evaluator
        self._requiring_gpu = copy(evaluator)
        self._requiring_gpu.gate = evaluator.gate._replace(require_gpu=True)
        self._plan = plan
        rocm = machine.rocm if machine.name or "rocm" in machine.given else None  # This host's goes with its GPU.
        self._bare = replace(machine, gpus=None, cuda=None, driver=None, rocm=rocm, jetson=None, remarks=())
        self._results: dict[tuple[str, Driver], Result] = {}
        self._examined = cache(self._examine)
        self._outline = cache(lambda gpu, driver: _outline(self._examined(gpu, driver)))
        self.drivers = every_driver(self._bare)
        self.installer_sees_gpu = sees_gpu(plan)
        self.has_image = plan.sequence is not None and plan.sequence.has_image

    def result(self, architecture: Architecture, driver: Driver) -> Result:
        """Return what a check for that machine gives. To run on the CPU alone is an error, as under --require-gpu."""
        key = architecture.name, driver
        if key not in self._results:
            install = self.install(architecture, driver)
            result = self._judged(install, architecture.name, driver)
            # An image admits older drivers on data-centre cards alone, and a row has to hold for all its cards.
            depends_on_card = any(isinstance(finding.cause, StartRequirement) for finding in result.findings)
            for card in architecture.cards if depends_on_card and driver.version and result.passes else ():
                if support.worse_in(on_card := self._judged(install, card, driver), than=result):
                    result = on_card
            self._results[key] = result
        return self._results[key]

    def without_gpu(self, architecture: Architecture, driver: Driver) -> Machine:
        """Return what the machines have in common, with the Python and the system that one of them is left with."""
        environment, _ = self.install(architecture, driver)
        machine = replace(self._machine(None, Driver()), gpus=None, libraries=None)
        return as_left_by(environment, replace(machine, given=machine.given - {"gpu", "driver"}))

    def install(self, architecture: Architecture, driver: Driver) -> Install:
        """Return what the installer would leave. Most installers never look at the GPU, and so run once."""
        return self._examined(*self._installed_for(architecture, driver))

    def installs_alike(self, architecture: Architecture, one: Driver, other: Driver) -> bool:
        if not self.installer_sees_gpu:
            return True
        return len({self._outline(*self._installed_for(architecture, driver)) for driver in (one, other)}) == 1

    def installs_alike_on_all(self, vendor: str) -> bool:
        """Whether each of a vendor's cards gets the same install. conda tells only NVIDIA's apart."""
        return not self.installer_sees_gpu or (vendor == "amd" and not has_torch_backend(self._plan))

    def _installed_for(self, architecture: Architecture, driver: Driver) -> tuple[str | None, Driver]:
        """The GPU and driver whose install stands for these."""
        if not self.installer_sees_gpu or driver.version is None:
            is_like_any_amd = architecture.vendor == "amd" and self.installs_alike_on_all("amd")
            return "gfx942" if is_like_any_amd else architecture.name, driver
        for_any_card = self._newest_alike(None, driver)
        if _suits(self._examined(None, for_any_card)[0], GpuArch.parse(architecture.name)):
            return None, for_any_card
        return architecture.name, self._newest_alike(architecture.name, driver)

    def _judged(self, install: Install, gpu: str, driver: Driver) -> Result:
        machine = self._machine(gpu, driver)
        result = self._evaluator.judged(*install, machine)
        return self._requiring_gpu.judged(*install, machine) if support.leaves_gpu_idle(result) else result

    def _newest_alike(self, gpu: str | None, driver: Driver) -> Driver:
        """Return the newest driver that gets the same install as this one, so that the install is worked out once.

        A newer driver only adds to the builds on offer. If two drivers get the same install, so do all between them.
        """
        span = [one for one in self.drivers if one.cuda_major == driver.cuda_major]
        while self._outline(gpu, span[0]) != self._outline(gpu, span[-1]):
            newer, older = span[: len(span) // 2], span[len(span) // 2 :]
            span = newer if driver in newer else older
        return span[0]

    def _examine(self, gpu: str | None, driver: Driver) -> Install:
        return self._evaluator.examined(self._plan, self._machine(gpu, driver))

    def _machine(self, gpu: str | None, driver: Driver) -> Machine:
        options = self._evaluator.request._replace(gpu=(gpu,) if gpu else (), driver=driver.version, cuda=driver.cuda)
        return self._evaluator.as_installer_sees(GivenParts(options).applied_to(self._bare), self._plan)


def _outline(install: Install) -> Hashable:
    """Return a value by which to compare installs. It leaves out the driver's version, which problems quote."""
    environment, facts = install
    files = tuple((p.label, p.build, p.artifact and p.artifact.url) for p in environment.packages)
    return files, frozenset((type(problem), problem.package) for problem in facts.problems)


def _suits(environment: Environment, arch: GpuArch) -> bool:
    """Whether conda's `__cuda_arch` leaves a solution open to a card."""
    dependencies = (one for package in environment.packages for one in (*package.requires, *package.constrains))
    limits = [one for one in dependencies if one.name == "__cuda_arch"]
    are_floors = all(re.fullmatch(r"(>=[\d.]+)?", one.specifier) for one in limits)
    return are_floors and all(one.admitted.lowest <= divmod(arch.capability, 10) for one in limits)
