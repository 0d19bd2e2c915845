"""The report as JSON. report.schema.json, beside this file, describes it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gpucheck.machine import machine_file
from gpucheck.model.finding import Finding
from gpucheck.model.history import StepTaken
from gpucheck.model.location import Location
from gpucheck.model.need import Need
from gpucheck.model.package import Package
from gpucheck.model.report import Fix, Report, Result
from gpucheck.report import compact_json
from gpucheck.rules import stable_causes
from gpucheck.text import redact

if TYPE_CHECKING:
    from gpucheck.model.comparison import Comparison, Recorded, SupportChange
    from gpucheck.model.support import GpuSupport, Support

REPORT_SCHEMA = 1
_PIECES_IN_A_CHUNK = 200


def document(report: Report) -> dict[str, Any]:
    return _report(report, [_result(result, _packages(result)) for result in report.results])


def chunks(report: Report) -> Iterator[str]:
    """Return the text, a little at a time. All of it is made before the first chunk, so a fault leaves no half."""
    if len(report.results) == 1 and not report.results[0].cell:
        yield json.dumps(document(report), indent=2) + "\n"
        return
    encoded: dict[int, compact_json.Encoded] = {}

    def packages_of(result: Result) -> compact_json.Encoded:
        """Machines that share an environment share its packages."""
        if id(result.packages) not in encoded:
            encoded[id(result.packages)] = compact_json.list_of_result(_packages(result))
        return encoded[id(result.packages)]

    pieces = compact_json.pieces(_report(report, (_result(result, packages_of(result)) for result in report.results)))
    for start in range(0, len(pieces), _PIECES_IN_A_CHUNK):
        yield "".join(pieces[start : start + _PIECES_IN_A_CHUNK])
    yield "\n"


def _report(report: Report, results: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {
        "schema": REPORT_SCHEMA,
        "verdict": str(report.verdict),
        "results": results,
        "fixes": list(map(_fix, report.fixes)),
        "fix_groups": [{"machines": list(group.machines), "fix": _fix(group.fix)} for group in report.fix_groups],
    }


def _result(result: Result, packages: object) -> dict[str, Any]:
    return {
        **({"cell": dict(result.cell)} if result.cell else {}),
        "machine": machine_file.summary(result.machine),
        "given": sorted(result.machine.given),
        "verdict": str(result.verdict),
        "gpu_use": result.gpu_use,
        "sources": list(map(redact, result.sources)),
        "packages": packages,
        "findings": list(map(_finding, result.findings)),
        "fixes": list(map(_fix, result.fixes)),
        **({"steps": list(map(_step, result.steps))} if result.steps else {}),
        **({"supports": _supports(result.supports)} if result.supports else {}),
        **({"baseline": _baseline(result.baseline)} if result.baseline else {}),
    }


def _step(step: StepTaken) -> dict[str, Any]:
    return {
        "location": _location(step.line.location),
        "command": redact(step.line.text),
        "status": step.status,
        "environment": step.environment,
        "installed": dict(step.installed),
        "removed": dict(step.removed),
    }


def _supports(support: "Support") -> dict[str, Any]:
    return {
        "driver": support.driver,
        "limited_by": list(support.limited_by),
        "gpus": list(map(_gpu_support, support.gpus)),
        **({"unread": list(support.unread)} if support.unread else {}),
        **({"choices": [_as_object(choice._asdict()) for choice in support.choices]} if support.choices else {}),
    }


def _gpu_support(row: "GpuSupport") -> dict[str, Any]:
    further = {"last_driver": row.last_driver, "cuda": row.cuda, "rocm": row.rocm}
    usual = {"arch": row.arch, "status": row.status, "driver": row.driver, "limited_by": list(row.limited_by)}
    return usual | {key: value for key, value in further.items() if value}


def _baseline(comparison: "Comparison") -> dict[str, Any]:
    return {
        "file": redact(comparison.file),
        "has_machine": comparison.has_machine,
        "mended": list(map(_mended, comparison.mended)),
        "changes": list(map(_change, comparison.changes)),
    }


def _mended(old: "Recorded") -> dict[str, Any]:
    return {
        "code": str(old.code),
        "severity": str(old.severity),
        "package": next(iter(old.packages), None),
        "message": redact(old.message),
    }


def _change(change: "SupportChange") -> dict[str, Any]:
    from gpucheck.report.changes import sentence

    return _as_object(change._asdict()) | {"summary": sentence(change)}


def _as_object(values: dict[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _fix(fix: Fix) -> dict[str, Any]:
    return _as_object(asdict(fix))


def _packages(result: Result) -> list[dict[str, Any]]:
    return [_package(p) for p in sorted(result.packages, key=lambda p: (not p.requested, p.name))]


def _package(package: Package) -> dict[str, Any]:
    return {
        "name": package.name,
        "version": package.version,
        "ecosystem": package.ecosystem,
        "file": package.artifact.name.text if package.artifact else None,
        "size": package.artifact.size if package.artifact else None,
        "requested": package.requested,
        "installed": package.installed,
        "required_by": list(package.required_by),
        "needs": list(map(_need, package.needs)),
    }


def _need(need: Need) -> dict[str, Any]:
    return {
        "kind": need.kind,
        "value": need.value or None,
        "source": need.source.name.lower(),
        "evidence": redact(need.evidence),
        "use": str(need.use),
        "variant": need.alternative,
        "sampled": need.sampled,
        "confirmed": need.is_certain,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "code": str(finding.code),
        "severity": str(finding.severity),
        "package": finding.package,
        "chain": list(finding.chain),
        "also": list(finding.also),
        "message": finding.message,
        "evidence": list(finding.evidence),
        "location": _location(finding.location),
        "ignored": finding.ignored,
        "cause": _as_object(stable_causes.of(finding)._asdict()),
        **({} if finding.new is None else {"new": finding.new}),
    }


def _location(place: Location | None) -> dict[str, Any] | None:
    return {"file": redact(place.file), "line": place.line} if place else None
