"""Reads the documents given to `--metadata`: index pages, PyPI's JSON and conda repodata."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from gpucheck.errors import InputError
from gpucheck.parsing import parse_json, read_text
from gpucheck.pypi.links import Listing
from gpucheck.pypi.releases import by_project

# A saved page has lost its address. Its relative links lead nowhere, and above all not to local files.
NOWHERE = "https://saved.invalid/"
_INDEX_KEYS = {"files", "urls", "releases"}
_REPODATA_KEYS = {"packages", "packages.conda", "v3"}


@dataclass(slots=True)
class Saved:
    """Saved index pages by project, and saved repodata with its file's name. They stand in for every index."""

    projects: dict[str, list[Listing]] = field(default_factory=dict)
    repodata: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.projects or self.repodata)


def load(paths: Iterable[str]) -> Saved:
    """Read the documents. Raises InputError for one that lists no package."""
    saved = Saved()
    for path in paths:
        text = read_text(path)
        document = _embedded_json(text, path)
        if document is not None and _REPODATA_KEYS & document.keys():
            saved.repodata.append((path, document))
            continue
        try:
            listing = _listing(document, text)
        except ValueError as error:
            raise InputError(f"{path}: not saved index metadata: {error}") from None
        projects = by_project(listing)
        if not projects:
            raise InputError(f"{path}: lists no package files; expected a Simple page, PyPI's JSON or repodata.json")
        for name, own in projects.items():
            saved.projects.setdefault(name, []).append(own)
    return saved


def _listing(document: dict[str, Any] | None, text: str) -> Listing:
    from gpucheck.pypi import html_pages, pages

    return pages.from_json(document, NOWHERE) if document else html_pages.from_html(text, NOWHERE, None)


def is_metadata(text: str) -> bool:
    """Whether a file that was given as a target looks like saved metadata."""
    return bool(
        re.search(r'"(files|urls|releases|packages|packages\.conda)"\s*:\s*[\[{]|<a\s[^<>]*href', text, re.IGNORECASE)
    )


def _embedded_json(text: str, path: str) -> dict[str, Any] | None:
    """Return the JSON document, also where it was pasted from a web page with text around it."""
    starts = [match.start() for match in islice(re.finditer(r'\{\s*"', text), 50)]
    for start in starts:
        try:
            document, _ = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            # What parses inside a broken document is only a part of it.
            if not text[:start].strip() or not text[:start].rpartition("\n")[2].strip():
                parse_json("\n" * text.count("\n", 0, start) + text[start:], path)
            continue
        if (_INDEX_KEYS | _REPODATA_KEYS) & document.keys():
            return dict(document)
    if text.lstrip().startswith(("{", "[")):
        parse_json(text, path)
    return None
