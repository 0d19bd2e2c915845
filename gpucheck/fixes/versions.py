"""Finds the newest versions that pass, by resolving again with the files that fail refused."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from gpucheck.data import libraries
from gpucheck.evidence import labels
from gpucheck.fixes import in_place
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Proposal, changed, texts
from gpucheck.fixes.pinning import is_pulled_runtime, pinned
from gpucheck.fixes.refusals import Refusals
from gpucheck.model.cause import MissingLibraries
from gpucheck.model.companion_needs import TorchRelease
from gpucheck.model.finding import Code, Finding
from gpucheck.model.need import backend, of_kind
from gpucheck.model.plan import LockSync, PipInstall
from gpucheck.model.report import Result
from gpucheck.model.requirements import UserRequirement
from gpucheck.values import Soname

MAX_ROUNDS = 12  # of resolving and reading binaries, for each way of loosening the user's pins
_NOT_A_MATTER_OF_VERSION = (Code.CPU_ONLY, Code.DRIVER_BROKEN)


def other_versions(case: Case) -> Iterator[Proposal]:
    if not is_a_matter_of_version(case):
        return
    for refusals in _searches(case):
        for requirements in loosenings(case):
            if proposal := newest_that_passes(case, requirements, refusals):
                yield proposal
                return


def is_a_matter_of_version(case: Case) -> bool:
    if not any(fault.blocks for fault in case.faults):
        return False
    is_beside_lock = len(case.plan.steps_of(LockSync)) + len(case.plan.steps_of(PipInstall)) > 1
    if is_beside_lock and case.having(Code.CONFLICT):
        return False  # A trial resolves them as one, and so would not show that their conflict is gone.
    if not case.requirements:
        return False
    requested = {one.name for one in case.requirements}
    for fault in case.having(Code.DRIVER_TOO_OLD, Code.NO_GPU):
        label = labels.in_name(fault.package or "")
        if label and label.version and fault.package in requested:
            return False  # Every release of `cupy-cuda13x` needs CUDA 13.
    return any(f.code not in _NOT_A_MATTER_OF_VERSION and not _lacks_system_package(f) for f in case.faults)


def _lacks_system_package(fault: Finding) -> bool:
    """Every release of opencv-python needs libGL, and reading them all would take hundreds of megabytes."""
    names = fault.cause.names if isinstance(fault.cause, MissingLibraries) else ()
    return bool(names) and all(libraries.system_package(Soname.parse(name)) for name in names)


def _searches(case: Case) -> Iterator[Refusals]:
    """A plain search, then one within each CUDA major that is mixed, then one for each extension's own torch."""
    majors: list[int | None] = [None]
    if case.having(Code.MIXED_CUDA):
        backends = (backend(package.needs) for package in case.result.packages)
        majors += sorted({need.cuda[0] for need in backends if need and need.cuda}, reverse=True)
    for major in majors:
        refusals = Refusals(case, cuda_major=major)
        for each in (case, *case.others):
            refusals.learn(each.result)
        yield refusals
    extensions = case.packages_of(case.having(Code.TORCH_ABI))
    labelled = (need for package in extensions for need in of_kind(package.needs, TorchRelease))
    for torch in dict.fromkeys(release for need in labelled for release in need.readings):
        yield Refusals(case, torch=torch)


def loosenings(case: Case) -> Iterator[list[UserRequirement]]:
    """The user's own pins first; then without those on the packages at fault; then without any."""
    tried: list[list[str]] = [[]]
    for names in (set(), case.culprits, {one.name for one in case.requirements}):
        loosened = (_loosened(case, one) if one.name in names else one for one in case.requirements)
        requirements = list(filter(None, loosened))
        if texts(requirements) not in tried:
            tried.append(texts(requirements))
            yield requirements


def _loosened(case: Case, requirement: UserRequirement) -> UserRequirement | None:
    """None for a runtime wheel that a frozen file lists, which goes with the release that needed it."""
    if requirement.of_folder:
        return requirement
    if is_pulled_runtime(case, requirement.name):
        return None
    return requirement if requirement.requirement.url else changed(requirement, specifier="")


def newest_that_passes(case: Case, requirements: list[UserRequirement], refusals: Refusals) -> Proposal | None:
    for _ in range(MAX_ROUNDS):
        trial = case.trial(requirements, veto=refusals)
        if broken := _to_move_too(case, trial):
            requirements = [*requirements, *(UserRequirement(Requirement(name)) for name in broken)]
        elif not case.is_solved_by(trial):
            if not refusals.learn(trial):
                break
        else:
            tried = pinned(case, trial)
            if isinstance(tried, Proposal):
                return tried
            if tried is None or not refusals.learn_from_other(tried.result, trial):
                break
    return None


def _to_move_too(case: Case, trial: Result) -> list[str]:
    """The installed packages that a trial would break. A plain install may leave one with a warning, as pip does."""
    return in_place.broken_bystanders(trial) if case.is_installed or not trial.passes else []
