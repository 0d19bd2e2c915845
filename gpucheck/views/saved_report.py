"""Reads what a baseline needs of a saved JSON report, of this release or an earlier one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gpucheck.errors import InputError
from gpucheck.model.comparison import Recorded, StableCause, severity_named
from gpucheck.model.support import STATUSES, GpuSupport, Support
from gpucheck.parsing import Table, as_flag, as_list, as_text, as_texts, expecting, parse_json
from gpucheck.views.same_machine import MachineKey, key_of

_KIND = "gpucheck report"


class SavedResult(NamedTuple):
    """The result for one machine."""

    machine: MachineKey
    findings: tuple[Recorded, ...]
    versions: Mapping[str, str]
    support: Support | None


def read(text: str, name: str) -> list[SavedResult] | None:
    """Return the results of a report. None for any other text, which may be a lock or requirements file."""
    if not text.strip():
        raise InputError(f"--baseline {name}: it is empty")
    is_json = text.lstrip().startswith("{") or name.lower().endswith(".json")
    document: Any = parse_json(text, name) if is_json else None
    match document:
        case {"results": _} | {"verdict": _}:
            with expecting(name, _KIND):
                return _results(document, name)
        case {"_meta": _}:  # Pipfile.lock
            return None
    if is_json or text.lstrip().startswith(("✓", "✗", "! ", "? ", "## gpucheck", "::error", "::warning", "gpucheck:")):
        raise InputError(f"--baseline {name}: expected a report of --format json, or a lock or requirements file")
    return None


def _results(document: Table, name: str) -> list[SavedResult]:
    if document["schema"] != 1:
        raise InputError(f"--baseline {name}: this gpucheck reads reports of schema 1; save the report again")
    if not (results := as_list(document["results"])):
        raise InputError(f"--baseline {name}: the report has no result")
    return list(map(_result, results))


def _result(result: Table) -> SavedResult:
    packages = {as_text(package["name"]): package for package in as_list(result.get("packages"))}
    cell = {key: as_text(value) for key, value in result.get("cell", {}).items()}
    return SavedResult(
        key_of(result["machine"], as_texts(result.get("given")), cell),
        tuple(_finding(finding, packages) for finding in as_list(result["findings"])),
        {name: as_text(package["version"]) for name, package in packages.items()},
        _support(result["supports"]) if result.get("supports") else None,
    )


def _finding(finding: Table, packages: Mapping[str, Table]) -> Recorded:
    package, cause = _optional(finding["package"]), finding.get("cause")
    needs = as_list(packages.get(package or "", {}).get("needs"))
    return Recorded(
        code=as_text(finding["code"]),
        severity=severity_named(finding["severity"]),
        packages=(*filter(None, [package]), *as_texts(finding.get("also"))),
        message=as_text(finding["message"]),
        cause=StableCause(as_text(cause["kind"]), tuple(as_texts(cause["facts"]))) if cause else None,
        ignored=as_flag(finding.get("ignored", False)),
        libraries=tuple(as_text(need["value"]) for need in needs if need["kind"] == "library"),
    )


def _support(support: Table) -> Support:
    rows = tuple(map(_row, as_list(support["gpus"])))
    return Support(rows, _optional(support["driver"]), tuple(as_texts(support["limited_by"])))


def _row(row: Table) -> GpuSupport:
    if (status := row["status"]) not in STATUSES:
        raise ValueError("a GPU's status is yes, no or unknown")
    limited_by, driver = tuple(as_texts(row["limited_by"])), _optional(row["driver"])
    return GpuSupport(as_text(row["arch"]), status, limited_by, may_run=status == "yes" or bool(driver), driver=driver)


def _optional(value: Any) -> str | None:
    return None if value is None else as_text(value)
