"""Finds the candidates for a requirement, and fetches ahead of the resolver's need."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.data.packages import is_runtime
from gpucheck.errors import FetchError
from gpucheck.model.artifact import Artifact
from gpucheck.model.finding import Code, Finding, fetch_failure, not_checked
from gpucheck.model.markers import Markers
from gpucheck.model.package import Package
from gpucheck.model.plan import PipInstall
from gpucheck.model.requirements import UserRequirement
from gpucheck.net.urls import shown
from gpucheck.pypi import metadata
from gpucheck.pypi.candidates import Candidate, Reader, artifact_at, defect_of, unknown
from gpucheck.pypi.file_selection import FileSelector, Miss
from gpucheck.pypi.index import Indexes
from gpucheck.pypi.releases import Project
from gpucheck.pypi.resolver_requirement import ResolverRequirement, combined
from gpucheck.tasks import Memo, Pool

_LOOK_AHEAD = 6  # releases, once the newest has been turned down
# Why a dependency that no index has need not be missing.
_NOT_SAVED = "Dependencies that the saved metadata lacks were not checked."
_MAYBE_UNNAMED = "No index has it, but it may be a source that is given without its name; write name @ URL."
Present = Callable[[str], Candidate | None]
Veto = Callable[[Package], bool]


class Policy(NamedTuple):
    """How one resolution treats dependencies and what is already there."""

    no_deps: bool = False
    upgrade: bool = False
    present: Present = lambda name: None
    veto: Veto | None = None  # Only a search for a fix refuses files; an installer is blind to the GPU.


class Finder:
    def __init__(
        self,
        step: PipInstall,
        indexes: Indexes,
        selector: FileSelector,
        reader: Reader,
        markers: Markers,
        policy: Policy,
    ) -> None:
        self.selector = selector
        self.markers = markers
        self.constraints = _by_name(self._applying(step.constraints))
        self.files_read = 0
        self._sources = indexes.sources
        self._overridden = {canonicalize_name(e.requirement.name) for e in step.overrides} | self._sources.excluded
        self._overrides = _by_name(self._applying(step.overrides))
        # pip meets what a local project requires after everything that the user wrote.
        entries = sorted(step.requirements, key=lambda entry: entry.of_folder)
        asked = self._applying(entry for entry in entries if not (entry.of_folder and policy.no_deps))
        self.roots = [want for root in asked for want in self._in_place_of(root)]
        self._root_wants = _by_name(self.roots)
        self._pins = {pin.name: pin.url for pin in reversed(indexes.sources.pins) if markers.holds(pin.marker)}
        self._excuse = _NOT_SAVED if indexes.saved else _MAYBE_UNNAMED if step.has_guessed_names else None
        self._indexes = indexes
        self._reader = reader
        self._policy = policy
        self._candidates: Memo[Candidate] = Memo()
        self._requirements: dict[tuple[Candidate, frozenset[str]], list[Requirement]] = {}
        self._anticipated: set[ResolverRequirement] = set()
        # While the cache answers everything, working ahead would only compete with the resolver.
        self._pool = Pool(held=True)
        indexes.client.on_next_request(self._pool.release)

    def close(self) -> None:
        self._pool.close()

    def project(self, name: str) -> Project:
        return self._indexes.project(name, self._pins.get(name))

    def is_given(self, package: Package) -> bool:
        """Whether it was in place before the resolver began."""
        present = self._policy.present(package.name)
        return present is not None and present.package.artifact is package.artifact

    def roots_named(self, name: str) -> Sequence[ResolverRequirement]:
        return self._root_wants.get(name, ())

    def matches(self, wants: Sequence[ResolverRequirement], *, look_ahead: bool = True) -> Iterator[Candidate]:
        """Lazily, in the installer's order: one candidate per release."""
        wants = [*wants, *self.constraints.get(wants[0].name, ())]
        for candidate in self._offered(wants, look_ahead):
            is_vetoed = self._policy.veto and candidate.version and self._policy.veto(self.package(candidate))
            if all(want.accepts(candidate) for want in wants) and not is_vetoed:
                yield candidate

    def miss(self, wants: Sequence[ResolverRequirement]) -> Miss:
        """Why `matches` has nothing."""
        name = wants[0].name
        wants = [*wants, *self.constraints.get(name, ())]
        specifier, hashes = combined(wants)
        if (own := self._policy.present(name)) and own.package.is_project:
            message = f"The local project is version {own.version}, which is not {specifier}."
            return Miss((Finding(code=Code.CONFLICT, package=name, message=message),))
        direct = next(filter(None, (want.url and artifact_at(want.url, name) for want in wants)), None)
        project = Project(name, files=[direct]) if direct else self.project(name)
        artifact = (
            direct
            if direct and not self.selector.faults(direct)
            else next(self.selector.choices(project, specifier, hashes), None)
        )
        if artifact is None:
            return self.selector.miss(project, SpecifierSet() if direct else specifier, hashes)
        candidate = self._read(artifact, project)
        if too_old := self.selector.with_python_range(artifact, candidate.metadata.requires_python):
            return too_old
        if defect := defect_of(candidate):
            message = f"Its metadata is invalid, so the installer passes over it: {defect}."
            return Miss((Finding(code=Code.UNREADABLE, package=name, message=message, evidence=(artifact.name.text,)),))
        message = f"{artifact.name.text} does not satisfy {name}{specifier}."
        return Miss((Finding(code=Code.CONFLICT, package=name, message=message),))

    def wants_of(self, candidate: Candidate, extras: frozenset[str]) -> list[ResolverRequirement]:
        if self._policy.no_deps:
            return []
        artifact = candidate.package.artifact
        is_trusted = artifact is None or artifact.is_local
        wants: list[ResolverRequirement] = []
        for want in map(ResolverRequirement.of, self._active(candidate, extras)):
            if want.name in self._overridden:
                wants += self._in_place_of(want)
            elif want.url and want.url.lower().startswith("file:") and not is_trusted:
                # Remote metadata does not get to name a file of this machine.
                wants.append(replace(want, url=f"unread+{want.url}"))
            else:
                wants.append(replace(want, parent=candidate.package.label))
        return wants

    def package(self, candidate: Candidate, extras: frozenset[str] = frozenset()) -> Package:
        if candidate.metadata.requires is None or defect_of(candidate):
            return replace(candidate.package, extras=extras)
        return replace(
            candidate.package,
            extras=extras,
            requires=tuple(map(metadata.as_dependency, self._active(candidate, extras))),
            offers={}
            if is_runtime(candidate.package.name)
            else metadata.offers(candidate.metadata.requires, self.markers),
        )

    def nearest_miss(self, artifact: Artifact) -> Package:
        """With its own metadata where that is at hand, so that its GPU needs are judged too."""
        project = None if artifact.is_local else self._known_project(artifact.name.project)
        is_cheap = artifact.name.tags and (artifact.sidecar is not None or artifact.is_local)
        candidate = self._read(artifact, project) if is_cheap else self._reader.unread(artifact, project)
        extras = frozenset().union(*(want.extras for want in self._root_wants.get(artifact.name.project, ())))
        return replace(self.package(candidate, extras), fits=False)

    def anticipate(self, wants: Iterable[ResolverRequirement]) -> None:
        """Follows the likeliest candidate of each requirement down, in the background."""
        for want in wants:
            if want not in self._anticipated and not want.exactly:
                self._anticipated.add(want)
                self._pool.submit(partial(self._follow, want))

    def _follow(self, want: ResolverRequirement) -> None:
        likeliest = next(self.matches([want, *self.roots_named(want.name)], look_ahead=False), None)
        if likeliest:
            self.anticipate(self.wants_of(likeliest, want.extras))

    def _known_project(self, name: str) -> Project | None:
        return self.project(name) if self._indexes.saved else None

    def _offered(self, wants: Sequence[ResolverRequirement], look_ahead: bool) -> Iterator[Candidate]:
        name = wants[0].name
        if exact := next((want.exactly for want in wants if want.exactly), None):
            yield exact
            return
        if url := next((want.url for want in wants if want.url), None):
            yield from self._direct(name, url)
            return
        present = self._policy.present(name)
        if present and present.package.is_project:
            yield present
            return
        is_upgraded = self._policy.upgrade and name in self._root_wants
        if present and not is_upgraded:
            yield present
        held = present if present and is_upgraded else None
        for candidate in self._from_index(name, *combined(wants), look_ahead):
            if held and held.version and candidate.version and held.version >= candidate.version:
                yield held
                held = None
            if not (present and candidate.version and candidate.version == present.version):
                yield candidate
        if held:
            yield held

    def _direct(self, name: str, url: str) -> Iterator[Candidate]:
        artifact = artifact_at(url, name)
        if artifact is None:
            note = not_checked(
                f"It comes from {shown(url.removeprefix('unread+'))}, and only a build could tell what it needs.", name
            )
            yield self._candidates.get(url, lambda: unknown(name, note))
        elif artifact.name.project == name and not self.selector.faults(artifact):
            if self._is_usable(candidate := self._read(artifact, None)):
                yield candidate

    def _from_index(
        self, name: str, specifier: SpecifierSet, hashes: frozenset[str], look_ahead: bool
    ) -> Iterator[Candidate]:
        try:
            project = self.project(name)
        except FetchError as error:
            failure = fetch_failure(error, name)
            yield self._candidates.get(name, lambda: unknown(name, failure))
            return
        if self._excuse and not project.versions and name not in self._root_wants:
            note = not_checked(self._excuse, name)
            yield self._candidates.get(name, lambda: unknown(name, note))
            return
        seen: set[object] = set()
        releases = self._releases(project, specifier, hashes)
        for artifact in self.selector.choices(project, specifier, hashes):
            if artifact.name.version in seen:
                continue
            if look_ahead and seen:
                for ahead in islice(releases, _LOOK_AHEAD if len(seen) == 1 else 1):
                    self._pool.submit(partial(self._read, ahead, project))
            if self._is_usable(candidate := self._read(artifact, project)):
                seen.add(artifact.name.version)
                yield candidate

    def _releases(self, project: Project, specifier: SpecifierSet, hashes: frozenset[str]) -> Iterator[Artifact]:
        """The best wheel of each release."""
        last = None
        for artifact in self.selector.choices(project, specifier, hashes):
            if artifact.name.version != last and artifact.name.tags:
                yield artifact
            last = artifact.name.version

    def _read(self, artifact: Artifact, project: Project | None) -> Candidate:
        def read() -> Candidate:
            self.files_read += 1
            candidate = self._reader.read(artifact, project)
            name = artifact.name.project
            requires = self._sources.stated_requires(name, candidate.package.version)
            if requires is None:
                return candidate
            findings = tuple(
                finding for finding in candidate.findings if getattr(finding, "code", None) is not Code.NOT_CHECKED
            )
            return replace(candidate, metadata=candidate.metadata._replace(requires=requires), findings=findings)

        return self._candidates.get(("file", artifact.url, artifact.name.text), read)

    def _is_usable(self, candidate: Candidate) -> bool:
        artifact, python = candidate.package.artifact, candidate.metadata.requires_python
        is_excluded = (
            artifact and python != artifact.requires_python and self.selector.with_python_range(artifact, python)
        )
        return not is_excluded and not defect_of(candidate)

    def _active(self, candidate: Candidate, extras: frozenset[str]) -> list[Requirement]:
        if (candidate, extras) not in self._requirements:
            self._requirements[candidate, extras] = metadata.active(
                candidate.metadata.requires or (), extras, self.markers
            )
        return self._requirements[candidate, extras]

    def _applying(self, entries: Iterable[UserRequirement]) -> list[ResolverRequirement]:
        return [
            ResolverRequirement.of_entry(entry) for entry in entries if self.markers.holds(entry.requirement.marker)
        ]

    def _in_place_of(self, want: ResolverRequirement) -> list[ResolverRequirement]:
        """uv's overrides and exclusions replace every requirement on a name."""
        if want.name in self._sources.excluded:
            return []
        return self._overrides.get(want.name, []) if want.name in self._overridden else [want]


def _by_name(wants: Iterable[ResolverRequirement]) -> Mapping[str, list[ResolverRequirement]]:
    found: dict[str, list[ResolverRequirement]] = {}
    for want in wants:
        found.setdefault(want.name, []).append(want)
    return found
