"""Asks indexes for a project as uv does: in order, each with its own format, date limit and proxy."""

from collections.abc import Callable
from itertools import islice

from gpucheck.errors import Unreachable
from gpucheck.model.problems.pypi import IndexRefused
from gpucheck.model.sources import Sources, index_key
from gpucheck.net.urls import shown
from gpucheck.pypi.links import Listing
from gpucheck.pypi.listings import Listings
from gpucheck.pypi.release_list import ReleaseList
from gpucheck.pypi.releases import Offer, by_project
from gpucheck.tasks import Memo, parallel


class UvLookup:
    """The lookups of one step."""

    def __init__(self, listings: Listings, sources: Sources, address_of: Callable[[str], str]) -> None:
        """`address_of` gives the address at which an index is asked."""
        self._listings = listings
        self._sources = sources
        self._address_of = address_of
        self._flat_pages: Memo[dict[str, Listing]] = Memo()

    def offers(self, name: str, indexes: list[str], find_links: tuple[str, ...]) -> list[Offer]:
        """Return the pages that uv takes a project's files from."""
        linked = self._listings.linked(name, find_links)
        if self._sources.strategy_for(name) == "first-index":
            found = islice(filter(None, (self._offer(index, name) for index in indexes)), 1)
            offers = [offer._replace(hides_others=offer.index_url != indexes[-1]) for offer in found]
        else:
            offers = self._of_all(name, indexes)
        offers = [offer._replace(rank=rank) for rank, offer in enumerate(offers)]
        # uv adds the links to the page of an ordinary index, and takes them alone only if no index has answered.
        ordinary = [offer for offer in offers if offer.index_url not in self._sources.flat_indexes]
        if offers and not ordinary:
            return offers
        return offers + [Offer(releases, rank=ordinary[0].rank if ordinary else 0) for releases in linked]

    def _of_all(self, name: str, indexes: list[str]) -> list[Offer]:
        def ask(index: str) -> Offer | Unreachable | None:
            try:
                offer = self._offer(index, name)
            except Unreachable as error:
                if error.status != 403:
                    raise
                return error
            # Under these strategies a flat index answers even for a project that it lacks.
            if offer is None and index in self._sources.flat_indexes:
                return Offer(ReleaseList.of(Listing([]), name), index)
            return offer

        answers = parallel(ask, indexes)
        offers = [answer for answer in answers if isinstance(answer, Offer)]
        for index, answer in zip(indexes, answers, strict=True):
            if isinstance(answer, Unreachable):
                # uv goes on past a refusal here. That is no proof that no index has the project.
                if not any(offer.releases.summary.has_files for offer in offers):
                    raise answer
                self._listings.problems.add(IndexRefused(place=shown(index)), name)
        return offers

    def _offer(self, index: str, name: str) -> Offer | None:
        """Return what an index has of a project. A page without files counts as having it."""
        if index in self._sources.flat_indexes:
            listing = self._flat_pages.get(index, lambda: self._flat_page(index)).get(name)
            return Offer(ReleaseList.of(listing, name), index) if listing else None
        try:
            releases = self._listings.page(self._address_of(index), name)
        except Unreachable as error:
            if (index_key(index), error.status) not in self._sources.ignored_errors:
                raise
            return None
        before = self._sources.uploaded_before(name, index)
        return Offer(releases, index, before=before, needs_dates=True) if releases else None

    def _flat_page(self, index: str) -> dict[str, Listing]:
        page = self._listings.flat(self._address_of(index))
        return by_project(page.listing) if page else {}
