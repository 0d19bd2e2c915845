"""Tells an index page's format, and parses those in JSON: the Simple API's, and PyPI's own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpucheck.errors import Unreadable, WrongPage
from gpucheck.net.page_cache import Page
from gpucheck.net.urls import shown
from gpucheck.pypi.html_pages import NoIndexPage, from_html
from gpucheck.pypi.links import Link, Listing, check_api_version
from gpucheck.pypi.page_kind import is_cut_short
from gpucheck.text import clip


def parse_page(page: Page, project: str | None) -> Listing:
    """Parse the page of a project, or a flat page if `project` is None. Raises Unreadable."""
    with reading(page):
        if is_json(page):
            return from_json(json.loads(page.body), page.url)
        return from_html(html_text(page), page.url, project)


@contextmanager
def reading(page: Page) -> Iterator[None]:
    """Turn what the parsers raise into Unreadable, with the page's address."""
    try:
        yield
    except NoIndexPage as error:
        raise WrongPage(shown(page.url), f"not an index page: {error}") from None
    except json.JSONDecodeError as error:
        raise Unreadable(shown(page.url), f"not an index page: invalid JSON ({error.msg})") from None
    except RecursionError:
        raise Unreadable(shown(page.url), "not an index page: the JSON is nested too deeply") from None
    except ValueError as error:
        raise Unreadable(shown(page.url), f"not an index page: {error}") from None


def is_json(page: Page) -> bool:
    kind = _kind(page)
    return kind.endswith("json") or (not kind.endswith("html") and page.body.lstrip().startswith(b"{"))


def html_text(page: Page) -> str:
    """Return the text of a page that is not JSON. Raises ValueError unless it is whole, and may be HTML."""
    kind = _kind(page)
    if kind and not kind.endswith(("html", "html+xml")) and b"<a" not in page.body[:65536].lower():
        raise ValueError(f"its type is {clip(kind, 60)}")
    text = page.body.decode("utf-8", "replace")
    if is_cut_short(text):
        raise ValueError("it is cut short")
    return text


def _kind(page: Page) -> str:
    return page.content_type.partition(";")[0].strip().lower()


def from_json(document: object, base: str) -> Listing:
    """Read the Simple API's JSON, or PyPI's own. Raises ValueError for the wrong shape."""
    if not isinstance(document, dict):
        raise ValueError("the JSON is not an object")
    if "files" not in document and ("urls" in document or "releases" in document):
        return _from_pypi_json(document, base)
    meta, status, name = document.get("meta"), document.get("project-status"), document.get("name")
    check_api_version(str(meta.get("api-version", "1")) if isinstance(meta, dict) else "1")
    return Listing(
        _links(document.get("files"), base),
        status=str(status.get("status") or status.get("state")) if isinstance(status, dict) else None,
        name=name if isinstance(name, str) else None,
    )


def _links(files: object, base: str) -> list[Link]:
    if not isinstance(files, list):
        raise ValueError("the JSON has no list of files")
    for file in files:
        if not (isinstance(file, dict) and isinstance(file.get("filename"), str) and isinstance(file.get("url"), str)):
            raise ValueError("a file in the JSON lacks its filename or url")
    return [Link(file["filename"], file, base) for file in files]


def _from_pypi_json(document: dict[str, Any], base: str) -> Listing:
    described = document.get("info", document)  # Some sites flatten it.
    releases = document.get("releases") or {"": document.get("urls", [])}
    if not isinstance(described, dict) or not isinstance(releases, dict):
        raise ValueError("its info and releases are not objects")
    links = [
        link._replace(
            facts={
                **link.facts,
                "hashes": link.facts.get("digests"),
                "requires-python": link.facts.get("requires_python"),
                "upload-time": link.facts.get("upload_time_iso_8601"),
                "yanked": link.facts.get("yanked") and (link.facts.get("yanked_reason") or True),
            }
        )
        for files in releases.values()
        for link in _links(files, base)
    ]
    name = described.get("name")
    return Listing(links, name=name if isinstance(name, str) else None, described=described)
