"""Packs a project's page as it arrives, reading no more of a file's entry than its name, address and date."""

import json
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

import msgspec
import zstandard

from gpucheck.net.page_cache import Page
from gpucheck.pypi import html_pages, pages
from gpucheck.pypi.links import Listing
from gpucheck.pypi.packed_page import BETWEEN_FILES, FILES_IN_BLOCK, Layout, as_bytes
from gpucheck.pypi.release_list import by_release

_LARGE_PAGE_BYTES = 10**6
_one_large_page = threading.Lock()  # Packing takes twice a page's size, and threads would only take turns at it.


class _File(msgspec.Struct, gc=False):
    filename: str
    url: str
    uploaded: Any = msgspec.field(default=None, name="upload-time")


class _Named(msgspec.Struct):
    """The Simple API's JSON, without most of what it says of each file."""

    files: list[_File]
    meta: Any = None
    status: Any = msgspec.field(default=None, name="project-status")


class _Verbatim(msgspec.Struct):
    files: list[msgspec.Raw]


class _Skimmed(NamedTuple):
    """A page's files, each with its entry as JSON."""

    filenames: list[str]
    urls: list[str]
    entries: Sequence[bytes | msgspec.Raw]
    listing: Listing  # for what the page says besides its files
    base_href: str | None = None
    upload_times: Sequence[Any] = ()


def packed(page: Page, project: str) -> Page:
    """Return the page in the form of `packed_page`. Raises Unreadable."""
    with _one_large_page if len(page.body) > _LARGE_PAGE_BYTES else nullcontext():
        return _packed(page, project)


def _packed(page: Page, project: str) -> Page:
    with pages.reading(page):
        skimmed = (_simple_json(page) or _any_json(page)) if pages.is_json(page) else _html(page, project)
    summary, bounds = by_release(skimmed.filenames, project)
    summary = summary._replace(
        has_queries="?" in "".join(skimmed.urls), status=skimmed.listing.status, described=skimmed.listing.described
    )
    spans = [slice(at, at + FILES_IN_BLOCK) for at in range(0, len(skimmed.entries), FILES_IN_BLOCK)]
    blocks = _compressed([BETWEEN_FILES.join(skimmed.entries[span]) for span in spans])
    uploaded_by = [_latest(skimmed.upload_times[span]) for span in spans]
    layout = Layout(bounds, [0, *accumulate(map(len, blocks))], uploaded_by, skimmed.base_href)
    return page._replace(body=as_bytes(summary, layout, blocks))


def _compressed(blocks: list[bytes]) -> list[bytes]:
    """All in one call, since each call hands the interpreter to another thread, which costs more than a block does."""
    if not blocks:
        return []
    compressed = zstandard.ZstdCompressor(level=1).multi_compress_to_buffer([*blocks])
    return [compressed[number].tobytes() for number in range(len(blocks))]


def _latest(upload_times: Sequence[Any]) -> float | None:
    """Return the last of some upload times, or None unless each is a time with a zone."""
    try:
        latest = max(map(datetime.fromisoformat, upload_times))
    except (TypeError, ValueError):
        return None
    return latest.timestamp() if latest.tzinfo else None


def _simple_json(page: Page) -> _Skimmed | None:
    """Skim a sound page of the Simple API, several times faster than `json` parses it. None for any other."""
    try:
        if not page.body.isascii():
            page.body.decode()  # msgspec does not check the strings that it skips.
        named = msgspec.json.decode(page.body, type=_Named)
        entries = msgspec.json.decode(page.body, type=_Verbatim).files
    except (msgspec.DecodeError, UnicodeError):
        return None
    listing = pages.from_json({"files": [], "meta": named.meta, "project-status": named.status}, page.url)
    filenames, urls = [file.filename for file in named.files], [file.url for file in named.files]
    return _Skimmed(filenames, urls, entries, listing, upload_times=[file.uploaded for file in named.files])


def _any_json(page: Page) -> _Skimmed:
    listing = pages.from_json(json.loads(page.body), page.url)
    entries = [json.dumps(link.facts).encode() for link in listing.links]
    urls = [link.facts["url"] for link in listing.links]
    return _Skimmed([link.filename for link in listing.links], urls, entries, listing)


def _html(page: Page, project: str) -> _Skimmed:
    found = html_pages.anchors(pages.html_text(page), project)
    html_pages.base_of(page.url, found.base_href)  # A malformed one makes the page unreadable.
    entries = list(map(msgspec.json.Encoder().encode, found.texts))
    return _Skimmed(found.filenames, found.hrefs, entries, Listing([], found.status), found.base_href)
