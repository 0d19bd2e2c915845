"""Reads a Pipfile, whose dependency tables are spelled much as Poetry's are."""

from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from gpucheck.inputs import poetry_syntax, requirement_line
from gpucheck.inputs.context import Reading
from gpucheck.model.location import Location
from gpucheck.model.sources import IndexPin
from gpucheck.net.urls import to_url
from gpucheck.parsing import as_list, as_text, expecting, line_of


def read(path: str, text: str, document: dict[str, Any], reading: Reading) -> None:
    wanted = reading.wanted
    wanted.tool = "pipenv"
    with expecting(path, "Pipfile"):
        indexes = {source.get("name"): as_text(source["url"]) for source in as_list(document.get("source"))}
        wanted.index_options += [("index-url", url) for url in indexes.values()][:1]
        for section in ["packages", *(f"{group}-packages" for group in reading.chosen("group", ["dev"]))]:
            for name, declared in document.get(section, {}).items():
                variant = poetry_syntax.variants(declared)[0]
                place = Location(path, line_of(text, f"{name} =", name))
                where = variant.get("path") or variant.get("file")
                url = to_url(where, Path(path).parent) if where else None
                wanted.entries += requirement_line.read(
                    poetry_syntax.requirement_text(name, variant, url), reading, place
                )
                if "index" in variant:
                    wanted.pins.append(IndexPin(canonicalize_name(name), indexes[variant["index"]]))
