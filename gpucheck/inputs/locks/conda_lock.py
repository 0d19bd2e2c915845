"""Reads conda-lock.yml."""

from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import common, conda_common
from gpucheck.model.conda_record import record_of_url
from gpucheck.model.location import Location
from gpucheck.model.lock import Locked
from gpucheck.model.package import Dependency
from gpucheck.parsing import Table, as_list, as_text, expecting, line_numbers

_KIND = "conda-lock.yml"


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    common.check_version(document.get("version"), 3, file.path, _KIND)
    chosen = {"main", *context.groups, *context.extras}
    by_subdir: dict[str, list[Locked]] = {}
    with expecting(file.path, _KIND):
        tables = as_list(document["package"])
        categories = normalized(map(_category, tables))
        for table, place in common.located(file, tables, line_numbers(file.text, r"^ {0,2}- (name|platform):")):
            packages = by_subdir.setdefault(as_text(table["platform"]), [])
            if _category(table) in chosen:
                packages.append(_locked(table, place))
    declared = conda_common.declare(file, "conda", by_subdir, lambda subdir, machine: by_subdir[subdir])
    return declared._replace(extras=categories, groups=categories)


def _category(table: Table) -> str:
    return canonicalize_name(table.get("category", "main"))


def _locked(table: Table, place: Location) -> Locked:
    specs = table.get("dependencies") or []
    if not isinstance(specs, list):
        specs = [f"{name} {spec}" for name, spec in specs.items()]
    hashes = dict(table.get("hash") or {})
    match table["manager"].lower():
        case "conda":
            return conda_common.conda_package(record_of_url(table["url"]) | hashes | {"depends": specs}, place)
        case "pip":
            requires = (Dependency(canonicalize_name(spec.split()[0])) for spec in specs)
            return conda_common.python_package(table, table["url"], hashes, place, requires)
    raise InputError(f"{place}: the manager is {table['manager']!r}; expected conda or pip")
