"""Lists the candidates for a requirement, in the order in which the installer would try them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from gpucheck.errors import FetchError
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.markers import Markers
from gpucheck.model.plan import PipInstall
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.pypi import (
    DependenciesUnknown,
    DirectSourceNotBuilt,
    MaybeUnnamedSource,
    NotInSavedMetadata,
)
from gpucheck.net.urls import shown
from gpucheck.pypi.candidate import Candidate, Veto, unknown
from gpucheck.pypi.candidate_reader import CandidateReader, unread
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.index import Indexes
from gpucheck.pypi.releases import Project
from gpucheck.pypi.resolver_requirement import Combined, ResolverRequirement, combined
from gpucheck.pypi.step_requirements import StepRequirements
from gpucheck.tasks import Memo, Pool

_LOOK_AHEAD = 6  # releases, once the newest has been turned down
Present = Callable[[str], Candidate | None]  # what is in place under a name before the resolver begins


class CandidateSearch:
    """The candidates of one step, from what is in place, from URLs and from indexes. Each file is read once."""

    def __init__(
        self,
        step: PipInstall,
        indexes: Indexes,
        selector: FileSelector,
        reader: CandidateReader,
        present: Present,
        veto: Veto | None = None,
    ) -> None:
        markers = Markers(selector.machine)
        self.requirements = StepRequirements(step, markers)
        self.indexes = indexes
        self.selector = selector
        self.present = present
        self.files_read = 0
        self._step = step
        self._preferred = dict(step.preferred)
        self._reader = reader
        self._veto = veto
        self.has_veto = veto is not None
        own_pins = [pin for one in step.requirements if self.requirements.applies(one) for pin in one.pins]
        pins = reversed([*own_pins, *indexes.sources.pins])
        self._pins = {pin.name: pin.url for pin in pins if markers.holds(pin.marker)}
        self._candidates: Memo[Candidate] = Memo()
        # While the cache answers everything, working ahead would only compete with the resolver.
        self.background = Pool(held=True)
        indexes.client.on_next_request(self.background.release)

    def close(self) -> None:
        self.background.close()

    def project(self, name: str) -> Project:
        """Return a project's files, from the index that it is pinned to if there is one. Raises FetchError."""
        return self.indexes.project(name, self._pins.get(name))

    def matches(self, requirements: Sequence[ResolverRequirement], *, look_ahead: bool = True) -> Iterator[Candidate]:
        """Yield one candidate for each release that meets these requirements on a name, and its constraints."""
        requirements = [*requirements, *self.requirements.constraints_on(requirements[0].name)]
        for candidate in self._offered(requirements, look_ahead=look_ahead):
            if all(requirement.accepts(candidate) for requirement in requirements) and not self.is_vetoed(candidate):
                yield candidate

    def best_match(self, *requirements: ResolverRequirement) -> Candidate | None:
        return next(self.matches(requirements), None)

    def read(self, artifact: Artifact, project: Project | None) -> Candidate:
        """Return the one candidate that a file has."""

        def read_once() -> Candidate:
            self.files_read += 1
            return self._with_stated_requirements(self._reader.read(artifact, project))

        return self._candidates.get(("file", artifact.url, artifact.name.text), read_once)

    def _with_stated_requirements(self, candidate: Candidate) -> Candidate:
        """Apply uv's `dependency-metadata`, by which the user says what a release requires."""
        package = candidate.package
        requires = self.indexes.sources.stated_requires(package.name, package.version)
        if requires is None:
            return candidate
        problems = tuple(problem for problem in candidate.problems if not isinstance(problem, DependenciesUnknown))
        metadata = candidate.metadata._replace(requires=requires, is_known_valid=False)
        return replace(candidate, metadata=metadata, problems=problems)

    def is_vetoed(self, candidate: Candidate) -> bool:
        return bool(self._veto and candidate.version and self._veto(self.requirements.package(candidate)))

    def is_vetoed_unread(self, artifact: Artifact, project: Project | None) -> bool:
        """A search for a fix need not download an sdist to refuse it."""
        return self.has_veto and artifact.name.kind is Kind.SDIST and self.is_vetoed(unread(artifact, project))

    def _offered(self, requirements: Sequence[ResolverRequirement], *, look_ahead: bool) -> Iterator[Candidate]:
        name = requirements[0].name
        exact = next((requirement.exactly for requirement in requirements if requirement.exactly), None)
        direct = next((requirement for requirement in requirements if requirement.url), None)
        present = self.present(name)
        if exact:
            yield exact
        elif present and present.is_locked:
            yield present
        elif direct:
            yield from self._from_url(direct)
        elif present and present.package.is_project:
            yield present
        else:
            listed = self._from_indexes(name, combined(requirements), look_ahead=look_ahead)
            yield from self._beside_installed(present, listed, name) if present else listed

    def _beside_installed(self, installed: Candidate, listed: Iterator[Candidate], name: str) -> Iterator[Candidate]:
        """Put what is installed first, or in the place of its version when it is to be upgraded."""
        is_waiting = self._step.upgrades_eagerly or (self._step.upgrade and bool(self.requirements.roots_named(name)))
        if not is_waiting:
            yield installed
        for candidate in listed:
            if is_waiting and installed.version and candidate.version and installed.version >= candidate.version:
                is_waiting = False
                yield installed
            if candidate.version is None or candidate.version != installed.version:
                yield candidate
        if is_waiting:
            yield installed

    def _from_url(self, requirement: ResolverRequirement) -> Iterator[Candidate]:
        artifact = requirement.artifact
        if artifact is None:
            problem = DirectSourceNotBuilt(package=requirement.name, place=shown(requirement.url or ""))
            yield self._stand_in(requirement.name, problem)
        elif artifact.name.project == requirement.name and not self.selector.mismatches(artifact):
            if self.is_usable(candidate := self.read(artifact, None)):
                yield candidate

    def _from_indexes(self, name: str, asked: Combined, *, look_ahead: bool) -> Iterator[Candidate]:
        try:
            project = self.project(name)
        except FetchError as error:
            yield self._stand_in(name, FetchFailed.of(error, name))
            return
        if project.is_empty and (excuse := self.excuse_for_lacking(name)):
            yield self._stand_in(name, excuse)
            return
        seen: set[object] = set()
        upcoming = self._best_wheels(project, asked)
        choices = self.selector.choices(project, *asked)
        if version := self._preferred.get(name):
            choices = chain(self.selector.choices(project, asked.specifier & f"=={version}", asked.hashes), choices)
        for artifact in choices:
            if artifact.name.version in seen or self.is_vetoed_unread(artifact, project):
                continue
            if look_ahead and seen:
                for wheel in islice(upcoming, _LOOK_AHEAD if len(seen) == 1 else 1):
                    self.background.submit(partial(self.read, wheel, project))
            if self.is_usable(candidate := self.read(artifact, project)):
                seen.add(artifact.name.version)
                yield candidate

    def excuse_for_lacking(self, name: str) -> Problem | None:
        """Return why a dependency that no index has need not be missing."""
        if self.indexes.saved:
            return None if self.requirements.roots_named(name) else NotInSavedMetadata(package=name)
        if self._step.sources.has_unseen_settings:
            from gpucheck.model.problems.settings import MaybeOnUnseenIndex

            return MaybeOnUnseenIndex(package=name)
        is_asked_for = any(one.name == name and not one.of_folder for one in self._step.requirements)
        return MaybeUnnamedSource(package=name) if self._step.has_guessed_names and not is_asked_for else None

    def _stand_in(self, name: str, problem: Problem) -> Candidate:
        return self._candidates.get(problem, lambda: unknown(name, problem))

    def _best_wheels(self, project: Project, asked: Combined) -> Iterator[Artifact]:
        """Yield the best file of each release, where that is a wheel."""
        last = None
        for artifact in self.selector.choices(project, *asked):
            if artifact.name.version != last and artifact.name.tags:
                yield artifact
            last = artifact.name.version

    def is_usable(self, candidate: Candidate) -> bool:
        """Whether the installer still takes a file once it has read its metadata."""
        artifact = candidate.as_stated
        return not candidate.has_invalid_metadata and not (artifact and self.selector.mismatches(artifact))
