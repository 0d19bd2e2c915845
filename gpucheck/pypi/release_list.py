"""What one page lists of one project, by release. The newest nearly always decides, so the others stay unparsed."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.pypi.filenames import parse_version, version_text
from gpucheck.pypi.links import Link, Listing


class Summary(NamedTuple):
    """What a page says of a project besides the files of its releases, as values that the cache can keep."""

    versions: Sequence[str] = ()  # valid and distinct, the newest first
    has_files: bool = False  # of any project
    has_invalid_versions: bool = False
    has_platform_wheels: bool = False
    has_queries: bool = False  # in its links, which may then be signed
    status: str | None = None
    described: Mapping[str, Any] | None = None


class ReleaseList:
    """The releases of a project on one page."""

    def __init__(
        self,
        summary: Summary,
        links_at: Callable[[int], list[Link]],
        uploaded_by: Callable[[int], float | None] = lambda place: None,
    ) -> None:
        """Both functions take a release's place in `summary.versions`.

        `links_at` gives its files in the page's order. `uploaded_by` gives a timestamp that none of them is later than,
        where that is known without a look at them.
        """
        self.summary = summary
        self.links_at = links_at
        self.uploaded_by = uploaded_by

    @classmethod
    def of(cls, listing: Listing, project: str) -> "ReleaseList":
        summary, members = by_release([link.filename for link in listing.links], project)
        summary = summary._replace(status=listing.status, described=listing.described)
        return cls(summary, lambda place: [listing.links[number] for number in members[place]])

    def newest_first(self) -> Iterator[Version]:
        return map(_valid, self.summary.versions)

    def links(self, version: Version) -> list[Link]:
        """Return the files of a release; none if the page lacks it."""
        versions = self.summary.versions
        if versions and _valid(versions[0]) == version:
            return self.links_at(0)
        place = bisect_left(versions, True, key=lambda text: _valid(text) <= version)
        return self.links_at(place) if place < len(versions) and _valid(versions[place]) == version else []

    def all_links(self) -> Iterator[Link]:
        for place in range(len(self.summary.versions)):
            yield from self.links_at(place)


class FlatPage:
    """A page or folder with the files of many projects. Each project is asked of it, so its names are indexed."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self._names = sorted((canonicalize_name(link.filename), place) for place, link in enumerate(listing.links))

    def releases_of(self, project: str) -> ReleaseList:
        prefixes = (f"{project}-", f"{project} ", f"python-{project}-")  # The last is an RPM's.
        places = sorted({place for prefix in prefixes for place in self._places_from(prefix)})
        return ReleaseList.of(self.listing._replace(links=[self.listing.links[place] for place in places]), project)

    def _places_from(self, prefix: str) -> Iterator[int]:
        at = bisect_left(self._names, (prefix,))
        while at < len(self._names) and self._names[at][0].startswith(prefix):
            yield self._names[at][1]
            at += 1


def by_release(filenames: Sequence[str], project: str) -> tuple[Summary, list[list[int]]]:
    """Return a page's summary, and for each of its versions the places of that release's files."""
    by_text = _by_version_text(filenames, project)
    by_version: dict[Version | None, tuple[str, list[int]]] = {}
    for text, places in by_text.items():
        _, gathered = by_version.setdefault(parse_version(text), (text, places))
        if gathered is not places:  # `1.0` beside `1.0.0`
            gathered[:] = sorted(gathered + places)
    releases = [by_version[version] for version in sorted(filter(None, by_version), reverse=True)]
    own = (filenames[place] for places in by_text.values() for place in places)
    summary = Summary(
        versions=[text for text, _ in releases],
        has_files=bool(filenames),
        has_invalid_versions=None in by_version,
        has_platform_wheels=any(name.endswith(".whl") and not name.endswith("-any.whl") for name in own),
    )
    return summary, [places for _, places in releases]


def _by_version_text(filenames: Sequence[str], project: str) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    # Pages list the wheels of a release together, so most begin as the one before did.
    prefix, places = "", list[int]()
    for place, filename in enumerate(filenames):
        if prefix and filename.startswith(prefix) and filename.endswith(".whl"):
            places.append(place)
        elif (text := version_text(filename, project)) is not None:
            places = found.setdefault(text, [])
            places.append(place)
            prefix = f"{filename.partition('-')[0]}-{text}-" if filename.endswith(".whl") and "-" not in text else ""
    return found


def _valid(text: str) -> Version:
    return parse_version(text) or Version(text)
