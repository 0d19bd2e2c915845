"""An environment that is known from a list of names and versions. An index supplies the files of the same builds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.data.packages import pypi_name, pytorch_index
from gpucheck.environment.site_packages import SitePackages
from gpucheck.errors import FetchError
from gpucheck.evidence import known_builds, labels
from gpucheck.evidence.needs import needs_of
from gpucheck.evidence.reading_policy import has_gpu_sign
from gpucheck.model.listed import ListedPackage
from gpucheck.model.markers import Markers
from gpucheck.model.need import backend
from gpucheck.model.package import Package
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.listed import ListedFileFailed, OnlyListed
from gpucheck.pypi import metadata
from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.candidate_reader import CandidateReader
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.filenames import parse_version
from gpucheck.pypi.index import Indexes
from gpucheck.tasks import Memo, parallel


class ListedPackages(SitePackages):
    """The listed packages, each looked up on first use. The list may lack any other that is installed."""

    is_partial = True

    def __init__(
        self, listed: Sequence[ListedPackage], indexes: Indexes, selector: FileSelector, reader: CandidateReader
    ) -> None:
        self.folders = {}
        self._listed = {pypi_name(one.name): one for one in listed}
        self._indexes = indexes
        self._selector = selector
        self._reader = reader
        self._read: Memo[Candidate | None] = Memo()

    def candidate(self, name: str) -> Candidate | None:
        listed = self._listed.get(name)
        return self._read.get(name, partial(self._looked_up, listed)) if listed else None

    @cached_property
    def _everything(self) -> list[Candidate]:
        self.candidate("torch")  # Its extensions go by it.
        return [candidate for candidate in parallel(self.candidate, self._listed) if candidate]

    def _looked_up(self, listed: ListedPackage) -> Candidate:
        bare = _by_name_alone(listed)
        # What a runtime wheel holds follows from its name and version.
        if bare.package.is_runtime:
            return bare
        try:
            published = self._published(bare)
        except FetchError as error:
            return _unread(self._beside_torch(listed, bare, None), ListedFileFailed.of(error, listed.name))
        bare = self._beside_torch(listed, bare, published)
        if published is None:
            return _unread(bare)
        if failure := next((one for one in published.problems if isinstance(one, FetchFailed)), None):
            return _unread(bare, ListedFileFailed(**vars(failure)))
        if not self._is_same_build(published, bare):
            return _unread(bare)
        package = replace(published.package, version=bare.package.version, installed=True)
        return replace(published, package=package, version=bare.version, problems=())

    def _published(self, bare: Candidate) -> Candidate | None:
        """Return the index's wheel of this version, or else of the same release without a label."""
        version, package = bare.version, bare.package
        if version is None or package.ecosystem == "conda" or not known_builds.is_usual_label(package.local_label):
            return None
        project = self._indexes.project(package.name)
        for spelling in (version, Version(version.public)):
            if wheels := self._selector.best_first(one for one in project.files(spelling) if one.name.tags):
                return self._reader.read(wheels[0], project)
        return None

    def _is_same_build(self, published: Candidate, bare: Candidate) -> bool:
        """torch calls itself 2.4.0+cu121 where PyPI has it as 2.4.0, and 2.4.0+cu118 where it is another file."""
        if published.version == bare.version and not bare.package.build:
            return True
        stated = labels.in_label(bare.package.build or bare.package.local_label)
        return stated is not None and stated == self._built_for(published)

    def _built_for(self, candidate: Candidate) -> labels.Label | None:
        machine = self._selector.machine
        package = candidate.package_with(metadata.active(candidate.requires, (), Markers(machine)))
        found = backend(needs_of(package, machine.platform, {}))
        return labels.Label(found.runtime, found.version) if found else None

    def _beside_torch(self, listed: ListedPackage, bare: Candidate, published: Candidate | None) -> Candidate:
        """Return an extension with the build of the torch beside it, such as cu118, where that is not the default.

        This is for an extension whose own label is missing from the list, or is a commit and names no runtime.
        """
        package = bare.package
        is_open = not labels.in_label(package.local_label) if package.local_label else listed.may_lack_label
        if not is_open or package.build or not _is_extension(package, published):
            return bare
        torch = self.candidate("torch")
        if torch is None or torch.version is None:
            return bare
        build = torch.package.build or torch.package.local_label
        default = self._built_for(_by_name_alone(ListedPackage("torch", torch.version.public)))
        is_default = torch.package.artifact and not (torch.package.artifact.name.version or torch.version).local
        if is_default or labels.in_label(build) in (None, default):
            return bare
        return replace(bare, package=replace(package, build=build))


def _by_name_alone(listed: ListedPackage) -> Candidate:
    package = Package(
        name=listed.name,
        version=listed.version,
        ecosystem="pypi" if listed.conda_build is None else "conda",
        build=listed.conda_build or listed.built_for,
        installed=True,
    )
    known = metadata.Metadata(requires=_torch_pins(package) or None)
    return Candidate(package=package, version=parse_version(listed.version), metadata=known)


def _unread(bare: Candidate, failure: FetchFailed | None = None) -> Candidate:
    problems: tuple[Problem, ...] = ()
    if failure and failure.is_fault:
        problems = (failure,)
    elif has_gpu_sign(bare.package):
        problems = (OnlyListed(package=bare.package.name),)
    return replace(bare, problems=problems)


def _is_extension(package: Package, published: Candidate | None) -> bool:
    if package.name == "torch":
        return False
    if package.extends == "torch" or package.name == "vllm":
        return True
    if published is None or not (published.package.artifact and published.package.artifact.name.platforms):
        return False
    return any(Requirement(text).name == "torch" for text in published.requires)


def _torch_pins(package: Package) -> tuple[str, ...]:
    """PyTorch's own extensions require one release of torch, in each of their builds."""
    version = parse_version(package.version)
    is_published = (
        package.ecosystem == "pypi" and not package.build and known_builds.is_usual_label(package.local_label)
    )
    if version is None or version.is_prerelease or not is_published:
        return ()
    rows = (row for row in pytorch_index()["pins"] if row["name"] == package.name)
    return tuple(
        f"torch==2.{version.minor - row['minors_ahead']}.*" for row in rows if version in SpecifierSet(row["versions"])
    )
