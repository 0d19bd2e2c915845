"""Which device code runs on which GPU."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from gpucheck.data import cuda, gpus
from gpucheck.model.gpu_code import CodeGroup, Target
from gpucheck.text import numbers


class Fit(IntEnum):
    NONE = 0
    PTX_TOO_NEW = 1
    DOUBTFUL = 2  # reported to work, against the documented rule
    RUNS = 3


class Device(NamedTuple):
    arch: str
    ptx_isa: tuple[int, ...] | None = None  # the newest that its driver compiles; None if unknown
    toolkit: tuple[int, ...] = ()  # of the build


def fit(target: Target, device: Device) -> Fit:
    if device.arch.startswith("gfx"):
        runs = target.name in (device.arch, "amdgcnspirv") or device.arch in gpus.covered_by_generic(target.name)
        return Fit.RUNS if runs else Fit.NONE
    gpu, built = Target(device.arch).number, target.number
    if {gpu, built} <= set(cuda.tegra()["same_chip"]):
        built = gpu
    same_family = built // 10 == gpu // 10 and built <= gpu
    if not built or (target.suffix == "a" and built != gpu) or (target.suffix == "f" and not same_family):
        return Fit.NONE
    if target.is_ptx:
        too_new = device.ptx_isa is not None and target.isa > device.ptx_isa
        return Fit.NONE if built > gpu else Fit.PTX_TOO_NEW if too_new else Fit.RUNS
    if not same_family:
        return Fit.NONE
    if built == gpu or not {gpu, built} & set(cuda.tegra()["own_cubin"]):
        return Fit.RUNS
    orin = cuda.tegra()["orin"]
    since = numbers(orin["takes_desktop_cubins_from"])
    if gpu != orin["capability"] or device.toolkit[:1] < since[:1]:
        return Fit.NONE
    return Fit.RUNS if device.toolkit >= since else Fit.DOUBTFUL


def deciding_groups(code: Iterable[CodeGroup]) -> list[CodeGroup]:
    """Containers for one special GPU sit beside general ones, and are used on that GPU alone."""
    groups = list(code)
    return [group for group in groups if group.is_general] or groups


def tally(code: Iterable[CodeGroup], device: Device) -> dict[Fit, int]:
    """How many of the deciding containers fit in each way."""
    counts = dict.fromkeys(Fit, 0)
    for group in deciding_groups(code):
        counts[max(fit(target, device) for target in group.targets)] += group.containers
    return counts


def summary(code: Iterable[CodeGroup]) -> str:
    """`sm_75 80 86, PTX 86`, or `gfx908 90a`: what most of the deciding containers hold."""
    targets = max(deciding_groups(code), key=lambda group: group.containers).targets
    families = {"sm_": "sm_", "compute_": "PTX ", "gfx": "gfx", "amdgcn": "amdgcn"}
    parts = (
        (shown, dict.fromkeys(t.name.removeprefix(prefix) for t in targets if t.name.startswith(prefix)))
        for prefix, shown in families.items()
    )
    return ", ".join(shown + " ".join(names) for shown, names in parts if names)
