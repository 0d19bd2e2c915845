"""Needs from our table of known packages."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache

from packaging.specifiers import SpecifierSet

from gpucheck.data.packages import Known, Row
from gpucheck.model.gpu_code import CodeGroup, Target
from gpucheck.model.machine import Platform
from gpucheck.model.need import Need, NeedKind, Source
from gpucheck.model.package import Package
from gpucheck.text import dotted, numbers


def default_build(package: Package, known: Known, platform: Platform, *, has_metal: bool) -> Iterator[Need]:
    """What the release on the default index is built for."""
    if known.rocm_in_version and len(parts := numbers(package.version)) == 4 and parts[3] >= 100:
        version = ".".join(str(parts[3])[:2])
        yield Need(kind=NeedKind.ROCM, value=version, source=Source.NAME, evidence=f"the version {package.version}")
    if (known.metal or has_metal) and (platform.os, platform.arch) == ("macos", "aarch64"):
        yield Need(kind=NeedKind.METAL, source=Source.METADATA, evidence=f"{known.metal_plugin or 'it'} uses Metal")
        return
    if package.ecosystem == "conda":
        return
    row = next(_rows(known.builds, package, platform), None)
    if row is not None:
        kind = NeedKind.CPU if row.get("cpu") else NeedKind.ROCM if "rocm" in row else NeedKind.CUDA
        yield _need(package, row, kind, "" if kind is NeedKind.CPU else row[kind], _is_usual_build(package))


def build_details(package: Package, known: Known, platform: Platform, built_for: Need) -> Iterator[Need]:
    """What follows from a package's being a CUDA or ROCm build of some version."""
    if known.needs_gpu:
        yield _need(package, {}, NeedKind.GPU)
    if known.runtime_ptx:
        yield _need(package, {}, NeedKind.RUNTIME_PTX)
    firm = built_for.is_firm and _is_usual_build(package)
    is_conda = package.ecosystem == "conda"
    if row := next((r for r in _rows(known.floors, package, platform) if _is_for(r, built_for)), None):
        yield _need(package, row, NeedKind.MIN_ARCH, f"sm_{row['arch']}", built_for.is_firm)
    rows = (row for row in _rows(known.code, package, platform) if row.get("conda", False) == is_conda)
    if row := next((row for row in rows if _is_for(row, built_for)), None):
        names = f"{row['targets']} {row.get('maybe', '')}".split()
        targets = tuple(Target(re.sub(r"^(?=\d)", "sm_", name).replace("ptx", "compute_")) for name in names)
        value = " ".join(target.name for target in targets)
        yield _need(package, row, NeedKind.GPU_CODE, value, firm, (CodeGroup(targets),))


def _need(
    package: Package, row: Row, kind: NeedKind, value: str = "", firm: bool = True, code: tuple[CodeGroup, ...] = ()
) -> Need:
    return Need(
        kind=kind,
        value=value,
        source=Source.TABLE,
        evidence=f"gpucheck's table of {package.name} builds",
        confirmed=firm and row.get("confirmed", True),
        code=code,
    )


def _is_usual_build(package: Package) -> bool:
    """The table is of the makers' own builds. Someone else's shows by a commit label, or by a build number
    together with a bare Linux tag."""
    local = package.version.partition("+")[2]
    if local and not re.fullmatch(r"cpu.*|cu\d+|rocm\d+(\.\d+){0,2}", local):
        return False
    name = package.artifact.name if package.artifact else None
    return not (name and name.build and all(platform.startswith("linux_") for platform in name.platforms))


def _rows(rows: Sequence[Row], package: Package, platform: Platform) -> Iterator[Row]:
    release = dotted(numbers(package.version))
    for row in rows:
        if (
            row.get("name", package.name) == package.name
            and fnmatchcase(f"{platform.os}-{platform.arch}", row.get("on", "*"))
            and ("versions" not in row or (release and _specifier(row["versions"]).contains(release)))
        ):
            yield row


def _is_for(row: Row, built_for: Need) -> bool:
    if "cuda" not in row and "rocm" not in row:
        return True
    return any(f"{built_for.value}.".startswith(f"{v}.") or not v for v in row.get(built_for.kind, ()))


@cache
def _specifier(text: str) -> SpecifierSet:
    return SpecifierSet(text)
