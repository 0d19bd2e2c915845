"""Core metadata: parsed from its text, and fetched for a wheel or an egg without downloading a large one."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.binary.store import Store
from gpucheck.errors import Unreachable, Unreadable
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency
from gpucheck.net.files import verify
from gpucheck.net.urls import shown
from gpucheck.text import clip

MAX_METADATA_BYTES = 10 * 10**6
MAX_REQUIREMENTS = 10_000
_EXTRA = re.compile(r"""extra\s*==\s*['"]([^'"]+)""")
_PARENTHESES = re.compile(r"\([^()]*\)")
_ONLY_FOR_EXTRA = re.compile(r""";(?:(?!\bor\b)[^()])*?\bextra *== *['"]([\w.-]+)['"] *$""")
_CLAUSE = r" *(?:[<>]=? *\d+(?:\.\d+)*|[=!]= *\d+(?:\.\d+)*(?:\.\*)?)"
_TEST = r"""(?:sys_platform|platform_system|platform_machine|python_version) [=!<>]= (?:"[\w.]+"|'[\w.]+')"""
_EXTRA_TEST = r"""extra == (?:"[\w.-]+"|'[\w.-]+')"""
# A shape that is valid beyond doubt, which spares parsing it just to know that.
_PLAIN_REQUIREMENT = re.compile(
    rf"[a-z0-9]+(?:[-_.][a-z0-9]+)*(?:{_CLAUSE}(?:,{_CLAUSE})*)? *;(?: \(*{_TEST}\)* (?:and|or))* {_EXTRA_TEST}",
    re.ASCII | re.IGNORECASE,
)


class Metadata(NamedTuple):
    name: str = ""
    version: str = ""
    requires: tuple[str, ...] | None = None  # None where only a build could tell
    requires_python: str | None = None
    summary: str = ""
    classifiers: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()

    def lacks_extra(self, name: str) -> bool:
        """False where its requirements are not known."""
        used = (extra for text in self.requires or () for extra in _EXTRA.findall(text))
        return self.requires is not None and all(canonicalize_name(e) != name for e in (*self.extras, *used))


def headers(text: str) -> dict[str, list[str]]:
    """`email` would take longer to import than all of a run's metadata takes to parse."""
    block = text.replace("\r\n", "\n").lstrip("\ufeff").partition("\n\n")[0]
    fields: dict[str, list[str]] = {}
    for line in re.sub(r"\n[ \t]+", " ", block).split("\n"):
        key, _, value = line.partition(":")
        fields.setdefault(key.lower(), []).append(value.strip())
    return fields


def parse(text: str, origin: str) -> Metadata:
    fields = headers(text)
    if "name" not in fields or "version" not in fields:
        raise Unreadable(origin, "not package metadata: it lacks a name or a version")
    if len(fields.get("requires-dist", ())) > MAX_REQUIREMENTS:
        raise Unreadable(origin, f"past the limit of {MAX_REQUIREMENTS:,} requirements")
    return Metadata(
        name=canonicalize_name(fields["name"][0]),
        version=fields["version"][0],
        requires=tuple(fields.get("requires-dist", ())),
        requires_python=fields.get("requires-python", [""])[0] or None,
        summary=clip(fields.get("summary", [""])[0], 500),
        classifiers=tuple(text for text in fields.get("classifier", ()) if text.startswith("Environment :: GPU")),
        extras=tuple(fields.get("provides-extra", ())[:MAX_REQUIREMENTS]),
    )


def restored(stored: Iterable[object]) -> Metadata:
    """From its JSON form."""
    return Metadata._make(tuple(field) if isinstance(field, list) else field for field in stored)


def of_built_file(store: Store, artifact: Artifact) -> Metadata:
    return restored(store.remembered("metadata", artifact, lambda: _fetch(store, artifact)))


def _fetch(store: Store, artifact: Artifact) -> Metadata:
    if artifact.sidecar is not None and artifact.url and not artifact.is_local:
        path, mark, query = artifact.url.partition("?")
        url = f"{path}.metadata{mark}{query}"
        try:
            content = verify(url, store.client.download(url, MAX_METADATA_BYTES), artifact.sidecar)
            return parse(content.decode(errors="replace"), url)
        except Unreachable as error:
            if error.status not in (403, 404):  # Mirrors copy the page and not the files beside it.
                raise
    archive = store.zip(artifact, or_download=True)

    def text_of(pattern: str) -> str | None:
        members = [m for m in archive.members if m.path.count("/") == 1 and re.fullmatch(pattern, m.path)]
        own = [m for m in members if canonicalize_name(m.path).startswith(artifact.name.project)] or members
        return archive.read(own[0], MAX_METADATA_BYTES).decode(errors="replace") if own else None

    is_egg = artifact.name.kind is Kind.EGG
    text = text_of("EGG-INFO/PKG-INFO" if is_egg else r".*\.dist-info/METADATA")
    if text is None:
        raise Unreadable(shown(artifact.url or ""), f"not a sound {artifact.name.kind}: it has no metadata file")
    metadata = parse(text, archive.file.name)
    return (
        metadata._replace(requires=tuple(egg_requirements(text_of("EGG-INFO/requires.txt") or "")))
        if is_egg
        else metadata
    )


def for_extra(text: str, extra: str) -> str:
    requirement, _, marker = text.partition(";")
    return f'{requirement.strip()} ; {f"({marker.strip()}) and " if marker else ""}extra == "{extra}"'


def egg_requirements(text: str) -> Iterator[str]:
    """requires.txt has sections like `[extra:marker]`."""
    condition = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            condition = " and ".join(filter(None, (marker and f"({marker})", extra and f'extra == "{extra}"')))
        elif not line.startswith("#"):
            yield f"{line}; {condition}" if condition else line


@lru_cache(maxsize=16384)
def requirement(text: str) -> Requirement:
    """Raises ValueError."""
    try:
        return Requirement(text)
    except RecursionError:
        raise ValueError("a marker is nested too deeply") from None


def is_valid(text: str) -> bool:
    if _PLAIN_REQUIREMENT.fullmatch(text) and text.count("(") == text.count(")"):
        return True
    try:
        return bool(requirement(text))
    except ValueError:
        return False


def active(requires: Iterable[str], extras: Collection[str], markers: Markers) -> list[Requirement]:
    """Those that apply on the machine, with these extras. Raises ValueError for a malformed one."""
    found = []
    for text in requires:
        # Most requirements belong to an extra that nobody asked for, and parsing is the larger part of a warm run.
        only_for = _ONLY_FOR_EXTRA.search(_PARENTHESES.sub("", text)) if "extra" in text else None
        choices = (
            set(extras) & {canonicalize_name(only_for[1])} if only_for else ("", *extras) if "extra" in text else ("",)
        )
        if any(markers.holds(requirement(text).marker, extra) for extra in choices):
            found.append(requirement(text))
    return found


def offers(requires: Iterable[str], markers: Markers) -> dict[str, tuple[Dependency, ...]]:
    """The NVIDIA runtime wheels that each extra would add."""
    found: dict[str, tuple[Dependency, ...]] = {}
    for text in requires:
        for extra in map(canonicalize_name, _EXTRA.findall(text) if text.startswith(("nvidia", "cu")) else ()):
            if markers.holds(requirement(text).marker, extra):
                found[extra] = (*found.get(extra, ()), as_dependency(requirement(text)))
    return found


def as_dependency(parsed: Requirement) -> Dependency:
    extras = frozenset(map(canonicalize_name, parsed.extras))
    return Dependency(canonicalize_name(parsed.name), str(parsed.specifier), extras)
