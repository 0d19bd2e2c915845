"""Selects from a poetry.lock before format 2.1. Its markers stand on edges alone, so Poetry resolves it again."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpucheck.inputs.projects import poetry_syntax
from gpucheck.inputs.projects.poetry_syntax import PoetryDependency
from gpucheck.model.lock import Locked
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers, python_satisfies
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table
from gpucheck.pypi.filenames import parse_version
from gpucheck.rules.compatibility import wheel


class Candidate(NamedTuple):
    """A package of the lock file. One name can have several: by version, by index or by URL."""

    table: Table
    locked: Locked


class Walk:
    """Follows a lock file's edges from the project's dependencies, on one machine."""

    def __init__(self, candidates: Sequence[Candidate], folder: Path, machine: Machine) -> None:
        self._candidates = candidates
        self._folder = folder
        self._machine = machine
        self._markers = Markers(machine)

    def select(self, roots: list[PoetryDependency], *, are_guessed: bool) -> list[Locked]:
        """Return the packages that Poetry installs. The roots are guessed where the project's file is missing."""
        remaining = self._by_preference(guesses=are_guessed)
        while True:
            selected, refused = self._follow(roots, remaining)
            if refused is None:
                return [candidate.locked for candidate in selected.values()]
            remaining[refused].remove(selected[refused])

    def _follow(
        self, roots: list[PoetryDependency], remaining: dict[str, list[Candidate]]
    ) -> tuple[dict[str, Candidate], str | None]:
        """Take the best candidate of each name that is reached. Stop at the first that an edge refuses."""
        selected: dict[str, Candidate] = {}
        pending, seen = list(roots), set()
        for edge in pending:  # It grows as the walk goes on.
            name = canonicalize_name(edge.name)
            if edge in seen or not remaining[name]:
                continue
            seen.add(edge)
            best, *others = remaining[name]
            selected[name] = best
            if any(self._accepts(edge, other) for other in others) and not self._accepts(edge, best):
                return selected, name
            edges = poetry_syntax.dependencies(best.table.get("dependencies", {}), self._folder)
            pending += (further for further in edges if self._markers.holds_in_lock(further.marker, edge.extras))
        return selected, None

    def _by_preference(self, *, guesses: bool) -> dict[str, list[Candidate]]:
        """Poetry prefers the newest release for this Python. Without the project's markers, files are the best sign."""

        def preference(candidate: Candidate) -> tuple[bool, bool, Version]:
            pythons = poetry_syntax.alternatives(candidate.table.get("python-versions", "*"))
            return (
                any(python_satisfies(self._machine.python, python) for python in pythons),
                guesses and any(not wheel.mismatches(file, self._machine) for file in candidate.locked.files or ()),
                parse_version(candidate.locked.package.version) or Version("0"),
            )

        by_name: dict[str, list[Candidate]] = defaultdict(list)
        for candidate in self._candidates:
            by_name[candidate.locked.package.name].append(candidate)
        for namesakes in by_name.values():
            if len(namesakes) > 1:
                namesakes.sort(key=preference, reverse=True)
        return by_name

    def _accepts(self, edge: PoetryDependency, candidate: Candidate) -> bool:
        source = candidate.table.get("source", {})
        if edge.is_git:
            return bool(source.get("type") == "git" and edge.revision in (None, source.get("reference")))
        if edge.url:
            return "url" in source and to_url(source["url"], self._folder) == edge.url
        if edge.source and edge.source.lower() != source.get("reference", "pypi").lower():
            return False
        allowed = map(SpecifierSet, poetry_syntax.alternatives(edge.constraint))
        return any(specifier.contains(candidate.locked.package.version, prereleases=True) for specifier in allowed)
