"""A machine as `--show-machine` prints it: one labelled fact to a paragraph."""

from collections.abc import Iterator

from gpucheck.machine import machine_file
from gpucheck.model.machine import Machine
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
        "Python": wording.marked(f"{machine.python.label} ({machine.python.abi})", machine, "python"),
        "Platform": wording.marked(platform, machine, "platform"),
        "Jetson": machine.jetson and f"L4T {machine.jetson}",
        "GPU": wording.marked(wording.gpus_text(machine), machine, "gpu"),
        "Problem": next((gpu.problem for gpu in machine.gpus or () if gpu.problem), None),
        "Driver": wording.marked(wording.driver_text(machine), machine, "driver"),
        "ROCm": machine.rocm and wording.marked(machine.rocm, machine, "rocm"),
        "Libraries": _libraries(machine),
        "libstdc++": " ".join(f"{family}_{version}" for family, version in machine.symbol_versions.items()),
        "Tools": " ".join(machine.tools or ()),
        "Note": " ".join(machine.remarks),
    }


def _libraries(machine: Machine) -> str:
    names = machine_file.recorded_libraries(machine)
    if names is None:
        return "unknown"
    return " ".join(names) or "none that matter"
