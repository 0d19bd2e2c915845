"""Defaults for the command's options, from `[tool.gpucheck]` of the nearest pyproject.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpucheck.errors import InputError
from gpucheck.machine.values import is_python_version
from gpucheck.net.urls import is_url
from gpucheck.parsing import expecting, line_of, parse_toml, read_text

_PATHS = (
    "baseline",
    "cache_dir",
    "channel",
    "constraint",
    "context",
    "extra_index_url",
    "find_links",
    "index_url",
    "machine",
    "metadata",
    "python",
    "requirement",
)
_COMMAND_LINE_ONLY = ("targets", "installed", "show_machine", "version", "help")


def load(kinds: Mapping[str, type]) -> tuple[Path | None, dict[str, Any]]:
    """Return the file and its values. `kinds` gives each option's type: bool, str or list."""
    here = Path.cwd()
    path = next(filter(Path.is_file, (folder / "pyproject.toml" for folder in (here, *here.parents))), None)
    if path is None or "gpucheck" not in (text := read_text(path)):
        return None, {}
    with expecting(path, "pyproject.toml"):
        table = dict(parse_toml(text, str(path)).get("tool", {}).get("gpucheck", {}))
    defaults = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        place = f"{path}:{line_of(text, f'{key} =', f'{key}=') or 1}: [tool.gpucheck] {key}"
        if refusal := _refusal(name, kinds):
            raise InputError(f"{place}: {refusal}")
        if name == "matrix" and isinstance(value, dict):
            value = [f"{one}={','.join(_checked(name, each, list, f'{place}.{one}'))}" for one, each in value.items()]
        items = _checked(name, value, kinds[name], place)
        if name in _PATHS and path.parent != here:
            items = [str(path.parent / item) if _is_relative_path(name, item, path.parent) else item for item in items]
        defaults[name] = items if kinds[name] is list else items[0]
    return path, defaults


def _refusal(name: str, kinds: Mapping[str, type]) -> str | None:
    """Return why the table cannot have this key, if it cannot."""
    if name in _COMMAND_LINE_ONLY:
        return "only for the command line"
    if name in kinds:
        return None
    if kinds.get(opposite := name.removeprefix("no_")) is bool:
        return f"write {opposite.replace('_', '-')} = false"
    return "no such option"


def _checked(name: str, value: object, kind: type, place: str) -> list[Any]:
    """Return an option's values as a list. Raises InputError for one of the wrong type."""
    items = value if isinstance(value, list) and kind is list else [value]
    allowed: tuple[type, ...] = (str, int, float) if name == "timeout" else (str,)
    expected = "text in quotes"
    if kind is bool:
        allowed, expected = (bool,), "true or false"
    if any(type(item) not in allowed for item in items):
        raise InputError(f"{place}: expected {expected}")
    return items


def _is_relative_path(name: str, value: str, folder: Path) -> bool:
    """Whether an option's value names something relative to `folder`. A channel or a Python may be a name."""
    if value in ("", "-") or value.startswith("~") or is_url(value):
        return False
    if name == "channel":
        return value.startswith(".") or (folder / value / "noarch").is_dir()
    if name == "python":
        return not is_python_version(value) and (folder / value).exists()
    return True
