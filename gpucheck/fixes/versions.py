"""Finds the newest versions that pass, by resolving again with the files that fail refused."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from gpucheck.data.packages import is_runtime
from gpucheck.evidence import labels
from gpucheck.evidence.needs import needs_of
from gpucheck.fixes.case import Case, changed, name_of
from gpucheck.model.artifact import Kind
from gpucheck.model.finding import GPU_CODES, Code, Verdict
from gpucheck.model.need import NeedKind, backend, of_kind
from gpucheck.model.package import Package
from gpucheck.model.report import Fix, Result
from gpucheck.model.requirements import UserRequirement
from gpucheck.rules.run import best_build
from gpucheck.text import listed, numbers

MAX_ROUNDS = 12  # of resolving and reading binaries, for each way of loosening the user's pins
_NOT_A_MATTER_OF_VERSION = (Code.CPU_ONLY, Code.DRIVER_BROKEN)


class _Refusals:
    """Files that fail: by their metadata at once, by their binaries once a round has read them."""

    def __init__(self, case: Case, cuda_major: int | None = None, torch: str | None = None) -> None:
        """With `cuda_major`, builds for any other are refused; with `torch`, its other releases."""
        self._case = case
        self._torch = torch
        self._cuda_major = cuda_major
        self._releases: set[tuple[str, str]] = set()
        self._sdists_of: set[str] = set()
        self._by_metadata: dict[tuple[str, str], bool] = {}

    def __call__(self, package: Package) -> bool:
        release = (package.name, package.version)
        if package.artifact and package.artifact.name.kind is Kind.SDIST and package.name in self._sdists_of:
            return True
        if self._torch and package.name == "torch" and numbers(package.version)[:2] != numbers(self._torch):
            return True
        if release not in self._by_metadata:
            self._by_metadata[release] = self._fails_by_metadata(package)
        return release in self._releases or self._by_metadata[release]

    def learn(self, result: Result) -> bool:
        """False if the result shows nothing new to refuse."""
        before = len(self._releases) + len(self._sdists_of)
        for finding in result.findings:
            package = result.install.get(finding.package or "")
            if package is None or not package.fits or not finding.blocks:
                continue
            if finding.buildable:
                self._sdists_of.add(package.name)
            elif finding.code in GPU_CODES | {
                Code.MISSING_LIBRARY,
                Code.TORCH_ABI,
                Code.LIBC,
                Code.YANKED,
                Code.CPU_ONLY,
            } or (finding.code is Code.MIXED_CUDA and self._cuda_major is None):
                self._releases.add((package.name, package.version))
        return len(self._releases) + len(self._sdists_of) > before

    def _fails_by_metadata(self, package: Package) -> bool:
        machine, gate = self._case.machine, self._case.evaluator.gate
        package = replace(package, needs=needs_of(package, machine.platform, {}))
        built_for = backend(package.needs)
        is_cuda = built_for is not None and built_for.kind is NeedKind.CUDA
        if built_for and is_cuda and self._cuda_major and numbers(built_for.value)[:1] not in ((), (self._cuda_major,)):
            return True
        findings = best_build(package, {}, machine)[1] if package.needs else ()
        return any(
            gate.applied_to(replace(f, chain=(package.name,)), {}).blocks for f in findings if f.code in GPU_CODES
        )


def other_versions(case: Case) -> Iterator[Fix]:
    if not case.entries or not any(f.blocks and f.code not in _NOT_A_MATTER_OF_VERSION for f in case.faults):
        return
    if any(_is_named_for_its_fault(case, finding.package or "") for finding in case.having(*GPU_CODES)):
        return
    builds = (backend(package.needs) for package in case.result.packages)
    majors = {numbers(need.value)[0] for need in builds if need and need.kind is NeedKind.CUDA and need.value}
    searches = [_Refusals(case)]
    searches += (_Refusals(case, major) for major in sorted(majors, reverse=True) if case.having(Code.MIXED_CUDA))
    for refusals in searches:
        refusals.learn(case.result)
    # An extension that has no release for this torch can have its own torch.
    extensions = (case.install[f.package or ""] for f in case.having(Code.TORCH_ABI))
    labelled = dict.fromkeys(need.value for package in extensions for need in of_kind(package.needs, NeedKind.TORCH))
    for refusals in (*searches, *(_Refusals(case, torch=release) for release in labelled)):
        for entries in _loosenings(case):
            for _ in range(MAX_ROUNDS):
                trial = case.trial(entries, veto=refusals)
                if case.is_solved_by(trial):
                    if fix := _pinned(case, trial):
                        yield fix
                        return
                    break
                if not refusals.learn(trial):
                    break


def _is_named_for_its_fault(case: Case, name: str) -> bool:
    """Every release of `cupy-cuda13x` needs CUDA 13."""
    label = labels.in_name(name)
    is_requested = any(name_of(entry) == name for entry in case.entries)
    is_about_driver = any(f.package == name for f in case.having(Code.DRIVER_TOO_OLD, Code.NO_GPU))
    return bool(label and label[1] and is_requested and is_about_driver)


def _loosenings(case: Case) -> Iterator[list[UserRequirement]]:
    """The user's own pins first; then without those on the packages at fault; then without any.

    Runtime wheels that a frozen file lists go with the release that needed them.
    """
    seen = []
    for loose in (set(), case.culprits, {name_of(entry) for entry in case.entries}):
        entries = [
            changed(entry, specifier="") if name_of(entry) in loose and _is_users_own(entry) else entry
            for entry in case.entries
            if entry.of_folder or not (name_of(entry) in loose and _is_pulled_runtime(case, name_of(entry)))
        ]
        if (texts := [str(entry.requirement) for entry in entries]) not in seen and entries:
            seen.append(texts)
            yield entries


def _is_users_own(entry: UserRequirement) -> bool:
    return not entry.requirement.url and not entry.of_folder


def _is_pulled_runtime(case: Case, name: str) -> bool:
    return is_runtime(name) and name in case.install and bool(case.install[name].required_by)


def _pinned(case: Case, found: Result) -> Fix | None:
    """The fewest pins that lead a plain installer to what the refusals led to."""
    versions = {package.name: package.version for package in found.packages if package.ecosystem == "pypi"}
    moved = [
        name for name, version in versions.items() if name not in case.install or case.install[name].version != version
    ]
    kept = [entry for entry in case.entries if not _was_dropped(case, entry, versions)]
    roots = [
        changed(entry, specifier=f"=={versions[name_of(entry)]}")
        if name_of(entry) in moved and not entry.requirement.url
        else entry
        for entry in kept
    ]
    others = [name for name in moved if name not in map(name_of, roots)]
    at_fault = [name for name in others if name in case.culprits]
    tried = []
    for names in ([], [name for name in at_fault if not is_runtime(name)], at_fault, others):
        if names in tried:
            continue
        tried.append(names)
        entries = [*roots, *(UserRequirement(Requirement(f"{name}=={versions[name]}")) for name in names)]
        if case.is_solved_by(case.trial(entries)):
            return _fix(case, entries, [f"{name} {versions[name]}" for name in map(name_of, entries) if name in moved])
    return None


def _was_dropped(case: Case, entry: UserRequirement, versions: dict[str, str]) -> bool:
    name = name_of(entry)
    is_met = name in versions and entry.requirement.specifier.contains(versions[name], prereleases=True)
    return _is_pulled_runtime(case, name) and not is_met


def _fix(case: Case, entries: Sequence[UserRequirement], releases: Sequence[str]) -> Fix:
    if case.result.verdict is Verdict.NEEDS_BUILD:
        return case.pip_fix(
            "wheel", f"Take {listed(releases)}, the newest with a wheel for this machine.", entries, checked=True
        )
    return case.pip_fix(
        "version",
        f"Take {listed(releases) or 'these'}, the newest that work{'s' * (len(releases) == 1)} here.",
        entries,
        checked=True,
    )
