"""Looks a project up in the indexes, flat pages and folders of a run, in the order of its installer."""

from contextlib import suppress
from copy import copy
from functools import cache

from gpucheck.model.artifact import Artifact
from gpucheck.model.package import Install
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.pypi import UndatedFiles
from gpucheck.model.sources import Sources, index_key
from gpucheck.net.cache import Cache
from gpucheck.net.client import Client
from gpucheck.net.urls import shown
from gpucheck.pypi.listings import Listings
from gpucheck.pypi.release_list import ReleaseList
from gpucheck.pypi.releases import Offer, Project
from gpucheck.pypi.saved import Saved
from gpucheck.tasks import Memo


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
        self._asked: set[str] = set()
        self._projects: Memo[Project] = Memo()
        self._loaded: dict[str, Project] = {}
        self._fetched = Listings(client, sources)
        self._default: Memo[str] = Memo()
        self._uv = None
        if sources.resolver == "uv":
            from gpucheck.pypi.uv_lookup import UvLookup

            self._uv = UvLookup(self._fetched, sources, self._address_of)

    def for_step(self) -> "Indexes":
        """Return the same places with the same pages, and with only the problems of its own lookups."""
        own = copy(self)
        own._asked = set()
        return own

    @property
    def problems(self) -> list[Problem]:
        """What has been amiss with the indexes so far, short of a failure."""
        return self._fetched.problems.about(self._asked)

    def project(self, name: str, only_index: str | None = None) -> Project:
        """Return a project, without versions if no index has it. Raises FetchError if that cannot be told."""

        def load() -> Project:
            pools_ranks = self.sources.strategy_for(name) == "unsafe-best-match"
            project = Project(name, self._offers(name, only_index), pools_ranks=pools_ranks)
            if project.has_undated:
                self._fetched.problems.add(UndatedFiles(), name)
            self._loaded[name] = project
            return project

        self._asked.add(name)
        return self._projects.get((name, only_index), load)

    def problems_of(self, install: Install) -> list[Problem]:
        """Return what the installer's settings for its indexes have done to the packages of an install."""
        sources = self.sources
        if self.saved or not (self._uv or sources.upload_limits):
            return []
        from gpucheck.pypi.index_effects import effects

        return list(effects(install, self._loaded, sources))

    def index_of(self, artifact: Artifact) -> str | None:
        """Return the index in which uv found a file, if it came from one. Nothing is fetched."""
        project = self._loaded.get(artifact.name.project)
        return project.index_of(artifact) if project else None

    def named_sources(self) -> tuple[str, ...]:
        """Return every place that options, files or configuration name. Of a torch backend's, that is the first."""
        sources = self.sources
        urls = [] if sources.no_index else [sources.index_url, *sources.extra_index_urls]
        urls += [*(pin.url for pin in sources.pins), *(sources.torch.tied_urls or sources.torch.urls)[:1]]
        places = [*(self._address_of(url) for url in urls if url), *sources.find_links]
        return () if self.saved else tuple(dict.fromkeys(map(shown, places)))

    def default(self) -> str:
        return self._default.get(None, lambda: default_index(self.client.cache))

    def is_default(self, url: str) -> bool:
        return url.startswith("https:") and url.rstrip("/") == self.default().rstrip("/")

    def _offers(self, name: str, only_index: str | None) -> list[Offer]:
        """Return the pages that list a project's files."""
        sources = self.sources
        before = sources.uploaded_before(name)
        if self.saved:
            return [Offer(ReleaseList.of(one, name), before=before) for one in self.saved.projects.get(name, [])]
        indexes = self._urls(name, only_index)
        for index in indexes:  # First, since a login in an index's address serves a flat page on its host too.
            with suppress(ValueError):
                self.client.logins.learn(self._address_of(index))
        find_links = () if only_index else sources.find_links
        if self._uv:
            return self._uv.offers(name, indexes, find_links)
        if only_index and only_index in (*sources.flat_indexes, *sources.find_links):
            find_links, indexes = (only_index,), []
        pages = [*self._fetched.linked(name, find_links), *self._fetched.pooled(name, indexes)]
        return [Offer(releases, before=before) for releases in pages]

    def _urls(self, name: str, only_index: str | None) -> list[str]:
        sources = self.sources
        if sources.no_index and (self._uv or not only_index):
            return []
        if only_index:
            return [only_index]
        if of_torch_backend := sources.torch.urls_for(name):
            return list(of_torch_backend)
        default = [] if sources.no_default_index and not sources.index_url else [sources.index_url or self.default()]
        # uv asks the default index last. Of two equal files, pip takes the one that it met last.
        urls = [*sources.extra_index_urls, *default] if self._uv else [*default, *sources.extra_index_urls]
        return list(dict.fromkeys(urls))

    def _address_of(self, index: str) -> str:
        """Return the address at which an index is asked: its own, or that of its proxy."""
        proxies = self.sources.proxies
        keys = (index_key(index), "pypi" if proxies and self.is_default(index) else None)
        return next((proxy for original, proxy in proxies if original in keys), index)
