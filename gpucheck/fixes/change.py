"""A change to what the user asks for. It is the same on every machine, and no tool's wording yet."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from packaging.requirements import Requirement

from gpucheck.data.packages import pytorch_index
from gpucheck.model.plan import PipInstall
from gpucheck.model.report import FixKind, Result
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.text import listed
from gpucheck.values import Release


class Edit(NamedTuple):
    """One requirement that is added, removed or replaced. A sibling replaces one of another name."""

    old: UserRequirement | None
    new: UserRequirement | None
    is_direct: bool = True  # False for a pin on what is only a dependency, which a project takes as a constraint


class VendorIndex(NamedTuple):
    """The folder of PyTorch's index that some packages are to come from."""

    label: str  # such as `cu126`, `rocm7.1` or `cpu`
    packages: tuple[str, ...]
    series: Release  # of torch

    @property
    def name(self) -> str:
        """For tools that name their sources."""
        return f"pytorch-{self.label}"

    @property
    def url(self) -> str:
        return f"{pytorch_index()['url']}/{self.label}"


class Change(NamedTuple):
    """Edits to the requirements, or other conda specs."""

    edits: tuple[Edit, ...] = ()
    specs: tuple[CondaRequirement, ...] = ()  # all of them; empty if they stay
    vendor_index: VendorIndex | None = None

    @property
    def removed(self) -> frozenset[str]:
        """The names that are no longer asked for."""
        kept = {edit.new.name for edit in self.edits if edit.new}
        return frozenset(edit.old.name for edit in self.edits if edit.old and edit.old.name not in kept)

    def applied_to(self, requirements: Iterable[UserRequirement]) -> list[UserRequirement]:
        """Return the requirements after the edits: each in its place, then the new ones."""
        replacements = {edit.old: edit.new for edit in self.edits if edit.old}
        kept = (replacements.get(one, one) for one in requirements)
        added = (edit.new for edit in self.edits if edit.old is None)
        return list(dict.fromkeys(one for one in (*kept, *added) if one))


class Proposal(NamedTuple):
    """A change that is worth offering."""

    kind: FixKind
    summary: str
    change: Change
    unchecked_because: str | None = None  # a sentence; None if it was checked
    versions: Mapping[str, str] = MappingProxyType({})  # of the install that it leads to

    def as_tried(self, requirement: UserRequirement) -> UserRequirement:
        """Return a requirement that pip can spell: of a Poetry union, the alternative that the install takes."""
        version = self.versions.get(requirement.name, "0")
        met = (one for one in requirement.any_of if one.contains(version, prereleases=True))
        alternative = next(met, None) or next(reversed(requirement.any_of), None)
        return changed(requirement, specifier=str(alternative)) if alternative else requirement


def changed(
    original: UserRequirement,
    *,
    name: str | None = None,
    extras: Iterable[str] | None = None,
    specifier: str | None = None,
) -> UserRequirement:
    """Return a requirement with some of its parts replaced. Its hashes stay only while they name the same files."""
    old = original.requirement
    new = Requirement(f"{name or old.name}{old.specifier if specifier is None else specifier}")
    new.extras, new.marker = set(old.extras if extras is None else extras), old.marker
    result = original._replace(requirement=new, any_of=original.any_of if specifier is None else ())
    result = result._replace(of_folder=False)  # It is now the user who asks for it.
    if result.name != original.name:
        return result._replace(hashes=frozenset())
    if specifier is None:
        new.url = old.url
    return result if new.specifier == old.specifier else result._replace(hashes=frozenset())


def not_enough(summary: str, trial: Result) -> str:
    """The summary of a fix that mends only some of the faults, with the errors that it leaves."""
    left = (f"{one.code} ({one.package})" if one.package else one.code for one in trial.findings if one.blocks)
    named = listed(left, 3)
    return f"{summary} Then check again, since that alone is not enough{named and f': it leaves {named}'}."


def texts(requirements: Iterable[UserRequirement]) -> list[str]:
    return [str(one.requirement) for one in requirements]


def with_requirements(step: PipInstall, wanted: tuple[UserRequirement, ...], freed: Iterable[str]) -> PipInstall:
    """Return the step as it is after a fix. `freed` names more packages whose other entries in a project give way."""
    edited = set(wanted).difference(step.requirements)
    if locking := step.locking:
        # A project is locked whole, so a fix also moves a package in the extras and groups that are not installed.
        apart = {part for conflict in locking.conflicts if conflict & locking.chosen for part in conflict}
        pins = {one.name: version for one in edited if (version := pinned_version(one.requirement))}
        freed = set(freed) - pins.keys()
        kept = (
            one
            for one in locking.unchosen
            if one.part in apart or not (one.name in freed or (one.name in pins and not one.admits(pins[one.name])))
        )
        step = step._replace(locking=locking._replace(unchosen=tuple(kept)))
    if any(one.hashes for one in step.requirements) and not all(one.hashes for one in wanted):
        # A fix's command gives no hashes, and a file's have to be made anew.
        unhashed = tuple(one._replace(hashes=frozenset()) for one in wanted)
        return step._replace(requirements=unhashed, require_hashes=None)
    return step._replace(requirements=wanted)


def pinned_version(requirement: Requirement) -> str | None:
    """Return the version after `==`, without a closing `.*`."""
    exact = (one.version for one in requirement.specifier if one.operator == "==")
    return next((version.removesuffix(".*") for version in exact), None)


def edits_between(
    before: Sequence[UserRequirement], after: Sequence[UserRequirement], dependencies: Collection[str]
) -> tuple[Edit, ...]:
    """Return the edits that make one list of the other. `dependencies` are the names that other packages pull in."""
    unchanged = set(before).intersection(after)
    gone = [one for one in before if one not in unchanged]
    edits = []
    for new in (one for one in after if one not in unchanged):
        old = _predecessor(new, gone)
        if old:
            gone.remove(old)
        edits.append(Edit(old, new, is_direct=bool(old or new.requirement.extras) or new.name not in dependencies))
    return (*edits, *(Edit(old, None) for old in gone))


def _predecessor(new: UserRequirement, gone: Sequence[UserRequirement]) -> UserRequirement | None:
    """The requirement that stood in the same place, for the same package or else for one of its family."""
    in_place = [old for old in gone if (old.location, old.part) == (new.location, new.part)]
    same = (old for old in in_place if old.name == new.name)
    related = (old for old in in_place if old.name.partition("-")[0] == new.name.partition("-")[0])
    return next(same, None) or next(related, None)
