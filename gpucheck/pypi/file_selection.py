"""Chooses among a project's files as pip does."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.machine import Machine
from gpucheck.model.mismatch import Mismatch
from gpucheck.model.sources import Sources
from gpucheck.pypi.filenames import wheel_tags
from gpucheck.pypi.releases import Project
from gpucheck.rules.compatibility import wheel
from gpucheck.rules.compatibility.tags import preferences


def is_pinned(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===") and "*" not in clause.version for clause in specifier)


class FileSelector:
    """Picks the files that fit one machine and the installer's options."""

    def __init__(self, machine: Machine, sources: Sources) -> None:
        self.machine = machine
        self._sources = sources
        self._ranks = preferences(machine.python, machine.platform)
        self._fitting_files: dict[tuple[Project, Version, frozenset[str]], list[Artifact]] = {}

    def mismatches(self, artifact: Artifact) -> tuple[Mismatch, ...]:
        if self._sources.ignores_requires_python:
            artifact = replace(artifact, requires_python=None)
        return wheel.mismatches(artifact, self.machine, ignore_caps=self._sources.ignores_python_caps)

    def choices(
        self, project: Project, specifier: SpecifierSet, hashes: frozenset[str] = frozenset()
    ) -> Iterator[Artifact]:
        """Yield every file that the installer would take, in the order in which it would try them."""
        found = False
        yanked, deferred, eggs = [], [], []
        for artifact in self._applicable(project, specifier, hashes):
            if artifact.name.kind is Kind.EGG:
                eggs.append(artifact)
            elif artifact.yanked is not None:
                yanked.append(artifact)
            elif self._sources.prefer_binary and artifact.name.kind is Kind.SDIST:
                deferred.append(artifact)
            else:
                found = True
                yield artifact
        yield from deferred
        if not found and not deferred:
            yield from yanked if yanked and is_pinned(specifier) else eggs

    def _applicable(self, project: Project, specifier: SpecifierSet, hashes: frozenset[str]) -> Iterator[Artifact]:
        """Yield the fitting files of the matching releases. Pre-releases count if asked for, or as a last resort."""
        final_only = self._sources.only_final.covers(project.name)
        takes_pre = not final_only and (self._sources.pre.covers(project.name) or bool(specifier.prereleases))
        found = False
        held_back = []
        for version in self._in_order(project):
            if not specifier.contains(version, prereleases=True):
                continue
            if version.is_prerelease and not takes_pre:
                held_back.append(version)
                continue
            for artifact in self._fitting(project, version, hashes):
                found = True
                yield artifact
        if not found and not final_only:
            for version in held_back:
                yield from self._fitting(project, version, hashes)

    def prefers_newest(self, name: str) -> bool:
        return self._sources.strategy_for(name) != "unsafe-first-match" and not self._sources.lowest.covers(name)

    def _in_order(self, project: Project) -> Iterable[Version]:
        versions = project.versions[::-1] if self._sources.lowest.covers(project.name) else project.newest_first()
        if self._sources.strategy_for(project.name) == "unsafe-first-match":
            return sorted(versions, key=lambda version: project.first_listed.get(version, 0))
        return versions

    def _fitting(self, project: Project, version: Version, hashes: frozenset[str]) -> list[Artifact]:
        key = project, version, hashes
        if key not in self._fitting_files:  # Backtracking asks again at every step.
            files = project.files_among(version, self._name_could_fit)
            self._fitting_files[key] = self.best_first(file for file in files if self.is_allowed(file, hashes))
        return self._fitting_files[key]

    def _name_could_fit(self, filename: str) -> bool:
        tags = wheel_tags(filename)
        return not tags or not self._ranks.keys().isdisjoint(tags)

    def best_first(self, files: Iterable[Artifact]) -> list[Artifact]:
        """Return those files of one release that fit the machine, the best first."""

        def rank(artifact: Artifact) -> tuple[object, ...]:
            best_tag = min(
                (self._ranks.get(tag, len(self._ranks)) for tag in artifact.name.tags), default=len(self._ranks)
            )
            return -best_tag, artifact.name.build, artifact.is_local

        fitting = (artifact for artifact in files if self.could_fit(artifact) and not self.mismatches(artifact))
        return sorted(fitting, key=rank)[::-1]

    def could_fit(self, artifact: Artifact) -> bool:
        """Whether any of a wheel's tags is supported, which is cheaper to tell than why none is."""
        return not artifact.name.tags or any(tag in self._ranks for tag in artifact.name.tags)

    def is_allowed(self, artifact: Artifact, hashes: frozenset[str]) -> bool:
        """Whether `--only-binary`, `--no-binary` and the listed hashes leave a file in the running."""
        name = artifact.name
        barred = self._sources.no_binary if name.kind is Kind.WHEEL else self._sources.only_binary
        if name.kind in (Kind.WHEEL, Kind.SDIST) and barred.covers(name.project):
            return False
        comparable = {text for text in hashes if text.partition(":")[0] in artifact.hashes}
        return not comparable or any(f"{kind}:{digest}" in comparable for kind, digest in artifact.hashes.items())
