"""Will the loader find every library and symbol version that the package's binaries ask for?"""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import Need, NeedKind, Source, Use, of_kind
from gpucheck.model.package import Dependency, Package
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.driver import brings_rocm, has_no_use_for_rocm
from gpucheck.text import dotted, listed, numbers

VITAL = "vital: "  # begins the cause of a missing library that is more than optional


def check(subject: BuildOnMachine) -> Iterator[Finding]:
    for library in subject.package.contents.libraries if subject.package.contents else ():
        if library.damage:
            # An installed library that is damaged may be one that nothing loads.
            message = f"{library.path} could not be read: {library.damage}."
            yield subject.finding(Code.UNREADABLE, message, firm=not subject.package.installed, cause=library.path)
    if subject.package.fits:
        yield from _symbol_versions(subject)
        yield from _missing_libraries(subject)


def _matters(subject: BuildOnMachine, need: Need) -> bool:
    """A part for a GPU is not loaded where there is none; a dependency's optional parts are its own affair."""
    if need.use is Use.ALWAYS:
        return True
    if subject.built_for is None or subject.built_for.kind is NeedKind.CPU:
        return subject.package.requested
    return subject.machine.gpus is None or bool(subject.gpus)


def _symbol_versions(subject: BuildOnMachine) -> Iterator[Finding]:
    machine, platform = subject.machine, subject.machine.platform
    if platform.os != "linux" or not platform.version:
        return
    told = set()
    for need in sorted(of_kind(subject.needs, NeedKind.SYMBOL_VERSION), key=lambda need: need.use is Use.OPTIONAL):
        family, _, version = need.value.partition("_")
        known = numbers(machine.symbol_versions.get(family, ""))
        if family == "GLIBC":
            has, is_sure = f"{platform.libc} {dotted(platform.version)}", True
            is_met = platform.libc == "glibc" and numbers(version)[:2] <= platform.version
        elif subject.package.ecosystem == "conda":
            continue  # conda brings its own libstdc++.
        elif known:
            has, is_sure, is_met = (f"a libstdc++ with {family}_{dotted(known)}", True, numbers(version) <= known)
        else:
            usual = (
                libraries.usual_glibcxx(platform.version) if (family, platform.libc) == ("GLIBCXX", "glibc") else None
            )
            has, is_sure = (f"glibc {dotted(platform.version)}, which often comes with an older libstdc++", False)
            is_met = usual is None or numbers(version) <= usual
        if not is_met and _matters(subject, need) and (family == "GLIBC") not in told:
            told.add(family == "GLIBC")
            part = "An optional part of it" if need.use is Use.OPTIONAL else "It"
            message = f"{part} needs {need.value}, more than its tag says, and the machine has {has}. "
            message += f'It would install, then fail with "version `{need.value}\' not found".'
            yield subject.finding(
                Code.LIBC, message, need, firm=is_sure and need.use is not Use.OPTIONAL, cause=need.value
            )


def missing(subject: BuildOnMachine) -> list[Need]:
    """The libraries that neither the install nor, as far as is known, the machine has."""
    return [
        need
        for need in of_kind(subject.needs, NeedKind.LIBRARY)
        if _matters(subject, need) and not _in_install(subject, need.value) and not _on_machine(subject, need)
    ]


def _missing_libraries(subject: BuildOnMachine) -> Iterator[Finding]:
    machine = subject.machine
    absent = missing(subject)
    vital = [need for need in absent if need.use is not Use.OPTIONAL]
    certain = [need for need in vital if need.is_firm and _is_known_absent(subject, need.value)]
    needs = certain or vital or absent
    if not needs:
        return
    names = listed((need.value for need in needs), limit=4)
    message = f"{'It needs' if vital else 'Optional parts of it need'} {names}, which "
    if all(_would_be_listed(machine, need.value) for need in needs):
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
    if suppliers := list(filter(None, (supplier_for(subject, need.value) for need in needs))):
        message += f" To supply it, install {listed(suppliers)}."
    finding = subject.finding(
        Code.MISSING_LIBRARY, message, *needs, firm=bool(certain), cause=VITAL * bool(vital) + names
    )
    # The packages in our tables are known to work without their optional parts.
    is_harmless = not vital and tables.known(subject.package.name) is not None
    yield replace(finding, severity=Severity.NOTE) if is_harmless else finding


def _would_be_listed(machine: Machine, name: str) -> bool:
    return machine.libraries is not None and (machine.all_libraries or libraries.is_recorded(name))


def _is_known_absent(subject: BuildOnMachine, name: str) -> bool:
    """A dependency that was not resolved or not listed could hold it."""
    if not _would_be_listed(subject.machine, name):
        return False
    if subject.package.installed and subject.built_for is None:
        return False  # An environment holds many packages that are never imported.
    return libraries.is_recorded(name) or all(
        dependency.name in subject.install for dependency in subject.package.requires
    )


def _on_machine(subject: BuildOnMachine, need: Need) -> bool:
    found = subject.machine.libraries or frozenset()
    if need.value in found or need.value.lower() in found:
        return True
    if libraries.belongs(need.value, "rocm") and subject.built_for and subject.built_for.kind is NeedKind.ROCM:
        # The ROCm rule speaks for the runtime itself, and for all of ROCm where it is absent or not listed.
        is_spoken_for = libraries.belongs(need.value, "hip") or not any("amdhip" in name for name in found)
        return brings_rocm(subject) or (is_spoken_for and not has_no_use_for_rocm(subject))
    wanted = libraries.parse(need.value)
    stem = wanted.stem.removeprefix("lib")
    return need.source is Source.TABLE and any(stem in name and libraries.parse(name) == wanted for name in found)


def _in_install(subject: BuildOnMachine, name: str) -> bool:
    package, install = subject.package, subject.install
    if libraries.belongs(name, "torch"):
        return "torch" in install or "pytorch" in install or package.depends_on("torch")
    wanted = libraries.parse(name)
    for other in install.values():
        provides = other.contents.provides if other.contents else frozenset()
        if name in provides or (
            wanted.major and libraries.belongs(name, "cuda") and wanted in map(libraries.parse, provides)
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
    return not version or libraries.parse(name).major in (None, version[0])


def extra_supplying(package: Package, name: str) -> str | None:
    extras = [extra for extra, wheels in package.offers.items() if any(_supplies(wheel, name) for wheel in wheels)]
    return min(extras, key=lambda extra: len(package.offers[extra]), default=None)


def wheel_supplying(subject: BuildOnMachine, name: str) -> str | None:
    if libraries.belongs(name, "torch"):
        return "torch"
    supplier = libraries.supplier(name)
    own = numbers(subject.built_for.value)[:1] if subject.built_for and subject.built_for.kind is NeedKind.CUDA else ()
    majors = [m for m in own if supplier and m in (supplier.cuda_majors or own)] or (supplier and supplier.cuda_majors)
    if supplier is None or not majors or majors[-1] < libraries.WHEELS_FROM:
        return None
    if not supplier.cuda_majors:
        soname = libraries.parse(name).major
        return f"{supplier.wheel}-cu{majors[-1]}" + (f"=={soname}.*" if soname is not None else "")
    return supplier.wheel if majors[-1] >= libraries.UNSUFFIXED_FROM else f"{supplier.wheel}-cu{majors[-1]}"


def supplier_for(subject: BuildOnMachine, name: str) -> str | None:
    extra = extra_supplying(subject.package, name)
    return f"{subject.package.name}[{extra}]" if extra else wheel_supplying(subject, name)
