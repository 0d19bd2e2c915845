"""Looks a project up in the indexes, flat pages and folders of a run."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from urllib.parse import quote

from gpucheck import folders
from gpucheck.data.packages import pytorch_index
from gpucheck.errors import FetchError, Unreachable
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.pypi import FindLinksSkipped, IndexRefused, UndatedFiles
from gpucheck.model.sources import Sources
from gpucheck.net.cache import Cache
from gpucheck.net.client import Client, Page
from gpucheck.net.files import LocalFile
from gpucheck.net.urls import file_name, is_remote, origin, shown, to_path, to_url
from gpucheck.pypi.pages import ACCEPT, MAX_PAGE_BYTES, Link, Listing, parse_page
from gpucheck.pypi.releases import Project
from gpucheck.pypi.saved import Saved
from gpucheck.tasks import Memo, parallel


@cache
def _unearth_default() -> str:
    from unearth import PackageFinder

    return str(PackageFinder().sources[0]["url"])


def default_index(store: Cache) -> str:
    """Return PyPI's address. unearth knows it, and is slow to import, so the cache remembers it."""
    if stored := store.get("settings", "default index"):
        return str(stored.facts["url"])
    store.put("settings", "default index", {"url": _unearth_default()})
    return _unearth_default()


class Indexes:
    """The places where one step looks for packages. Each page is fetched and parsed once."""

    def __init__(self, client: Client, sources: Sources, saved: Saved) -> None:
        self.client = client
        self.sources = sources
        self.saved = saved
        self._problems: dict[Problem, None] = {}  # in order, each once
        self._projects: Memo[Project] = Memo()
        self._pages: Memo[Listing | None] = Memo()
        self._default: Memo[str] = Memo()

    @property
    def problems(self) -> list[Problem]:
        """What has been amiss with the indexes so far, short of a failure."""
        return list(self._problems)

    def project(self, name: str, only_index: str | None = None) -> Project:
        """Return a project, without versions if no index has it. Raises FetchError if that cannot be told."""

        def load() -> Project:
            project = Project(name, self._listings(name, only_index), before=self.sources.uploaded_before(name))
            if project.has_undated:
                self._problems[UndatedFiles()] = None
            return project

        return self._projects.get((name, only_index), load)

    def named_sources(self) -> tuple[str, ...]:
        """Return every place that options, files or configuration name."""
        sources = self.sources
        urls = [] if sources.no_index else [sources.index_url, *sources.extra_index_urls]
        urls += [*(pin.url for pin in sources.pins), *sources.find_links]
        return () if self.saved else tuple(dict.fromkeys(shown(url) for url in urls if url))

    def default(self) -> str:
        return self._default.get(None, lambda: default_index(self.client.cache))

    def is_default(self, url: str) -> bool:
        return url.startswith("https:") and url.rstrip("/") == self.default().rstrip("/")

    def _listings(self, name: str, only_index: str | None) -> list[Listing]:
        """Return the pages that list a project's files."""
        if self.saved:
            return self.saved.projects.get(name, [])
        if only_index and only_index in self.sources.flat_indexes:
            return self._flat_listings([only_index])
        indexes = [only_index] if only_index else self._urls()
        for index in indexes:  # First, since a login in an index's address serves a flat page on its host too.
            with suppress(ValueError):
                self.client.logins.learn(index)
        flat = [] if only_index else self._flat_listings(self.sources.find_links)
        return flat + self._index_listings(name, indexes)

    def _urls(self) -> list[str]:
        sources = self.sources
        if sources.no_index:
            return []
        return list(dict.fromkeys([*sources.extra_index_urls, sources.index_url or self.default()]))

    def _flat_listings(self, urls: Iterable[str]) -> list[Listing]:
        return [listing for listing in map(self._flat, urls) if listing]

    def _index_listings(self, name: str, indexes: list[str]) -> list[Listing]:
        """Ask the indexes as the installer's strategy does."""
        if self.sources.strategy == "unsafe-best-match":
            return self._pooled(name, indexes)
        found = (listing for index in indexes if (listing := self._page(index, name)) and listing.links)
        return list(islice(found, 1) if self.sources.strategy == "first-index" else found)

    def _pooled(self, name: str, indexes: list[str]) -> list[Listing]:
        """Ask all indexes at once, as pip does."""

        def ask(index: str) -> Listing | Unreachable | None:
            try:
                return self._page(index, name)
            except Unreachable as error:
                if error.status != 403:
                    raise
                return error

        answers = parallel(ask, indexes)
        found = [answer for answer in answers if isinstance(answer, Listing)]
        for index, answer in zip(indexes, answers, strict=True):
            if isinstance(answer, Unreachable):
                # Some indexes say 403 for a project that they lack. That is no proof that none has it.
                if not any(listing.links for listing in found):
                    raise answer
                self._problems[IndexRefused(place=shown(index))] = None
        return found

    def _page(self, index: str, name: str) -> Listing | None:
        """Return a project's page on an index, or None if the index lacks it."""
        url = f"{index.rstrip('/')}/{quote(name)}/"

        def fetch() -> Listing | None:
            if url.startswith("file:"):
                if not to_path(index).is_dir():
                    raise Unreachable(shown(index), "the index folder does not exist")
                return _local_page(url, name)
            try:
                return self.client.page(url, ACCEPT, MAX_PAGE_BYTES, _parser(name))
            except Unreachable as error:
                means_missing = index in self.sources.missing_is_403 or _is_pytorch(index)
                if error.status == 403 and means_missing:
                    return None
                raise

        return self._pages.get(url, fetch)

    def _flat(self, url: str) -> Listing | None:
        """Return what a `--find-links` names: one file, a page of links or a folder."""

        def fetch() -> Listing | None:
            if url.lower().endswith((".whl", ".gz", ".zip")):
                return Listing([Link(file_name(url), {"url": url}, url)])
            if is_remote(url):
                listing = self.client.page(url, "text/html", MAX_PAGE_BYTES, _parser(None))
                if listing is None:
                    raise Unreachable(url, "HTTP 404 Not Found", 404)
                return listing
            try:
                return _local_page(url, None) if to_path(url).is_file() else _folder(url)
            except OSError as error:
                self._problems[FindLinksSkipped(place=shown(url), reason=str(error.strerror))] = None
                return None

        return self._pages.get(url, fetch)


def _parser(project: str | None) -> Callable[[Page], Listing]:
    return lambda page: parse_page(page, project)


def _is_pytorch(index: str) -> bool:
    return origin(index) == origin(pytorch_index()["url"])


def _local_page(url: str, project: str | None) -> Listing | None:
    page = f"{url}index.html" if project else url
    if not to_path(page).is_file():
        return _folder(url) if project and to_path(url).is_dir() else None
    file = LocalFile(page)
    if file.size > MAX_PAGE_BYTES:
        raise FetchError(file.name, "larger than any index page")
    return parse_page(Page(page, "text/html", file.read(0, file.size)), project)


def _folder(url: str) -> Listing:
    paths = folders.entries(to_path(url))
    pages = [_local_page(to_url(str(path)), None) for path in paths if path.suffix in (".html", ".htm")]
    links = [Link(path.name, {"url": quote(path.name)}, f"{url.rstrip('/')}/") for path in paths]
    return Listing(links + [link for page in pages if page for link in page.links])
