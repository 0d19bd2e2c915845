"""A machine as `--show-machine` prints it: one labelled fact to a paragraph."""

import shlex
from collections.abc import Iterator

from gpucheck.machine import machine_file
from gpucheck.model.machine import Machine
from gpucheck.model.toolchain import NO_NVCC, Toolchain
from gpucheck.report import wording
from gpucheck.report.as_text.layout import Layout, Line

_LABEL_WIDTH = 11


def lines(layout: Layout, machine: Machine) -> Iterator[Line]:
    """The facts that the machine has; the others are left out."""
    for label, text in _facts(machine).items():
        if text:
            yield from layout.paragraph(text, label.ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH)


def _facts(machine: Machine) -> dict[str, str | None]:
    platform = f"{machine.platform.label}, WSL" if machine.wsl else machine.platform.label
    return {
        "Name": machine.name,
        "Python": _marked(f"{machine.python.label} ({machine.python.abi})", machine, "python"),
        "Platform": _marked(platform, machine, "platform", "os", "cpu"),
        "Jetson": machine.jetson and f"L4T {machine.jetson}",
        "GPU": _marked(wording.gpus_text(machine), machine, "gpu"),
        "Problem": next((gpu.problem for gpu in machine.gpus or () if gpu.problem), None),
        "Driver": _marked(wording.driver_text(machine), machine, "driver"),
        "ROCm": machine.rocm and _marked(machine.rocm, machine, "rocm"),
        "Libraries": _libraries(machine),
        "libstdc++": " ".join(f"{family}_{version}" for family, version in machine.symbol_versions.items()),
        "Tools": " ".join(machine.tools or ()),
        **(_toolchain_facts(machine.toolchain) if machine.toolchain else {}),
        "Note": " ".join(machine.remarks),
    }


def _marked(text: str, machine: Machine, *parts: str) -> str:
    """The text, with "(given)" after it if an option replaced one of these parts of the machine."""
    is_given = machine.assumed.isdisjoint(parts) and not machine.given.isdisjoint(parts)
    return f"{text} (given)" if is_given else wording.marked(text, machine, *parts)


def _toolchain_facts(toolchain: Toolchain) -> dict[str, str | None]:
    nvcc = "none" if toolchain.nvcc == NO_NVCC else str(toolchain.nvcc or "")
    compilers = [toolchain.cc and f"{toolchain.cc} for nvcc", toolchain.cxx and f"{toolchain.cxx} for C++"]
    is_one = toolchain.cc is not None and toolchain.cc == toolchain.cxx
    return {
        "CUDA_HOME": toolchain.cuda_home,
        "nvcc": f"{nvcc}, and {toolchain.nvcc_on_path} on PATH" if toolchain.nvcc_on_path else nvcc,
        "Compiler": str(toolchain.cc) if is_one else ", ".join(filter(None, compilers)),
        "Variables": " ".join(f"{name}={shlex.quote(value)}" for name, value in toolchain.variables),
    }


def _libraries(machine: Machine) -> str:
    names = machine_file.recorded_libraries(machine)
    if names is None:
        return "unknown"
    return " ".join(names) or "none that matter"
