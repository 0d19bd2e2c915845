"""What an environment already holds, from its metadata on disk. Nothing of it is imported."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.data import libraries
from gpucheck.data.packages import pypi_name
from gpucheck.errors import Unreadable
from gpucheck.evidence.inspection import has_gpu_sign
from gpucheck.model.conda_record import package_of_record
from gpucheck.model.finding import Code, Finding, Severity, error_if, fetch_failure
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency, Install, Package
from gpucheck.pypi import metadata
from gpucheck.pypi.candidates import Candidate, unknown
from gpucheck.pypi.filenames import parse_version
from gpucheck.tasks import Memo
from gpucheck.text import listed

_NATIVE_IN_RECORD = re.compile(r'^"?([^,\n"]+\.(?:so(?:\.\d[\w.]*)?|pyd|dll))"?,', re.MULTILINE)


class SitePackages:
    """The distributions and conda records of one interpreter, each read on first use."""

    def __init__(self, prefix: Path, sites: Sequence[Path]) -> None:
        self._prefix = prefix
        self._folders: dict[str, Path] = {
            canonicalize_name(path.stem.partition("-")[0]): path for path in reversed(list(_metadata_folders(sites)))
        }
        self._records = {
            pypi_name(path.stem.rsplit("-", 2)[0]): path
            for path in _children(prefix / "conda-meta")
            if path.suffix == ".json"
        }
        self._read: Memo[Candidate | None] = Memo()

    def candidate(self, name: str) -> Candidate | None:
        """What pip would find installed under this name."""
        return self._read.get(name, lambda: self._candidate(name)) if name in self._folders else None

    def install(self, markers: Markers, named: Mapping[str, Collection[str]]) -> Install:
        """Everything in it, pip's and conda's. `named` has the packages asked about, with their extras."""
        found = [candidate for name in self._folders if (candidate := self.candidate(name))]
        taken = {pypi_name(candidate.package.name) for candidate in found}
        found += [self._conda(name) for name in self._records if name not in taken]
        versions = {pypi_name(candidate.package.name): candidate.version for candidate in found}
        packages, findings = [], [finding for candidate in found for finding in candidate.findings]
        for candidate in filter(lambda candidate: candidate.package.version, found):
            package, texts = candidate.package, candidate.metadata.requires
            if texts is not None:
                declared = tuple(
                    map(metadata.as_dependency, metadata.active(texts, named.get(package.name, ()), markers))
                )
                is_named = package.name in named
                if is_named or has_gpu_sign(replace(package, requires=declared)):
                    findings += _unmet(package, declared, versions, is_firm=is_named)
                # What is required and absent supplies no library.
                present = tuple(dependency for dependency in declared if dependency.name in versions)
                package = replace(package, requires=present, offers=metadata.offers(texts, markers))
            packages.append(package)
        return Install(packages=tuple(packages), problems=tuple(findings))

    def _candidate(self, name: str) -> Candidate:
        folder = self._folders[name]
        text = _text(folder / "METADATA") or _text(folder / "PKG-INFO") or _text(folder)
        try:
            found = metadata.parse(text, str(folder))
        except Unreadable as error:
            return unknown(name, _damaged(error, name))
        version = parse_version(found.version)
        if name in self._records and _text(folder / "INSTALLER").strip() not in ("pip", "uv"):
            return replace(self._conda(name), version=version)
        requires = (found.requires or ()) + tuple(metadata.egg_requirements(_text(folder / "requires.txt")))
        package = Package(
            name=name,
            version=found.version,
            summary=found.summary,
            classifiers=found.classifiers,
            installed=True,
            root=str(folder.parent),
            files=tuple(_NATIVE_IN_RECORD.findall(_text(folder / "RECORD"))),
        )
        return Candidate(
            package=package,
            version=version,
            metadata=found._replace(requires=tuple(filter(metadata.is_valid, requires))),
        )

    def _conda(self, name: str) -> Candidate:
        path = self._records[name]
        try:
            record = json.loads(_text(path))
            files = tuple(filter(libraries.is_native, record.get("files") or ()))
            package = replace(
                package_of_record(record), artifact=None, installed=True, root=str(self._prefix), files=files
            )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return unknown(name, _damaged(Unreadable(str(path), "not a conda record"), name))
        return Candidate(package=package, version=parse_version(package.version))


def _unmet(
    package: Package, declared: Iterable[Dependency], versions: Mapping[str, Version | None], *, is_firm: bool
) -> Iterator[Finding]:
    """Many a working environment is built with --no-deps, so this is an error only for a package asked about."""
    absent = [str(dependency) for dependency in declared if dependency.name not in versions]
    other = [
        f"{dependency} (not {version})"
        for dependency in declared
        if (version := versions.get(dependency.name))
        and not SpecifierSet(dependency.specifier).contains(version, prereleases=True)
    ]
    for code, unmet, state in ((Code.NOT_FOUND, absent, ", which is not installed"), (Code.CONFLICT, other, "")):
        if unmet:
            message = f"It requires {listed(unmet, 3)}{state}."
            yield Finding(code=code, severity=error_if(is_firm), package=package.name, message=message)


def _damaged(error: Unreadable, name: str) -> Finding:
    """pip too passes over what an interrupted install has left behind."""
    return replace(fetch_failure(error, name), severity=Severity.WARNING)


def _metadata_folders(sites: Sequence[Path]) -> Iterator[Path]:
    for site in sites:
        children = _children(site)
        # Only the plain paths of .pth files count; their `import` lines are code.
        lines = (line for path in children if path.suffix == ".pth" for line in _text(path).splitlines())
        linked = [site / line.strip() for line in lines if line.strip() and not line.startswith(("#", "import"))]
        for path in (*children, *(child for folder in linked for child in _children(folder))):
            if path.suffix in (".dist-info", ".egg-info") and path.name[0].isalnum():
                yield path


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (OSError, ValueError):
        return []


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
