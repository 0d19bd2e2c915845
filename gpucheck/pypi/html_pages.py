"""Parses pages of links: the Simple API in HTML, and flat pages."""

import re
from collections.abc import Iterable
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import urljoin

from gpucheck.net.urls import file_name, is_remote
from gpucheck.pypi.links import Link, Listing, check_api_version, url_hashes
from gpucheck.pypi.page_kind import is_index_page

# Several times faster than html.parser, and linear on any input.
_TAG = re.compile(r"""<(a|base|meta)(\s(?:[^<>"']++|"[^"]{0,9000}+"|'[^']{0,9000}+')*+)?>""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w:-]++)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_PLAIN_HREF = re.compile(r''' href="([^"&]*+)"''')
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_DISTRIBUTION = re.compile(r"\.(whl|egg|exe|msi|rpm|dmg|zip|t[gbxl]z2?|tar(\.\w+)?)$", re.IGNORECASE)


class NoIndexPage(ValueError):
    """It is HTML, and no index's."""


class Anchors(NamedTuple):
    """A page's links to package files, with only as much parsed as tells their names."""

    filenames: list[str]
    hrefs: list[str]
    texts: list[str]  # the attributes of each, as written
    base_href: str
    status: str | None


def from_html(text: str, url: str, project: str | None) -> Listing:
    """Read a page of links. Raises ValueError for one that is no index page."""
    found = anchors(text, project)
    return Listing(links_of(found.texts, base_of(url, found.base_href)), status=found.status)


def anchors(text: str, project: str | None) -> Anchors:
    """Find the links to package files. Raises ValueError for a page that is no index page."""
    text = _COMMENT.sub("", text)
    tags: dict[str, list[str]] = {"a": [], "base": [], "meta": []}
    for tag, attributes in _TAG.findall(text):
        tags.setdefault(tag.lower(), []).append(attributes)
    metas = {meta.get("name", ""): meta.get("content", "") for meta in map(_attributes, tags["meta"])}
    check_api_version(metas.get("pypi:repository-version", "1"))
    base_href = next(filter(None, map(_href, tags["base"])), "")
    found = Anchors([], [], [], base_href, metas.get("pypi:project-status"))
    for attributes in tags["a"]:
        name = file_name(href := _href(attributes))
        if name.endswith((".whl", ".tar.gz")) or _DISTRIBUTION.search(name):
            found.filenames.append(name)
            found.hrefs.append(href)
            found.texts.append(attributes)
    if not is_index_page(text, found.filenames, metas, project):
        raise NoIndexPage("it lists no files, and looks like the page of a firewall, a login or an error")
    return found


def links_of(texts: Iterable[str], base: str) -> list[Link]:
    """Parse the attributes of anchors."""
    facts = (_anchor_facts(_attributes(text)) for text in texts)
    return [Link(file_name(one["url"]), one, base) for one in facts]


def base_of(url: str, base_href: str) -> str:
    """Return the address that links are relative to. A remote page cannot make them local."""
    base = urljoin(url, base_href)
    return base if is_remote(base) or url.startswith("file:") else url


def _href(text: str) -> str:
    """Nearly every anchor begins with its address, which can then be had without its other attributes."""
    plain = _PLAIN_HREF.match(text)
    if plain and "href" not in text[plain.end() :].lower():
        return plain[1].strip()
    return _attributes(text).get("href", "").strip()


def _attributes(text: str) -> dict[str, str]:
    pairs = ((key.lower(), double or single or bare) for key, double, single, bare in _ATTRIBUTE.findall(text))
    return {key: unescape(value) if "&" in value else value for key, value in pairs}


def _anchor_facts(attributes: dict[str, str]) -> dict[str, Any]:
    """Return what an anchor says, under the keys of the JSON API."""
    href = attributes.get("href", "").strip()
    metadata = attributes.get("data-core-metadata", attributes.get("data-dist-info-metadata"))
    return {
        "url": href,
        "hashes": url_hashes(href),
        "requires-python": attributes.get("data-requires-python"),
        "upload-time": attributes.get("data-upload-time"),
        "yanked": "data-yanked" in attributes and (attributes["data-yanked"] or True),
        "core-metadata": metadata not in (None, "false") and (url_hashes(f"#{metadata}") or True),
    }
