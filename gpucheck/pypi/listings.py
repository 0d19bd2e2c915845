"""Fetches what a place lists: a project's page on an index, a flat page of links, or a folder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from gpucheck import folders
from gpucheck.data.packages import pytorch_index
from gpucheck.errors import FetchError, Unreachable, WrongPage
from gpucheck.model.problems.base import PlaceSkipped
from gpucheck.model.problems.places import FindLinksMissing
from gpucheck.model.problems.pypi import FindLinksSkipped, IndexRefused
from gpucheck.model.sources import Sources
from gpucheck.net.client import Client
from gpucheck.net.files import LocalFile
from gpucheck.net.page_cache import Page, fetch_page
from gpucheck.net.urls import file_name, is_remote, origin, shown, to_path, to_url
from gpucheck.pypi import packed_page
from gpucheck.pypi.links import Link, Listing
from gpucheck.pypi.place_problems import PlaceProblems
from gpucheck.pypi.release_list import FlatPage, ReleaseList
from gpucheck.tasks import Memo, parallel
from gpucheck.text import redact

MAX_PAGE_BYTES = 100 * 10**6
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.1, text/html;q=0.01"


class Listings:
    """The pages of one step, each fetched and parsed once. Which are asked, and in what order, is up to `Indexes`."""

    def __init__(self, client: Client, sources: Sources) -> None:
        self._client = client
        self._sources = sources
        self.problems = PlaceProblems()
        self._pages: Memo[ReleaseList | None] = Memo()
        self._flat_pages: Memo[FlatPage | None] = Memo()

    def linked(self, name: str, find_links: Iterable[str]) -> list[ReleaseList]:
        """Return what each `--find-links` has of a project."""
        return [page.releases_of(name) for page in map(self.flat, find_links) if page]

    def pooled(self, name: str, indexes: list[str]) -> list[ReleaseList]:
        """Ask all indexes at once, as pip does."""

        def ask(index: str) -> ReleaseList | FetchError | None:
            try:
                return self.page(index, name)
            except FetchError as error:
                return error

        answers = dict(zip(indexes, parallel(ask, indexes), strict=True))
        found = [answer for answer in answers.values() if isinstance(answer, ReleaseList)]
        failed = {index: answer for index, answer in answers.items() if isinstance(answer, FetchError)}
        is_listed = any(releases.summary.has_files for releases in found)
        has_other_place = len(failed) < len(indexes) or bool(self._sources.find_links)
        for index, error in failed.items():
            # Some indexes say 403 for a project that they lack. That is no proof that none has it.
            if error.status == 403 and is_listed:
                self.problems.add(IndexRefused(place=shown(index)), name)
            elif error.status != 403 and has_other_place:
                self._pass_over(index, error, name)
            else:
                raise error
        return found

    def _pass_over(self, place: str, error: FetchError, project: str | None = None) -> None:
        """Go on without a place that fails, where pip would. The other installers stop."""
        if self._sources.resolver != "pip" or not error.is_fault or not isinstance(error, Unreachable | WrongPage):
            raise error
        self.problems.add(replace(PlaceSkipped.of(error), place=redact(shown(place))), project)

    def page(self, index: str, name: str) -> ReleaseList | None:
        """Return a project's page on an index, or None if the index lacks it."""
        url = f"{index.rstrip('/')}/{quote(name)}/"

        def fetch() -> ReleaseList | None:
            if url.startswith("file:"):
                if not to_path(index).is_dir():
                    raise Unreachable(shown(index), "the index folder does not exist")
                listing = _local_page(url, name)
                return ReleaseList.of(listing, name) if listing else None
            try:
                return self._remote_page(url, name)
            except Unreachable as error:
                if error.status == 403 and _is_pytorch(index):
                    return None
                raise

        return self._pages.get(url, fetch)

    def flat(self, url: str) -> FlatPage | None:
        """Return what a `--find-links` names: one file, a page of links or a folder."""
        return self._flat_pages.get(url, lambda: FlatPage(listing) if (listing := self._flat(url)) else None)

    def _flat(self, url: str) -> Listing | None:
        if url.lower().endswith((".whl", ".gz", ".zip")):
            return Listing([Link(file_name(url), {"url": url}, url)])
        if is_remote(url):
            return self._remote_flat(url)
        try:
            return _local_page(url, None) if to_path(url).is_file() else _folder(url)
        except OSError as error:
            self.problems.add(FindLinksSkipped(place=shown(url), reason=str(error.strerror)))
            return None

    def _remote_flat(self, url: str) -> Listing | None:
        fetch = partial(fetch_page, self._client, url, "text/html", MAX_PAGE_BYTES, partial(_parsed, project=None))
        try:
            listing = fetch()
        except FetchError as error:
            self._pass_over(url, error)
            return None
        if listing is None:
            if self._sources.resolver != "pip":
                raise Unreachable(url, "HTTP 404 Not Found", 404)
            self.problems.add(FindLinksMissing(place=redact(shown(url))))
        self._client.signed_links.note(_signed(listing), lambda: _signed(fetch()))
        return listing

    def _remote_page(self, url: str, name: str) -> ReleaseList | None:
        """Fetch a project's page. It is fetched again when one of its signed links has expired."""
        pack = partial(_packed, project=name)
        fetch = partial(fetch_page, self._client, url, _ACCEPT, MAX_PAGE_BYTES, packed_page.opened, pack)
        releases = fetch()
        self._client.signed_links.note(_signed(releases), lambda: _signed(fetch()))
        return releases


def _packed(page: Page, project: str) -> Page:
    from gpucheck.pypi.page_packing import packed  # A warm run needs no parser.

    return packed(page, project)


def _parsed(page: Page, project: str | None) -> Listing:
    from gpucheck.pypi.pages import parse_page

    return parse_page(page, project)


def _signed(page: Listing | ReleaseList | None) -> list[str]:
    """Return the addresses that have a query, of those that tell their file by its path."""
    links: Iterable[Link] = ()
    if isinstance(page, Listing):
        links = page.links
    elif page and page.summary.has_queries:
        links = page.all_links()
    return [url for link in links if "?" in link.facts["url"] and (url := link.url) and file_name(url) == link.filename]


def _is_pytorch(index: str) -> bool:
    return origin(index) == origin(pytorch_index()["url"])


def _local_page(url: str, project: str | None) -> Listing | None:
    page = f"{url}index.html" if project else url
    if not to_path(page).is_file():
        return _folder(url) if project and to_path(url).is_dir() else None
    file = LocalFile(page)
    if file.size > MAX_PAGE_BYTES:
        raise FetchError(file.name, "larger than any index page")
    return _parsed(Page(page, "text/html", file.read(0, file.size)), project)


def _folder(url: str) -> Listing:
    paths = folders.entries(to_path(url))
    pages = [_local_page(to_url(str(path)), None) for path in paths if path.suffix in (".html", ".htm")]
    links = [Link(path.name, {"url": quote(path.name)}, f"{url.rstrip('/')}/") for path in paths]
    return Listing(links + [link for page in pages if page for link in page.links])
