"""What one page lists of one project, by release. The newest nearly always decides, so the others stay unparsed."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.pypi.filenames import parse_version, version_text
from gpucheck.pypi.links import Link, Listing

_PLATFORM_WHEEL = re.compile(r".*(?<!-any)\.whl\Z", re.DOTALL)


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
        uploaded_by: Callable[[int], float | None] = lambda position: None,
    ) -> None:
        """Both functions take a release's position in `summary.versions`.

        `links_at` gives its files in the page's order. `uploaded_by` gives a timestamp that none of them is later than,
        where that is known without a look at them.
        """
        self.summary = summary
        self.links_at = links_at
        self.uploaded_by = uploaded_by

    @classmethod
    def of(cls, listing: Listing, project: str) -> "ReleaseList":
        summary, bounds = by_release([link.filename for link in listing.links], project)
        summary = summary._replace(status=listing.status, described=listing.described)
        return cls(summary, lambda position: [listing.links[at] for one in stretches(bounds[position]) for at in one])

    def newest_first(self) -> Iterator[Version]:
        return map(_as_version, self.summary.versions)

    def links(self, version: Version) -> list[Link]:
        """Return the files of a release; none if the page lacks it."""
        versions = self.summary.versions
        if versions and _as_version(versions[0]) == version:
            return self.links_at(0)
        position = bisect_left(versions, True, key=lambda text: _as_version(text) <= version)
        is_listed = position < len(versions) and _as_version(versions[position]) == version
        return self.links_at(position) if is_listed else []

    def all_links(self) -> Iterator[Link]:
        for position in range(len(self.summary.versions)):
            yield from self.links_at(position)


class FlatPage:
    """A page or folder with the files of many projects. Each project is asked of it, so its names are indexed."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self._names = sorted(
            (canonicalize_name(link.filename), position) for position, link in enumerate(listing.links)
        )

    def releases_of(self, project: str) -> ReleaseList:
        prefixes = (f"{project}-", f"{project} ", f"python-{project}-")  # The last is an RPM's.
        positions = sorted({position for prefix in prefixes for position in self._positions_from(prefix)})
        links = [self.listing.links[position] for position in positions]
        return ReleaseList.of(self.listing._replace(links=links), project)

    def _positions_from(self, prefix: str) -> Iterator[int]:
        at = bisect_left(self._names, (prefix,))
        while at < len(self._names) and self._names[at][0].startswith(prefix):
            yield self._names[at][1]
            at += 1


def by_release(filenames: Sequence[str], project: str) -> tuple[Summary, list[list[int]]]:
    """Return a page's summary, and for each of its versions the `stretches` of the page that hold its files."""
    texts: dict[Version | None, str] = {}  # `1.0` and `1.0.0` are one version.
    bounds: dict[str, list[int]] = {}
    has_platform_wheels = False
    for text, start, stop in _runs(filenames, project):
        bounds.setdefault(texts.setdefault(parse_version(text), text), []).extend((start, stop))
        has_platform_wheels = has_platform_wheels or any(map(_PLATFORM_WHEEL.match, filenames[start:stop]))
    versions = [texts[version] for version in sorted(filter(None, texts), reverse=True)]
    summary = Summary(versions, bool(filenames), None in texts, has_platform_wheels)
    return summary, [bounds[text] for text in versions]


def stretches(bounds: Sequence[int]) -> Iterator[range]:
    """Yield the ranges of a list that has a start and a stop for each."""
    return map(range, bounds[::2], bounds[1::2])


def _runs(filenames: Sequence[str], project: str) -> Iterator[tuple[str, int, int]]:
    """Yield each run of a project's files that share a version: its text, and where the run starts and stops."""
    text, start, prefix, sdist = None, 0, None, None
    for position, filename in enumerate(filenames):
        # Pages list the files of a release together, so most names need no parsing.
        if (prefix and filename.startswith(prefix) and filename.endswith(".whl")) or filename == sdist:
            continue
        if text is not None:
            yield text, start, position
        text, start = version_text(filename, project), position
        prefix, sdist = _release_mates(filename, text) if text else (None, None)
    if text is not None:
        yield text, start, len(filenames)


def _release_mates(filename: str, version: str) -> tuple[str | None, str | None]:
    """Return how the other wheels of a wheel's release begin, and the name of its sdist, where those are sure."""
    stem = f"{filename.partition('-')[0]}-{version}"
    if "-" in version or not filename.endswith(".whl"):
        return None, None
    return f"{stem}-", f"{stem}.tar.gz" if version.replace(".", "").isdigit() else None


def _as_version(text: str) -> Version:
    return parse_version(text) or Version(text)
