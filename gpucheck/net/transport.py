"""One HTTP exchange through httpx, with its failures put into words. Imported only when a request is due."""

import os
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import httpx

from gpucheck.errors import InputError, Unreadable
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import MALFORMED_LOGIN, Origin, file_name, has_masked_login, origin
from gpucheck.tasks import Memo, Task
from gpucheck.text import with_safe_logins
from gpucheck.version import __version__

MIN_BYTES_PER_SECOND = 16_000
_CLIENT_CERTIFICATE_ALERTS = (  # as OpenSSL names them
    "TLSV13_ALERT_CERTIFICATE_REQUIRED",
    "TLSV1_ALERT_UNKNOWN_CA",
    "SSLV3_ALERT_BAD_CERTIFICATE",
    "SSLV3_ALERT_CERTIFICATE_EXPIRED",
    "SSLV3_ALERT_CERTIFICATE_REVOKED",
    "SSLV3_ALERT_CERTIFICATE_UNKNOWN",
    "SSLV3_ALERT_UNSUPPORTED_CERTIFICATE",
)


class Fault(Exception):
    """A failure of an exchange below HTTP. A passing one is worth another try."""

    def __init__(self, reason: str, *, passing: bool = True, reached: bool = True) -> None:
        super().__init__(reason)
        self.reason = reason
        self.passing = passing
        self.reached = reached


class Reply:
    """A server's answer, whose body is still to be read."""

    def __init__(self, response: httpx.Response, url: str, timeout: float, release: Callable[[], None]) -> None:
        """`release` frees its connection for another request."""
        self.url = url
        self.status = response.status_code
        self.reason = httpx.codes.get_reason_phrase(self.status)
        self.headers = dict(response.headers)
        self._response = response
        self._timeout = timeout
        self._release: Callable[[], None] | None = release

    def chunks(self) -> Iterator[bytes]:
        """The body, inflated in bounded steps."""
        # Some servers declare the compression of a `.tar.gz` as that of the reply. Its hash is of the bytes as sent.
        is_archive = file_name(self.url).endswith((".tar.gz", ".tgz"))
        if is_archive or self.headers.get("content-encoding", "").lower() not in ("gzip", "deflate"):
            yield from self._raw_chunks()
            return
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        try:
            for chunk in self._raw_chunks():
                while chunk and not inflater.eof:
                    yield inflater.decompress(chunk, 1 << 20)
                    chunk = inflater.unconsumed_tail
            yield inflater.flush()
        except zlib.error:
            raise Unreadable(self.url, "the reply's compression is damaged") from None
        if not inflater.eof:
            raise Fault("the reply was cut short")

    def _raw_chunks(self) -> Iterator[bytes]:
        """The body as it arrives. Only the time spent waiting for the server counts towards "too slow"."""
        waited = received = 0.0
        since = time.monotonic()
        try:
            for chunk in self._response.iter_raw():
                waited += time.monotonic() - since
                received += len(chunk)
                if waited > self._timeout + received / MIN_BYTES_PER_SECOND:
                    raise Fault(f"the reply is too slow ({received / waited:.0f} bytes a second)", passing=False)
                yield chunk
                since = time.monotonic()
        except httpx.HTTPError as error:
            raise _fault(error, self._timeout) from None

    def close(self) -> None:
        self._response.close()
        release, self._release = self._release, None
        if release:
            release()


class _Route:
    """The connections to one origin. httpx's own pool polls all of them twice for each request, so each is alone."""

    def __init__(self, connect: Callable[[], httpx.HTTPTransport]) -> None:
        self._connect = connect
        self._all: list[httpx.HTTPTransport] = []
        self._idle: list[httpx.HTTPTransport] = []

    def take(self) -> httpx.HTTPTransport:
        with suppress(IndexError):
            return self._idle.pop()
        self._all.append(connection := self._connect())
        return connection

    def give_back(self, connection: httpx.HTTPTransport) -> None:
        self._idle.append(connection)

    def close(self) -> None:
        for connection in list(self._all):
            connection.close()


