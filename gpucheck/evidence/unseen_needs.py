"""Needs that no file shows, from our table: libraries opened with dlopen, and releases that have to go together."""

import re
from collections.abc import Collection, Iterator

from packaging.specifiers import SpecifierSet

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.evidence.known_builds import matching_rows, table_of
from gpucheck.model.companion_needs import Companion, NumpyAbi, TorchCuda
from gpucheck.model.machine import Platform
from gpucheck.model.need import Backend, SharedLibrary, Source, Use
from gpucheck.model.package import Package
from gpucheck.values import Soname

_CUDNN_IN_LABEL = re.compile(r"cudnn(\d)")  # as in `cuda12.cudnn89`


def opened_libraries(
    package: Package, known: tables.Known, platform: Platform, built_for: Backend
) -> Iterator[SharedLibrary]:
    if built_for.cuda.major is None or package.ecosystem == "conda":
        return
    evidence = table_of(package)
    for row in matching_rows(known.opens, package, platform, built_for):
        confirmed = built_for.is_certain and row.get("confirmed", True)
        for name in row["libraries"]:
            soname = _on_platform(Soname.parse(name.format(cuda=built_for.cuda.major)), platform)
            yield SharedLibrary(
                soname=soname, source=Source.TABLE, evidence=evidence, confirmed=confirmed, use=Use.ON_GPU
            )
    if known.finds_wheels and (cudnn := _CUDNN_IN_LABEL.search(package.local_label)):
        soname = _on_platform(Soname.parse(f"libcudnn.so.{cudnn[1]}"), platform)
        yield SharedLibrary(
            soname=soname, source=Source.METADATA, evidence=f"the version {package.version}", use=Use.ON_GPU
        )


def opened_at_import(package: Package, platform: Platform, install: Collection[str]) -> Iterator[SharedLibrary]:
    row = libraries.opened_at_import(package.name) if package.ecosystem == "pypi" and platform.os == "linux" else None
    if row is None or any(name in install or package.depends_on(name) for name in row.unless):
        return
    # What pulls it in may never import it, as mediapipe does without sounddevice.
    is_imported = package.requested or not package.required_by
    for name in row.libraries:
        yield SharedLibrary(
            soname=Soname.parse(name),
            failure=row.failure,
            source=Source.TABLE,
            evidence=table_of(package),
            confirmed=is_imported,
        )


def numpy_1(package: Package, known: tables.Known, platform: Platform) -> Iterator[NumpyAbi]:
    for row in matching_rows(known.numpy_1, package, platform):
        yield NumpyAbi(major=1, failure=row["failure"], source=Source.TABLE, evidence=table_of(package))


def torchs_cuda(package: Package, known: tables.Known, platform: Platform, own: Backend) -> Iterator[TorchCuda]:
    for row in matching_rows(known.torchs_cuda, package, platform):
        yield TorchCuda(cuda=own.cuda.series, failure=row["failure"], source=own.source, evidence=own.evidence)


def companions(package: Package, platform: Platform) -> Iterator[Companion]:
    for row in matching_rows(tables.companions(package.name), package, platform):
        is_for_build = package.release and re.fullmatch(row.get("build", ".*"), package.build)
        # The loader compares the symbols of an installed wheel, with whichever library it would really find.
        is_compared = row.get("symbol") and package.root and package.ecosystem == "pypi"
        if is_for_build and not is_compared and (releases := _releases(row, package)):
            yield Companion(
                name=row["package"],
                releases=releases,
                failure=row["failure"],
                is_about_a_symbol=row.get("symbol", False),
                source=Source.TABLE,
                evidence=table_of(package),
            )


def _releases(row: tables.Row, package: Package) -> SpecifierSet:
    if "releases" in row:
        return SpecifierSet(row["releases"].format(own=package.release))
    required = (one.specifier for one in package.requires if one.name == row["package"] and package.ecosystem == "pypi")
    return SpecifierSet(next(required, ""))


def _on_platform(soname: Soname, platform: Platform) -> Soname:
    """The table gives the names of Linux."""
    if platform.os != "windows":
        return soname
    return Soname.parse(f"{soname.name.partition('.')[0].removeprefix('lib')}64_{soname.major}.dll")
