"""Fixes that change which packages are asked for: a sibling build, an extra, a conda pin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from gpucheck.data import cuda, libraries
from gpucheck.data import packages as tables
from gpucheck.fixes.case import Case, changed, name_of
from gpucheck.fixes.versions import other_versions
from gpucheck.model.conda_record import dependency
from gpucheck.model.finding import GPU_CODES, Code
from gpucheck.model.gpu_code import Target
from gpucheck.model.need import NeedKind, Use, backend
from gpucheck.model.report import Fix
from gpucheck.model.requirements import CondaRequirement, UserRequirement
from gpucheck.rules import loading
from gpucheck.rules.run import best_build
from gpucheck.text import listed, numbers

_CUDA_MAJOR = re.compile(r"(?:(?<=-)|^)(cu|cuda)1\d(?=x?(-|$))")
_NEWEST_MAJOR = 13


def _cuda_majors(case: Case) -> Sequence[int]:
    """Those that the driver and a card take, the newest first."""
    machine = case.machine
    newest = min(numbers(machine.cuda)[0] if machine.cuda else _NEWEST_MAJOR, _NEWEST_MAJOR)
    cards = [Target(gpu.arch or "").number for gpu in machine.gpus_of("nvidia")]
    floors = {
        major: (cuda.toolkit_range((major,)) or (0, 0))[0] for major in range(newest, libraries.WHEELS_FROM - 1, -1)
    }
    return [major for major, lowest in floors.items() if any(not card or card >= lowest for card in cards)]


def siblings(case: Case) -> Iterator[Fix]:
    if not case.having(*GPU_CODES - {Code.DRIVER_BROKEN}, Code.CPU_ONLY, Code.MIXED_CUDA):
        return
    tried = [[str(entry.requirement) for entry in case.entries]]
    failed = []
    for keep_versions in (True, False):
        for entries in _sibling_sets(case, keep_versions=keep_versions):
            texts = [str(entry.requirement) for entry in entries]
            if texts in tried:
                continue
            tried.append(texts)
            new = [text for text in texts if text not in tried[0]]
            summary = f"Take {listed(new or texts)}, the build for this machine's GPU and driver."
            if case.is_solved_by(trial := case.trial(entries)):
                yield case.pip_fix("sibling", summary, entries, checked=True)
                return
            failed.append((summary, entries, trial))
    # The right sibling can still pull in a release that has dropped the card.
    for summary, entries, trial in failed:
        narrower = Case(case.evaluator, case.plan(entries), trial)
        for fix in other_versions(narrower) if narrower.having(Code.GPU_ARCH) else ():
            yield replace(fix, kind="sibling", summary=f"{summary} {fix.summary}")
            return


def _sibling_sets(case: Case, *, keep_versions: bool) -> Iterator[list[UserRequirement]]:
    def swapped(entry: UserRequirement, major: int | None) -> UserRequirement:
        name = name_of(entry)
        specifier = None if keep_versions else ""
        if entry.requirement.url or entry.of_folder:
            return entry
        if major and any(map(_CUDA_MAJOR.search, (name, *entry.requirement.extras))):
            name, *extras = (_CUDA_MAJOR.sub(rf"\g<1>{major}", text) for text in (name, *entry.requirement.extras))
            return changed(entry, name=name, extras=extras, specifier=specifier)
        known = tables.known(name) if name in case.culprits else None
        for text in known.siblings.get("cuda" if major else "rocm", ()) if known else ():
            if str(major) in text or not major or not re.search(r"\d", text):
                sibling = Requirement(text)
                return changed(entry, name=sibling.name, extras=sibling.extras, specifier=specifier)
        return entry

    # A dependency whose GPU support is an extra can be named beside the targets.
    idle = {name for finding in case.having(Code.CPU_ONLY) for name in (finding.package, *finding.also) if name}
    pulled = [UserRequirement(Requirement(name)) for name in sorted(idle - set(map(name_of, case.entries)))]
    for major in (*_cuda_majors(case), *([None] if case.machine.gpus_of("amd") else [])):
        added = [new for old in pulled if (new := swapped(old, major)) is not old and name_of(new) == name_of(old)]
        entries = [*(swapped(entry, major) for entry in case.entries), *added]
        yield list({str(entry.requirement): entry for entry in entries}.values())


def missing_runtime(case: Case) -> Iterator[Fix]:
    entries = list(case.entries)
    added: list[str] = []
    for finding in case.having(Code.MISSING_LIBRARY):
        for name in filter(case.install.__contains__, (finding.package or "", *finding.also)):
            subject, _ = best_build(case.install[name], case.install, case.machine)
            absent = loading.missing(subject)
            needs = [need for need in absent if need.use is not Use.OPTIONAL]
            added += filter(None, (loading.supplier_for(subject, need.value) for need in needs))
    for supplier in map(Requirement, dict.fromkeys(added)):
        own = next((index for index, entry in enumerate(entries) if name_of(entry) == supplier.name), None)
        if own is None:
            entries.append(UserRequirement(supplier))
        else:
            old = entries[own].requirement
            entries[own] = changed(entries[own], extras=old.extras | supplier.extras)
            entries[own].requirement.url = old.url
    if not added or case.evaluator.request.no_deps:
        return
    trial = case.trial(entries)
    # What is left may be optional parts, which the extra does not claim to serve.
    is_vital = any(f.code is Code.MISSING_LIBRARY and str(f.cause).startswith(loading.VITAL) for f in trial.findings)
    if trial.passes and not is_vital:
        summary = f"Add {listed(added)}, for the missing libraries."
        if any(text.startswith(("nvidia-", "cutensor")) for text in added):
            summary += " Unless the package looks in such wheels, put their lib folders on the loader path."
        yield case.pip_fix("extra", summary, entries, checked=True)


def conda_pins(case: Case) -> Iterator[Fix]:
    faults = [f for f in case.having(*GPU_CODES, Code.CPU_ONLY) if f.package in case.install]
    packages = [case.install[f.package or ""] for f in faults if case.install[f.package or ""].ecosystem == "conda"]
    if not packages:
        return
    if case.is_partial:
        specs = [CondaRequirement(package.name) for package in packages if not tables.is_runtime(package.name, "conda")]
    else:
        specs = case.conda_specs
    built = [numbers(need.value) for p in packages if (need := backend(p.needs)) and need.kind is NeedKind.CUDA]
    toolkit = "cudatoolkit" if "cudatoolkit" in case.install and "cuda-version" not in case.install else "cuda-version"
    pins = [f"{toolkit}={case.machine.cuda}"] if case.having(Code.PTX_TOO_NEW) else []
    pins += [f"{toolkit}={major}" for major in _cuda_majors(case) if built and (major,) < max(built)[:1]]
    unpinned = [entry for entry in specs if _conda_name(entry) != toolkit]
    attempts = [
        ([*unpinned, CondaRequirement(pin)], f"Pin {pin}, so that the solver takes builds for it.") for pin in pins
    ]
    kind = "cuda" if case.machine.gpus_of("nvidia") else "cpu"
    if case.having(Code.CPU_ONLY, Code.NO_GPU) and (kind == "cpu") == bool(built):
        names = {package.chain[0] for package in packages}
        rebuilt = [CondaRequirement(f"{_conda_name(e)}=*=*{kind}*") if _conda_name(e) in names else e for e in specs]
        attempts.append((rebuilt, f"Ask for the {kind.upper()} build of {listed(sorted(names))}."))
    for entries, summary in attempts:
        if case.is_partial or case.is_solved_by(case.trial(conda=entries)):
            yield case.conda_fix(summary, [entry.spec for entry in entries], checked=not case.is_partial)
            return


def _conda_name(entry: CondaRequirement) -> str:
    return dependency(entry.spec).name if "://" not in entry.spec.rpartition("::")[2] else entry.spec
