"""Picks a machine's file from a folder that is one release. From then on it counts as if the user had named it."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import reduce
from operator import and_
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.graph import Reach
from gpucheck.model.artifact import Artifact
from gpucheck.model.markers import Markers
from gpucheck.model.plan import PipInstall
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.release import FolderHasNoMatch, OlderFilesLeftOut, OtherLabelsFit
from gpucheck.model.problems.resolution import NoFileFits, NoSdist, NoWheel
from gpucheck.model.requirements import UserRequirement
from gpucheck.pypi import metadata
from gpucheck.pypi.candidate_reader import CandidateReader
from gpucheck.pypi.direct_url import artifact_at
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.no_match import why_no_file
from gpucheck.pypi.releases import Project


class _Pick(NamedTuple):
    """The file that pip would take of one project, or else the nearest miss."""

    file: Artifact
    problems: tuple[Problem, ...] = ()
    miss: NoFileFits | None = None  # It tells what the whole release is built for.


class PickedFiles:
    """A step's releases on one machine. `step` names a file in place of each folder."""

    def __init__(self, step: PipInstall, selector: FileSelector, reader: CandidateReader) -> None:
        self._selector, self._reader = selector, reader
        self._markers = Markers(selector.machine)
        self._releases = {one.name: one for one in step.requirements if one.release_files and one.requirement.url}
        # What else the user asks of such a project chooses among its files, and so never reaches an index.
        applying = [one for one in step.requirements if self._markers.holds(one.requirement.marker)]
        self._asked = [
            one for one in applying if one.name in self._releases and (one.release_files or not one.requirement.url)
        ]
        self._picks = {name: self._pick(name, SpecifierSet(), is_dependency=False) for name in self._releases}
        if len(self._picks) > 1:
            self._picks = self._among_themselves()
        # A file takes the place of its folder, since the order of the targets is the resolver's.
        kept = (one for one in step.requirements if one not in self._asked or one is self._releases[one.name])
        requirements = (self._as_file(one) if one in self._asked else one for one in kept)
        step = step._replace(requirements=tuple(filter(None, requirements)))
        # The resolver goes on without a file that does not fit. What requires it must not then turn to an index.
        missed = tuple(one for one in step.requirements if (pick := self._picks.get(one.name)) and pick.miss)
        self.step = step._replace(overrides=step.overrides + missed)

    def with_own(self, problems: Sequence[Problem]) -> list[Problem]:
        """Return the resolver's problems and those of picking. A miss is told of the release, and not of one file."""
        misses = {name: pick.miss for name, pick in self._picks.items() if pick.miss}
        told = (misses.get(one.package or "", one) if isinstance(one, NoFileFits) else one for one in problems)
        return [*told, *(problem for pick in self._picks.values() for problem in pick.problems)]

    def _pick(self, name: str, required: SpecifierSet, *, is_dependency: bool) -> _Pick:
        """Only the newest release counts. Of a dependency any will do, as in a folder of downloads."""
        files = [file for url in self._releases[name].release_files if (file := artifact_at(url, name))]
        project = Project(name, files=files)
        asked = reduce(and_, (one.requirement.specifier for one in self._asked if one.name == name))
        problems: list[Problem] = []
        versions = list(asked.filter(project.versions, prereleases=True))
        if not versions:
            problems.append(FolderHasNoMatch(package=name, specifier=str(asked), versions=tuple(project.versions)))
        versions = versions or project.versions
        versions = list(required.filter(versions, prereleases=True)) or versions
        if not is_dependency:
            newest, *older = dict.fromkeys(version.public for version in versions)
            versions = [version for version in versions if version.public == newest]
            problems += [OlderFilesLeftOut(project=name, newest=newest, older=tuple(older))] if older else []
        return self._best(Project(name, files=[file for one in versions for file in project.files(one)]), problems)

    def _best(self, project: Project, problems: Sequence[Problem]) -> _Pick:
        any_version = SpecifierSet(prereleases=True)
        if fitting := list(self._selector.choices(project, any_version)):
            return _Pick(fitting[0], (*problems, *_other_labels(fitting)))
        failure, nearest = why_no_file(self._selector, project, any_version, frozenset())
        nearest = nearest or project.files(project.versions[0])[0]
        if isinstance(failure, NoFileFits):
            return _Pick(nearest, tuple(problems), failure)
        return _Pick(nearest, (*problems, failure) if isinstance(failure, NoWheel | NoSdist) else tuple(problems))

    def _among_themselves(self) -> dict[str, _Pick]:
        """A project that another in the folder requires is installed only where that requirement applies."""
        mentions = {
            name: {canonicalize_name(one.name) for one in self._requires(pick.file)}
            for name, pick in self._picks.items()
        }
        picks = {name: self._picks[name] for name in _roots(mentions)}
        pending = list(picks)
        while pending:
            for one in self._requires(picks[pending.pop()].file):
                name = canonicalize_name(one.name)
                if name in self._picks and name not in picks and self._markers.holds(one.marker):
                    picks[name] = self._pick(name, one.specifier, is_dependency=True)
                    pending.append(name)
        return picks

    def _requires(self, file: Artifact) -> list[Requirement]:
        """Return what a file requires of other projects on any machine, without its extras."""
        texts = metadata.possibly_active(self._reader.read(file).metadata.requires or (), ())
        parsed = (metadata.requirement(text) for text in texts if metadata.is_valid(text))
        return [one for one in parsed if canonicalize_name(one.name) != file.name.project]

    def _as_file(self, release: UserRequirement) -> UserRequirement | None:
        if release.name not in self._picks:
            return None
        requirement = Requirement(f"{release.name} @ {self._picks[release.name].file.url}")
        requirement.extras = {
            extra for one in self._asked if one.name == release.name for extra in one.requirement.extras
        }
        return release._replace(requirement=requirement, release_files=())


def _roots(mentions: Mapping[str, Set[str]]) -> list[str]:
    """Return the projects that no other leads to, unless they lead back to it."""
    leads_to = Reach(lambda name: mentions.get(name, ())).leads_to
    return [name for name in mentions if all(leads_to(name, other) for other in mentions if leads_to(other, name))]


def _other_labels(fitting: Sequence[Artifact]) -> Iterator[Problem]:
    chosen, *others = dict.fromkeys(file.name.version for file in fitting if file.name.version)
    labelled: list[Version] = [one for one in others if one.local and one.public == chosen.public]
    if labelled:
        yield OtherLabelsFit(project=fitting[0].name.project, chosen=chosen, others=tuple(sorted(labelled)))
