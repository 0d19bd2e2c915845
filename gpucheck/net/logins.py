"""Finds the credentials for a URL. They belong to one origin and are sent to no other."""

import os
import threading
from base64 import b64encode
from contextlib import suppress

from gpucheck.net.urls import Origin, origin, split_login

Login = tuple[str, str | None]


class Logins:
    """The logins of a run: from its URLs, from netrc, and from the keyring once a server refuses."""

    def __init__(self) -> None:
        self._by_origin: dict[Origin, dict[str, Login]] = {}
        self._asked_keyring: dict[Origin, bool] = {}
        self._netrc = _netrc_logins()
        self._lock = threading.Lock()

    def learn(self, url: str) -> str:
        """Remember a URL's login for its origin, and return the URL without it."""
        bare, login = split_login(url)
        if login:
            self._by_origin.setdefault(origin(bare), {})[bare] = login
        return bare

    def header(self, url: str) -> dict[str, str]:
        """The Authorization header for a URL; empty if it has no login."""
        login = self._find(url)
        if login is None:
            return {}
        user, password = login
        return {"Authorization": "Basic " + b64encode(f"{user}:{password or ''}".encode()).decode()}

    def ask_keyring(self, url: str) -> bool:
        """Look for a login in the keyring, as pip does after a 401. True if there is one to try."""
        from unearth.auth import get_keyring_auth

        place = origin(url)
        with self._lock:
            if place not in self._asked_keyring:
                user, password = self._find(url) or (None, None)
                known = list(self._by_origin.get(place, ()))
                services = [] if password else [*known, url.split("/")[2]]
                found = next(filter(None, (get_keyring_auth(service, user) for service in services)), None)
                if found:
                    self._by_origin[place] = {"": found}
                self._asked_keyring[place] = found is not None
            return self._asked_keyring[place]

    def _find(self, url: str) -> Login | None:
        logins = dict(self._by_origin.get(origin(url), {}))
        # Two indexes on one host can have different logins.
        closest = max(logins, key=lambda known: len(os.path.commonprefix([known, url])), default=None)  # noqa: RUF071
        return self._netrc.get(origin(url)[1]) if closest is None else logins[closest]


def _netrc_logins() -> dict[str, Login]:
    """The logins in the user's netrc, by host. A `default` entry is left out: it would follow any redirect."""
    names = [os.environ["NETRC"]] if "NETRC" in os.environ else ["~/.netrc", "~/_netrc"]
    for path in filter(os.path.isfile, map(os.path.expanduser, names)):
        import netrc

        with suppress(OSError, UnicodeError, netrc.NetrcParseError):
            entries = netrc.netrc(path).hosts.items()
            return {
                host: (user or account, password) for host, (user, account, password) in entries if host != "default"
            }
    return {}
