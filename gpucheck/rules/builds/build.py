"""One build on one machine: what it would compile, and with which tools."""

import re
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from gpucheck.data import builds as tables
from gpucheck.model.finding import Code
from gpucheck.model.machine import Machine
from gpucheck.model.need import Runtime
from gpucheck.model.problems.pypi import SdistChosen
from gpucheck.model.source_build import BuildSetting, Recipe
from gpucheck.model.toolchain import NO_NVCC, Toolchain
from gpucheck.rules.builds.setup_py.trace import Surroundings, Trace, trace
from gpucheck.values import Release

_CMAKE_VARIABLES = ("CMAKE_ARGS", "SKBUILD_CMAKE_ARGS", "SKBUILD_CMAKE_DEFINE")


class Fault(NamedTuple):
    """A reason why a build would fail."""

    kind: str  # tells the faults of one build apart
    reason: str
    remedy: str = ""
    is_certain: bool = True
    code: Code = Code.BUILD_TOOLCHAIN
    outcome: str = ""  # what the user would see, where that is not a failed build


class NvccUse(Enum):
    """Whether compiling a package calls nvcc."""

    NO = auto()
    UNKNOWN = auto()  # Nothing but its files could tell.
    MAYBE = auto()
    AT_RUN_TIME = auto()
    SURELY = auto()


def _tools_in_use(machine: Machine, setting: BuildSetting) -> tuple[tuple[str, ...] | None, Toolchain]:
    """What is known of the machine's tools says nothing of those that the install brings, or points to."""
    if setting.brings_tools:
        return None, Toolchain()
    tools, toolchain = machine.tools, machine.toolchain or Toolchain()
    if setting.names_toolkit:
        tools, toolchain = None, Toolchain(cc=toolchain.cc, cxx=toolchain.cxx, glibc=toolchain.glibc)
    if setting.names_compiler:
        has_nvcc = tools is None or "nvcc" in tools
        tools, toolchain = None, toolchain._replace(cc=None, cxx=None, nvcc=toolchain.nvcc if has_nvcc else NO_NVCC)
    return tools, toolchain


