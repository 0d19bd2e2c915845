"""Reads pdm.lock."""

from dataclasses import replace

from gpucheck.inputs.context import InputFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import common
from gpucheck.model.location import Location
from gpucheck.model.lock import Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.parsing import Table, as_texts, expecting
from gpucheck.pypi import metadata

_KIND = "pdm.lock"
_UNBUILT_SOURCES = {"git": "a Git repository", "path": "a folder"}


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    with expecting(file.path, _KIND):
        about = document["metadata"]
        common.check_version(about.get("lock_version"), 4, file.path, _KIND)
        tables = common.located_tables(file, document, "package")
        offered = normalized(as_texts(about.get("groups")))  # PDM counts extras as groups.
    groups = {"default", *context.groups, *context.extras}

    def select(machine: Machine) -> Selection:
        markers = Markers(machine)
        by_name: dict[str, Locked] = {}
        for table, place in tables:
            is_chosen = not groups.isdisjoint(normalized(table.get("groups", ["default"])))
            if is_chosen and markers.holds_in_lock(table.get("marker")):
                locked = _locked(table, place, about, markers)
                by_name[locked.package.name] = _joined(by_name.get(locked.package.name, locked), locked)
        return Selection(common.with_locked_versions(by_name.values()))

    return Declared(locks=(common.lock_of(file, _KIND, "pdm", select),), tool="pdm", extras=offered, groups=offered)


def _locked(table: Table, place: Location, about: Table, markers: Markers) -> Locked:
    if "url" in table:
        files = [{"url": table["url"]}]
    else:  # Older formats keep the files in `[metadata]`.
        files = table.get("files") or about.get("files", {}).get(f"{table['name']} {table.get('version')}", [])
    requires = map(metadata.as_dependency, metadata.active(as_texts(table.get("dependencies")), (), markers))
    source = next((words for key, words in _UNBUILT_SOURCES.items() if key in table), None)
    return common.locked_package(table, place, files, requires)._replace(source=source)


def _joined(first: Locked, other: Locked) -> Locked:
    """A package is listed once for each set of extras, and those listings require the plain one."""
    package = first.package
    requires = tuple(edge for edge in package.requires + other.package.requires if edge.name != package.name)
    return first._replace(package=replace(package, requires=requires))
