"""What uv settles about a project, locked or not: its workspace, its default groups and its Python."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs.context import Reading
from gpucheck.parsing import as_texts, expecting, parse_toml, read_text


def members(root: Path, settings: dict[str, Any]) -> list[Path]:
    """`settings` is the root's `[tool.uv]`."""

    def matching(key: str) -> set[Path]:
        patterns = (pattern.rstrip("/") for pattern in as_texts(settings.get("workspace", {}).get(key)))
        relative = (pattern for pattern in patterns if not Path(pattern).is_absolute())
        return {path.parent for pattern in relative for path in root.glob(f"{pattern}/pyproject.toml")}

    return sorted(matching("members") - matching("exclude") - {root})


def root_of(folder: Path) -> Path | None:
    """The pyproject.toml of the workspace that a project is a member of."""
    folder = folder.resolve()
    for path in filter(Path.is_file, (parent / "pyproject.toml" for parent in folder.parents)):
        # The user did not name this file, so a fault in it is not theirs to mend.
        with suppress(InputError), expecting(path, "pyproject.toml"):
            if folder in members(path.parent, parse_toml(read_text(path), str(path)).get("tool", {}).get("uv", {})):
                return path
    return None


def default_groups(document: dict[str, Any], offered: Iterable[str], reading: Reading) -> set[str]:
    """Those that `uv sync` installs unasked."""
    if reading.request.no_default_groups or _is_set("UV_NO_DEFAULT_GROUPS"):
        return set()
    offered = set(offered) - ({"dev"} if _is_set("UV_NO_DEV") else set())
    named = document.get("tool", {}).get("uv", {}).get("default-groups", ["dev"])
    return set(offered) if named == "all" else set(offered) & set(map(canonicalize_name, as_texts(named)))


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")


def use_python(folder: Path, reading: Reading) -> None:
    reading.wanted.brings_python = True
    pin = folder / ".python-version"
    text = os.environ.get("UV_PYTHON") or (read_text(pin) if pin.is_file() else "")
    found = re.search(r"^(?:c?python-?@?)?(3\.\d+(\.\d+)?t?)", text, re.MULTILINE)
    reading.wanted.python_pin = found[1] if found else None
