"""Words the finding for libraries that the loader would not find, with what would supply them."""

from collections.abc import Iterator, Sequence

from gpucheck.data import libraries
from gpucheck.model.cause import MissingLibraries
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.loading import Absent
from gpucheck.model.need import SharedLibrary, Source, of_kind
from gpucheck.model.suppliers import requirement_for
from gpucheck.rules.build_on_machine import BuildOnMachine, would_fail
from gpucheck.text import listed

_MAX_NAMED = 4  # libraries in a sentence


def missing_libraries(
    build: BuildOnMachine, absent: Sequence[Absent], severity: Severity, *, required: bool
) -> Finding:
    names = tuple(dict.fromkeys(one.soname.name for one in absent))
    is_machine_known = severity is Severity.ERROR or would_machine_list(build, absent)
    sentences = [f"{'It needs' if required else 'Optional parts of it need'} {listed(names, _MAX_NAMED)}, which"]
    sentences.append(_whereabouts(build, absent, is_machine_known=is_machine_known))
    if severity is Severity.ERROR:
        sentences.append(f'{would_fail(build.package)} with "{_error_without(build, names[0])}".')
    elif severity is Severity.WARNING and required and is_of_gpu_stack(absent):
        sentences.append(f"Without {'it' if len(names) == 1 else 'them'}, the package fails or leaves the GPU unused.")
    is_unchecked = severity is Severity.NOTE and not is_machine_known
    return Finding(
        code=Code.NOT_CHECKED if is_unchecked else Code.MISSING_LIBRARY,
        severity=severity,
        package=build.package.name,
        message=" ".join((*sentences, *_advice(build, absent))),
        evidence=tuple(dict.fromkeys(one.needed_by for one in absent)),
        cause=MissingLibraries(names, required),
    )


def _error_without(build: BuildOnMachine, library: str) -> str:
    own = (need.failure for need in of_kind(build.needs, SharedLibrary) if need.soname.name == library)
    is_windows = build.machine.platform.os == "windows"
    return next(own, "") or ("DLL load failed" if is_windows else f"{library}: cannot open shared object file")


def would_machine_list(build: BuildOnMachine, absent: Sequence[Absent]) -> bool:
    return all(build.machine.would_list(one.soname.name) for one in absent)


def is_of_gpu_stack(absent: Sequence[Absent]) -> bool:
    return any(libraries.belongs(one.soname.name, "cuda", "rocm", "xpu", "torch") for one in absent)


def _whereabouts(build: BuildOnMachine, absent: Sequence[Absent], *, is_machine_known: bool) -> str:
    """The rest of a sentence that ends in "which"."""
    stranded = [one.stranded for one in absent if one.stranded]
    if len(stranded) == len(absent):
        verb = "is" if len({one.soname for one in absent}) == 1 else "are"
        where = f"{verb} in {listed([build.owner_of(one) for one in stranded], 2)}, where the loader does not look"
        return f"{where}." if is_machine_known else f"{where}. The machine is not known to have another copy."
    if are_in_images_wheels(build, absent):
        return "the image has only in NVIDIA's wheels, where the loader does not look."
    if is_machine_known:
        return f"neither the install nor the {'image' if build.machine.image else 'machine'} provides."
    return "the install does not bring, and the machine is not known to have."


def are_in_images_wheels(build: BuildOnMachine, absent: Sequence[Absent]) -> bool:
    """Whether they are all in the NVIDIA wheels of a base image, which are on no path and which torch loads."""
    return all(one.soname.name in build.machine.libraries_of_torch for one in absent)


def _advice(build: BuildOnMachine, absent: Sequence[Absent]) -> Iterator[str]:
    if are_in_images_wheels(build, absent):
        yield "Import torch first, or put the nvidia/*/lib folders of site-packages on LD_LIBRARY_PATH."
        return
    if folders := [one.stranded.path.rpartition("/")[0] for one in absent if one.stranded]:
        other_way = ", or import torch first" if all(one.is_loaded_by_torch for one in absent) else ""
        where = "The folder is" if len(set(folders)) == 1 else "The folders are"
        yield f"Put {listed(folders)} on LD_LIBRARY_PATH{other_way}. {where} in site-packages."
    if requirements := requirements_for(build, absent):
        them = "it" if len({one.soname for one in absent}) == 1 else "them"
        and_then = ", and put its lib folder on LD_LIBRARY_PATH" if _would_overlook_wheels(build, absent) else ""
        yield f"To supply {them}, install {listed(requirements)}{and_then}."
    manager = build.machine.package_manager or "apt"
    in_system = {one.soname.name: libraries.system_package(one.soname, manager) for one in absent if not one.stranded}
    if known := {name: package for name, package in in_system.items() if package}:
        for_some = "" if len(known) == len(in_system) else f" for {listed(known, 2)}"
        where = "On Debian and Ubuntu" if manager == "apt" else f"With {manager}"
        yield f"{where}, install {listed(known.values(), _MAX_NAMED)}{for_some}."


def _would_overlook_wheels(build: BuildOnMachine, absent: Sequence[Absent]) -> bool:
    """NVIDIA's wheels are on no path, and what opens a library by its bare name does not look there."""
    opened = {need.soname for need in of_kind(build.needs, SharedLibrary) if need.source is Source.TABLE}
    is_found_there = build.known.finds_wheels or opened.isdisjoint(one.soname for one in absent)
    return build.machine.platform.os == "linux" and not is_found_there


def requirements_for(build: BuildOnMachine, absent: Sequence[Absent]) -> list[str]:
    found = (requirement_for(one.soname, build.package, build.built_for) for one in absent if not one.stranded)
    wanted = [one for one in dict.fromkeys(found) if one and (one != "torch" or "torch" not in build.install)]
    own = f"{build.package.name}["
    extras = sorted(one.removeprefix(own).rstrip("]") for one in wanted if one.startswith(own))
    return [*([f"{own}{','.join(extras)}]"] if extras else ()), *(one for one in wanted if not one.startswith(own))]
