"""Words why requirements cannot be met, or are met otherwise than the user would expect."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data.packages import pypi_name
from gpucheck.model.artifact import Kind
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.mismatch import Aspect, Mismatch
from gpucheck.model.problems import resolution
from gpucheck.rules.compatibility.wording import CODES, built_for
from gpucheck.rules.problems.base import error, explain, warning
from gpucheck.text import clip, listed, numbers

_FORMATS = {
    Kind.EGG: "It is an egg, which pip cannot install, and easy_install is gone.",
    Kind.DUMB: "It is a bdist_dumb archive: a copy of installed files, and no sdist. pip cannot install it.",
    Kind.VARIANT: "It is a wheel variant, which pip does not choose.",
}


@explain.register
def _no_such_project(problem: resolution.NoSuchProject, machine: Machine) -> Iterator[Finding]:
    message = f"No index has a project named {problem.package}."
    if problem.package and (on_pypi := pypi_name(problem.package)) != problem.package:
        message += f" That is conda's name for what pip calls {on_pypi}."
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _quarantined(problem: resolution.ProjectQuarantined, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, f"The index has quarantined {problem.package}, and lists none of its files.")


@explain.register
def _no_valid_version(problem: resolution.NoValidVersion, machine: Machine) -> Iterator[Finding]:
    message = f"The files of {problem.package} have no valid version, so installers pass over them."
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _no_sdist(problem: resolution.NoSdist, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, "It has no sdist, and wheels are ruled out.")


@explain.register
def _only_pre_releases(problem: resolution.OnlyPreReleases, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, "Only pre-releases fit, and they are ruled out.")


@explain.register
def _pip_would_crash(problem: resolution.PipWouldCrash, machine: Machine) -> Iterator[Finding]:
    # A fault of pip's that a later release may mend, so the verdict is unknown.
    yield error(
        problem,
        Code.NOT_CHECKED,
        f"pip 26 would crash with a RecursionError, on a cycle of requirements through {listed(problem.cycle, 3)}. "
        "Install with uv, or pin the versions that -v lists.",
    )


@explain.register
def _search_too_long(problem: resolution.SearchTooLong, machine: Machine) -> Iterator[Finding]:
    yield error(
        problem,
        Code.NOT_CHECKED,
        "The search for versions that agree took too long, and was given up. Pin some versions.",
    )


@explain.register
def _unresolved(problem: resolution.Unresolved, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, f"Nothing satisfies what is required of {problem.package}.")


@explain.register
def _no_release_matches(problem: resolution.NoReleaseMatches, machine: Machine) -> Iterator[Finding]:
    newest = listed(map(str, problem.newest))
    message = f"No release matches {problem.package}{problem.specifier}. The newest: {newest}."
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _uploaded_too_late(problem: resolution.UploadedTooLate, machine: Machine) -> Iterator[Finding]:
    message = f"The installer is set to pass over uploads since {problem.limit:%Y-%m-%d}, and no older one matches."
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _no_hash_matches(problem: resolution.NoHashMatches, machine: Machine) -> Iterator[Finding]:
    message = f"No file of {problem.package}{problem.specifier} has one of the hashes that are listed for it."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _no_wheel(problem: resolution.NoWheel, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.SOURCE_ONLY, "It has no wheel, and building from source is ruled out.", problem.file.text)


@explain.register
def _no_file_fits(problem: resolution.NoFileFits, machine: Machine) -> Iterator[Finding]:
    kind = problem.file.kind
    for mismatch in problem.mismatches:
        if mismatch.aspect is Aspect.FORMAT:
            message = _FORMATS.get(kind, f"Its format, {kind}, is one that pip cannot install.")
        else:
            message = built_for(_with_alternatives(mismatch, problem.alternatives))
        yield error(problem, CODES[mismatch.aspect], message, problem.file.text)


def _with_alternatives(mismatch: Mismatch, alternatives: tuple[Mismatch, ...]) -> Mismatch:
    """Widen what one file needs to every value that some file of its release would do with."""
    needs = [other.needs for other in alternatives if other.aspect is mismatch.aspect]
    if mismatch.aspect is Aspect.PYTHON_VERSION and len(needs) > 1:
        return mismatch._replace(needs=listed(sorted(needs, key=numbers), limit=8, last="or"))
    if mismatch.aspect in (Aspect.OS, Aspect.CPU):
        return mismatch._replace(needs=listed([mismatch.needs, *needs], last="or"))
    return mismatch


@explain.register
def _only_yanked(problem: resolution.OnlyYanked, machine: Machine) -> Iterator[Finding]:
    reason = f" ({clip(problem.reason)})" if problem.reason else ""
    message = f"Every release that fits is yanked{reason}. Only a pin like =={problem.file.version} installs one."
    yield error(problem, Code.YANKED, message, problem.file.text)


@explain.register
def _metadata_of_another(problem: resolution.MetadataOfAnother, machine: Machine) -> Iterator[Finding]:
    yield _invalid_metadata(problem, f"it is that of {clip(problem.name, 60)} {clip(problem.version, 40)}")


@explain.register
def _invalid_requirement(problem: resolution.InvalidRequirement, machine: Machine) -> Iterator[Finding]:
    yield _invalid_metadata(problem, f"{clip(problem.requirement, 80)} is no valid requirement")


def _invalid_metadata(problem: resolution.FileRefused, defect: str) -> Finding:
    message = f"Its metadata is invalid, so the installer passes over it: {defect}. Take another release."
    return error(problem, Code.UNREADABLE, message, problem.file.text)


@explain.register
def _invalid_installed(problem: resolution.InvalidInstalledRequirement, machine: Machine) -> Iterator[Finding]:
    defect = f"{clip(problem.requirement, 80)} is no valid requirement"
    message = f"It is installed with invalid metadata, at which pip stops: {defect}. Uninstall or upgrade it first."
    yield error(problem, Code.UNREADABLE, message)


@explain.register
def _wrong_version(problem: resolution.WrongVersion, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, f"{problem.file.text} does not satisfy {problem.package}{problem.specifier}.")


@explain.register
def _wrong_project_version(problem: resolution.WrongProjectVersion, machine: Machine) -> Iterator[Finding]:
    message = f"The local project is version {problem.version}, which is not {problem.specifier}."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _dependency_unmet(problem: resolution.DependencyUnmet, machine: Machine) -> Iterator[Finding]:
    for finding in explain(problem.reason, machine):
        message = f"{finding.message} {problem.parent} requires {problem.requirement}."
        yield replace(finding, message=message, location=problem.location, cause=problem)


@explain.register
def _conflict(problem: resolution.Conflict, machine: Machine) -> Iterator[Finding]:
    demands = listed(
        f"{demand.parent} needs {demand.requirement}" if demand.parent else f"you ask for {demand.requirement}"
        for demand in problem.demands
    )
    yield error(problem, Code.CONFLICT, f"No {problem.package} that fits the machine satisfies everything: {demands}.")


@explain.register
def _constraint_conflict(problem: resolution.ConstraintConflict, machine: Machine) -> Iterator[Finding]:
    constraints = listed(
        f"{one.requirement} ({one.location})" if one.location else one.requirement for one in problem.constraints
    )
    message = f"No release that fits satisfies both {problem.requirement} and the constraint {constraints}."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _older_release(problem: resolution.OlderRelease, machine: Machine) -> Iterator[Finding]:
    if problem.reason:
        reason = " ".join(finding.message for finding in explain(problem.reason, machine))
        reason = re.sub(r"^It\b", "That release", reason)
    else:
        reason = "That release's dependencies cannot be met in this install."
    chosen = f"{problem.package} {problem.chosen}"
    message = f"The installer would silently fall back to {chosen}, since {problem.newest} does not fit."
    yield warning(problem, Code.OLDER_RELEASE, f"{message} {reason}")


@explain.register
def _unknown_extras(problem: resolution.UnknownExtras, machine: Machine) -> Iterator[Finding]:
    message = f"It has no extra named {listed(problem.unknown, last='or')}, which the installer would leave out."
    if problem.offered:
        message += f" It has {listed(problem.offered, 12)}."
    yield warning(problem, Code.NOT_FOUND, message)
