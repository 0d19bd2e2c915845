"""Reads Pipfile.lock, which names no files: they come from its indexes."""

from packaging.utils import canonicalize_name

from gpucheck.inputs.context import InputFile, ReadContext
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import common
from gpucheck.model.lock import Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting

_KIND = "Pipfile.lock"


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    with expecting(file.path, _KIND):
        about = document["_meta"]
        common.check_version(about.get("pipfile-spec", 6), 6, file.path, _KIND)
        indexes = {source.get("name"): as_text(source["url"]) for source in as_list(about.get("sources"))}
        sections = {"dev": "develop"} | {canonicalize_name(k): k for k in document if k not in ("_meta", "default")}
        tables: Table = {}
        for group in sorted(context.groups.intersection(sections)):
            tables.update(document.get(sections[group], {}).items())
        tables.update(document.get("default", {}).items())

    def select(machine: Machine) -> Selection:
        markers = Markers(machine)
        names = (name for name, table in tables.items() if markers.holds_in_lock(table.get("markers")))
        return Selection(tuple(_locked(file, name, tables[name], indexes) for name in names))

    lock = common.lock_of(file, _KIND, "pipenv", select, has_edges=False)
    return Declared(locks=(lock,), tool="pipenv", groups=tuple(sections))


def _locked(file: InputFile, name: str, table: Table, indexes: dict[str | None, str]) -> Locked:
    version = as_text(table.get("version", "")).removeprefix("==")
    files = [{"url": table["file"]}] if "file" in table else []
    locked = common.locked_package({"name": name, "version": version}, file.at(f'"{name}": {{'), files)
    return locked._replace(
        index_url=indexes.get(table.get("index")) or next(iter(indexes.values()), None),
        hashes=frozenset(as_texts(table.get("hashes"))),
        source=None if version or locked.files else "a repository or folder",
    )
