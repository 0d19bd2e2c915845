"""Lays the options of a run, and then those in its files, over the installer's own configuration."""

from pathlib import Path
from typing import NamedTuple

from gpucheck.data.packages import pytorch_index
from gpucheck.model.machine import Machine
from gpucheck.model.request import Installer, Request
from gpucheck.model.sources import IndexPin, Limits, Sources
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import to_url
from gpucheck.text import numbers


class Configuration(NamedTuple):
    installer: Installer
    sources: Sources
    settings: HttpSettings
    limits: Limits


class FromFiles(NamedTuple):
    """What the user's files say about the installer and its indexes."""

    tool: str = "pip"
    project_folder: str | None = None
    direct: tuple[str, ...] = ()  # the names that the user asks for
    index_options: tuple[tuple[str, str], ...] = ()
    pins: tuple[IndexPin, ...] = ()


def load(request: Request, files: FromFiles, prefix: Path | None) -> Configuration:
    installer: Installer = request.installer or ("uv" if files.tool.startswith("uv") else "pip")
    if installer == "uv":
        from gpucheck.config import uv

        folder = Path(files.project_folder or "")
        sources, settings, limits = uv.load(folder, is_project=files.tool == "uv add", direct=files.direct)
    else:
        from gpucheck.config import pip

        sources, settings, limits = pip.load(prefix)
    if request.index_url:
        sources.index_url = to_url(request.index_url)
    sources.extra_index_urls[:0] = map(to_url, request.extra_index_url)
    sources.find_links += map(to_url, request.find_links)
    for option, is_set in (("no-index", request.no_index), ("pre", request.pre), ("only-binary", request.only_binary)):
        if is_set:
            sources.apply(option, ":all:")
    for option, value in files.index_options:
        if option == "index-url" and installer == "uv":
            # Unlike pip, uv keeps the extra indexes, and lets its command line overrule a file.
            sources.index_url = sources.index_url if request.index_url else value
        else:
            sources.apply(option, value)
    sources.pins += files.pins
    sources.options_in_files = files.index_options
    sources.no_deps |= request.no_deps
    settings = settings._replace(
        offline=settings.offline or request.offline,
        timeout=request.timeout or settings.timeout,
        trusted_hosts=tuple(sources.trusted_hosts),
    )
    return Configuration(installer, sources, settings, limits)


def torch_pins(backend: str, machine: Machine) -> list[IndexPin]:
    """What `UV_TORCH_BACKEND` does. `auto` goes by the driver alone, as uv does."""
    facts = pytorch_index()
    if backend == "auto":
        builds = [build for row in facts["builds"].values() for build in row]
        driver = numbers(machine.cuda or "") if machine.gpus_of("nvidia") else ()
        fitting = [b for b in builds if b.startswith("cu") and driver and int(b[2:4]) <= driver[0]]
        rocm = [b for b in builds if b.startswith("rocm") and machine.gpus_of("amd")]
        backend = max(fitting, default=None) or next(iter(rocm), "cpu")
    return [IndexPin(name, f"{facts['url']}/{backend}") for name in facts["packages"]]
