"""Reads a Pipfile."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name

from gpucheck.inputs import pep508, requirement_line
from gpucheck.inputs.context import InputFile, ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.model.sources import IndexPin
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting

# A marker can be spelled as a key, as in `sys_platform = "== 'linux'"`.
_MARKER_KEYS = (
    "sys_platform",
    "os_name",
    "platform_system",
    "platform_machine",
    "python_version",
    "python_full_version",
)


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    with expecting(file.path, "Pipfile"):
        declared = merged(_parts(file, document, context))
    return declared if declared.requirements else declared._replace(empty_files=(file.path,))


def _parts(file: InputFile, document: Table, context: ReadContext) -> Iterator[Declared]:
    yield Declared(tool="pipenv", groups=("dev",))
    indexes = {source.get("name"): as_text(source["url"]) for source in as_list(document.get("source"))}
    if indexes:
        yield Declared(index_options=(("index-url", next(iter(indexes.values()))),))
    for section in ("packages", "dev-packages") if "dev" in context.groups else ("packages",):
        for name, declared in document.get(section, {}).items():
            table = declared if isinstance(declared, dict) else {"version": declared}
            yield requirement_line.read(_as_pep508(name, table, file), context, file.at(f"{name} =", name))
            if "index" in table:
                yield Declared(pins=(IndexPin(canonicalize_name(name), indexes[table["index"]]),))


def _as_pep508(name: str, table: Table, file: InputFile) -> str:
    version = as_text(table.get("version", "*")).strip()
    if version[:1].isdigit():
        version = f"=={version}"
    markers = [as_text(table.get("markers", "")), *(f"{k} {as_text(table[k])}" for k in _MARKER_KEYS if k in table)]
    return pep508.spell(
        name,
        as_texts(table.get("extras")),
        version="" if version == "*" else version,
        url=_url(table, file),
        marker=pep508.all_of(markers),
    )


def _url(table: Table, file: InputFile) -> str | None:
    if place := table.get("path") or table.get("file"):
        return to_url(as_text(place), file.folder)
    return f"git+{as_text(table['git']).removeprefix('git+')}" if "git" in table else None
