"""Chooses among a project's files as pip does, and explains when none will do."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.sources import Sources
from gpucheck.pypi.releases import Project
from gpucheck.rules.compatibility import misfit, wheel
from gpucheck.rules.compatibility.tags import preferences
from gpucheck.text import clip, listed


class Miss(NamedTuple):
    findings: tuple[Finding, ...]
    nearest: Artifact | None = None


def is_pinned(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===") and "*" not in clause.version for clause in specifier)


class FileSelector:
    def __init__(self, machine: Machine, sources: Sources) -> None:
        self._machine = machine
        self._sources = sources
        self._ranks = preferences(machine.python, machine.platform)

    def faults(self, artifact: Artifact) -> tuple[wheel.Fault, ...]:
        return wheel.faults(artifact, self._machine, ignore_caps=self._sources.ignores_python_caps)

    def choices(
        self, project: Project, specifier: SpecifierSet, hashes: frozenset[str] = frozenset()
    ) -> Iterator[Artifact]:
        """Every file that the installer would take, the one that it would take first at the head."""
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
            yield from (yanked if is_pinned(specifier) else []) or eggs

    def _applicable(self, project: Project, specifier: SpecifierSet, hashes: frozenset[str]) -> Iterator[Artifact]:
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
        return self._sources.strategy != "unsafe-first-match" and not self._sources.lowest.covers(name)

    def _in_order(self, project: Project) -> list[Version]:
        versions = project.versions[::-1] if self._sources.lowest.covers(project.name) else project.versions
        if self._sources.strategy == "unsafe-first-match":
            return sorted(versions, key=lambda version: project.first_listed.get(version, 0))
        return versions

    def _fitting(self, project: Project, version: Version, hashes: frozenset[str]) -> list[Artifact]:
        def rank(artifact: Artifact) -> tuple[object, ...]:
            best_tag = min(
                (self._ranks.get(tag, len(self._ranks)) for tag in artifact.name.tags), default=len(self._ranks)
            )
            return -best_tag, artifact.name.build, artifact.is_local

        files = (a for a in project.files(version) if self._is_allowed(a, hashes) and self._could_fit(a))
        return sorted((artifact for artifact in files if not self.faults(artifact)), key=rank)[::-1]

    def _could_fit(self, artifact: Artifact) -> bool:
        """Cheaper than working out why not."""
        return not artifact.name.tags or any(tag in self._ranks for tag in artifact.name.tags)

    def _is_allowed(self, artifact: Artifact, hashes: frozenset[str]) -> bool:
        name = artifact.name
        barred = self._sources.no_binary if name.kind is Kind.WHEEL else self._sources.only_binary
        if name.kind in (Kind.WHEEL, Kind.SDIST) and barred.covers(name.project):
            return False
        comparable = {text for text in hashes if text.partition(":")[0] in artifact.hashes}
        return not comparable or any(f"{kind}:{digest}" in comparable for kind, digest in artifact.hashes.items())

    def miss(self, project: Project, specifier: SpecifierSet, hashes: frozenset[str] = frozenset()) -> Miss:
        """Why `choices` has nothing."""

        def because(code: Code, message: str, nearest: Artifact | None = None) -> Miss:
            evidence = (nearest.name.text,) if nearest else ()
            return Miss((Finding(code=code, package=project.name, message=message, evidence=evidence),), nearest)

        versions = [version for version in project.versions if specifier.contains(version, prereleases=True)]
        files = [artifact for version in versions for artifact in project.files(version)]
        if not files:
            return because(Code.NOT_FOUND, _absence(project, specifier))
        allowed = [artifact for artifact in files if self._is_allowed(artifact, hashes)]
        if not allowed and hashes and any(self._is_allowed(artifact, frozenset()) for artifact in files):
            return because(
                Code.CONFLICT, f"No file of {project.name}{specifier} has one of the hashes that are listed for it."
            )
        if not allowed:
            if any(artifact.name.kind is Kind.SDIST for artifact in files):
                return because(Code.SOURCE_ONLY, "It has no wheel, and building from source is ruled out.", files[0])
            return because(Code.NOT_FOUND, "It has no sdist, and wheels are ruled out.")
        # `min` keeps the first of equals, which is the newest.
        nearest = min(allowed, key=lambda a: (wheel.distance(self.faults(a)), a.yanked is not None, _is_pre(a)))
        if faults := self.faults(nearest):
            siblings = [artifact for artifact in allowed if artifact.name.version == nearest.name.version]
            return Miss(tuple(misfit.findings(nearest, faults, siblings, self._machine)), nearest)
        if nearest.yanked is None:
            return because(Code.NOT_FOUND, "Only pre-releases fit, and they are ruled out.")
        reason = f" ({clip(nearest.yanked)})" if nearest.yanked else ""
        message = f"Every release that fits is yanked{reason}. Only a pin like =={nearest.name.version} installs one."
        return because(Code.YANKED, message, nearest)

    def with_python_range(self, artifact: Artifact, requires_python: str | None) -> Miss | None:
        """A page need not state Requires-Python; the file's own metadata has the last word."""
        stated = replace(artifact, requires_python=requires_python or artifact.requires_python)
        faults = self.faults(stated)
        return Miss(tuple(misfit.findings(stated, faults, [stated], self._machine)), stated) if faults else None


def _is_pre(artifact: Artifact) -> bool:
    return artifact.name.version is not None and artifact.name.version.is_prerelease


def _absence(project: Project, specifier: SpecifierSet) -> str:
    if project.status == "quarantined":
        return f"The index has quarantined {project.name}, and lists none of its files."
    if project.before and any(specifier.contains(version, prereleases=True) for version in project.too_new):
        return f"The installer is set to pass over uploads since {project.before:%Y-%m-%d}, and no older one matches."
    if project.versions and specifier:
        newest = listed(map(str, project.versions[:3]))
        return f"No release matches {project.name}{specifier}. The newest: {newest}."
    if project.unversioned:
        return f"The files of {project.name} have no valid version, so installers pass over them."
    return f"No index has a project named {project.name}, or any file of it."
