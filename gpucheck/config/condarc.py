"""conda's configuration: `.condarc` files, weakest first, then its variables."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from gpucheck.config.configuration import is_true
from gpucheck.folders import is_litter
from gpucheck.parsing import Table, as_text, as_texts, expecting, parse_yaml, read_text

_SETTINGS_IN_VARIABLES = ("channel_alias", "channel_priority", "offline", "ssl_verify")
_OVERRIDE = "CONDA_OVERRIDE_"


class CondaConfig(NamedTuple):
    """What conda is configured to do."""

    channels: tuple[str, ...] = ()
    alias: str | None = None
    custom: Mapping[str, str] = MappingProxyType({})
    groups: Mapping[str, tuple[str, ...]] = MappingProxyType({})  # `defaults` is one
    priority: str = "flexible"
    pinned: tuple[str, ...] = ()
    offline: bool = False
    variables: Mapping[str, str] = MappingProxyType({})  # how rattler learns of proxies and certificates
    overrides: Mapping[str, str] = MappingProxyType({})  # by virtual package, without its underscores


def load() -> CondaConfig:
    config = CondaConfig()
    for path in _files():
        with expecting(path, ".condarc"):
            config = _with_layer(config, parse_yaml(read_text(path), str(path)) or {})
    return _with_layer(config, _variables())


def _variables() -> Table:
    """Return the `CONDA_*` variables, spelled as a file would spell them."""
    env = os.environ
    layer: Table = {key: env[name] for key in _SETTINGS_IN_VARIABLES if (name := f"CONDA_{key.upper()}") in env}
    layer["channels"] = env.get("CONDA_CHANNELS", "").replace(",", " ").split()
    layer["override_virtual_packages"] = {
        name.removeprefix(_OVERRIDE).lower(): value for name, value in env.items() if name.startswith(_OVERRIDE)
    }
    return layer


def _with_layer(config: CondaConfig, layer: Table) -> CondaConfig:
    """Lay a stronger layer of settings over the configuration so far."""
    custom = {name: _expanded(url) for name, url in _table(layer, "custom_channels").items()}
    overrides = {name.lstrip("_"): as_text(text) for name, text in _table(layer, "override_virtual_packages").items()}
    return CondaConfig(
        channels=_channels(layer.get("channels")) + config.channels,
        alias=_expanded(layer.get("channel_alias", "")) or config.alias,
        custom={**config.custom, **custom},
        groups={**config.groups, **_channel_groups(layer)},
        priority=as_text(layer.get("channel_priority", config.priority)).lower(),
        pinned=(*config.pinned, *as_texts(layer.get("pinned_packages"))),
        offline=is_true(as_text(layer["offline"])) if "offline" in layer else config.offline,
        variables={**config.variables, **_network_variables(layer)},
        overrides={**config.overrides, **overrides},
    )


def _channel_groups(layer: Table) -> dict[str, tuple[str, ...]]:
    groups = _table(layer, "custom_multichannels")
    if "default_channels" in layer:
        groups["defaults"] = layer["default_channels"]
    return {name: _channels(members) for name, members in groups.items()}


def _network_variables(layer: Table) -> dict[str, str]:
    variables = {f"{scheme}_proxy".upper(): as_text(url) for scheme, url in _table(layer, "proxy_servers").items()}
    if Path(bundle := _expanded(layer.get("ssl_verify", ""))).is_file():
        variables["SSL_CERT_FILE"] = bundle
    return variables


def _table(layer: Table, key: str) -> Table:
    return dict(layer.get(key) or {})


def _channels(value: object) -> tuple[str, ...]:
    return tuple(map(_expanded, as_texts(value)))


def _expanded(value: object) -> str:
    return os.path.expandvars(as_text(value))


def _files() -> Iterator[Path]:
    env, home = os.environ, Path(os.path.expanduser("~"))  # noqa: PTH111
    system = ["C:/ProgramData/conda"] if sys.platform == "win32" else ["/etc/conda", "/var/lib/conda"]
    root = env.get("CONDA_ROOT") or (Path(env["CONDA_EXE"]).parent.parent if env.get("CONDA_EXE") else None)
    xdg = Path(env["XDG_CONFIG_HOME"], "conda") if env.get("XDG_CONFIG_HOME") else None
    places = [*system, root, xdg, home / ".config/conda", home / ".conda", home / ".condarc", home / ".mambarc"]
    for place in map(Path, filter(None, [*places, env.get("CONDA_PREFIX"), env.get("CONDARC")])):
        parts = sorted(path for path in place.glob("condarc.d/*.y*ml") if not is_litter(path))
        inside = [place / ".condarc", place / "condarc", *parts]
        yield from filter(os.path.isfile, [place, *inside])
