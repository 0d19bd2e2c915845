"""uv's settings as one command sees them: each setting's values, from the strongest layer to the weakest."""

from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from gpucheck.config.uv import layers
from gpucheck.config.uv.layers import Layer
from gpucheck.data.tables import table
from gpucheck.errors import InputError
from gpucheck.model.request import Request
from gpucheck.model.sources import ALL_PACKAGES, PackageSet
from gpucheck.parsing import Table, as_texts, expecting

T = TypeVar("T")

_CHOICES = {  # Each begins with uv's default.
    "index-strategy": ("first-index", "unsafe-first-match", "unsafe-best-match"),
    "resolution": ("highest", "lowest", "lowest-direct"),
    "prerelease": ("if-necessary", "if-necessary-or-explicit", "explicit", "allow", "disallow"),
    "fork-strategy": ("requires-python", "fewest"),
}


class Settings:
    """The settings of `uv sync` in a project's folder, or of `uv pip install` in any folder."""

    def __init__(self, request: Request, folder: Path | None, *, is_project: bool, script: Layer | None = None) -> None:
        self.script = script
        self.is_project = is_project
        self.command = layers.of_command(request, is_project=is_project)
        self.files = [*filter(None, [script]), *layers.of_files(folder)]
        # A `pip` table is for `uv pip` alone, and there it outranks the top level of every file.
        pip_tables = [] if is_project else [_pip_table(layer) for layer in self.files]
        self.layers = [self.command, *pip_tables, *self.files]

    def first(self, name: str) -> Any:
        """Return the value that the strongest layer gives, or None."""
        return next((layer.settings[name] for layer in self.layers if name in layer.settings), None)

    def joined(self, name: str, read: Callable[[Any, Layer], Iterable[T]]) -> list[T]:
        """Return what `read` makes of a setting in each layer, the strongest first."""
        return read_layers(self.layers, name, read)

    def choice(self, name: str) -> str:
        value = self.first(name)
        return _CHOICES[name][0] if value is None else checked_choice(name, value)

    def by_package(self, name: str) -> Table:
        """Return a setting that is a table with a value for each package."""
        pairs = self.joined(name, lambda values, _: values.items())
        return {canonicalize_name(package): value for package, value in reversed(pairs)}

    def packages(self, switch: str) -> PackageSet:
        """Return the packages for which a switch such as `no-build` holds. Set either way, it overrules its list."""
        values = self.joined(switch, lambda value, _: [value] if isinstance(value, bool) else [])
        if values:
            return ALL_PACKAGES if values[0] else PackageSet()
        names = self.joined(f"{switch}-package", lambda names, _: reversed(as_texts(names)))
        since_reset = takewhile(lambda name: name != ":none:", names)
        return PackageSet(frozenset(map(canonicalize_name, since_reset)))


def read_layers(layers: Iterable[Layer], name: str, read: Callable[[Any, Layer], Iterable[T]]) -> list[T]:
    found: list[T] = []
    for layer in layers:
        if name in layer.settings:
            with expecting(layer.place, "uv configuration"):
                found += read(layer.settings[name], layer)
    return found


def checked_choice(name: str, value: object) -> str:
    if value not in _CHOICES[name]:
        raise InputError(f"uv's {name} is {value}; expected one of {', '.join(_CHOICES[name])}")
    return str(value)


def _pip_table(layer: Layer) -> Layer:
    ignored = table("installers")["uv"]["top_level_only"]
    with expecting(layer.place, "uv configuration"):
        own = layer.settings.get("pip", {})
        return Layer(layer.path, {name: value for name, value in own.items() if name not in ignored})
