"""Turns an install that a search has found into the fewest pins that lead a plain installer to it."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.requirements import Requirement

from gpucheck.data.packages import is_runtime
from gpucheck.fixes.case import Case, Outcome
from gpucheck.fixes.change import Proposal, changed
from gpucheck.model.finding import Code
from gpucheck.model.report import FixKind, Result
from gpucheck.model.requirements import UserRequirement
from gpucheck.text import listed

_MAX_STRAYINGS = 3


def pinned(case: Case, found: Result) -> Proposal | Outcome | None:
    """Return the fix, or else how the last set of pins has failed."""
    versions = {p.name: p.version for p in found.packages if p.ecosystem == "pypi" and p.version}
    moved, failure = _moves(case, found), None
    for _ in range(_MAX_STRAYINGS):
        for requirements in _pinnings(case, found, moved):
            if proposal := _proposal(case, requirements, moved):
                return proposal
            failure = case.failure(case.change_to(requirements))
        strayed = _strayed(failure.result, versions) - moved.keys() if failure else set()
        if not strayed:
            break
        moved |= {name: version for name, version in versions.items() if name in strayed}
    return failure


def _strayed(failed: Result, versions: Mapping[str, str]) -> set[str]:
    """A package that had no need to move can go to a release that fails, once what held it back has moved."""
    blamed = {name for finding in failed.findings if finding.blocks for name in (*finding.chain, *finding.also)}
    return {p.name for p in failed.packages if p.name in blamed and versions.get(p.name, p.version) != p.version}


def is_pulled_runtime(case: Case, name: str) -> bool:
    return is_runtime(name) and name in case.install and bool(case.install[name].required_by)


def _pinnings(case: Case, found: Result, moved: Mapping[str, str]) -> Iterator[list[UserRequirement]]:
    roots = [_moved(one, moved) for one in case.requirements if not _was_dropped(case, one, found)]
    direct = {root.name for root in roots}
    for names in _further_pins(case, [name for name in moved if name not in direct], found):
        yield [*roots, *(UserRequirement(Requirement(f"{name}=={moved[name]}")) for name in names)]


def _moves(case: Case, found: Result) -> dict[str, str]:
    """The new versions. What fails on another machine moves there, even if this one has that version already."""
    before = {name: package.version for name, package in case.install.items()}
    elsewhere = {package.label for other in case.others for package in other.packages_of(other.faults)}
    at_fault = {label.partition(" ")[0] for label in elsewhere}
    return {
        package.name: package.version
        for package in found.packages
        if package.ecosystem == "pypi" and package.version and (package.name in before or not package.installed)
        if before.get(package.name) != package.version or (package.name in at_fault and package.label not in elsewhere)
    }


def _moved(requirement: UserRequirement, moved: Mapping[str, str]) -> UserRequirement:
    if requirement.name not in moved or requirement.requirement.url:
        return requirement
    return changed(requirement, specifier=f"=={moved[requirement.name]}")


def _was_dropped(case: Case, requirement: UserRequirement, found: Result) -> bool:
    package = found.install.get(requirement.name)
    return is_pulled_runtime(case, requirement.name) and not (package and requirement.admits(package.version))


def _further_pins(case: Case, dependencies: list[str], found: Result) -> list[tuple[str, ...]]:
    """Ever more of the dependencies that have moved: those that must, those at fault, their runtime wheels, all."""
    culprits = case.culprits
    at_fault = [name for name in dependencies if name in culprits]
    own = [name for name in at_fault if not is_runtime(name)]
    # A lock or an environment keeps what is not named, so what goes with a package at fault is named too.
    companions = (name for name in dependencies if any(map(found.install[name].depends_on, culprits)))
    must = [name for name in (*own, *companions) if case.is_partial and name in case.install and not is_runtime(name)]
    choices: list[list[str]] = [[], own, at_fault, dependencies]
    return list(dict.fromkeys(tuple(dict.fromkeys([*must, *names])) for names in choices))


def _proposal(case: Case, requirements: Sequence[UserRequirement], moved: Mapping[str, str]) -> Proposal | None:
    releases = list(dict.fromkeys(f"{one.name} {moved[one.name]}" for one in requirements if one.name in moved))
    is_about_a_build = all(fault.buildable or fault.code is Code.BUILD_TOOLCHAIN for fault in case.faults)
    kind: FixKind = "wheel" if is_about_a_build else "version"
    proposal = case.propose(kind, "", requirements)
    # With no release to name, it only drops pins, and a trial that could not be read has lost those by accident.
    if proposal is None or (not releases and proposal.unchecked_because):
        return None
    if is_about_a_build:
        merit = f"with a wheel for {'these machines' if case.others else 'this machine'}"
    else:
        works = "works" if len(releases) == 1 else "work"
        where = "on these machines" if case.others else "here"
        merit = f"that {'may work' if proposal.unchecked_because else works} {where}"
    return proposal._replace(summary=f"Take {listed(releases) or 'these'}, the newest {merit}.")
