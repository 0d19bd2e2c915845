"""Fetches pages through the cache, by ETag and max-age. No secret that a page holds is written to disk."""

import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gpucheck.errors import Unreadable
from gpucheck.net.cache import Entry
from gpucheck.net.client import MISSING_STATUSES, Client
from gpucheck.net.headers import lifetime
from gpucheck.net.signed_links import has_signature, without_signatures
from gpucheck.net.urls import has_login, split_login
from gpucheck.text import redact

if TYPE_CHECKING:
    from gpucheck.net.transport import Reply

T = TypeVar("T")
_NOT_MODIFIED = 304


class Page(NamedTuple):
    """A document that a server sent."""

    url: str  # after redirects
    content_type: str
    body: bytes


def fetch_page(
    client: Client,
    url: str,
    accept: str,
    limit: int,
    parse: Callable[[Page], T],
    pack: Callable[[Page], Page] = lambda page: page,
) -> T | None:
    """A parsed page, or None if there is none. What `parse` or `pack` refuses is not kept.

    `pack` gives the form in which a page is kept and parsed. Calls with the same `accept` must pack alike.
    """
    url = client.without_login(url)
    key = f"{url}\n{accept}\n{client.logins.header(url)}"
    stored = client.cache.get("pages", key)
    if stored and (client.settings.offline or time.time() < stored.facts["fresh_until"]):
        return _parsed(stored, url, parse)
    reply, content = _ask(client, url, accept, limit, stored)
    freshness = {"fresh_until": time.time() + lifetime(reply.headers)}
    if stored and reply.status == _NOT_MODIFIED:
        entry = stored._replace(facts=stored.facts | freshness)
        to_keep: Entry | None = entry
    else:
        sent = _entry(reply, url, content)
        sent.facts.update(freshness)
        entry = _packed(sent, url, pack)
        to_keep = _without_secrets(sent, entry, url, pack) if client.cache.folder else None
    parsed = _parsed(entry, url, parse)
    if to_keep and "no-store" not in reply.headers.get("cache-control", ""):
        client.cache.put("pages", key, to_keep.facts, to_keep.body)
    return parsed


def _ask(client: Client, url: str, accept: str, limit: int, stored: Entry | None) -> tuple["Reply", bytes]:
    """The server's reply, with its body. A page that has not changed is not sent again."""
    validators = stored.facts["validators"] if stored else {}
    reply, content = client.request(
        url,
        lambda reply: (reply, client.read(reply, limit)),
        {"Accept": accept} | validators,
        also=(_NOT_MODIFIED, *MISSING_STATUSES),
    )
    if reply.status == _NOT_MODIFIED and not validators:
        raise Unreadable(url, "the server answered 304 to a first request")
    return reply, content


def _entry(reply: "Reply", asked: str, content: bytes) -> Entry:
    """A reply as the cache keeps it. That a page is missing is kept too."""
    is_missing = reply.status in MISSING_STATUSES
    names = {} if is_missing else {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
    facts = {
        "missing": is_missing,
        "type": reply.headers.get("content-type", ""),
        "moved_to": None if reply.url == asked else split_login(reply.url)[0].partition("?")[0],
        "validators": {ask: reply.headers[told] for ask, told in names.items() if told in reply.headers},
    }
    return Entry(facts, b"" if is_missing else content)


def _page(entry: Entry, url: str) -> Page:
    return Page(entry.facts["moved_to"] or url, entry.facts["type"], entry.body)


def _parsed(entry: Entry, url: str, parse: Callable[[Page], T]) -> T | None:
    return None if entry.facts["missing"] else parse(_page(entry, url))


def _packed(entry: Entry, url: str, pack: Callable[[Page], Page]) -> Entry:
    return entry if entry.facts["missing"] else entry._replace(body=pack(_page(entry, url)).body)


def _without_secrets(sent: Entry, packed: Entry, url: str, pack: Callable[[Page], Page]) -> Entry | None:
    """What may be written to disk of a page, if anything."""
    unsigned = sent._replace(body=without_signatures(sent.body))
    if _holds_secret(unsigned, url):
        return None
    if unsigned.body == sent.body:
        return packed
    # Without its signatures a page's links do not work, so it is never fresh, and serves offline runs alone.
    try:
        return _packed(unsigned._replace(facts=sent.facts | {"fresh_until": 0, "validators": {}}), url, pack)
    except Unreadable:
        return None


def _holds_secret(entry: Entry, url: str) -> bool:
    """Whether keeping a page would write a login, a signature or a conda token to disk."""
    moved_to = entry.facts["moved_to"]
    if moved_to and redact(moved_to) != moved_to:
        return True
    token = re.search(r"/t/([^/]+)/", url)
    return has_login(entry.body) or has_signature(entry.body) or (token is not None and token[1].encode() in entry.body)
