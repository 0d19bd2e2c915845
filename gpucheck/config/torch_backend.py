"""uv's `torch-backend`: which of PyTorch's indexes it asks on a machine, and for which packages."""

import re
from collections.abc import Container
from typing import Any

from gpucheck.config import viewpoint
from gpucheck.data.packages import pytorch_index
from gpucheck.data.tables import table
from gpucheck.errors import InputError
from gpucheck.model.machine import Machine
from gpucheck.model.sources import TorchIndexes
from gpucheck.text import clip, numbers


def checked(backend: object) -> str:
    """Return a backend's name. Its form is checked, and not the list, to which each release of uv adds."""
    if not re.fullmatch(r"auto|cpu|xpu|cu\d{2,3}|rocm\d+(\.\d+){1,2}", str(backend)):
        raise InputError(f"uv's torch-backend is {clip(str(backend))}; expected auto, cpu, xpu or the like of cu128")
    return str(backend)


def unchosen() -> TorchIndexes:
    """Return what is known before the machine is: the packages, and what uv's variables say of the GPU."""
    facts = table("installers")["torch_backend"]
    return TorchIndexes(
        packages=frozenset(facts["tied"] + facts["untied"]),
        stated_driver=viewpoint.variable("UV_CUDA_DRIVER_VERSION"),
        stated_amd_gpu=viewpoint.variable("UV_AMD_GPU_ARCHITECTURE"),
        sees_gpu=viewpoint.current().is_host,
    )


def indexes(backend: str, torch: TorchIndexes, machine: Machine) -> TorchIndexes:
    facts = table("installers")["torch_backend"]
    backends = [backend] if backend != "auto" else _automatic(facts, torch, machine)
    has_choice_of_cuda = backend == "auto" and backends[0].startswith("cu")
    knows_driver = bool(torch.stated_driver or machine.driver or machine.cuda)
    return torch._replace(
        urls=tuple(f"{pytorch_index()['url']}/{name}" for name in backends),
        tied=frozenset(facts["tied"] if has_choice_of_cuda else ()),
        assumes_driver=has_choice_of_cuda and not knows_driver,
    )


def _automatic(facts: dict[str, Any], torch: TorchIndexes, machine: Machine) -> list[str]:
    """uv goes by NVIDIA's driver alone, whatever the card, and by an AMD card alone, whatever its driver."""
    system = machine.platform.os
    driver, amd = torch.stated_driver, torch.stated_amd_gpu
    if system not in ("linux", "windows") or not (torch.sees_gpu or driver or amd):
        return ["cpu"]
    if driver or (machine.gpus_of("nvidia") and not amd):
        rows = (row for row in facts["cuda"] if _runs(row, driver or machine.driver, machine))
        return [*(name for row in rows for name in row["backends"]), "cpu"]
    present = {amd} if amd else {gpu.arch for gpu in machine.gpus or ()}
    if system == "linux" and (for_amd := _rocm_backends(facts, present)):
        return for_amd
    return ["xpu" if machine.gpus_of("intel") else "cpu"]


def _rocm_backends(facts: dict[str, Any], present: Container[str | None]) -> list[str]:
    """The backends that uv tries for these architectures, the newest first; none if it knows none of them."""
    row = next((row for arch, row in facts["amd"].items() if arch in present), None)
    if not row:
        return []
    newer = facts["rocm"][: facts["rocm"].index(row["oldest"]) + 1]
    return [*(name for name in newer if name != row.get("but")), "cpu"]


def _runs(row: dict[str, Any], driver: str | None, machine: Machine) -> bool:
    """Whether the driver meets a row's floor. One that is not known is taken to."""
    if version := numbers(driver or ""):
        return version >= numbers(row[machine.platform.os])[: len(version)]
    if cuda := numbers(machine.cuda or ""):
        oldest = row["backends"][-1]
        return (*cuda, 0)[:2] >= (int(oldest[2:-1]), int(oldest[-1]))
    return True
