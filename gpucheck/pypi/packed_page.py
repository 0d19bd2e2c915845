"""A project's page as a run and the cache hold it: a summary, then its files in compressed blocks.

Real pages have up to 15,000 files and 10 MB. As records they would take four times that, and packed they take a fifth.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import zstandard

from gpucheck.errors import Unreadable
from gpucheck.net.page_cache import Page
from gpucheck.net.urls import shown
from gpucheck.pypi.links import Link
from gpucheck.pypi.release_list import ReleaseList, Summary, stretches

FILES_IN_BLOCK = 64  # More would pack little better, and a warm run unpacks a block for each project.
BETWEEN_FILES = b"\0"  # In a block, each file is a JSON value.


class Layout(NamedTuple):
    """How the blocks are to be read. They hold the files in the page's order."""

    bounds: list[list[int]]  # for each release, the stretches of its files
    starts: list[int]  # the offset of each block, and of the end
    uploaded_by: list[float | None]  # for each block, its latest upload, if all its files are dated
    base_href: str | None  # for HTML, whose files are the attributes of anchors; None for JSON


def as_bytes(summary: Summary, layout: Layout, blocks: list[bytes]) -> bytes:
    return b"".join([json.dumps([summary, layout]).encode(), b"\n", *blocks])


def opened(page: Page) -> ReleaseList:
    """Return the releases of a page that `page_packing` has packed."""
    head_end = page.body.index(b"\n")
    summary_fields, layout_fields = json.loads(page.body[:head_end])
    layout, blocks = Layout(*layout_fields), memoryview(page.body)[head_end + 1 :]

    def places(position: int) -> Iterator[tuple[int, int]]:
        """Yield the block of each file of a release, and its number there."""
        return (divmod(at, FILES_IN_BLOCK) for stretch in stretches(layout.bounds[position]) for at in stretch)

    def links_at(position: int) -> list[Link]:
        @cache
        def unpacked(block: int) -> list[bytes]:
            return zstandard.decompress(blocks[layout.starts[block] : layout.starts[block + 1]]).split(BETWEEN_FILES)

        files = [unpacked(block)[number] for block, number in places(position)]
        return _links(b"[%b]" % b",".join(files), page.url, layout.base_href)

    def uploaded_by(position: int) -> float | None:
        latest = {layout.uploaded_by[block] for block, _ in places(position)}
        return None if None in latest else max(filter(None, latest), default=None)

    return ReleaseList(Summary(*summary_fields), links_at, uploaded_by)


def _links(release: bytes, url: str, base_href: str | None) -> list[Link]:
    try:
        files = json.loads(release)
    except (ValueError, RecursionError):  # Packing only skims a file's values, so it lets an endless number by.
        raise Unreadable(shown(url), "not an index page: invalid JSON") from None
    if base_href is None:
        return [Link(file["filename"], file, url) for file in files]
    from gpucheck.pypi import html_pages

    return html_pages.links_of(files, html_pages.base_of(url, base_href))