class Build:
    """What the checks are asked about."""

    def __init__(self, problem: SdistChosen, machine: Machine) -> None:
        self.name = problem.package or ""
        self.machine = machine
        self.recipe = problem.recipe or Recipe()
        self.setting = problem.setting or BuildSetting()
        self.torch = self.setting.torch
        self.known = tables.known(self.name, self.setting.version)
        self.tools, self.toolchain = _tools_in_use(machine, self.setting)

    @property
    def is_absence_certain(self) -> bool:
        """Options can put another GPU into this host. The machine that has that GPU may have more tools."""
        return self.machine.detect_toolchain is None or self.machine.given.isdisjoint({"gpu", "driver", "rocm"})

    @cached_property
    def variables(self) -> Mapping[str, str | None]:
        """A machine file has its own, and a bug report none. Otherwise they are set where gpucheck runs."""
        machine, usual = self.machine, self.setting.variables
        is_elsewhere = machine.detect_toolchain is None and not self.setting.is_in_image
        if is_elsewhere and (machine.toolchain or machine.listed is not None):
            usual = machine.toolchain.variables if machine.toolchain else ()
        return {**dict(usual), **dict(self.setting.added_variables)}

    @cached_property
    def stops_without_torch(self) -> bool:
        """Whether its setup.py surely stops for want of torch, where that may be absent."""

        def stop(*, has_torch: bool) -> tuple[str, str] | None:
            raised = trace(self.recipe.setup_py, self._surroundings(has_torch)).stop
            return (raised.kind, raised.message) if raised else None

        return self.setting.has_torch is not True and stop(has_torch=False) not in (None, stop(has_torch=True))

    @cached_property
    def surroundings(self) -> Surroundings:
        """A missing torch is a fault of its own. It is put in place here, so that it hides no other."""
        has_torch = self.setting.has_torch
        is_assumed = has_torch is None and self.setting.is_isolated is False and self.torch is not None
        return self._surroundings(True if is_assumed or self.stops_without_torch else has_torch)

    def _surroundings(self, has_torch: bool | None) -> Surroundings:
        nvcc = self._nvcc_of_torch
        has_nvcc = None if nvcc is None else nvcc != NO_NVCC
        has_home = bool(self.toolchain.cuda_home) or has_nvcc
        machine = replace(self.machine, gpus=()) if self.setting.is_in_image else self.machine
        return Surroundings(machine, self.variables, has_torch, self.torch, nvcc, has_home)

    @cached_property
    def trace(self) -> Trace:
        return trace(self.recipe.setup_py, self.surroundings)

    @property
    def _nvcc_of_torch(self) -> Release | None:
        return (
            NO_NVCC
            if self.tools is not None and "nvcc" not in self.tools and not self.toolchain.nvcc
            else self.toolchain.nvcc
        )

    @property
    def nvcc(self) -> Release | None:
        """The one that this build would call: NO_NVCC if there is none, None if that is unknown."""
        return (self.toolchain.nvcc_on_path if self.looks_on_path else None) or self._nvcc_of_torch

    @property
    def looks_on_path(self) -> bool:
        """Whether it finds nvcc by other means than torch's."""
        return self.uses_cmake or (self.trace.calls_nvcc_itself and not self.trace.cuda_extensions)

    @property
    def uses_cmake(self) -> bool:
        return self.recipe.cmake_needs_cuda or bool(self.cmake_options)

    @property
    def cmake_options(self) -> Mapping[str, str]:
        """By vendor, the option that turns the GPU on."""
        option = self.recipe.cmake_gpu_option
        return self.known.cmake_options or ({"nvidia": option} if option else {})

    @cached_property
    def cmake_arguments(self) -> str:
        return " ".join([*(self.variables.get(name) or "" for name in _CMAKE_VARIABLES), *self.setting.config_settings])

    def is_on(self, option: str) -> bool:
        """Whether a CMake option, which may be a pattern, is given as true."""
        given = re.finditer(rf"(?:{option})(?::BOOL)?=['\"]?(?P<value>\w+)", self.cmake_arguments)
        last = {match[0].partition("=")[0]: match["value"].lower() for match in given}
        return any(value in ("on", "1", "true", "yes", "y") for value in last.values())

    @cached_property
    def nvcc_use(self) -> NvccUse:
        if self.uses_cmake:
            is_on = self.recipe.cmake_needs_cuda or self.is_on(self.cmake_options["nvidia"])
            return NvccUse.SURELY if is_on else NvccUse.NO
        if self.is_for_rocm:
            return NvccUse.NO
        if self.known.compiles_at_run_time:
            return NvccUse.SURELY if self._precompiles else NvccUse.AT_RUN_TIME
        if self.trace.calls_nvcc_itself:
            return NvccUse.SURELY
        with_kernels = [one for one in self.trace.cuda_extensions if one.may_have_kernels]
        if with_kernels:
            return NvccUse.SURELY if any(one.is_surely_built for one in with_kernels) else NvccUse.MAYBE
        return NvccUse.NO if self.trace.is_complete and self.trace.extensions else NvccUse.UNKNOWN

    @property
    def _precompiles(self) -> bool:
        switches = [value for name, value in self.variables.items() if re.fullmatch(self.known.precompiles_with, name)]
        return "1" in switches or (self.machine.platform.os == self.known.precompiles_on and not switches)

    @property
    def is_for_rocm(self) -> bool:
        if self.torch and self.torch.runtime:
            return self.torch.runtime is Runtime.ROCM
        return bool(self.machine.gpus_of("amd")) and not self.machine.gpus_of("nvidia")

    @property
    def is_against_torch(self) -> bool:
        return bool(self.trace.extensions) or self.known.compiles_at_run_time

    @property
    def torch_label(self) -> str:
        """The torch of this build, and where it comes from if the user would not expect it."""
        label = f"torch {self.torch.version}" if self.torch else "torch"
        return f"{label} of its isolated build" if self.setting.is_isolated and self.setting.has_torch else label
