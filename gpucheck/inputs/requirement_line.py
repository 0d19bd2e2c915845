"""Reads one requirement as pip takes it: PEP 508, a path, or the URL of an archive or a repository."""

import re
from pathlib import Path

from gpucheck.errors import InputError
from gpucheck.inputs.context import Reading, requirement
from gpucheck.model.location import Location
from gpucheck.model.requirements import UserRequirement
from gpucheck.net.urls import file_name, is_remote, is_url, origin, to_path, to_url
from gpucheck.pypi.filenames import parse_filename
from gpucheck.text import clip

ARCHIVE = re.compile(r"\.(whl|egg|exe|msi|rpm|dmg|zip|t[gbxl]z2?|tar(\.\w+)?)$", re.IGNORECASE)
_NAMED_URL = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?\s*@")


def is_reference(text: str) -> bool:
    head = text.partition(";")[0].strip()
    is_path = head.startswith((".", "~")) or "/" in head or "\\" in head or ARCHIVE.search(head.partition("[")[0])
    return not _NAMED_URL.match(text) and bool(is_url(text) or is_path)


def read(
    text: str, reading: Reading, place: Location | None, hashes: frozenset[str] = frozenset()
) -> list[UserRequirement]:
    """The entries that it stands for. A local project stands for its dependencies."""
    where = f"{place}: " if place else ""
    if is_reference(text):
        target, _, marker = text.partition("; " if is_url(text) else ";")
        parts = re.fullmatch(r"(.*?)(\[[^\]]*\])?", target.strip(), re.DOTALL)
        target, extras = (parts[1], parts[2] or "") if parts else (target, "")
        url = _located(target, place)
        egg, parsed = re.search(r"[#&]egg=([\w.-]+)", url), parse_filename(file_name(url))
        reading.wanted.has_guessed_names |= not (egg or parsed or (url.startswith("file:") and to_path(url).is_dir()))
        name = egg[1] if egg else parsed.project if parsed else _likely_name(url)
        if parsed is None and file_name(url).lower().endswith(".whl") and (is_remote(url) or to_path(url).exists()):
            raise InputError(
                f"{where}{file_name(url)} is not a valid wheel name (name-version-python-abi-platform.whl)"
            )
        name = name if re.fullmatch(r"[^\W_]([\w.-]*[^\W_])?", name, re.ASCII) else "unnamed"
        text = f"{name}{extras} @ {url.replace(' ', '%20')}"
        text += f" ; {marker}" if marker.strip() else ""
    found = requirement(text, place)
    if found.url and not is_url(found.url):
        found = requirement(text.replace(found.url, _located(found.url, place)), place)
    check_url(found.url or "", place)
    if not (found.url and found.url.lower().startswith("file:")):
        return [UserRequirement(found, place, hashes)]
    if place and is_remote(place.file):
        raise InputError(f"{where}a remote file may not name a file of this machine")
    path = to_path(found.url)
    if path.is_dir():
        from gpucheck.inputs import pyproject

        extras = f"[{','.join(sorted(found.extras))}]" if found.extras else ""
        reading.wanted.folders.append(f"{path}{extras}" + (f" ; {found.marker}" if found.marker else ""))
        return [entry._replace(of_folder=True) for entry in pyproject.of_folder(path, found, reading, place)]
    if not path.exists() and not found.marker:
        raise InputError(f"{where}{path}: No such file or directory")
    return [UserRequirement(found, place, hashes)]


def _likely_name(url: str) -> str:
    """A forge names an archive after its tag or branch, and the folder above it after the repository."""
    forge = re.search(r"/([\w.-]+)(?:/-)?/(?:archive|get|zipball|tarball)/", url) if is_remote(url) else None
    return forge[1] if forge else re.sub(r"\W+", "-", file_name(url).partition(".")[0]).strip("-_")


def check_url(url: str, place: Location | None) -> None:
    try:
        if is_remote(url) and not origin(url)[1]:
            raise ValueError("it has no host")
    except ValueError as error:
        raise InputError(f"{f'{place}: ' if place else ''}{clip(url, 100)} is not a valid URL ({error})") from None


def _located(target: str, place: Location | None) -> str:
    """pip looks in the working folder, which conda makes that of its environment file.

    A path that is not there is tried beside the file that names it.
    """
    if place is None or is_url(target):
        return to_url(target)
    is_here = not place.file.lower().endswith((".yml", ".yaml")) and to_path(to_url(target)).exists()
    return to_url(target, None if is_here else Path(place.file).parent)
