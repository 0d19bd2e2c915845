"""The options that uv's commands share, as the settings that a uv.toml would spell."""

import re

from gpucheck.config import torch_backend
from gpucheck.config.uv.layers import index_table
from gpucheck.errors import InputError
from gpucheck.inputs.commands.arguments import Arguments, Given
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.shell.call import Call, UnknownWord
from gpucheck.inputs.shell.session import Session
from gpucheck.parsing import Table

_TEXTS = (
    *("index-url", "index-strategy", "keyring-provider", "resolution", "prerelease", "fork-strategy"),
    *("exclude-newer", "torch-backend"),
)
_LISTS = (
    *("extra-index-url", "allow-insecure-host", "no-sources-package", "no-build-isolation-package"),
    *("no-build-package", "no-binary-package", "upgrade-package", "reinstall-package"),
)
_COMMA_LISTS = ("find-links", "no-binary", "only-binary")
_BY_PACKAGE = ("exclude-newer-package", "prerelease-package")
_SWITCHES = {  # each with its opposite
    "no-index": "",
    "no-sources": "",
    "no-binary": "binary",  # a flag of the project commands, and a list of `uv pip`
    "no-build": "build",
    "no-deps": "deps",
    "no-build-isolation": "build-isolation",
    "upgrade": "no-upgrade",
    "reinstall": "no-reinstall",
    "require-hashes": "no-require-hashes",
}


def viewpoint(arguments: Arguments, call: Call, session: Session) -> CallViewpoint:
    """Return what a uv command sees. An option whose value is unknown is left out."""
    arguments = arguments._replace(
        options=tuple(one for one in arguments.options if not isinstance(one.value, UnknownWord))
    )
    variables = dict(call.variables)
    if file := arguments.last("config-file"):
        variables["UV_CONFIG_FILE"] = file
    if arguments.has("no-config", "isolated"):
        variables["UV_NO_CONFIG"] = "1"
    folder = arguments.last("directory") or variables.pop("UV_WORKING_DIR", None) or "."
    return CallViewpoint(call, session, folder=folder, variables=variables, uv_settings=_settings(arguments))


def _settings(arguments: Arguments) -> Table:
    def words(name: str) -> list[str]:
        return [word for value in arguments.values(name) for word in value.split()]

    values: Table = {"prerelease": "allow"} if arguments.has("pre") else {}
    values |= {name: text for name in _TEXTS if (text := arguments.last(name))}
    values |= {name: words(name) for name in _LISTS}
    values |= {name: re.findall(r"[^,]+", ",".join(arguments.values(name))) for name in _COMMA_LISTS}
    values |= {name: dict(map(_pair, arguments.given(name))) for name in _BY_PACKAGE}
    values["default-index"] = [index_table(text) | {"default": True} for text in words("default-index")]
    values["index"] = [index_table(text) for text in words("index")]
    values["config-settings"] = dict(map(_pair, arguments.given("config-setting")))
    values["config-settings-package"] = _settings_by_package(arguments.given("config-settings-package"))
    for one in arguments.given("torch-backend"):
        try:
            torch_backend.checked(one.value)
        except InputError as error:
            raise InputError(f"{one.place}: {error}") from None
    values = {name: value for name, value in values.items() if value}
    flags = arguments._replace(options=tuple(one for one in arguments.options if not one.option.takes_value))
    return values | {on: state for on, off in _SWITCHES.items() if (state := flags.switch(on, off)) is not None}


def _settings_by_package(options: list[Given]) -> Table:
    settings: Table = {}
    for one in options:
        package, _, setting = one.value.partition(":")
        settings.setdefault(package, {}).update([_pair(one._replace(value=setting))])
    return settings


def _pair(given: Given) -> tuple[str, str]:
    key, equals, value = given.value.partition("=")
    if not equals:
        raise InputError(f"{given.place}: --{given.name} takes NAME=VALUE")
    return key, value
