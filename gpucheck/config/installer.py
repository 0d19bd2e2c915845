"""Lays the options of a run, and then those in its files, over the installer's own configuration."""

from pathlib import Path
from typing import NamedTuple

from gpucheck.config.configuration import Configuration
from gpucheck.config.options import with_options
from gpucheck.model.machine import Machine
from gpucheck.model.request import Request
from gpucheck.model.sources import IndexPin, Sources
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table


class FromFiles(NamedTuple):
    """What the user's files say about the installer."""

    tool: str = "pip"
    project_folder: str | None = None
    direct: tuple[str, ...] = ()  # the names that the user asks for
    script: tuple[str, Table] | None = None  # its path and its `[tool.uv]`
    configuration: Configuration | None = None  # another tool's, in place of pip's or uv's
    verb: str = "install"  # pip's, which has a section of its own in pip's files


def load(request: Request, files: FromFiles, prefix: Path | None) -> Configuration:
    """Return the installer's configuration with the run's options. `prefix` is the target environment."""
    if files.configuration:
        own = files.configuration._replace(sources=_with_request(files.configuration.sources, request))
    elif (request.installer or files.tool).startswith("uv"):
        from gpucheck.config.uv import reader as uv_config

        own = uv_config.load(
            request,
            Path(files.project_folder) if files.project_folder else None,
            is_project=files.tool == "uv add",
            direct=files.direct,
            script=files.script,
        )
    else:
        from gpucheck.config import pip

        own = pip.load(request, prefix, files.verb)
        own = own._replace(sources=_with_request(own.sources, request))
    http = own.http._replace(
        offline=own.http.offline or request.offline,
        timeout=request.timeout or own.http.timeout,
        trusted_hosts=own.sources.trusted_hosts,
    )
    return own._replace(http=http)


def with_files(own: Configuration, options: tuple[tuple[str, str], ...], pins: tuple[IndexPin, ...]) -> Configuration:
    """Return a configuration with the options and the pins of the user's files."""
    if own.sources.resolver == "uv":
        from gpucheck.config.uv.file_options import with_file_options

        sources = with_file_options(own.sources, options)
    else:
        general = tuple(option for option in options if option[0] != "config-settings")
        sources = with_options(own.sources, options)._replace(options_in_files=general)
    sources = sources._replace(pins=pins, flat_indexes=sources.flat_indexes | {pin.url for pin in pins if pin.is_flat})
    return own._replace(sources=sources, http=own.http._replace(trusted_hosts=sources.trusted_hosts))


def on_machine(sources: Sources, machine: Machine) -> Sources:
    """Return the sources with the indexes that uv's `torch-backend` picks for PyTorch's packages on a machine."""
    if not sources.torch_backend or sources.torch.urls:
        return sources
    from gpucheck.config import torch_backend

    return sources._replace(torch=torch_backend.indexes(sources.torch_backend, sources.torch, machine))


def _with_request(sources: Sources, request: Request) -> Sources:
    sources = sources._replace(
        index_url=to_url(request.index_url) if request.index_url else sources.index_url,
        extra_index_urls=(*sources.extra_index_urls, *map(to_url, request.extra_index_url)),
        find_links=(*sources.find_links, *map(to_url, request.find_links)),
    )
    if request.no_build_isolation:
        sources = sources._replace(builds=sources.builds._replace(none_isolated=True))
    flags = {
        ("no-index", ""): request.no_index,
        ("no-deps", ""): request.no_deps,
        ("pre", ""): request.pre,
        ("only-binary", ":all:"): request.only_binary,
    }
    return with_options(sources, (option for option, is_set in flags.items() if is_set))
