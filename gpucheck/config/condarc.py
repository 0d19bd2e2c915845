"""conda's configuration: `.condarc` files, weakest first, then its variables."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpucheck.errors import InputError
from gpucheck.machine import values
from gpucheck.model.machine import Gpu, Machine
from gpucheck.parsing import as_text, as_texts, expecting, parse_yaml, read_text
from gpucheck.text import numbers


@dataclass(slots=True, kw_only=True)
class CondaConfig:
    channels: list[str] = field(default_factory=list)
    alias: str | None = None
    custom: dict[str, str] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)  # `defaults` is one
    priority: str = "flexible"
    pinned: list[str] = field(default_factory=list)
    offline: bool = False
    variables: dict[str, str] = field(default_factory=dict)  # how rattler learns of proxies and certificates
    overrides: dict[str, str] = field(default_factory=dict)  # by virtual package, without its underscores


def load() -> CondaConfig:
    config = CondaConfig()
    for path in _files():
        with expecting(path, ".condarc"):
            _apply(config, parse_yaml(read_text(path), str(path)) or {})
    env = os.environ
    config.channels[:0] = env.get("CONDA_CHANNELS", "").replace(",", " ").split()
    _apply(config, {key: env[name] for key in _VARIABLES if (name := f"CONDA_{key.upper()}") in env})
    prefix = "CONDA_OVERRIDE_"
    config.overrides |= {name.removeprefix(prefix).lower(): env[name] for name in env if name.startswith(prefix)}
    return config


_VARIABLES = ("channel_alias", "channel_priority", "offline", "ssl_verify")


def _apply(config: CondaConfig, layer: dict[str, Any]) -> None:
    def expanded(value: object) -> str:
        return os.path.expandvars(as_text(value))

    def mapping(key: str) -> dict[str, object]:
        return dict(layer.get(key) or {})

    config.channels[:0] = map(expanded, as_texts(layer.get("channels")))
    config.alias = expanded(layer.get("channel_alias", "")) or config.alias
    config.custom |= {name: expanded(url) for name, url in mapping("custom_channels").items()}
    groups = mapping("custom_multichannels") | (
        {"defaults": layer["default_channels"]} if "default_channels" in layer else {}
    )
    config.groups |= {name: list(map(expanded, as_texts(members))) for name, members in groups.items()}
    config.priority = as_text(layer.get("channel_priority", config.priority)).lower()
    config.pinned += as_texts(layer.get("pinned_packages"))
    config.offline = as_text(layer.get("offline", str(config.offline))).lower() in ("true", "yes", "1")
    config.variables |= {f"{scheme}_proxy".upper(): as_text(url) for scheme, url in mapping("proxy_servers").items()}
    if Path(bundle := expanded(layer.get("ssl_verify", ""))).is_file():
        config.variables["SSL_CERT_FILE"] = bundle
    config.overrides |= {
        name.lstrip("_"): as_text(value) for name, value in mapping("override_virtual_packages").items()
    }


def _files() -> Iterator[Path]:
    env, home = os.environ, Path(os.path.expanduser("~"))  # noqa: PTH111
    system = ["C:/ProgramData/conda"] if sys.platform == "win32" else ["/etc/conda", "/var/lib/conda"]
    root = env.get("CONDA_ROOT") or (Path(env["CONDA_EXE"]).parent.parent if env.get("CONDA_EXE") else None)
    xdg = Path(env["XDG_CONFIG_HOME"], "conda") if env.get("XDG_CONFIG_HOME") else None
    places = [*system, root, xdg, home / ".config/conda", home / ".conda", home / ".condarc", home / ".mambarc"]
    for place in map(Path, filter(None, [*places, env.get("CONDA_PREFIX"), env.get("CONDARC")])):
        inside = [place / ".condarc", place / "condarc", *sorted(place.glob("condarc.d/*.y*ml"))]
        yield from filter(os.path.isfile, [place, *inside])


def with_overrides(machine: Machine, config: CondaConfig) -> Machine:
    """`CONDA_OVERRIDE_*` replaces what was detected, and yields to options and machine files."""
    is_saved = machine.name is not None
    says_gpu = "gpu" in machine.given or (is_saved and machine.gpus is not None)
    says_driver = (
        "driver" in machine.given or (is_saved and machine.cuda) or (says_gpu and not machine.gpus_of("nvidia"))
    )
    platform = machine.platform
    says_version = platform.version and (is_saved or "platform" in machine.given)
    for name, value in sorted(config.overrides.items()):
        before = machine
        try:
            if name == "cuda" and not says_driver and (value or not says_gpu):
                others = tuple(gpu for gpu in machine.gpus or () if gpu.vendor != "nvidia")
                cards = (machine.gpus_of("nvidia") or (Gpu(vendor="nvidia"),)) if value else ()
                machine = replace(
                    machine, gpus=cards + others, cuda=values.cuda_version(value) if value else None, driver=None
                )
            elif name == "cuda_arch" and value and not says_gpu and machine.gpus_of("nvidia"):
                machine = replace(machine, gpus=(values.gpu(value),))
            elif value and (name, platform.os) in (("glibc", "linux"), ("osx", "macos")) and not says_version:
                if not numbers(value):
                    raise ValueError("expected a version")
                libc = platform.libc if name == "osx" else "glibc"
                machine = replace(machine, platform=replace(platform, libc=libc, version=(*numbers(value), 0)[:2]))
        except ValueError as error:
            raise InputError(f"CONDA_OVERRIDE_{name.upper()}={value}: {error}") from None
        if machine is not before:
            machine = replace(machine, remarks=(*machine.remarks, f"CONDA_OVERRIDE_{name.upper()}={value} applies."))
    return machine
