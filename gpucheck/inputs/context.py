"""What every reader of an input file shares."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs.draft import Draft
from gpucheck.model.artifact import Artifact
from gpucheck.model.location import Location
from gpucheck.model.request import Request
from gpucheck.net.urls import file_name, to_url
from gpucheck.parsing import as_text
from gpucheck.pypi import metadata
from gpucheck.pypi.candidates import artifact_at
from gpucheck.pypi.filenames import parse_filename
from gpucheck.text import clip


@dataclass(slots=True)
class Reading:
    """The state of reading all inputs of a run."""

    request: Request
    fetch: Callable[[str], bytes]
    wanted: Draft = field(default_factory=Draft)
    parts: dict[str, set[str]] = field(default_factory=lambda: {"extra": set(), "group": set(), "environment": set()})
    open_files: list[str] = field(default_factory=list)  # the chain of includes
    empty_files: list[str] = field(default_factory=list)
    folders_read: set[tuple[Path, frozenset[str]]] = field(default_factory=set)

    def chosen(self, kind: str, offered: Iterable[str]) -> set[str]:
        """Of the extras, groups or environments that a file offers, those that the user asked for."""
        names = set(map(canonicalize_name, offered))
        self.parts[kind] |= names
        return self.asked(kind) & names

    def asked(self, kind: str) -> set[str]:
        request = self.request
        texts = {"extra": request.extra, "group": request.group, "environment": (request.environment or "",)}[kind]
        return {canonicalize_name(name.strip()) for text in texts for name in text.split(",") if name.strip()}


def requirement(text: str, place: Location | None) -> Requirement:
    try:
        return metadata.requirement(text.strip())
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        if "=" in text and not any(sign in text for sign in ("==", ">=", "<=", "~=", "!=")):
            cause = "pip's operator is ==; for a conda spec, add --conda"
        raise InputError(
            f"{f'{place}: ' if place else ''}{clip(text.strip(), 80)!r} is not a valid requirement ({cause})"
        ) from None


def locked_file(entry: dict[str, Any], project: str, folder: Path) -> Artifact | None:
    """A file as any lock file lists it. None for a kind that no installer takes."""
    place = entry.get("url") or entry.get("path")
    url = to_url(as_text(place), folder) if place else None
    text = as_text(entry.get("name") or entry.get("file") or entry.get("filename") or file_name(url or ""))
    name = parse_filename(text, project)
    if name is None or name.project != project:
        unusual = artifact_at(url, project) if url else None
        name = unusual.name if unusual else None
    algorithm, _, digest = as_text(entry.get("hash", "")).partition(":")
    size = entry.get("size")
    if name is None:
        return None
    return Artifact(
        name=name,
        url=url.partition("#")[0] if url else None,
        size=size if type(size) is int and size > 0 else None,
        hashes={algorithm: digest}
        if digest
        else {key: as_text(value) for key, value in entry.get("hashes", {}).items()},
    )


def check_version(found: object, newest: int, path: str, kind: str) -> None:
    major = str(found).partition(".")[0]
    if not major.isdecimal():
        raise InputError(f"{path}: not a valid {kind}: it states no format version")
    if int(major) > newest:
        raise InputError(f"{path}: {kind} format {found} is newer than gpucheck, which reads up to {newest}")
