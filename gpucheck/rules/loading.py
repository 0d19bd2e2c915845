"""Will the loader find every library and symbol version that the package's binaries ask for?"""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause, MissingLibraries, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import Runtime, SharedLibrary, Source, Use, of_kind
from gpucheck.model.package import Dependency, Package
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.rocm import brings_rocm, has_no_use_for_rocm
from gpucheck.text import listed
from gpucheck.values import Soname


def damaged_libraries(build: BuildOnMachine) -> Iterator[Finding]:
    for library in build.package.contents.libraries if build.package.contents else ():
        if library.damage:
            # An installed library that is damaged may be one that nothing loads.
            message = f"{library.path} could not be read: {library.damage}."
            cause = Cause(Topic.DAMAGED_FILE, library.path)
            yield build.finding(Code.UNREADABLE, cause, message, certain=not build.package.installed)


def check(build: BuildOnMachine) -> Iterator[Finding]:
    if build.package.fits:
        yield from _missing_libraries(build)


def missing(build: BuildOnMachine) -> list[SharedLibrary]:
    """The libraries that neither the install nor, as far as is known, the machine has."""
    return [
        need
        for need in of_kind(build.needs, SharedLibrary)
        if build.uses(need) and not _in_install(build, need.soname.name) and not _on_machine(build, need)
    ]


def _missing_libraries(build: BuildOnMachine) -> Iterator[Finding]:
    machine = build.machine
    absent = missing(build)
    required = [need for need in absent if need.use is not Use.OPTIONAL]
    certain = [need for need in required if need.is_certain and _is_known_absent(build, need.soname.name)]
    needs = certain or required or absent
    if not needs:
        return
    names = listed((need.soname.name for need in needs), limit=4)
    message = f"{'It needs' if required else 'Optional parts of it need'} {names}, which "
    if all(_would_be_listed(machine, need.soname.name) for need in needs):
        message += "neither the install nor the machine's loader path has."
    else:
        message += "the install does not bring; whether the machine has that is not known."
    if certain:
        failure = (
            "DLL load failed"
            if machine.platform.os == "windows"
            else f"{needs[0].value}: cannot open shared object file"
        )
        message += f' It would install, then fail with "{failure}".'
    if suppliers := list(filter(None, (supplier_for(build, need.soname.name) for need in needs))):
        message += f" To supply it, install {listed(suppliers)}."
    cause = MissingLibraries(tuple(need.soname.name for need in needs), required=bool(required))
    finding = build.finding(Code.MISSING_LIBRARY, cause, message, *needs, certain=bool(certain))
    # The packages in our tables are known to work without their optional parts.
    is_harmless = not required and tables.known(build.package.name) is not None
    yield replace(finding, severity=Severity.NOTE) if is_harmless else finding


def _would_be_listed(machine: Machine, name: str) -> bool:
    return machine.libraries is not None and (machine.all_libraries or libraries.is_recorded(name))


def _is_known_absent(build: BuildOnMachine, name: str) -> bool:
    """A dependency that was not resolved or not listed could hold it."""
    if not _would_be_listed(build.machine, name):
        return False
    if build.package.installed and build.built_for is None:
        return False  # An environment holds many packages that are never imported.
    return libraries.is_recorded(name) or all(dependency.name in build.install for dependency in build.package.requires)


def _on_machine(build: BuildOnMachine, need: SharedLibrary) -> bool:
    found = build.machine.libraries or frozenset()
    if need.soname.name in found or need.soname.name.lower() in found:
        return True
    if libraries.belongs(need.soname.name, "rocm") and build.built_for and build.built_for.runtime is Runtime.ROCM:
        # The ROCm rule speaks for the runtime itself, and for all of ROCm where it is absent or not listed.
        is_spoken_for = libraries.belongs(need.soname.name, "hip") or not any("amdhip" in name for name in found)
        return brings_rocm(build) or (is_spoken_for and not has_no_use_for_rocm(build))
    wanted = Soname.parse(need.soname.name)
    stem = wanted.stem.removeprefix("lib")
    return need.source is Source.TABLE and any(
        stem in name and wanted.is_same_library(Soname.parse(name)) for name in found
    )


def _in_install(build: BuildOnMachine, name: str) -> bool:
    package, install = build.package, build.install
    if libraries.belongs(name, "torch"):
        return "torch" in install or "pytorch" in install or package.depends_on("torch")
    wanted = Soname.parse(name)
    for other in install.values():
        provides = other.contents.provides if other.contents else frozenset()
        if name in provides or (
            wanted.major
            and libraries.belongs(name, "cuda")
            and any(map(wanted.is_same_library, map(Soname.parse, provides)))
        ):
            return True
        if other.contents is None and _supplies(Dependency(other.name, f"=={other.version}", other.extras), name):
            return True
    unresolved = [d for other in install.values() for d in other.requires if d.name not in install]
    if package.depends_on("torch") and "torch" not in install and libraries.belongs(name, "cuda", "rocm"):
        return True
    has_conda_cuda = any(n in install for n in ("cuda-version", "cudatoolkit")) and libraries.belongs(name, "cuda")
    return has_conda_cuda or any(_supplies(dependency, name) for dependency in unresolved)


def _supplies(wheel: Dependency, name: str) -> bool:
    supplier = libraries.supplier(name) if wheel.name.startswith(("nvidia", "cu")) else None
    if supplier is None:
        return False
    version = wheel.admitted.series
    if wheel.name == "cuda-toolkit":
        fits = not version or not supplier.cuda_majors or version[0] in supplier.cuda_majors
        return fits and not wheel.extras.isdisjoint({supplier.extra, "all"})
    stem, _, suffix = wheel.name.rpartition("-cu")
    stem, major = (stem, int(suffix)) if suffix.isdigit() else (wheel.name, libraries.UNSUFFIXED_FROM)
    if stem != supplier.wheel:
        return False
    if supplier.cuda_majors:
        return major in supplier.cuda_majors
    return not version or Soname.parse(name).major in (None, version[0])


def extra_supplying(package: Package, name: str) -> str | None:
    extras = [extra for extra, wheels in package.offers.items() if any(_supplies(wheel, name) for wheel in wheels)]
    return min(extras, key=lambda extra: len(package.offers[extra]), default=None)


def wheel_supplying(build: BuildOnMachine, name: str) -> str | None:
    if libraries.belongs(name, "torch"):
        return "torch"
    supplier = libraries.supplier(name)
    own = build.built_for.cuda[:1] if build.built_for else ()
    majors = [m for m in own if supplier and m in (supplier.cuda_majors or own)] or (supplier and supplier.cuda_majors)
    if supplier is None or not majors or majors[-1] < libraries.WHEELS_FROM:
        return None
    if not supplier.cuda_majors:
        soname = Soname.parse(name).major
        return f"{supplier.wheel}-cu{majors[-1]}" + (f"=={soname}.*" if soname is not None else "")
    return supplier.wheel if majors[-1] >= libraries.UNSUFFIXED_FROM else f"{supplier.wheel}-cu{majors[-1]}"


def supplier_for(build: BuildOnMachine, name: str) -> str | None:
    extra = extra_supplying(build.package, name)
    return f"{build.package.name}[{extra}]" if extra else wheel_supplying(build, name)
