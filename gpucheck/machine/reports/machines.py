"""Makes machines of a pasted text. What it does not tell is unknown, or is marked as assumed."""

import re
from dataclasses import replace

from gpucheck.data import cuda
from gpucheck.machine import values
from gpucheck.machine.reports import collect_env, pasted, smi_csv, smi_text
from gpucheck.machine.reports.told import Told
from gpucheck.model.machine import Gpu, Machine, Platform
from gpucheck.model.systems import start_requirements
from gpucheck.text import numbers

ASSUMED_PYTHON = "3.12"
_WITH_ARM_CPU = re.compile(r"\b(GH200|GB10|GB[23]00|Thor)\b")


def read(text: str, name: str) -> list[Machine]:
    """Return the machines in a text: none, one, or several whose reports contradict each other."""
    text = smi_text.without_xml(pasted.plain(text))
    pieces = [*collect_env.read(text), *smi_text.read(text), *smi_csv.read(text)]
    found = [told for told in _by_machine(pieces) if _is_machine(told)]
    names = [name] if len(found) == 1 else [f"{name} #{number}" for number in range(1, len(found) + 1)]
    return [_machine(told, name) for told, name in zip(found, names, strict=True)]


def _by_machine(pieces: list[Told]) -> list[Told]:
    """Join each piece to the nearest account before it that it does not contradict."""
    machines: list[Told] = []
    for piece in sorted(pieces, key=lambda piece: piece.position):
        agreeing = [index for index, known in enumerate(machines) if not known.contradicts(piece)]
        if agreeing:
            machines[agreeing[-1]] = machines[agreeing[-1]].joined(piece)
        else:
            machines.append(piece)
    return machines


def _is_machine(told: Told) -> bool:
    """A list of packages alone is none."""
    is_about_smi = told.is_failure or (bool(told.remarks) and told.packages is None)
    return is_about_smi or any((told.python, told.os, told.gpus, told.driver))


def _machine(told: Told, name: str) -> Machine:
    told = _with_compat(told)
    gpus = _gpus(told)
    if any(cuda.is_tegra(gpu.arch) or _WITH_ARM_CPU.search(gpu.name or "") for gpu in gpus or ()):
        told = told._replace(os=told.os or "linux", cpu=told.cpu or "aarch64")
    os = "linux" if told.wsl else told.os or "linux"
    has_glibc = os == "linux" and told.os_version is not None
    usual_cpu = "aarch64" if os == "macos" else "x86_64"
    platform = Platform(os=os, arch=told.cpu or usual_cpu, libc="glibc" if has_glibc else None, version=told.os_version)
    return Machine(
        name=name,
        python=values.python(told.python or ASSUMED_PYTHON, platform),
        platform=platform,
        gpus=gpus,
        driver=told.driver,
        cuda=told.cuda,
        rocm=told.rocm,
        wsl=bool(told.wsl),
        jetson=told.jetson,
        remarks=told.remarks,
        assumed=frozenset(part for part in ("python", "os", "cpu") if getattr(told, part) is None),
        listed=told.packages or (),
    )


def _with_compat(told: Told) -> Told:
    """An image's cuda-compat is a newer libcuda, which the driver's number does not show."""
    if not (told.started_cuda and told.driver and told.gpus) or told.os != "linux" or told.wsl:
        return told
    started, own = numbers(told.started_cuda), numbers(told.cuda or cuda.reported_by(told.driver) or "")
    is_served = numbers(told.driver)[0] in start_requirements.older_branches(started)
    is_data_centre = all(start_requirements.market_of(gpu) == "data_centre" for gpu in told.gpus)
    if not (is_served and is_data_centre and own[:1] < started[:1]):
        return told
    remark = f"Its torch has started CUDA {told.started_cuda}, so cuda-compat is taken to lift the driver."
    return told._replace(cuda=told.started_cuda, remarks=(*told.remarks, remark))


def _gpus(told: Told) -> tuple[Gpu, ...] | None:
    gpus = told.gpus
    if (told.driver or told.fault) and not any(gpu.vendor == "nvidia" for gpu in gpus or ()):
        gpus = gpus or (Gpu(vendor="nvidia"),)
    return gpus and tuple(replace(gpu, problem=told.fault) if gpu.vendor == "nvidia" else gpu for gpu in gpus)
