"""URLs: their origin, their secrets, and local paths as URLs."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gpucheck.text import MASK, mask_logins

Origin = tuple[str, str, int]
MALFORMED_LOGIN = "in a login, write / as %2F, # as %23 and ? as %3F"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://|file:", re.IGNORECASE)
_LINK_WITH_LOGIN = re.compile(
    rb"://(?!git@)[^/\s\"'<>]+@|https?://[^/\s\"'<>:]*:(?![0-9]+/)(?:(?!://)[^\"'<>\n]){0,4000}@"
)


def is_url(text: str) -> bool:
    return _SCHEME.match(text) is not None


def is_remote(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def origin(url: str) -> Origin:
    """A URL's scheme, host and port. Raises ValueError if it is malformed."""
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def split_login(url: str) -> tuple[str, tuple[str, str | None] | None]:
    """The URL without its user, password and fragment, and the login if it had one."""
    parts = urlsplit(url)
    userinfo, at, host = parts.netloc.rpartition("@")
    bare = parts._replace(netloc=host, fragment="").geturl()
    if not at:
        return bare, None
    user, colon, password = userinfo.partition(":")
    return bare, (unquote(user), unquote(password) if colon else None)


def has_masked_login(url: str) -> bool:
    """Whether its login was masked on reading, since an installer would misread it."""
    return f"://{MASK}@" in url


def has_login(document: bytes) -> bool:
    """Whether a URL in a document holds a login. JSON may spell a slash with a backslash before it."""
    return b"@" in document and _LINK_WITH_LOGIN.search(document.replace(b"\\/", b"/")) is not None


def to_url(place: str, base: Path | None = None) -> str:
    """A URL as it is; a path as a `file:` URL."""
    if is_url(place):
        return place
    path = (base or Path()) / os.path.expanduser(place)  # noqa: PTH111  # Path's raises on `~nobody`.
    return Path(os.path.abspath(path)).as_uri()  # noqa: PTH100  # A link keeps its own name.


def to_path(url: str) -> Path:
    """The path of a `file:` URL."""
    parts = urlsplit(url)
    path = unquote(parts.path)
    if os.name == "nt" and parts.netloc not in ("", "localhost"):  # A network share, or a drive after two slashes.
        return Path(f"{'' if parts.netloc.endswith(':') else '//'}{parts.netloc}{path}")
    return Path(path[1:] if re.match(r"/[A-Za-z]:", path) else path)


def file_name(url: str) -> str:
    """The last part of a URL's path."""
    return unquote(url.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2])


def shown(url: str) -> str:
    """How a message names a place."""
    return str(to_path(url)) if url.startswith("file:") else mask_logins(url).partition("#")[0]
