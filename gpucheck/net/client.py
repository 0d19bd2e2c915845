"""HTTP as gpucheck needs it: redirects, logins, bounded retries and limits."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from io import BytesIO
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urljoin

from gpucheck import activity
from gpucheck.errors import LeftOut, NoConnection, Offline, TooLarge, Unreachable, WrongPage
from gpucheck.net.cache import Cache
from gpucheck.net.headers import declared_length, marks_challenge, retry_after
from gpucheck.net.logins import Logins
from gpucheck.net.settings import HttpSettings
from gpucheck.net.signed_links import EXPIRED_STATUSES, SignedLinks
from gpucheck.net.urls import MALFORMED_LOGIN, Origin, file_name, has_masked_login, is_remote, origin
from gpucheck.tasks import Task
from gpucheck.text import redact, size_text, with_safe_logins

if TYPE_CHECKING:
    from gpucheck.net.transport import Fault, Reply, Transport

T = TypeVar("T")
MAX_REDIRECTS = 10
MAX_RETRY_AFTER = 10.0
MAX_PARALLEL = 24
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 527}
MISSING_STATUSES = (404, 410)
_CONTENT_STATUSES = (200, 203, 206)
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_NOT_MODIFIED = 304


class Client:
    """The requests of one run, from any thread. Each failure is a FetchError."""

    def __init__(self, settings: HttpSettings, cache: Cache) -> None:
        self.settings = settings
        self.cache = cache
        self.logins = Logins()
        self.signed_links = SignedLinks()
        self.requests = 0
        self.received = 0
        self._is_closed = False
        self._transport = Task(self._load_transport)
        self._waiting: list[Callable[[], None]] = []
        self._slots = threading.Semaphore(MAX_PARALLEL)
        self._answered: set[Origin] = set()
        self._bundles: dict[Origin, str | None] = {}
        self._silent: dict[Origin, Fault] = {}  # hosts that never answered

    def close(self) -> None:
        """Drop the connections, and refuse what background work still asks for."""
        self._is_closed = True
        if self._transport.wait(0):
            self._transport.result().close()

    def on_next_request(self, callback: Callable[[], None]) -> None:
        """Call this once, when the cache first fails to spare a request."""
        self._waiting.append(callback)

    def trust(self, url: str, bundle: str | None) -> None:
        """Verify a URL's origin against this bundle of certificates, or not at all if it is None."""
        self._bundles[origin(url)] = bundle

    def download(self, url: str, limit: int) -> bytes:
        """A whole file of at most `limit` bytes."""
        content = self.request(url, lambda reply: self.read(reply, limit), {"Accept-Encoding": "identity"})
        is_web_page = content[:500].lstrip().lower().startswith((b"<!doctype html", b"<html"))
        if is_web_page and not url.lower().endswith((".html", ".htm", "/")):
            raise WrongPage(url, "the reply is a web page, such as a firewall's or a login's, and not the file")
        return content

    def stream(self, url: str) -> Generator[bytes, None, None]:
        """The chunks of a file that is too large to hold, and so is not fetched again after a fault."""
        from gpucheck.net.transport import Fault

        url = self.without_login(self.signed_links.latest(url))
        try:
            with closing(self._follow("GET", url, {"Accept-Encoding": "identity"})) as reply:
                if reply.status != 200:
                    raise Unreachable(url, _refusal(reply), reply.status)
                yield from self.chunks(reply)
        except Fault as fault:
            raise Unreachable(url, fault.reason) from None

    def read(self, reply: "Reply", limit: int) -> bytes:
        """A reply's body. Raises TooLarge past the limit."""
        if (declared_length(reply.headers) or 0) > limit and reply.status != _NOT_MODIFIED:
            raise _too_large(reply, limit)
        body = BytesIO()  # It gives up its bytes without a copy.
        for chunk in self.chunks(reply):
            body.write(chunk)
            if body.tell() > limit:
                raise _too_large(reply, limit)
        return body.getvalue()

    def chunks(self, reply: "Reply") -> Iterator[bytes]:
        """A reply's body piece by piece, counted as received."""
        for chunk in reply.chunks():
            self.received += len(chunk)
            yield chunk

    def request(
        self,
        url: str,
        consume: Callable[["Reply"], T],
        headers: dict[str, str],
        *,
        method: str = "GET",
        also: tuple[int, ...] = (),
    ) -> T:
        """Hand a reply with content, or one of the statuses in `also`, to `consume`. A retry calls it afresh."""
        url = self.signed_links.latest(url)
        try:
            return self._with_retries(url, consume, headers, method, also)
        except Unreachable as error:
            renewed = self.signed_links.renewed(url) if error.status in EXPIRED_STATUSES else None
            if renewed is None:
                raise
        return self._with_retries(renewed, consume, headers, method, also)

    def _with_retries(
        self, url: str, consume: Callable[["Reply"], T], headers: dict[str, str], method: str, also: tuple[int, ...]
    ) -> T:
        url = self.without_login(url)
        if self.settings.offline:
            raise Offline(url)
        from gpucheck.net.transport import Fault

        self._call_waiting()
        attempt = 0
        while True:
            is_last = attempt >= self.settings.retries
            pause = 0.2 * 2**attempt
            try:
                with self._slots, closing(self._follow(method, url, headers)) as reply:
                    if _is_challenge(reply):
                        raise WrongPage(url, f"HTTP {reply.status}, with a firewall's challenge or some other page")
                    if reply.status in _CONTENT_STATUSES or reply.status in also:
                        return consume(reply)
            except Fault as fault:
                if is_last or not fault.passing:
                    raise self._given_up(url, fault) from None
            else:
                pause = max(pause, retry_after(reply.headers))
                if is_last or reply.status not in _PASSING_STATUSES or pause > MAX_RETRY_AFTER:
                    raise Unreachable(url, _refusal(reply), reply.status)
            time.sleep(pause)
            attempt += 1

    def _call_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for callback in waiting:
            callback()

    def _given_up(self, url: str, fault: "Fault") -> Unreachable:
        """The error for a last fault. A host that never answered is noted, so as not to wait for it per package."""
        if origin(url) in self._answered:
            return Unreachable(url, fault.reason)
        self._silent[origin(url)] = fault
        return (Unreachable if fault.reached else NoConnection)(url, fault.reason)

    def _follow(self, method: str, first_url: str, headers: dict[str, str]) -> "Reply":
        """The reply at the end of the redirects, after a second try with the keyring's login where one is refused."""
        url = first_url
        for _ in range(MAX_REDIRECTS):
            reply = self._send(method, url, headers)
            if reply.status == 401 and self.settings.keyring and self.logins.ask_keyring(url):
                reply.close()
                reply = self._send(method, url, headers)
            if reply.status not in _REDIRECT_STATUSES or "location" not in reply.headers:
                return reply
            reply.close()
            try:
                url = self.without_login(urljoin(url, reply.headers["location"]))
            except (ValueError, Unreachable):
                raise Unreachable(first_url, "redirects to something that is no web address") from None
        raise Unreachable(first_url, f"a redirect loop (more than {MAX_REDIRECTS} redirects)")

    def _send(self, method: str, url: str, headers: dict[str, str]) -> "Reply":
        if origin(url) in self._silent:
            raise self._given_up(url, self._silent[origin(url)])
        if self._is_closed:
            raise LeftOut(url, "the run has ended")
        self.requests += 1
        activity.announce(f"reading {_subject(url)}")
        reply = self._transport.result().send(method, url, headers | self.logins.header(url))
        self._answered.add(origin(url))
        return reply

    def without_login(self, url: str) -> str:
        """The URL to send, with its login kept aside. Raises Unreachable for one that cannot be fetched."""
        if not is_remote(url):
            raise Unreachable(url, "only http and https addresses can be fetched")
        url = with_safe_logins(url)
        if has_masked_login(url):
            raise Unreachable(url, f"not a valid URL ({MALFORMED_LOGIN})")
        try:
            if origin(url)[1].endswith(".invalid"):
                raise LeftOut(file_name(url), "its address is not known")
            return self.logins.learn(url)
        except ValueError:
            raise Unreachable(url, "not a valid URL") from None

    def _load_transport(self) -> "Transport":
        from gpucheck.net.transport import Transport

        return Transport(self.settings, self._bundles)


def _subject(url: str) -> str:
    """What a request is for, in a few words."""
    name = file_name(redact(url))
    return f"the page of {name}" if url.endswith("/") else name


def _too_large(reply: "Reply", limit: int) -> TooLarge:
    return TooLarge(reply.url, f"the reply is larger than the limit of {size_text(limit)}")


def _is_challenge(reply: "Reply") -> bool:
    """Firewalls answer 202 too, which no index or file host does."""
    return marks_challenge(reply.headers) or (reply.status // 100 == 2 and reply.status not in _CONTENT_STATUSES)


def _refusal(reply: "Reply") -> str:
    """An error status in words, with what to do about it."""
    advice = {401: "; it needs a login, or refused the one given", 403: "; check the login and the address"}
    wait = retry_after(reply.headers)
    asks = f"; it asks to wait {wait:.0f} s" if wait > MAX_RETRY_AFTER else ""
    return f"HTTP {reply.status} {reply.reason}".strip() + advice.get(reply.status, asks)
