"""Lets the command line win where, say, `--gpu` meets a matrix key `gpu` from `[tool.gpucheck]`, or the reverse."""

from collections.abc import Collection, Mapping
from typing import Any

from gpucheck.model.request import MATRIX_OPTIONS, Request


def settled(options: Mapping[str, Any], typed: Collection[str]) -> dict[str, Any]:
    """Return the options that change, so that the command line wins. `typed` names those that it gives."""
    keys = {entry: entry.partition("=")[0].strip().lower() for entry in options["matrix"]}
    if "matrix" not in typed:
        overruled = set(MATRIX_OPTIONS).intersection(typed)
        return {"matrix": tuple(entry for entry in options["matrix"] if keys[entry] not in overruled)}
    defaults = (key for key in MATRIX_OPTIONS if key in keys.values() and key not in typed)
    return {key: Request._field_defaults[key] for key in defaults}
