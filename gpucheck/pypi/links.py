"""What an index page lists, in the same shape whatever the page's format."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urljoin

from gpucheck.net.urls import is_remote
from gpucheck.text import clip, numbers

_API_MAJOR = 1


class Link(NamedTuple):
    """A file as its page lists it. Most are never looked at again, so nothing more is parsed here."""

    filename: str
    facts: Mapping[str, Any]  # under the keys of the JSON API
    base: str

    @property
    def url(self) -> str | None:
        """Its address, or None where a remote page points at something other than the web."""
        try:
            url = urljoin(self.base, self.facts["url"])
        except ValueError:
            return None
        is_allowed = is_remote(url) or (url.startswith("file:") and self.base.startswith("file:"))
        return url.partition("#")[0] if is_allowed else None

    @property
    def uploaded(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.facts["upload-time"])
        except (KeyError, TypeError, ValueError):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Listing(NamedTuple):
    """What one page says."""

    links: list[Link]
    status: str | None = None  # archived, deprecated or quarantined
    name: str | None = None
    described: Mapping[str, Any] | None = None  # PyPI's JSON describes one release


def url_hashes(url: str) -> dict[str, str]:
    """Return the digests in a URL's fragment, by algorithm."""
    return dict(re.findall(r"(?:^|[#&])(md5|sha\d+)=([0-9a-fA-F]+)", url.partition("#")[2]))


def check_api_version(version: str) -> None:
    """Raise ValueError for a page in a later major version of the Simple API."""
    if numbers(version)[:1] > (_API_MAJOR,):
        raise ValueError(f"it speaks version {clip(version, 20)} of the Simple API, which is newer than gpucheck")
