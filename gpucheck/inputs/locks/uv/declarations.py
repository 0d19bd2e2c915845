"""Requirements as a pyproject.toml declares them and as a uv.lock repeats them, in a form that can be compared."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.config.uv.reader import named_index_pin
from gpucheck.inputs.context import by_normal_name, normalized
from gpucheck.inputs.projects.project import Project
from gpucheck.locking.marker_regions import of_marker
from gpucheck.locking.regions import EVERYWHERE, NOWHERE, Region
from gpucheck.model.markers import parse_marker
from gpucheck.model.sources import PackageSet, index_key
from gpucheck.net.urls import is_url, to_path
from gpucheck.parsing import Table, as_texts
from gpucheck.pypi import metadata

UNKNOWN = "?"  # a source that only uv could work out, which matches any
_LOCAL = ("editable", "virtual", "directory", "path")
_GIT_OPTIONS = ("rev", "tag", "branch", "subdirectory")


class Declaration(NamedTuple):
    """A requirement without its marker."""

    name: str
    extras: frozenset[str]
    specifier: SpecifierSet
    source: str  # empty for the ordinary indexes

    @property
    def label(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return f"{self.name}{extras}{self.specifier}"


Declarations = dict[Declaration, Region]  # where each applies


def region_of(marker: str | None, extra: str = "") -> Region:
    return of_marker(parse_marker(marker), extra) if marker else EVERYWHERE


def of_lock(edges: Iterable[Table], folder: Path, extra: str = "") -> Declarations:
    """Return a lock's requirements: the plain ones, or those of one extra. `folder` holds the lock."""
    found: Declarations = defaultdict(lambda: NOWHERE)
    for edge in edges:
        marker = edge.get("marker", "")
        if bool(extra) == bool(re.search(r"\bextra ==", marker)):
            extras = frozenset(normalized(as_texts(edge.get("extras"))))
            own = Declaration(edge["name"], extras, SpecifierSet(edge.get("specifier", "")), _place(edge, folder))
            found[own] |= region_of(marker, extra)
    return found


class Lowering(NamedTuple):
    """What uv needs in order to apply `[tool.uv.sources]` to a project's requirements."""

    project: Project
    root: Project  # of its workspace
    members: Mapping[str, Path]
    without_sources: PackageSet

    def of_texts(self, texts: Iterable[str], extra: str = "", group: str = "") -> Declarations:
        found: Declarations = defaultdict(lambda: NOWHERE)
        for requirement in map(metadata.requirement, texts):
            for declaration, region in self._lowered(requirement, extra, group):
                found[declaration] |= region
        return found

    def _lowered(self, requirement: Requirement, extra: str, group: str) -> Iterator[tuple[Declaration, Region]]:
        name, rest = canonicalize_name(requirement.name), of_marker(requirement.marker, extra)
        written = _of_url(requirement.url, self.project.file.folder) if requirement.url else ""
        plain = Declaration(name, frozenset(normalized(requirement.extras)), requirement.specifier, written)
        owner, sources = self._sources(name)
        for source in sources:
            if all(canonicalize_name(source.get(key, own)) == own for key, own in (("extra", extra), ("group", group))):
                region = region_of(source.get("marker"), extra)
                specifier = plain.specifier if "index" in source else SpecifierSet()
                yield plain._replace(specifier=specifier, source=self._place(name, source, owner)), rest & region
                rest -= region
        yield plain, rest

    def _sources(self, name: str) -> tuple[Project, list[Table]]:
        for owner in () if self.without_sources.covers(name) else (self.project, self.root):
            if (sources := by_normal_name(owner.uv.get("sources", {})).get(name)) is not None:
                return owner, sources if isinstance(sources, list) else [sources]
        return self.project, []

    def _place(self, name: str, source: Table, owner: Project) -> str:
        if "index" in source:
            pin = named_index_pin(
                name, source["index"], [(one.uv, one.file.folder) for one in (self.project, self.root)]
            )
            return index_place(pin.url if pin else source["index"], Path())
        if "git" in source:
            return _git(source["git"].removeprefix("git+"), source)
        if source.get("workspace") is True and name in self.members:
            return _local(self.members[name])
        return _place(source, owner.file.folder) or UNKNOWN


def index_place(index: str, folder: Path) -> str:
    """Return what is equal for two spellings of an index, which may be a folder."""
    if index.startswith("file:"):
        return _local(to_path(index))
    return unquote(index_key(index)).lower() if is_url(index) else _local(folder / index)


def _place(table: Table, folder: Path) -> str:
    """Return the source that a lock's requirement, or an entry of `[tool.uv.sources]`, names."""
    if "git" in table:
        url, _, query = table["git"].partition("#")[0].partition("?")
        return _git(url, dict(parse_qsl(query)))
    if "url" in table:
        return _of_url(table["url"], folder)
    if "index" in table:
        return index_place(table["index"], folder)
    return next((_of_url(table[key], folder) for key in _LOCAL if isinstance(table.get(key), str)), "")


def _of_url(url: str, folder: Path) -> str:
    address, _, fragment = url.partition("#")
    if "${" in url or (address.startswith("file:") and not address.startswith("file:/")):
        return UNKNOWN
    if address.startswith("git+"):
        repository, _, revision = re.sub(r"(?<=://)[^/]*@", "", address.removeprefix("git+")).partition("@")
        return _git(repository, {"rev": unquote(revision), **dict(parse_qsl(fragment))})
    if address.startswith("file:"):
        return UNKNOWN if "subdirectory=" in fragment else _local(to_path(address))
    return index_place(address, folder)


def _git(url: str, options: Mapping[str, str]) -> str:
    chosen = (f"{key}={os.path.normpath(options[key])}" for key in _GIT_OPTIONS if options.get(key))
    return " ".join([index_key(url).lower().removesuffix(".git"), *chosen])


def _local(path: Path) -> str:
    return os.path.realpath(path)
