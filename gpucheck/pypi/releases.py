"""All files of one project, grouped by release and parsed when a release is first looked at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from heapq import merge
from itertools import groupby
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name, is_normalized_name
from packaging.version import Version

from gpucheck.model.artifact import Artifact
from gpucheck.pypi.filenames import parse_filename
from gpucheck.pypi.links import Link, Listing
from gpucheck.pypi.release_list import ReleaseList

_SIDECAR_KEYS = ("core-metadata", "dist-info-metadata", "data-dist-info-metadata")


class Offer(NamedTuple):
    """A page that lists a project's files, and how the installer treats it."""

    releases: ReleaseList
    index_url: str | None = None
    rank: int = 0  # The lowest is preferred. pip's are all equal.
    before: datetime | None = None  # Files uploaded from this moment on are left out.
    needs_dates: bool = False  # So are those without an upload time, if there is such a moment.
    hides_others: bool = False  # Because it has the project, the indexes after it were not asked.


class Project:
    """The files that indexes or a lock file list for one name."""

    def __init__(
        self, name: str, offers: Iterable[Offer] = (), files: Iterable[Artifact] = (), *, pools_ranks: bool = True
    ) -> None:
        """Without `pools_ranks`, a release has only the files of the first rank that lists it."""
        self.name = name
        self.status: str | None = None
        self.described: Mapping[str, Any] | None = None
        self.has_invalid_versions = False  # Installers pass over a file whose version breaks PEP 440.
        self.has_platform_wheels = False
        self.before: datetime | None = None  # the date limit that left out `too_new`
        self.too_new: set[Version] = set()
        self.has_undated = False
        self.undated_indexes: dict[str, None] = {}  # those whose files are left out for lack of an upload time
        self.hiding_index: str | None = None
        self._pools_ranks = pools_ranks
        self._pages: list[Offer] = []  # by rank, and without the files that came too late
        self._offers: dict[str | None, Offer] = {}  # by a file's address
        self._given: dict[Version, list[Artifact]] = {}
        self._made: dict[tuple[Version, int], Artifact | None] = {}  # by its position among its release's links
        self._files: dict[Version, list[Artifact]] = {}
        for offer in sorted(offers, key=lambda offer: offer.rank):
            self._add(offer)
        for file in files:
            if file.name.version:
                self._given.setdefault(file.name.version, []).append(file)
                self.has_platform_wheels |= bool(file.name.tags and file.name.platforms)

    @property
    def is_empty(self) -> bool:
        return not self._given and not any(offer.releases.summary.versions for offer in self._pages)

    @cached_property
    def versions(self) -> list[Version]:
        """All its versions, the newest first."""
        return list(self.newest_first())

    def newest_first(self) -> Iterator[Version]:
        """Yield its versions, parsing no more of them than are asked for."""
        if len(self._pages) == 1 and not self._given:
            return self._pages[0].releases.newest_first()
        listed = (offer.releases.newest_first() for offer in self._pages)
        return (version for version, _ in groupby(merge(*listed, sorted(self._given, reverse=True), reverse=True)))

    @cached_property
    def first_listed(self) -> dict[Version, int]:
        """The lowest rank at which each version is listed."""
        return {version: offer.rank for offer in reversed(self._pages) for version in offer.releases.newest_first()}

    def files(self, version: Version) -> list[Artifact]:
        if version not in self._files:
            self._files[version] = self.files_among(version, lambda filename: True)
        return self._files[version]

    def files_among(self, version: Version, is_wanted: Callable[[str], bool]) -> list[Artifact]:
        """Return the files of a release whose names pass a test. A release can have a hundred, of which two fit."""
        if version in self._given:
            return [file for file in self._given[version] if is_wanted(file.name.text)]
        found = []
        for position, (link, offer) in enumerate(self._links(version)):
            if is_wanted(link.filename):
                key = version, position
                if key not in self._made:  # Artifacts compare by identity, so threads must agree on one.
                    self._made.setdefault(key, self._artifact(link))
                if artifact := self._made[key]:
                    self._offers.setdefault(artifact.url, offer)
                    found.append(artifact)
        return found

    def rank_of(self, artifact: Artifact) -> int:
        """Return the rank of the index that lists one of `files`. uv prefers a lower rank to a better tag."""
        offer = self._offers.get(artifact.url)
        return offer.rank if offer else 0

    def index_of(self, artifact: Artifact) -> str | None:
        """Return the index that lists one of `files`, where the installer tells indexes apart."""
        offer = self._offers.get(artifact.url)
        return offer.index_url if offer else None

    def _links(self, version: Version) -> list[tuple[Link, Offer]]:
        links = [(link, offer) for offer in self._pages for link in offer.releases.links(version)]
        return [(link, offer) for link, offer in links if self._pools_ranks or offer.rank == links[0][1].rank]

    def _add(self, offer: Offer) -> None:
        summary = offer.releases.summary
        self.status = self.status or summary.status
        self.described = self.described or summary.described
        self.has_invalid_versions |= summary.has_invalid_versions
        self.has_platform_wheels |= summary.has_platform_wheels
        self.hiding_index = offer.index_url if offer.hides_others else self.hiding_index
        self._pages.append(offer._replace(releases=self._in_time(offer, offer.before)) if offer.before else offer)

    def _in_time(self, offer: Offer, limit: datetime) -> ReleaseList:
        """Return a page's releases without the files that were uploaded from `limit` on."""
        releases, kept, timestamp = offer.releases, [], limit.timestamp()
        for position, text in enumerate(releases.summary.versions):
            if (latest := releases.uploaded_by(position)) is not None and latest < timestamp:
                kept.append(position)
                continue
            in_time = [self._is_in_time(link, offer, limit) for link in releases.links_at(position)]
            if any(in_time):
                kept.append(position)
            if not all(in_time):
                self.before = limit
                self.too_new.add(Version(text))
        return ReleaseList(
            releases.summary._replace(versions=[releases.summary.versions[position] for position in kept]),
            lambda position: [
                link for link in releases.links_at(kept[position]) if self._is_in_time(link, offer, limit)
            ],
        )

    def _is_in_time(self, link: Link, offer: Offer, limit: datetime) -> bool:
        if uploaded := link.uploaded:
            return uploaded < limit
        if offer.needs_dates and offer.index_url:
            self.undated_indexes[offer.index_url] = None
            return False
        self.has_undated |= not link.base.startswith("file:")
        return True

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
