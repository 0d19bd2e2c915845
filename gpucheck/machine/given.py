"""The parts of a machine that options give, and the parts that follow from others."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from gpucheck.data import cuda
from gpucheck.machine import values
from gpucheck.model.machine import Gpu, Machine, Platform, Python
from gpucheck.model.request import Request

T = TypeVar("T")


class GivenParts:
    """The machine options of a request, checked before anything is detected. None is an option left out."""

    def __init__(self, request: Request) -> None:
        self.platform = _option("--platform", request.platform, values.platform)
        self.gpus = _gpus(request.gpu)
        _check_not_swapped(request)
        self.cuda = _option("--cuda", request.cuda, values.cuda_version)
        self.driver = _option("--driver", request.driver, values.driver_version)
        self.rocm = _option("--rocm", request.rocm, values.rocm_version)
        # --python is either a version or the path of an interpreter.
        is_version = request.python is not None and values.is_python_version(request.python)
        self.python_version = request.python if is_version else None
        self.python_path = None if is_version else request.python

    @property
    def has_driver(self) -> bool:
        return bool(self.cuda or self.driver)

    @property
    def hides_libraries(self) -> bool:
        """Whether the options describe a system whose libraries are not the detected or saved ones."""
        return bool(self.gpus is not None or self.has_driver or self.rocm or self.platform)

    @property
    def replaces_nvidia(self) -> bool:
        """Whether nothing that the NVIDIA driver could say would be kept."""
        return self.gpus is not None and (self.has_driver or all(gpu.vendor != "nvidia" for gpu in self.gpus))

    @property
    def names(self) -> frozenset[str]:
        """The parts that are given, as `Machine.given` names them."""
        parts = {
            "python": self.python_version or self.python_path,
            "platform": self.platform,
            "gpu": self.gpus is not None,
            "driver": self.has_driver,
            "rocm": self.rocm,
        }
        return frozenset(name for name, is_given in parts.items() if is_given)

    def python(self, platform: Platform) -> Python | None:
        """The Python that is given as a version, as it is built for this platform."""
        return _option("--python", self.python_version, lambda text: values.python(text, platform))

    def applied_to(self, machine: Machine) -> Machine:
        """The machine with the given GPUs, driver and ROCm, and with what follows from them."""
        if self.gpus is not None:
            machine = replace(machine, gpus=self.gpus, remarks=())
            if not machine.gpus_of("nvidia"):
                machine = replace(machine, cuda=None, driver=None)
        if self.has_driver:
            machine = self._with_driver(machine)
        if self.rocm:
            machine = replace(machine, rocm=self.rocm)
        if self.hides_libraries:
            machine = replace(
                machine, libraries=None, library_path=(), library_folders={}, all_libraries=False, symbol_versions={}
            )
        return _with_implied_cuda(_with_implied_gpu(replace(machine, given=self.names)))

    def _with_driver(self, machine: Machine) -> Machine:
        """A given driver works, and stands for an NVIDIA card unless the cards are given too."""
        cards = tuple(replace(gpu, problem=None) if gpu.vendor == "nvidia" else gpu for gpu in machine.gpus or ())
        if self.gpus is None and not machine.gpus_of("nvidia"):
            cards += (Gpu(vendor="nvidia"),)
        return replace(machine, gpus=cards, cuda=self.cuda, driver=self.driver, remarks=())


def _check_not_swapped(request: Request) -> None:
    """nvidia-smi prints the two versions side by side."""
    if re.fullmatch(r"([7-9]|1\d)(\.\d){0,2}", request.driver or "", re.ASCII):
        hint = "expected an NVIDIA driver version such as 580.65; for a CUDA version, use --cuda"
        raise values.BadValue("--driver", f"{request.driver}: {hint}")
    if re.fullmatch(r"[3-9]\d\d(\.\d{1,4}){0,2}", request.cuda or "", re.ASCII):
        hint = "expected a CUDA version such as 12.4; for a driver version, use --driver"
        raise values.BadValue("--cuda", f"{request.cuda}: {hint}")


def _with_implied_gpu(machine: Machine) -> Machine:
    """A driver implies an NVIDIA card, unless detection remarked that it could not tell. A Mac's CPU tells its GPU."""
    if machine.gpus is None and (machine.cuda or machine.driver) and not machine.remarks:
        return replace(machine, gpus=(Gpu(vendor="nvidia"),))
    if machine.platform.os == "macos" and not machine.gpus and "gpu" not in machine.given:
        is_apple_silicon = machine.platform.arch == "aarch64"
        return replace(machine, gpus=(Gpu(vendor="apple", name="Apple silicon"),) if is_apple_silicon else ())
    return machine


def _with_implied_cuda(machine: Machine) -> Machine:
    """The driver's version tells its CUDA. A Jetson's driver has numbers of its own, so there the release does."""
    if machine.cuda:
        return machine
    if machine.jetson:
        return replace(machine, cuda=cuda.of_jetson(machine.jetson)) if machine.gpus_of("nvidia") else machine
    if machine.driver and not any(cuda.is_tegra(gpu.arch) for gpu in machine.gpus or ()):
        return replace(machine, cuda=cuda.reported_by(machine.driver))
    return machine


def _gpus(options: Sequence[str]) -> tuple[Gpu, ...] | None:
    if not options:
        return None
    named = [part for text in options for part in values.gpu_list(text)]
    cards = [text for text in named if text.strip().lower() != "none"]
    if cards and len(cards) < len(named):
        raise values.BadValue("--gpu", "none cannot be combined with a GPU")
    return tuple(_value("--gpu", text, values.gpu) for text in cards)


def _option(name: str, text: str | None, read: Callable[[str], T]) -> T | None:
    return None if text is None else _value(name, text, read)


def _value(name: str, text: str, read: Callable[[str], T]) -> T:
    try:
        return read(text)
    except ValueError as error:
        raise values.BadValue(name, f"{text or repr(text)}: {error}") from None
