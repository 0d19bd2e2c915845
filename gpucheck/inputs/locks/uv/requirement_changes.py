"""Compares the requirements of one project with those that a uv.lock records for it."""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.inputs.context import by_normal_name, normalized
from gpucheck.inputs.locks.uv.declarations import UNKNOWN, Declarations, Lowering, of_lock
from gpucheck.locking.marker_regions import of_python
from gpucheck.locking.regions import NOWHERE, Region
from gpucheck.model.problems.staleness import Difference
from gpucheck.parsing import Table, as_list, as_texts
from gpucheck.pypi import metadata

# uv rewrites these tests in ways of its own, so a package that has one is not compared.
_UNUSUAL_MARKER = re.compile(
    r"""\bextra\b
    | platform_system\ [!=]=\ "(?!Linux|Darwin|Windows)
    | (platform|machine|system|name)\ [<>]
    | version\ \S+\ "[\d.]+[a-z]
    | \ in\ python_""",
    re.VERBOSE,
)


class RequirementChanges:
    """The differences for one project. Markers are compared within `universe`, the machines that the lock is for."""

    def __init__(self, lowering: Lowering, lock_folder: Path, universe: Region, *, has_empty_parts: bool) -> None:
        """`has_empty_parts`: the lock is recent enough to list the extras and groups that require nothing."""
        self._lowering, self._project = lowering, lowering.project
        self._folder, self._universe, self._has_empty_parts = lock_folder, universe, has_empty_parts
        self._whose = "" if self._project.file.folder.samefile(lock_folder) else f" of {self._project.name}"
        self._unusual: set[str] = set()

    def of_dependencies(self, recorded: Table) -> Iterator[Difference]:
        """Compare `[project]` with a package's `metadata`."""
        table = self._project.table
        dynamic = as_texts(table.get("dynamic"))
        is_built = self._project.poetry and "dependencies" not in table
        if is_built or {"dependencies", "optional-dependencies"}.intersection(dynamic):
            return
        optional = by_normal_name(table.get("optional-dependencies", {}))
        edges = as_list(recorded.get("requires-dist"))
        for extra, texts in {"": table.get("dependencies"), **optional}.items():
            declared = self._declared(as_texts(texts), extra=extra)
            # A build backend may have spelled out the project's own extras.
            if not ("version" in dynamic and any(one.name == self._project.name for one in declared)):
                where = f" in the extra {extra}{self._whose}" if extra else self._whose.replace(" of ", " for ")
                yield from self._differences(declared, of_lock(edges, self._folder, extra), where)
        if self._has_empty_parts:
            yield from self._of_parts("extra", optional, normalized(as_texts(recorded.get("provides-extras"))))

    def of_groups(self, locked: Table) -> Iterator[Difference]:
        groups = by_normal_name(self._project.document.get("dependency-groups", {}))
        older = self._project.uv.get("dev-dependencies")  # They belong to `dev`, and to no group that includes it.
        with_older = groups if older is None else groups | {"dev": as_list(groups.get("dev")) + as_list(older)}
        for name, entries in with_older.items():
            declared = self._of_group(groups | {name: entries}, name, name)
            edges = of_lock(as_list(locked.get(name)), self._folder)
            yield from self._differences(declared, edges, f" in the group {name}{self._whose}")
        if self._has_empty_parts and self._project.table:
            yield from self._of_parts("group", with_older, tuple(locked))
        else:
            filled = {name: entries for name, entries in with_older.items() if entries}
            yield from self._of_parts("group", filled, tuple(name for name in locked if locked[name]))

    def is_changed(self, texts: list[str], edges: list[Table]) -> bool:
        """Compare a list of constraints or overrides."""
        return any(self._differences(self._declared(texts), of_lock(edges, self._folder), ""))

    def _of_parts(self, kind: str, declared: Table, locked: tuple[str, ...]) -> Iterator[Difference]:
        """One that is new and has requirements is told through those."""
        yield from (Difference("has", f"the {kind} {name}{self._whose}") for name in locked if name not in declared)
        empty = (name for name in declared if not declared[name] and name not in locked)
        yield from (Difference("lacks", f"the {kind} {name}{self._whose}") for name in empty)

    def _of_group(self, groups: Table, name: str, within: str) -> Declarations:
        """Return a group's requirements with those that it includes, each limited to its group's Pythons."""
        entries = as_list(groups[name])
        found = self._declared([one for one in entries if isinstance(one, str)], group=within)
        others = {other: groups[other] for other in groups if other != name}  # A cycle ends in a missing key.
        for included in normalized(one["include-group"] for one in entries if isinstance(one, dict)):
            for declaration, region in self._of_group(others, included, within).items():
                found[declaration] |= region
        python = by_normal_name(self._project.uv.get("dependency-groups", {})).get(name, {}).get("requires-python")
        return {declaration: region & of_python(python) for declaration, region in found.items()}

    def _declared(self, texts: list[str], extra: str = "", group: str = "") -> Declarations:
        marked = (one for one in map(metadata.requirement, texts) if one.marker)
        self._unusual |= {canonicalize_name(one.name) for one in marked if _UNUSUAL_MARKER.search(str(one.marker))}
        return self._lowering.of_texts(texts, extra, group)

    def _differences(self, declared: Declarations, locked: Declarations, where: str) -> Iterator[Difference]:
        any_source = {self._project.name, *(one.name for one in declared if one.source == UNKNOWN)}
        ours, theirs = (self._comparable(side, any_source) for side in (declared, locked))
        changed = {one for one in ours.keys() | theirs.keys() if ours.get(one) is not theirs.get(one)}
        for one in filter(changed.__contains__, ours):
            if one in theirs and not any(other.name == one.name and other != one for other in changed):
                yield Difference("changed", f"the marker of {one.name}{where}")
            elif any(other.label == one.label for other in theirs):
                yield Difference("changed", f"the source of {one.name}{where}")
            else:
                yield Difference("lacks", f"{one.label}{where}")
        told = {one.name for one in changed if one in ours}
        surplus = (one for one in theirs if one in changed and one.name not in told)
        yield from (Difference("has", f"{one.label}{where}") for one in surplus)

    def _comparable(self, declarations: Declarations, any_source: set[str]) -> Declarations:
        found: Declarations = {}
        for one, region in declarations.items():
            if region & self._universe and one.name not in self._unusual:
                key = one._replace(source="", specifier=SpecifierSet()) if one.name in any_source else one
                found[key] = found.get(key, NOWHERE) | (region & self._universe)
        return found
