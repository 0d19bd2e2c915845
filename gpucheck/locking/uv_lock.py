"""`uv lock`: one resolution for every platform, every Python of the project, and all its extras and groups."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from packaging.version import Version

from gpucheck.locking import marker_regions, wheel_regions
from gpucheck.locking.catalog import Offer, Shelf
from gpucheck.locking.edges import Edge
from gpucheck.locking.fork import Fork, Node, Refused
from gpucheck.locking.marker_regions import from_python, lowest_python, of_part
from gpucheck.locking.policy import Split, Take
from gpucheck.locking.regions import EVERYWHERE, Region, any_of, where_equal
from gpucheck.locking.uv import UvPolicy, of_first_index
from gpucheck.model.artifact import Artifact
from gpucheck.model.markers import parse_marker
from gpucheck.model.plan import PipInstall
from gpucheck.model.problems.locking import NoFileForPythons, NoWheelForEnvironment, PythonLeftOut
from gpucheck.model.requirements import UserRequirement
from gpucheck.pypi.candidate_search import CandidateSearch

_SYSTEMS = ("darwin", "linux", "win32")
# uv knows that these never hold.
_IMPOSSIBLE = """
    os_name == "nt" and (sys_platform == "linux" or sys_platform == "darwin" or sys_platform == "ios")
    or os_name == "posix" and sys_platform == "win32"
    or (platform_system == "FreeBSD" or platform_system == "NetBSD" or platform_system == "OpenBSD"
        or platform_system == "SunOS" or platform_system == "iOS" or platform_system == "iPadOS")
    and (sys_platform == "linux" or sys_platform == "darwin" or sys_platform == "win32")
