"""Will the loader find every library and symbol that the package's binaries ask for?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.graph import merged
from gpucheck.model.cause import Cause, MissingLibraries, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.loading import Absent, Holder, Undefined
from gpucheck.model.need import SharedLibrary, Source, Use, of_kind
from gpucheck.model.package import torch_in
from gpucheck.model.suppliers import requirement_for
from gpucheck.rules.build_on_machine import BuildOnMachine, would_fail
from gpucheck.rules.part_outcomes import Outcome, State, not_found, outcomes
from gpucheck.text import clip, counted, listed

_MAX_NAMED = 4  # libraries in a sentence


def damaged_libraries(build: BuildOnMachine) -> Iterator[Finding]:
    for library in build.package.contents.libraries if build.package.contents else ():
        if library.damage:
            # An installed library that is damaged may be one that nothing loads.
            message = f"{library.path} could not be read: {library.damage}. Get the package again."
            cause = Cause(Topic.DAMAGED_FILE, library.path)
            yield build.finding(Code.UNREADABLE, cause, message, certain=not build.package.installed)


def check(build: BuildOnMachine) -> Iterator[Finding]:
    """Tell the faults of the parts that the package needs; if there are none, those of its optional parts."""
    faulty = [outcome for outcome in outcomes(build) if outcome.state is not State.LOADS]
    required = [outcome for outcome in faulty if outcome.is_required]
    if failing := [outcome for outcome in required if outcome.state is State.FAILS]:
        yield from _failures(build, sorted(failing, key=_loaded_first))
        return
    if required:
        yield _doubt(build, required)
    elif build.uses_optional_parts:
        yield from _of_optional_parts(build, faulty)
    yield from _unlisted_torch(build)


def suppliers(build: BuildOnMachine) -> list[str]:
    """The requirements that would bring the libraries that the package cannot do without."""
    return _requirements(build, not_found(outcome for outcome in outcomes(build) if outcome.is_required))


def _loaded_first(outcome: Outcome) -> tuple[bool, bool]:
    """The core before the rest, and what has no other build before what has: the user meets their error first."""
    return outcome.part.use is not Use.ALWAYS, outcome.has_other_builds


def _failures(build: BuildOnMachine, failing: Sequence[Outcome]) -> Iterator[Finding]:
    if lacking := [outcome for outcome in failing if outcome.missing]:
        finding = _libraries(build, merged(outcome.missing for outcome in lacking), Severity.ERROR, required=True)
        others = " Its builds for other releases of those libraries cannot load either."
        yield replace(finding, message=finding.message + others) if lacking[0].has_other_builds else finding
    undefined = merged(outcome.undefined for outcome in failing)
    if of_torch := [symbol for symbol in undefined if symbol.is_torchs]:
        yield _for_another_torch(build, of_torch)
    elif undefined:
        yield _undefined_symbol(build, undefined)


def _doubt(build: BuildOnMachine, required: Sequence[Outcome]) -> Finding:
    """A system library that the machine may well have is a gap in the check. Few machines have a vendor's."""
    absent = merged(outcome.doubtful for outcome in required)
    is_linked = build.known.finds_toolkit or not all(outcome.part.is_opened_by_name for outcome in required)
    is_vendors = is_linked and _is_of_gpu_stack(absent) and not _may_be_unlisted(build)
    is_unlikely = _is_machine_known(build, absent) or is_vendors or _are_torchs(build, absent)
    return _libraries(build, absent, Severity.WARNING if is_unlikely else Severity.NOTE, required=True)


def _may_be_unlisted(build: BuildOnMachine) -> bool:
    """A report lists only some of what is installed."""
    return build.machine.listed is not None and build.package.installed and not build.machine.image


def _of_optional_parts(build: BuildOnMachine, faulty: Sequence[Outcome]) -> Iterator[Finding]:
    if absent := not_found(faulty):
        # The packages in our table are known to work without their optional parts.
        may_matter = _is_of_gpu_stack(absent) and build.package.known is None and not _may_be_unlisted(build)
        finding = _libraries(build, absent, Severity.WARNING if may_matter else Severity.NOTE, required=False)
        # A plug-in, such as Qt's for X11, is opened on demand and never linked.
        may_be_linked = any(outcome.missing and "/plugins/" not in outcome.part.path for outcome in faulty)
        if may_be_linked and (unread := _unread_core(build)):
            doubt = f" Whether {unread} loads those parts was not read; --inspect full would tell."
            finding = replace(finding, severity=Severity.WARNING, message=finding.message + doubt)
        yield finding
    if undefined := merged(outcome.undefined for outcome in faulty):
        message = f"An optional part of it cannot load: {_lack(build, undefined)}."
        severity = Severity.WARNING if build.package.catches_load_errors else Severity.NOTE
        yield replace(_undefined_symbol(build, undefined), severity=severity, message=message)


def _unread_core(build: BuildOnMachine) -> str | None:
    """Its largest library, if that lay out of reach. What it loads only seems optional."""
    contents = build.package.contents
    largest = max(contents.libraries if contents else (), key=lambda library: library.size, default=None)
    is_unread = largest and not largest.linked and not largest.complete
    return largest.path if largest and is_unread and build.package.known is None else None


def _libraries(build: BuildOnMachine, absent: Sequence[Absent], severity: Severity, *, required: bool) -> Finding:
    names = tuple(dict.fromkeys(one.soname.name for one in absent))
    is_machine_known = severity is Severity.ERROR or _is_machine_known(build, absent)
    sentences = [f"{'It needs' if required else 'Optional parts of it need'} {listed(names, _MAX_NAMED)}, which"]
    sentences.append(_whereabouts(build, absent, is_machine_known=is_machine_known))
    if severity is Severity.ERROR:
        sentences.append(f'{would_fail(build.package)} with "{_error_without(build, names[0])}".')
    elif severity is Severity.WARNING and required and _is_of_gpu_stack(absent):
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


