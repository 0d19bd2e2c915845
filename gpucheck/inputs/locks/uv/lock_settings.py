"""Compares the settings that a uv.lock records with those that uv has now."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from packaging.utils import canonicalize_name

from gpucheck.config import cutoff
from gpucheck.config.uv import indexes
from gpucheck.config.uv.reader import stated_requirements
from gpucheck.config.uv.settings import Settings
from gpucheck.inputs.locks.uv.declarations import index_place
from gpucheck.inputs.projects.project import Project
from gpucheck.model.problems.staleness import Difference
from gpucheck.model.sources import StatedRequirements
from gpucheck.net.urls import shown
from gpucheck.parsing import Table, as_list
from gpucheck.pypi import metadata

_MODES = {  # a setting: its key in the lock, and uv's default
    "resolution": ("resolution-mode", "highest"),
    "prerelease": ("prerelease-mode", "if-necessary"),
    "fork-strategy": ("fork-strategy", "requires-python"),
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME_ZONES = timedelta(hours=26)


def of_options(lock: Table, settings: Settings) -> Iterator[Difference]:
    options = lock.get("options", {})
    for setting, (key, default) in _MODES.items():
        if _mode(settings.choice(setting)) != _mode(options.get(key, default)):
            yield Difference("changed", setting)
    modes = (settings.by_package("prerelease-package"), options.get("prerelease-package", {}))
    declared, locked = ({name: _mode(mode) for name, mode in side.items()} for side in modes)
    if declared != locked:
        yield Difference("changed", "prerelease-package")
    if not _is_covered(
        settings.first("exclude-newer"), options.get("exclude-newer-span", options.get("exclude-newer"))
    ):
        yield Difference("changed", "exclude-newer")
    ages, locked_ages = settings.by_package("exclude-newer-package"), options.get("exclude-newer-package", {})
    for name in (package["name"] for package in as_list(lock.get("package"))):
        recorded = locked_ages.get(name)
        if not _is_covered(ages.get(name), recorded.get("span") if isinstance(recorded, dict) else recorded):
            yield Difference("changed", "exclude-newer-package")


def of_conflicts(lock: Table, root: Project, members: Iterable[Project]) -> Iterator[Difference]:
    def sets(conflicts: object, owner: str) -> set[frozenset[tuple[str, ...]]]:
        def part(table: Table) -> tuple[str, ...]:
            names = (table.get("package", owner), table.get("extra", ""), table.get("group", ""))
            return tuple(map(canonicalize_name, names))

        return {frozenset(map(part, conflict)) for conflict in as_list(conflicts)}

    projects = (root, *members)
    declared = {one for project in projects for one in sets(project.uv.get("conflicts"), project.name)}
    locked = sets(lock.get("conflicts"), "")
    is_whole = {project.name for project in projects} >= set(lock.get("manifest", {}).get("members", ()))
    knows_all = is_whole and not (declared and any(map(_nests_parts, projects)))
    if declared - locked or (knows_all and locked - declared):
        yield Difference("changed", "conflicts")


def of_stated_metadata(manifest: Table, settings: Settings) -> Iterator[Difference]:
    def comparable(stated: Iterable[StatedRequirements]) -> set[object]:
        requirements = ((one, metadata.requirement(text)) for one in stated for text in one.requires or ["none"])
        return {
            (one.package, one.version, canonicalize_name(asked.name), asked.specifier) for one, asked in requirements
        }

    declared = settings.joined("dependency-metadata", lambda tables, _: stated_requirements(tables))
    if comparable(declared) != comparable(stated_requirements(manifest.get("dependency-metadata"))):
        yield Difference("changed", "dependency-metadata")


def of_indexes(lock: Table, folder: Path, settings: Settings) -> Iterator[Difference]:
    """Yield the indexes that packages were locked from, and that the project no longer names."""
    packages = as_list(lock.get("package"))
    named = [*(index.url for index in indexes.configured(settings)), *indexes.find_links(settings)]
    if not named:  # Then uv takes the lock's word for its indexes.
        return
    named += (edge["index"] for package in packages for edge in _declarations(package) if "index" in edge)
    allowed = {index_place(url, folder) for url in named}
    registries = dict.fromkeys(package["source"]["registry"] for package in packages if "registry" in package["source"])
    gone = [url for url in registries if index_place(url, folder) not in allowed]
    has_default = _has_own_default(settings, folder)
    # PyPI is allowed unnamed, and a mirror in the user's own settings is no change to the project.
    like_pypi = [] if has_default else [url for url in gone if re.fullmatch(r"https://[^/]+/simple/?", url)]
    if len(like_pypi) > 1:
        yield Difference("changed", "the indexes")
    yield from (Difference("has", f"packages from {shown(url)}") for url in gone if url not in like_pypi)


def _has_own_default(settings: Settings, folder: Path) -> bool:
    """Whether the project itself names its default index."""
    own = (layer.settings for layer in settings.files if layer.folder == folder.absolute())
    return any(layer.get("index-url") or any(one.get("default") for one in layer.get("index", ())) for layer in own)


def _nests_parts(project: Project) -> bool:
    """Whether an extra or a group includes another. uv then adds conflicts for those that include a conflicting one."""
    lists = (
        *project.table.get("optional-dependencies", {}).values(),
        *project.document.get("dependency-groups", {}).values(),
    )
    entries = (entry for entries in lists for entry in entries)
    return any(
        isinstance(one, dict) or canonicalize_name(metadata.requirement(one).name) == project.name for one in entries
    )


def _declarations(package: Table) -> Iterator[Table]:
    recorded = package.get("metadata", {})
    yield from recorded.get("requires-dist", ())
    yield from (edge for edges in recorded.get("requires-dev", {}).values() for edge in edges)


def _mode(name: str) -> str:
    return name.removesuffix("-or-explicit")  # an older name of the default


def _is_covered(declared: object, locked: object) -> bool:
    """Whether a lock made under one date limit serves under another. A later date does not make uv lock again."""
    ours, theirs = _moment(declared), _moment(locked)
    if ours is None or theirs is None:
        return ours is theirs
    if not all(_DATE.match(str(limit)) for limit in (declared, locked)):
        return abs(ours - theirs) < timedelta(minutes=1)
    # A bare date was turned into a time in the zone of whoever locked.
    return ours >= theirs - (_TIME_ZONES if _DATE.fullmatch(str(declared)) else timedelta())


def _moment(age: object) -> datetime | None:
    return None if age is None else cutoff.parse("uv's exclude-newer", age, includes_the_day=True)
