"""Finds the newest versions that pass, by resolving again with the files that fail refused."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.requirements import Requirement

from gpucheck.data import libraries
from gpucheck.data.packages import is_runtime
from gpucheck.evidence import labels
from gpucheck.fixes.case import Case, changed, texts
from gpucheck.fixes.commands import pip_fix
from gpucheck.fixes.refusals import Refusals
from gpucheck.model.cause import MissingLibraries
from gpucheck.model.finding import Code, Finding, Verdict
from gpucheck.model.need import TorchRelease, backend, of_kind
from gpucheck.model.plan import LockSync
from gpucheck.model.report import Fix, Result
from gpucheck.model.requirements import UserRequirement
from gpucheck.text import listed
from gpucheck.values import Soname

MAX_ROUNDS = 12  # of resolving and reading binaries, for each way of loosening the user's pins
_NOT_A_MATTER_OF_VERSION = (Code.CPU_ONLY, Code.DRIVER_BROKEN)


def other_versions(case: Case) -> Iterator[Fix]:
    if not case.requirements or not _is_a_matter_of_version(case):
        return
    for refusals in _searches(case):
        for requirements in _loosenings(case):
            found = _first_that_passes(case, requirements, refusals)
            if found and (fix := _pinned(case, found)):
                yield fix
                return


def _is_a_matter_of_version(case: Case) -> bool:
    if case.plan.steps_of(LockSync) and case.having(Code.CONFLICT):
        return False  # A trial leaves the lock out, and so would not show that the conflict is gone.
    requested = {one.name for one in case.requirements}
    for fault in case.having(Code.DRIVER_TOO_OLD, Code.NO_GPU):
        label = labels.in_name(fault.package or "")
        if label and label.version and fault.package in requested:
            return False  # Every release of `cupy-cuda13x` needs CUDA 13.
    return any(
        fault.blocks and fault.code not in _NOT_A_MATTER_OF_VERSION and not _lacks_system_package(fault)
        for fault in case.faults
    )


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
        refusals.learn(case.result)
        yield refusals
    extensions = case.packages_of(case.having(Code.TORCH_ABI))
    labelled = (need for package in extensions for need in of_kind(package.needs, TorchRelease))
    for torch in dict.fromkeys(release for need in labelled for release in need.readings):
        yield Refusals(case, torch=torch)


def _loosenings(case: Case) -> Iterator[list[UserRequirement]]:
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
    if _is_pulled_runtime(case, requirement.name):
        return None
    return requirement if requirement.requirement.url else changed(requirement, specifier="")


def _is_pulled_runtime(case: Case, name: str) -> bool:
    return is_runtime(name) and name in case.install and bool(case.install[name].required_by)


def _first_that_passes(case: Case, requirements: Sequence[UserRequirement], refusals: Refusals) -> Result | None:
    for _ in range(MAX_ROUNDS):
        trial = case.trial(requirements, veto=refusals)
        if case.is_solved_by(trial):
            return trial
        if not refusals.learn(trial):
            break
    return None


def _pinned(case: Case, found: Result) -> Fix | None:
    """The fewest pins that lead a plain installer to what the refusals led to."""
    versions = {package.name: package.version for package in found.packages if package.ecosystem == "pypi"}
    before = {name: package.version for name, package in case.install.items()}
    moved = {name: version for name, version in versions.items() if before.get(name) != version}
    roots = [_moved(one, moved) for one in case.requirements if not _was_dropped(case, one, versions)]
    for names in _further_pins(case, [name for name in moved if all(name != root.name for root in roots)]):
        requirements = [*roots, *(UserRequirement(Requirement(f"{name}=={moved[name]}")) for name in names)]
        if case.is_solved_by(case.trial(requirements)):
            return _fix(case, requirements, moved)
    return None


def _moved(requirement: UserRequirement, moved: Mapping[str, str]) -> UserRequirement:
    if requirement.name not in moved or requirement.requirement.url:
        return requirement
    return changed(requirement, specifier=f"=={moved[requirement.name]}")


def _was_dropped(case: Case, requirement: UserRequirement, versions: Mapping[str, str]) -> bool:
    version = versions.get(requirement.name)
    is_met = version is not None and requirement.admits(version)
    return _is_pulled_runtime(case, requirement.name) and not is_met


def _further_pins(case: Case, dependencies: list[str]) -> list[tuple[str, ...]]:
    """Ever more of the dependencies that have moved: none, those at fault, their runtime wheels too, all."""
    at_fault = [name for name in dependencies if name in case.culprits]
    choices: list[list[str]] = [[], [name for name in at_fault if not is_runtime(name)], at_fault, dependencies]
    return list(dict.fromkeys(map(tuple, choices)))


def _fix(case: Case, requirements: Sequence[UserRequirement], moved: Mapping[str, str]) -> Fix:
    releases = [f"{one.name} {moved[one.name]}" for one in requirements if one.name in moved]
    if case.result.verdict is Verdict.NEEDS_BUILD:
        summary = f"Take {listed(releases)}, the newest with a wheel for this machine."
        return pip_fix(case, "wheel", summary, requirements, checked=True)
    summary = f"Take {listed(releases) or 'these'}, the newest that {'works' if len(releases) == 1 else 'work'} here."
    return pip_fix(case, "version", summary, requirements, checked=True)