def _is_machine_known(build: BuildOnMachine, absent: Sequence[Absent]) -> bool:
    return all(build.machine.would_list(one.soname.name) for one in absent)


def _is_of_gpu_stack(absent: Sequence[Absent]) -> bool:
    return any(libraries.belongs(one.soname.name, "cuda", "rocm", "xpu", "torch") for one in absent)


def _whereabouts(build: BuildOnMachine, absent: Sequence[Absent], *, is_machine_known: bool) -> str:
    """The rest of a sentence that ends in "which"."""
    stranded = [one.stranded for one in absent if one.stranded]
    if len(stranded) == len(absent):
        verb = "is" if len({one.soname for one in absent}) == 1 else "are"
        where = f"{verb} in {listed([_owner(build, one) for one in stranded], 2)}, where the loader does not look"
        return f"{where}." if is_machine_known else f"{where}. The machine is not known to have another copy."
    if _are_torchs(build, absent):
        return "the image has only in NVIDIA's wheels, where the loader does not look."
    if is_machine_known:
        return f"neither the install nor the {'image' if build.machine.image else 'machine'} provides."
    return "the install does not bring, and the machine is not known to have."


def _are_torchs(build: BuildOnMachine, absent: Sequence[Absent]) -> bool:
    return all(one.soname.name in build.machine.libraries_of_torch for one in absent)


def _advice(build: BuildOnMachine, absent: Sequence[Absent]) -> Iterator[str]:
    if _are_torchs(build, absent):
        yield "Import torch first, or put the nvidia/*/lib folders of site-packages on LD_LIBRARY_PATH."
        return
    if folders := [one.stranded.path.rpartition("/")[0] for one in absent if one.stranded]:
        other_way = ", or import torch first" if all(one.is_loaded_by_torch for one in absent) else ""
        where = "The folder is" if len(set(folders)) == 1 else "The folders are"
        yield f"Put {listed(folders)} on LD_LIBRARY_PATH{other_way}. {where} in site-packages."
    if requirements := _requirements(build, absent):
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


def _requirements(build: BuildOnMachine, absent: Sequence[Absent]) -> list[str]:
    found = (requirement_for(one.soname, build.package, build.built_for) for one in absent if not one.stranded)
    wanted = [one for one in dict.fromkeys(found) if one and (one != "torch" or "torch" not in build.install)]
    own = f"{build.package.name}["
    extras = sorted(one.removeprefix(own).rstrip("]") for one in wanted if one.startswith(own))
    return [*([f"{own}{','.join(extras)}]"] if extras else ()), *(one for one in wanted if not one.startswith(own))]


def _for_another_torch(build: BuildOnMachine, undefined: Sequence[Undefined]) -> Finding:
    first = undefined[0]
    message = f"It is built for another torch: {_lack(build, undefined)}. {would_fail(build.package)} with "
    message += f"{_loader_error(first)}, or with an operator that does not exist."
    cause = Cause(Topic.OTHER_TORCH, build.package.name)
    return replace(build.finding(Code.TORCH_ABI, cause, message), evidence=(first.needed_by,))


def _undefined_symbol(build: BuildOnMachine, undefined: Sequence[Undefined]) -> Finding:
    first = undefined[0]
    message = f"{_lack(build, undefined)}. {would_fail(build.package)} with {_loader_error(first)}."
    cause = Cause(Topic.UNDEFINED_SYMBOL, (first.needed_by, first.symbol, first.version))
    return replace(build.finding(Code.UNDEFINED_SYMBOL, cause, message), evidence=(first.needed_by,))


def _lack(build: BuildOnMachine, undefined: Sequence[Undefined]) -> str:
    """Which file needs which symbol, and what should have defined it."""
    first, torch = undefined[0], torch_in(build.install)
    if first.is_torchs and torch:
        lacker = f"{torch.label} does not define"
    elif first.expected_in:
        lacker = f"{first.expected_in.path} of {_owner(build, first.expected_in)} does not define"
    else:
        lacker = "nothing in the environment defines"
    return f"{first.needed_by} needs {_symbols(undefined)}, which {lacker}"


def _unlisted_torch(build: BuildOnMachine) -> Iterator[Finding]:
    loading, torch = build.package.loading, torch_in(build.install)
    if loading and loading.calls_torch and not loading.are_torchs_exports_known and torch and torch.contents:
        message = (
            f"It is only partly checked against {torch.label}, a build that is not in gpucheck's tables: "
            "only the symbols of libc10 were compared."
        )
        yield build.note(Cause(Topic.UNLISTED_TORCH), message)


def _symbols(undefined: Sequence[Undefined]) -> str:
    """The first by its name, with a count of the others in that file."""
    from gpucheck.model.demangle import demangle  # Most runs have no symbol to name.

    first = undefined[0]
    name = clip(demangle(first.symbol), 120) if first.symbol else f"the version {first.version}"
    others = len({one for one in undefined if one.needed_by == first.needed_by and one.symbol} - {first})
    return f"{name} and {counted(others, 'more symbol' if first.symbol else 'symbol')}" if others else name


def _loader_error(undefined: Undefined) -> str:
    if undefined.symbol is None:
        return f'"version `{undefined.version}\' not found"'
    version = f", version {undefined.version}" if undefined.version else ""
    return f'"undefined symbol: {clip(undefined.symbol, 160)}{version}"'


def _owner(build: BuildOnMachine, holder: Holder) -> str:
    package = build.install.get(holder.package or "")
    return package.label if package else "the system"
