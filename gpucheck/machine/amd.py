"""Detects AMD GPUs through the kernel's KFD topology, which needs no ROCm install."""

import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from gpucheck.data import gpus
from gpucheck.machine import process
from gpucheck.machine.host import Detected, Host
from gpucheck.model.machine import Gpu

_AMD_VENDOR_ID = 0x1002


def detect(host: Host) -> Detected:
    """The host's AMD GPUs as the ROCm runtime would see them, and its ROCm."""
    rocm = rocm_version(host)
    nodes = _gpu_nodes(host)
    if not nodes:
        return Detected(_without_kfd(host), rocm=rocm)
    if not host.find("dev/kfd"):
        return Detected(rocm=rocm, remarks=("The host has an AMD GPU, but there is no /dev/kfd here.",))
    found, remarks = [], []
    for number, node in nodes.items():
        if card := _card(host, node):
            gpu, remark = _with_override(host, number, card)
            found.append(gpu)
            remarks.append(remark)
    found, remark = _after_masks(host, found)
    return Detected(tuple(found), rocm=rocm, remarks=tuple(dict.fromkeys(filter(None, [*remarks, remark]))))


def _card(host: Host, node: dict[str, int]) -> Gpu | None:
    """The GPU of a KFD node; None if it is one of its host's that a container was not given."""
    render_node = host.root / f"dev/dri/renderD{node.get('drm_render_minor')}"
    if "drm_render_minor" in node and host.find("dev/dri/renderD*") and not render_node.exists():
        return None
    version = node.get("gfx_target_version", 0)
    gpu = _gpu(_gfx(version // 10000, version // 100 % 100, version % 100) if version else None)
    if all(_opens(device) for device in (host.root / "dev/kfd", render_node) if device.exists()):
        return gpu
    return replace(gpu, problem="this user may not open /dev/kfd and /dev/dri; join the render group")


def _with_override(host: Host, node_number: str, gpu: Gpu) -> tuple[Gpu, str | None]:
    """The GPU as HSA_OVERRIDE_GFX_VERSION presents it, and a remark if that sets its architecture."""
    override = host.env.get(f"HSA_OVERRIDE_GFX_VERSION_{node_number}") or host.env.get("HSA_OVERRIDE_GFX_VERSION")
    if not override:
        return gpu, None
    parts = re.fullmatch(r"(\d{1,2})\.(\d{1,2})\.(\d{1,2})", override.strip())
    if not parts:
        return replace(gpu, problem=f"HSA_OVERRIDE_GFX_VERSION={override} is not three numbers, like 11.0.0"), None
    arch = _gfx(*map(int, parts.groups()))
    return replace(gpu, arch=arch), f"HSA_OVERRIDE_GFX_VERSION makes {gpu.arch or 'the AMD GPU'} count as {arch}."


def _after_masks(host: Host, found: list[Gpu]) -> tuple[list[Gpu], str | None]:
    """The GPUs that the *_VISIBLE_DEVICES variables leave, and a remark if one of them hides all."""
    # HIP applies its own mask, or else CUDA's, to what the runtime's mask leaves.
    hip_mask = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in host.env else "CUDA_VISIBLE_DEVICES"
    for variable in ("ROCR_VISIBLE_DEVICES", hip_mask):
        if found and variable in host.env:
            found = _visible(found, host.env[variable])
            if not found:
                return [], f"{variable}={host.env[variable]} hides every AMD GPU."
    return found, None


def _gpu_nodes(host: Host) -> dict[str, dict[str, int]]:
    """The properties of each KFD node that is an AMD GPU, by the node's number."""
    nodes = {}
    for path in host.find("sys/class/kfd/kfd/topology/nodes/*/properties"):
        node = {key: int(value) for key, value in re.findall(r"^(\w+) (\d+)", host.text(path), re.MULTILINE)}
        if node.get("simd_count") and node.get("vendor_id", _AMD_VENDOR_ID) == _AMD_VENDOR_ID:
            nodes[path.parent.name] = node
    return nodes


def _without_kfd(host: Host) -> tuple[Gpu, ...]:
    """The GPUs of a host without a KFD tree. On Linux, such a card has no compute driver."""
    if host.is_wsl or sys.platform == "win32":
        return _on_windows(host)
    if host.has_pci_gpu("amd") and not host.is_container:
        return (Gpu(vendor="amd", problem="the amdgpu kernel driver offers no compute device (/dev/kfd)"),)
    return ()


def _on_windows(host: Host) -> tuple[Gpu, ...]:
    """The GPUs that ROCm's tools list, else one of unknown architecture if the HIP driver is installed."""
    folders = os.pathsep.join([host.env.get("PATH", ""), *(str(root / "bin") for root in rocm_roots(host))])
    for name in ("rocminfo", "hipInfo"):
        program = shutil.which(name, path=folders)
        outcome = process.run([program], host.driver_timeout, host.env) if program else None
        if outcome and (arches := re.findall(r"Name: +(gfx[0-9a-f]+)\b(?!-)", outcome.output)):
            return tuple(map(_gpu, arches))
    system = Path(host.env.get("SYSTEMROOT", "C:/Windows"), "System32")
    return (_gpu(None),) if any(system.glob("amdhip64*.dll")) else ()


def _gpu(arch: str | None) -> Gpu:
    return Gpu(vendor="amd", arch=arch, integrated=gpus.is_integrated_amd(arch or ""))


def _gfx(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def _opens(device: Path) -> bool:
    return os.access(device, os.R_OK | os.W_OK)


def _visible(found: list[Gpu], mask: str) -> list[Gpu]:
    if "GPU-" in mask:
        return found  # UUIDs are not compared, so no card is ruled out.
    chosen = []
    for item in map(str.strip, mask.split(",")):
        if not item.isdecimal() or int(item) >= len(found):
            break
        chosen.append(found[int(item)])
    return chosen


def rocm_roots(host: Host) -> list[Path]:
    """The folders where ROCm may be installed, the one that the user named first."""
    named = [Path(host.env[name]) for name in ("ROCM_PATH", "HIP_PATH") if host.env.get(name)]
    roots = named + (host.find("opt/rocm") or host.find("opt/rocm-*")[-1:])
    return [folder for root in roots for folder in (root, root / "core")]


def rocm_version(host: Host) -> str | None:
    """The version of the system's ROCm, if it has one."""
    texts = (host.text(root / ".info/version") for root in rocm_roots(host))
    return next((match[0] for text in texts if (match := re.match(r"\d+\.\d+(\.\d+)?", text))), None)