class Transport:
    """The connections of a run, with a route for each origin."""

    def __init__(self, settings: HttpSettings, bundles: Mapping[Origin, str | None]) -> None:
        """`bundles` has the origins with certificates of their own, or None for those that are not verified."""
        self._bundles = bundles
        self._contexts: Memo[ssl.SSLContext] = Memo()
        self._proxies: Memo[str | None] = Memo()
        self._settings = settings
        self._routes: dict[Origin, _Route] = {}
        self._lock = threading.Lock()

    def send(self, method: str, url: str, headers: dict[str, str]) -> Reply:
        """Send one request and wait for its headers. Raises Fault."""
        timeout = self._settings.timeout
        try:
            request = httpx.Request(
                method,
                url,
                headers={"User-Agent": f"gpucheck/{__version__}", "Accept-Encoding": "gzip", **headers},
                extensions={"timeout": httpx.Timeout(timeout).as_dict()},
            )
            route = self._route(origin(url))
            connection = route.take()
            # httpx times each read alone, so headers that drip would never time out.
            exchange = Task(lambda: connection.handle_request(request)).start()
            if not exchange.wait(2 * timeout):
                raise Fault(f"timed out: no answer within {timeout:g} s", passing=False)
            return Reply(exchange.result(), url, timeout, partial(route.give_back, connection))
        except httpx.HTTPError as error:
            fault = _fault(error, timeout)
            if isinstance(_system_error(error), ConnectionRefusedError) and not self._proxy(origin(url)):
                fault.reached = True  # The host is on this network, and its server is down.
            raise fault from None
        except (httpx.InvalidURL, ValueError) as error:
            raise Fault(f"not a valid URL ({error})", passing=False) from None

    def close(self) -> None:
        for route in list(self._routes.values()):
            route.close()

    def _route(self, place: Origin) -> _Route:
        with self._lock:
            if place not in self._routes:
                self._routes[place] = _Route(partial(self._new_connection, place))
            return self._routes[place]

    def _new_connection(self, place: Origin) -> httpx.HTTPTransport:
        scheme, host, port = place
        is_trusted = not {host, f"{host}:{port}", "*"}.isdisjoint(self._settings.trusted_hosts)
        bundle = self._bundles.get(place, self._settings.ca_bundle)
        is_verified = scheme == "https" and not is_trusted and (bundle is not None or place not in self._bundles)
        try:
            if is_verified:
                context = self._contexts.get(bundle, lambda: self._trust(bundle))
            else:
                context = self._contexts.get(False, lambda: httpx.create_ssl_context(verify=False))
            return httpx.HTTPTransport(verify=context, proxy=self._proxies.get(place, lambda: self._proxy(place)))
        except (ImportError, ValueError) as error:
            raise Fault(f"the proxy cannot be used ({error})", passing=False) from None

    def _proxy(self, place: Origin) -> str | None:
        """The URL of the configured proxy, else of the environment's for this origin."""
        scheme, host, port = place
        proxies = {} if proxy_bypass(f"{host}:{port}") else getproxies()
        proxy = self._settings.proxy or proxies.get(scheme) or proxies.get("all")
        if not proxy:
            return None
        proxy = with_safe_logins(proxy if "://" in proxy else f"http://{proxy}")
        if has_masked_login(proxy):
            raise ValueError(MALFORMED_LOGIN)
        return proxy

    def _trust(self, bundle: str | None) -> ssl.SSLContext:
        """The certificates to trust and to present."""
        client_cert = self._settings.client_cert
        try:
            if bundle and Path(bundle).is_dir():
                context = ssl.create_default_context(capath=bundle)
            elif bundle:
                context = ssl.create_default_context(cafile=bundle)
            else:
                context = _default_trust()
            if client_cert:
                context.load_cert_chain(client_cert)
        except OSError as error:
            files = " or ".join(filter(None, (bundle, client_cert)))
            raise InputError(f"{files}: cannot load the configured certificate ({error})") from None
        return context


def _default_trust() -> ssl.SSLContext:
    """The system's store and certifi's, as pip has it."""
    import certifi
    import truststore

    # On Linux truststore reads the same files as OpenSSL does, but again for each connection.
    on_linux = os.name == "posix" and os.uname().sysname == "Linux"
    context = ssl.create_default_context() if on_linux else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    return context


def _fault(error: httpx.HTTPError, timeout: float) -> Fault:
    """An error of httpx in words, told apart by its type and by the system's error behind it."""
    if isinstance(error, httpx.TimeoutException):
        is_connecting = isinstance(error, httpx.ConnectTimeout)
        return Fault(f"timed out after {timeout:g} s", passing=is_connecting, reached=not is_connecting)
    cause = _system_error(error)
    detail = (cause and cause.strerror) or str(error) or type(error).__name__
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = getattr(cause, "verify_message", detail)  # truststore's errors may have none.
        return Fault(f"its TLS certificate is not trusted ({reason})", passing=False)
    if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", None) in _CLIENT_CERTIFICATE_ALERTS:
        return Fault("it needs a client certificate, or refused the one given", passing=False)
    if isinstance(error, httpx.ProxyError):
        return Fault(f"the proxy refused ({detail})", passing=False, reached=False)
    if isinstance(error, httpx.ConnectError):
        return Fault(f"cannot connect ({detail})", reached=False)
    return Fault("the connection closed before the reply was complete")


def _system_error(error: BaseException) -> OSError | None:
    """The error of the socket or of TLS that httpx and httpcore have wrapped."""
    inner: BaseException | None = error
    while inner is not None and not isinstance(inner, OSError):
        inner = inner.__cause__ or inner.__context__
    return inner
