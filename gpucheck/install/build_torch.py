"""Describes a torch as a build of an extension would see it. No binary is read for that."""

import re
from dataclasses import replace
from pathlib import Path

from gpucheck.data.packages import pypi_name
from gpucheck.evidence.needs import needs_of
from gpucheck.folders import text_or_empty
from gpucheck.install.environment import Environment
from gpucheck.model.markers import Markers
from gpucheck.model.need import Runtime, backend
from gpucheck.model.package import Package, by_name
from gpucheck.model.source_build import BuildTorch
from gpucheck.rules.torch_extensions import abi_of
from gpucheck.values import Release

_STATED = re.compile(r"^(cuda|hip)\b[^=\n]*= *(?:None|['\"](\d[\d.]*))", re.MULTILINE)


def torch_of(environment: Environment) -> BuildTorch | None:
    """Return the torch that earlier steps have put in place, or else the installed one."""
    torch = next((one for one in environment.packages if pypi_name(one.name) == "torch" and one.fits), None)
    on_disk = environment.on_disk
    if torch is None and on_disk and on_disk.candidate("torch"):
        installed = on_disk.packages(Markers(environment.machine), {})
        torch = next((one for one in installed if pypi_name(one.name) == "torch"), None)
    return described(torch, environment) if torch else None


def described(torch: Package, environment: Environment) -> BuildTorch:
    platform = environment.machine.platform
    needs = needs_of(torch, platform, by_name(environment.packages))
    built_for = backend(needs)
    found = BuildTorch(torch.version, abi=abi_of(replace(torch, needs=needs, installed=False), platform))
    if built_for and built_for.is_certain:
        found = found._replace(runtime=built_for.runtime, runtime_version=built_for.version)
    return _as_on_disk(found, Path(torch.root, "torch")) if torch.installed and torch.root else found


def _as_on_disk(torch: BuildTorch, folder: Path) -> BuildTorch:
    """An installed torch spells out what `torch.version` gives, and its ABI."""
    stated = dict(_STATED.findall(text_or_empty(folder / "version.py")))
    if stated.get("hip") or stated.get("cuda"):
        runtime, version = (Runtime.ROCM, stated["hip"]) if stated.get("hip") else (Runtime.CUDA, stated["cuda"])
        torch = torch._replace(runtime=runtime, runtime_version=Release.parse(version).series)
    elif "cuda" in stated:
        torch = torch._replace(runtime=Runtime.CPU, runtime_version=Release())
    abi = re.search(r"_GLIBCXX_USE_CXX11_ABI=([01])", text_or_empty(folder / "share/cmake/Torch/TorchConfig.cmake"))
    if abi is None:
        return torch
    return torch._replace(abi="new" if abi[1] == "1" else "old")
