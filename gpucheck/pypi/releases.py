"""All files of one project, grouped by release and parsed when a release is first looked at."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from packaging.utils import canonicalize_name, is_normalized_name
from packaging.version import Version

from gpucheck.model.artifact import Artifact
from gpucheck.pypi.filenames import parse_filename, wheel_version
from gpucheck.pypi.pages import Link, Listing

_SIDECAR_KEYS = ("core-metadata", "dist-info-metadata", "data-dist-info-metadata")


class Project:
    """The files that indexes or a lock file list for one name. Those uploaded at or after `before` are left out."""

    def __init__(
        self,
        name: str,
        listings: Iterable[Listing] = (),
        files: Iterable[Artifact] = (),
        before: datetime | None = None,
    ) -> None:
        self.name = name
        self.status: str | None = None
        self.described: Mapping[str, Any] | None = None
        self.has_invalid_versions = False  # Installers pass over a file whose version breaks PEP 440.
        self.has_platform_wheels = False
        self.before = before
        self.too_new: set[Version] = set()
        self.has_undated = False
        self.first_listed: dict[Version, int] = {}  # by which of the listings
        self._links: dict[Version, list[Link]] = defaultdict(list)
        self._files: dict[Version, list[Artifact]] = {}
        for number, listing in enumerate(listings):
            self.status = self.status or listing.status
            self.described = self.described or listing.described
            for link in listing.links:
                self._add(link, number)
        for file in files:
            if file.name.version:
                self._files.setdefault(file.name.version, []).append(file)
                self.has_platform_wheels |= bool(file.name.tags and file.name.platforms)
        self.versions = sorted({*self._links, *self._files}, reverse=True)

    def files(self, version: Version) -> list[Artifact]:
        if version not in self._files:
            self._files[version] = list(filter(None, map(self._artifact, self._links.get(version, ()))))
        return self._files[version]

    def _add(self, link: Link, listing: int) -> None:
        """File a link under its version. A page can have tens of thousands, so a wheel's tags are not parsed yet."""
        if link.filename.endswith(".whl"):
            owner, version = wheel_version(link.filename)
            self.has_platform_wheels |= owner == self.name and not link.filename.endswith("-any.whl")
        elif parsed := parse_filename(link.filename, self.name):
            owner, version = parsed.project, parsed.version
        else:
            return
        if owner != self.name:
            return
        if version is None:
            self.has_invalid_versions = True
        elif self.before and (uploaded := link.uploaded) and uploaded >= self.before:
            self.too_new.add(version)
        else:
            self.has_undated |= bool(self.before) and link.uploaded is None and not link.base.startswith("file:")
            self._links[version].append(link)
            self.first_listed.setdefault(version, listing)

    def _artifact(self, link: Link) -> Artifact | None:
        name, url, facts = parse_filename(link.filename, self.name), link.url, link.facts
        if name is None or url is None:
            return None
        size, python = facts.get("size"), facts.get("requires-python")
        sidecar = next(filter(None, map(facts.get, _SIDECAR_KEYS)), None)
        return Artifact(
            name=name,
            url=url,
            size=size if type(size) is int and size > 0 else None,
            hashes=_hashes(facts.get("hashes")),
            requires_python=python if isinstance(python, str) and python else None,
            yanked=_yank_reason(facts.get("yanked")),
            sidecar=_hashes(sidecar) if sidecar else None,
        )


def _yank_reason(value: object) -> str | None:
    """Return why a file is yanked, which may be empty, or None if it is not."""
    if not value:
        return None
    return value if isinstance(value, str) else ""


def _hashes(value: object) -> dict[str, str]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {algorithm: digest.lower() for algorithm, digest in pairs if digest and isinstance(digest, str)}


def by_project(listing: Listing) -> dict[str, Listing]:
    """Splits a flat page, or a saved page that does not name its project."""
    if listing.name and is_normalized_name(named := canonicalize_name(listing.name)):
        return {named: listing}
    links: dict[str, list[Link]] = defaultdict(list)
    for link in listing.links:
        if parsed := parse_filename(link.filename):
            links[parsed.project].append(link)
    return {name: listing._replace(links=own) for name, own in links.items()}
