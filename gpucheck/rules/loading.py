"""Will the loader find every library and symbol that the package's binaries ask for?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.graph import merged
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.need import Use
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.missing_libraries import (
    are_in_images_wheels,
    is_of_gpu_stack,
    missing_libraries,
    requirements_for,
    would_machine_list,
)
from gpucheck.rules.part_outcomes import Outcome, State, not_found, outcomes
from gpucheck.rules.undefined_symbols import for_another_torch, undefined_symbol, unlisted_torch, what_is_lacking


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
    yield from unlisted_torch(build)


def suppliers(build: BuildOnMachine) -> list[str]:
    """The requirements that would bring the libraries that the package cannot do without."""
    return requirements_for(build, not_found(outcome for outcome in outcomes(build) if outcome.is_required))


def _loaded_first(outcome: Outcome) -> tuple[bool, bool]:
    """Order failing parts as the user would meet their errors: the core first, and parts with other builds last."""
    return outcome.part.use is not Use.ALWAYS, outcome.has_other_builds


def _failures(build: BuildOnMachine, failing: Sequence[Outcome]) -> Iterator[Finding]:
    if lacking := [outcome for outcome in failing if outcome.missing]:
        finding = missing_libraries(
            build, merged(outcome.missing for outcome in lacking), Severity.ERROR, required=True
        )
        others = " Its builds for other releases of those libraries cannot load either."
        yield replace(finding, message=finding.message + others) if lacking[0].has_other_builds else finding
    undefined = merged(outcome.undefined for outcome in failing)
    if of_torch := [symbol for symbol in undefined if symbol.is_torchs]:
        yield for_another_torch(build, of_torch)
    elif undefined:
        yield undefined_symbol(build, undefined)


def _doubt(build: BuildOnMachine, required: Sequence[Outcome]) -> Finding:
    """Tell of libraries that may be missing: a warning if that is likely, as for a GPU vendor's, else a note."""
    absent = merged(outcome.doubtful for outcome in required)
    is_linked = build.known.finds_toolkit or not all(outcome.part.is_opened_by_name for outcome in required)
    is_vendors = is_linked and is_of_gpu_stack(absent) and not _may_be_unlisted(build)
    is_unlikely = would_machine_list(build, absent) or is_vendors or are_in_images_wheels(build, absent)
    return missing_libraries(build, absent, Severity.WARNING if is_unlikely else Severity.NOTE, required=True)


def _may_be_unlisted(build: BuildOnMachine) -> bool:
    """A report lists only some of what is installed."""
    return build.machine.listed is not None and build.package.installed and not build.machine.image


def _of_optional_parts(build: BuildOnMachine, faulty: Sequence[Outcome]) -> Iterator[Finding]:
    if absent := not_found(faulty):
        # The packages in our table are known to work without their optional parts.
        may_matter = is_of_gpu_stack(absent) and build.package.known is None and not _may_be_unlisted(build)
        finding = missing_libraries(build, absent, Severity.WARNING if may_matter else Severity.NOTE, required=False)
        # A plug-in, such as Qt's for X11, is opened on demand and never linked.
        may_be_linked = any(outcome.missing and "/plugins/" not in outcome.part.path for outcome in faulty)
        if may_be_linked and (unread := _unread_core(build)):
            doubt = f" Whether {unread} loads those parts was not read; --inspect full would tell."
            finding = replace(finding, severity=Severity.WARNING, message=finding.message + doubt)
        yield finding
    if undefined := merged(outcome.undefined for outcome in faulty):
        message = f"An optional part of it cannot load: {what_is_lacking(build, undefined)}."
        severity = Severity.WARNING if build.package.catches_load_errors else Severity.NOTE
        yield replace(undefined_symbol(build, undefined), severity=severity, message=message)


def _unread_core(build: BuildOnMachine) -> str | None:
    """The path of its largest library, if that was not read. Parts that seem optional may then be loaded by it."""
    contents = build.package.contents
    largest = max(contents.libraries if contents else (), key=lambda library: library.size, default=None)
    is_unread = largest and not largest.linked and not largest.complete
    return largest.path if largest and is_unread and build.package.known is None else None
