"""What a tool that resolves with PubGrub would install on this machine."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet

from gpucheck.locking import marker_regions
from gpucheck.locking.catalog import Offer, Shelf
from gpucheck.locking.edges import Edge
from gpucheck.locking.fork import Fork, Node, nodes_of
from gpucheck.locking.policy import Policy
from gpucheck.locking.solver import Failed, Solver
from gpucheck.model.artifact import Artifact
from gpucheck.model.package import Install
from gpucheck.model.plan import PipInstall
from gpucheck.model.problems.base import Failure, Problem
from gpucheck.model.problems.locking import BuiltToLock, LockedForOthers
from gpucheck.model.problems.projects import InstalledTwice
from gpucheck.model.problems.pypi import DynamicDependencies
from gpucheck.model.problems.resolution import SearchTooLong
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_reader import unread
from gpucheck.pypi.candidate_search import CandidateSearch
from gpucheck.pypi.provider import Pick
from gpucheck.pypi.releases import Project
from gpucheck.pypi.resolver import Resolution
from gpucheck.tasks import parallel


class PubGrubResolution:
    """The resolution of one step. With `explain` off, it does not ask why it fails."""

    def __init__(self, step: PipInstall, search: CandidateSearch, *, explain: bool) -> None:
        self._step = step
        self._search = search
        self._explain = explain
        self._policy = _policy(step, search)
        self._place = marker_regions.place_of(search.selector.machine, self._policy.locking.chosen)

    def install(self) -> Install:
        with closing(self._search):
            return self._install()

    def _install(self) -> Install:
        solver = Solver(self._policy, self._is_vetoed if self._search.has_veto else None)
        try:
            forks = solver.solve()
        except Failed as failed:
            return self._after_failure(failed, tuple(solver.faults))
        own = next((fork for fork in forks if fork.region.contains(self._place)), None)
        if own is None:  # A step before this one has refused the machine.
            return Resolution(self._search, explain=self._explain).install()
        chosen = self._picks(own)
        install = self._install_of(chosen)
        for fork in forks:
            if fork is not own and self._policy.installs_in(fork).contains(self._place):
                install = _beneath(install, self._install_of(self._picks(fork)))
        # A release that could not be read, though it is not installed, may have changed any choice.
        told = set(install.problems)
        faults = (replace(fault, package=None) for fault in solver.faults if fault not in told)
        others = (
            *faults,
            *self._policy.problems,
            *InstalledTwice.among(install.packages),
            *_built_to_lock(forks, chosen),
        )
        return replace(install, problems=tuple(dict.fromkeys((*install.problems, *others))))

    def _picks(self, fork: Fork) -> dict[str, Pick]:
        extras = self._installed(fork)
        candidates = parallel(partial(self._on_machine, fork), extras)
        return {name: Pick(candidate, name, extras[name]) for name, candidate in zip(extras, candidates, strict=True)}

    def _install_of(self, chosen: dict[str, Pick]) -> Install:
        return Resolution(self._search, explain=self._explain).of_chosen(chosen, is_locked=bool(self._step.locking))

    def _installed(self, fork: Fork) -> dict[str, frozenset[str]]:
        """Return the packages that the edges lead to on this machine, each with its extras."""
        found: dict[str, frozenset[str]] = {}
        edges, followed = self._policy.edges.of_user(self._step.requirements), set()
        for edge in edges:  # It grows.
            for node in nodes_of(edge) if edge.region.contains(self._place) else ():
                if node not in followed and node in fork.solution.decided and _is_met(fork, edge):
                    followed.add(node)
                    found[node.name] = found.get(node.name, frozenset()) | {node.extra} - {""}
                    edges += fork.edges[node, fork.solution.decided[node]]
        return {name: extras for name, extras in found.items() if name not in self._step.sources.excluded}

    def _on_machine(self, fork: Fork, name: str) -> Candidate:
        """Return the file that this machine gets of a release, with the requirements that were resolved."""
        offer = fork.shelves[name].offer(fork.solution.decided[Node(name)])
        resolved = fork.taken[name, offer.bit]
        if self._step.locking is None or offer.given:
            return resolved
        file = self._fitting(offer)
        candidate = self._search.read(file, offer.project) if file else self._nearest_miss(name, offer)
        requires = resolved.metadata.requires
        return replace(candidate, metadata=candidate.metadata._replace(requires=requires, is_known_valid=False))

    def _fitting(self, offer: Offer) -> Artifact | None:
        return next(iter(self._search.selector.best_first(self._policy.files_to_install(offer))), None)

    def _nearest_miss(self, name: str, offer: Offer) -> Candidate:
        from gpucheck.pypi.no_match import why_no_file

        files = Project(name, files=self._policy.files_to_install(offer) or offer.files)
        failure, nearest = why_no_file(self._search.selector, files, SpecifierSet(), frozenset())
        candidate = unread(nearest or offer.files[0], offer.project)
        problem = LockedForOthers(package=name, tool=self._policy.locking.tool, version=offer.version, reason=failure)
        return replace(candidate, package=replace(candidate.package, fits=False), problems=(problem,))

    def _is_vetoed(self, fork: Fork, shelf: Shelf, offer: Offer) -> bool:
        """A search for a fix refuses what would fail on this machine, or has no file for it."""
        if self._step.locking and not fork.reach(shelf.name).contains(self._place):
            return False
        if offer.given:
            return self._search.is_vetoed(offer.given)
        file = self._fitting(offer)
        if file is None or self._search.is_vetoed_unread(file, offer.project):
            return True
        return self._search.is_vetoed(self._search.read(file, offer.project))

    def _after_failure(self, failed: Failed, faults: tuple[Problem, ...]) -> Install:
        """Resolve for this machine alone, which shows the rest of the install, and often the plainest cause."""
        from gpucheck.locking.explain import why_failed

        failure = why_failed(failed, self._policy)
        if faults or not self._explain or isinstance(failure, SearchTooLong):
            return Install(problems=faults or (failure,))
        alone = Resolution(self._search, explain=True).install()
        problems = tuple(problem for problem in alone.problems if not isinstance(problem, SearchTooLong))
        has_cause = any(isinstance(problem, Failure) for problem in problems)
        return replace(alone, problems=problems if has_cause else (failure, *problems))


def _policy(step: PipInstall, search: CandidateSearch) -> Policy:
    match step.locking and step.locking.tool:
        case "poetry":
            from gpucheck.locking.poetry import PoetryLock

            return PoetryLock(step, search)
        case "pdm":
            from gpucheck.locking.pdm import PdmLock

            return PdmLock(step, search)
        case "uv":
            from gpucheck.locking.uv_lock import UvLock

            return UvLock(step, search)
        case _:
            from gpucheck.locking.uv import UvPip

            return UvPip(step, search)


def _is_met(fork: Fork, edge: Edge) -> bool:
    """Whether a fork's release meets an edge, which it need not where the fork is for other extras."""
    shelf = fork.shelves[edge.name]
    is_from_there = edge.index_url in (None, shelf.origin.index_url) or bool(shelf.origin.url)
    return is_from_there and bool(shelf.admitted_by(edge.requirement) & fork.solution.decided[Node(edge.name)])


def _beneath(install: Install, other: Install) -> Install:
    """Add the packages of another fork that is installed into the same environment."""
    known = {(package.name, package.version) for package in install.packages}
    added = [package for package in other.packages if (package.name, package.version) not in known]
    problems = [problem for problem in other.problems if problem.package in {package.name for package in added}]
    return replace(install, packages=(*added, *install.packages), problems=(*install.problems, *problems))


def _built_to_lock(forks: list[Fork], installed: dict[str, Pick]) -> Iterator[Problem]:
    """Yield the sdists that are not installed here, and that the tool would still build to learn what they require."""
    for fork in forks:
        for node, bit in fork.solution.decided.items():
            candidate = fork.taken.get((node.name, bit))
            if candidate and node.name not in installed:
                if any(isinstance(problem, DynamicDependencies) for problem in candidate.problems):
                    yield BuiltToLock(package=node.name)