"""


class UvLock(UvPolicy):
    """Forks where requirements, Pythons or wheels call for it, and never looks whether a file fits the machine."""

    def __init__(self, step: PipInstall, search: CandidateSearch) -> None:
        super().__init__(step, search)
        self._solved: dict[str, list[tuple[Region, Shelf, Version]]] = {}  # by package, from earlier forks
        self._files: dict[tuple[int, Version | None], Sequence[Artifact]] = {}

    def pythons(self) -> Region:
        """Without `requires-python`, uv locks from the Python at hand on."""
        at_hand = (*self.search.selector.machine.python.version[:2], 0)
        return super().pythons() if self.locking.pythons else from_python(at_hand)

    def first_regions(self) -> Sequence[Region]:
        possible = self.locked_pythons - marker_regions.of_marker(parse_marker(" ".join(_IMPOSSIBLE.split())))
        supported = [self._of_text(text) for text in reversed(self.locking.environments)] or [EVERYWHERE]
        regions = self._in_order([region & possible for region in supported if region & possible], [])
        for conflict in self.locking.conflicts:
            parts = [of_part(part) for part in sorted(conflict)]
            choices = [~any_of(parts), *(one - any_of(other for other in parts if other != one) for one in parts)]
            regions = [region & choice for region in regions for choice in choices if region & choice]
        return regions

    def lists(self) -> Sequence[Sequence[UserRequirement]]:
        """Each project's dependencies, extras and groups are lists of their own, and only one list can fork."""

        def list_of(one: UserRequirement) -> tuple[str, ...]:
            if part := one.part:
                return part.kind, part.project, part.name
            return ("", one.location.file if one.location else "")

        return [list(members) for _, members in groupby(sorted(self.requirements, key=list_of), list_of)]

    def user_edges(self, requirements: Sequence[UserRequirement]) -> list[Edge]:
        """What a conflicting extra or group requires counts only in its own forks."""
        conflicting = frozenset().union(*self.locking.conflicts)
        return [
            edge._replace(region=edge.region & of_part(one.part)) if one.part and one.part in conflicting else edge
            for one in requirements
            for edge in self.edges.of_user([one])
        ]

    def applying(self, fork: Fork, name: str, edges: list[Edge]) -> list[Edge]:
        return sorted(super().applying(fork, name, edges), key=lambda edge: edge.name)

    def split_over(self, fork: Fork, edges: list[Edge]) -> Sequence[Region]:
        """Split on a name that is required under several markers, or under one that asks for a newer Python."""
        regions, oldest = [fork.region], lowest_python(fork.region)
        for _, of_name in groupby(edges, lambda edge: edge.name):
            markers = list(dict.fromkeys(edge.region for edge in of_name))
            for marker in markers if len(markers) > 1 or lowest_python(markers[0]) > oldest else ():
                regions = [part for region in regions for part in (region - marker, region & marker) if part]
        return self._in_order(regions, edges)

    def note_solved(self, fork: Fork) -> None:
        """Later forks prefer the versions of earlier ones, unless only the direct dependencies are to be old."""
        lowest = self.step.sources.lowest
        for node, bit in fork.solution.decided.items() if lowest.is_all or not lowest.names else ():
            if node.name and node == Node(node.name) and (version := fork.shelves[node.name].offer(bit).version):
                self._solved.setdefault(node.name, []).append((fork.region, fork.shelves[node.name], version))

    def preferred(self, shelf: Shelf, offers: list[Offer], region: Region) -> Iterator[Offer]:
        yield from super().preferred(shelf, offers, region)
        earlier = [
            (where, version)
            for where, other, version in self._solved.get(shelf.name, ())
            if shelf.origin.index_url in (None, other.origin.index_url)
            and (not version.is_prerelease or self.takes_pre_releases_freely(shelf.name))
        ]
        earlier.sort(key=lambda pair: pair[1], reverse=not self.step.sources.lowest.is_all)
        place = marker_regions.without_parts(region)
        for _, version in sorted(earlier, key=lambda pair: not pair[0] & place):
            if any(offer.version == version for offer in offers):
                builds = (offer for offer in offers if offer.version and offer.version >= version)
                yield from (offer for offer in builds if _public(offer.version) == version or offer.version == version)

    def files_to_install(self, offer: Offer) -> Sequence[Artifact]:
        key = id(offer.project or offer.direct), offer.version
        if key not in self._files:
            usable = filter(partial(_is_for, self.locked_pythons), super().files_to_install(offer))
            self._files[key] = of_first_index(offer, list(usable))
        return self._files[key]

    def metadata_file(self, offer: Offer, region: Region) -> Artifact | None:
        """The first wheel by name speaks for all of a release's files."""
        return min(self.files_to_install(offer), key=lambda file: (not file.name.tags, file.name.text), default=None)

    def choose(self, fork: Fork, shelf: Shelf, offer: Offer) -> Take | Refused | Split:
        file = self.metadata_file(offer, fork.region)
        if file is None or not from_python(wheel_regions.oldest_python(self.files_to_install(offer))) & fork.region:
            if any(map(self.is_usable, offer.files)):
                return Refused(shelf.name, offer, partial(NoFileForPythons, package=shelf.name, version=offer.version))
            return self.refused_as_on_machine(shelf, offer, None)
        objection = (
            self._for_python(fork, shelf, offer, file.requires_python)
            or self._for_required_environments(fork, shelf, offer)
            or self._for_local_version(fork, shelf, offer)
        )
        if objection:
            return objection
        candidate = self.search.read(file, offer.project)
        if candidate.has_invalid_metadata:
            return self.refused_as_on_machine(shelf, offer, file)
        return self._for_python(fork, shelf, offer, candidate.metadata.requires_python) or Take(offer, candidate)

    def _for_python(self, fork: Fork, shelf: Shelf, offer: Offer, requires: str | None) -> Refused | Split | None:
        """A release has to take the fork's oldest Python. Upper bounds do not count."""
        needed, oldest = lowest_python(marker_regions.of_python(requires)), lowest_python(fork.region)
        if needed <= oldest:
            return None
        newer = fork.region & from_python(needed)
        if newer and self.step.sources.fork_strategy == "requires-python" and not offer.direct:
            return Split([fork.region - newer, newer])
        why = partial(PythonLeftOut, package=shelf.name, version=offer.version, requires=requires or "", python=oldest)
        return Refused(shelf.name, offer, why, is_conflict_with_python=True)

    def _for_required_environments(self, fork: Fork, shelf: Shelf, offer: Offer) -> Refused | Split | None:
        for text in (*self.locking.environments, *self.locking.required_environments):
            required = self._of_text(text) & fork.region
            if required and not required & self._served(offer) and required & fork.reach(shelf.name):
                rest = (fork.region & marker_regions.systems_in(self._served(offer) & fork.region)) - required
                if rest and not offer.direct:
                    return Split([fork.region - rest, rest])
                why = partial(NoWheelForEnvironment, package=shelf.name, version=offer.version, marker=text)
                return Refused(shelf.name, offer, why)
        return None

    def _for_local_version(self, fork: Fork, shelf: Shelf, offer: Offer) -> Take | Refused | Split | None:
        """Where `2.7+cu128` has no wheel and the plain 2.7 has, that one is taken."""
        if offer.version is None or offer.version.local is None:
            return None
        plain = next((one for one in fork.in_the_running() if one.version == _public(offer.version)), None)
        served = self._served(offer)
        if plain is None or not (only_plain := self._served(plain) - served) & fork.region:
            return None
        if not served & fork.region:
            return self.choose(fork, shelf, plain)
        systems = (where_equal("sys_platform", name) for name in _SYSTEMS)
        only_plain |= any_of(system for system in systems if system & only_plain and not system & served)
        return Split([fork.region & only_plain, fork.region - only_plain])

    def _served(self, offer: Offer) -> Region:
        return wheel_regions.served_by(self.files_to_install(offer))

    def _in_order(self, regions: list[Region], edges: list[Edge]) -> list[Region]:
        """Put last the fork to resolve first: that of the newest Python, and then that with the most upper bounds."""
        sources = self.step.sources
        oldest_first = sources.fork_strategy == "fewest" or sources.lowest.is_all
        bounded = [edge.region for edge in edges if edge.requirement.has_upper_bound or edge.requirement.is_pinned]
        if len(regions) > 1:
            regions.sort(key=lambda region: sum(bool(where & region) for where in bounded))
            regions.sort(key=lowest_python, reverse=oldest_first)
        return regions

    def _of_text(self, marker: str) -> Region:
        return marker_regions.of_marker(parse_marker(marker))


def _is_for(pythons: Region, file: Artifact) -> bool:
    tags = file.name.tags
    return not tags or any(tag.abi == "abi3" or wheel_regions.pythons_of(tag) & pythons for tag in tags)


def _public(version: Version | None) -> Version | None:
    return Version(version.public) if version else None
