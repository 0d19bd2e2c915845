"""Are the machine's C and C++ runtimes new enough for what the binaries ask of them?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpucheck.data import libraries
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import SymbolVersion, Use, of_kind
from gpucheck.model.package import Package
from gpucheck.model.platforms import parse_platform
from gpucheck.model.problems.systems import ImageAssumed
from gpucheck.rules.build_on_machine import BuildOnMachine, note
from gpucheck.text import dotted
from gpucheck.values import Release


class _Shortfall(NamedTuple):
    """What the machine has in place of a symbol version."""

    has: str
    is_certain: bool = True


def check(build: BuildOnMachine) -> Iterator[Finding]:
    """At most one finding for glibc, and one for libstdc++."""
    platform = build.machine.platform
    if platform.os != "linux" or not platform.version or not build.package.fits:
        return
    needs = sorted(filter(build.uses, of_kind(build.needs, SymbolVersion)), key=lambda need: need.use is Use.OPTIONAL)
    unmet: dict[str, Finding] = {}
    for need in needs:
        runtime = "glibc" if need.family == "GLIBC" else "libstdc++"
        shortfall = _of_glibc(need, build.machine) if runtime == "glibc" else _of_libstdcxx(need, build)
        if shortfall:
            unmet.setdefault(runtime, _finding(build, need, shortfall))
    yield from unmet.values()


def unknown_libc(packages: Sequence[Package], machine: Machine) -> Iterator[Finding]:
    if machine.platform.os != "linux" or machine.platform.libc:
        return
    if highest := max((floor for package in packages for floor in _libc_floors(package)), default=None):
        message = f"The machine's libc is not known; the install needs {highest[0]} {dotted(highest[1])} or newer."
        yield note(Cause(Topic.UNKNOWN_LIBC, highest), message)


def beside_assumed_image(findings: Sequence[Finding], machine: Machine) -> list[Finding]:
    """No error rests on the glibc of a distribution that an image's name leaves open."""
    is_assumed = any(isinstance(one.cause, ImageAssumed) and one.cause.distribution for one in findings)
    if not is_assumed or "platform" in machine.given or machine.platform.libc != "glibc":
        return list(findings)
    return [
        replace(one, severity=Severity.WARNING, message=f"{one.message} This rests on what is assumed.")
        if one.code is Code.LIBC and one.blocks
        else one
        for one in findings
    ]


def _libc_floors(package: Package) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The lowest libc of a wheel's tags, and the one that a conda record requires."""
    tags = package.artifact.name.platforms if package.artifact and package.fits else ()
    platforms = filter(None, map(parse_platform, tags))
    if tagged := [(platform.libc, platform.version) for platform in platforms if platform.libc and platform.version]:
        yield min(tagged)
    for dependency in package.requires:
        if dependency.name == "__glibc" and dependency.admitted.lowest:
            yield "glibc", dependency.admitted.lowest


def _of_glibc(need: SymbolVersion, machine: Machine) -> _Shortfall | None:
    libc, version = machine.platform.libc, machine.platform.version or ()
    return None if libc == "glibc" and need.version.series <= version else _Shortfall(f"{libc} {dotted(version)}")


def _of_libstdcxx(need: SymbolVersion, build: BuildOnMachine) -> _Shortfall | None:
    if build.package.ecosystem == "conda":
        return None  # conda brings its own.
    platform = build.machine.platform
    if known := Release.parse(build.machine.symbol_versions.get(need.family)):
        return _Shortfall(f"a libstdc++ with {need.family}_{known}") if need.version > known else None
    glibc = platform.version or ()
    usual = libraries.usual_glibcxx(glibc) if need.family == "GLIBCXX" and platform.libc == "glibc" else None
    if usual and need.version > usual:
        return _Shortfall(f"glibc {dotted(glibc)}, which often comes with an older libstdc++", is_certain=False)
    return None


def _finding(build: BuildOnMachine, need: SymbolVersion, shortfall: _Shortfall) -> Finding:
    is_optional = need.use is Use.OPTIONAL
    part = "An optional part of it" if is_optional else "It"
    message = (
        f"{part} needs {need.value}, which is newer than its file name says, and the machine has {shortfall.has}. "
    )
    message += f'It would install, then fail with "version `{need.value}\' not found".'
    cause = Cause(Topic.SYMBOL_VERSION, (need.family, need.version))
    return build.finding(Code.LIBC, cause, message, need, certain=shortfall.is_certain and not is_optional)
