"""Points to the build of torch on PyTorch's own index that suits the machine. That index is never contacted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import Requirement

from gpucheck.data.packages import pytorch_index
from gpucheck.evidence.needs import needs_of
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Edit, Proposal, VendorIndex, changed, edits_between
from gpucheck.model.finding import GPU_CODES, Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.need import Backend, GpuCode, Need, Runtime, backend, gpu_backends, of_kind
from gpucheck.model.package import Dependency, Package, by_name, reachable
from gpucheck.model.plan import LockSync
from gpucheck.model.requirements import UserRequirement
from gpucheck.rules.run import best_build
from gpucheck.values import Release

_NO_CUDA_BUILD = re.compile("triton|torchtext")  # with a label of its own
_CLASHES = (Code.CONFLICT, Code.TORCH_ABI, Code.UNDEFINED_SYMBOL)


class _Build(NamedTuple):
    """A release of torch on that index, and its folder there: `cu128`, `rocm7.1` or `cpu`."""

    series: Release
    label: str


def pytorch_build(case: Case) -> Iterator[Proposal]:
    torch = case.install.get("torch")
    if torch is None or not _is_torch_at_fault(case):
        return
    build = _best_build(case, torch.release.series)
    if build is None or (build.label == torch.local_label and build.series == torch.release.series):
        return
    family = _family(case)
    requirements = [_from_index(one, family.get(one.name), build, case) for one in _requirements(case, family)]
    names = dict.fromkeys(one.name for one in requirements if _is_on_index(one.name))
    index = VendorIndex(build.label, tuple(names), build.series)
    what = f"the {build.label} build of torch {build.series}"
    if build.label == "cpu":
        what = "the CPU build, which is far smaller,"
    pulled_in = {name for name, package in case.install.items() if package.required_by}
    # A companion has to be named even where its requirement stays, or it would be kept as it is.
    renamed = (Edit(one, one) for one in requirements if one.name in family and one in case.requirements)
    change = Change((*edits_between(case.requirements, requirements, pulled_in), *renamed), vendor_index=index)
    yield Proposal("index", f"Take {what} from PyTorch's index.", change, "gpucheck has not read that index.")


def is_nearest(proposal: Proposal, rivals: Iterable[Proposal], case: Case) -> bool:
    """Whether a fix keeps the release of torch in another GPU build, or goes back less far than its rivals do."""
    index = proposal.change.vendor_index
    if index is None or index.label == "cpu":
        return False
    if (origin := case.install["torch"].origin) and origin.replaced:  # The user had asked for another release.
        return False
    taken = [Release.parse(one.versions["torch"]).series for one in rivals if "torch" in one.versions]
    current = case.install["torch"].release.series
    return index.series == current or all(series < index.series < current for series in taken)


def would_serve(index: VendorIndex, case: Case) -> bool:
    """Whether that build would do on a machine, as far as the tables tell."""
    return _would_serve(_Build(index.series, index.label), case)


def _is_torch_at_fault(case: Case) -> bool:
    gpu_faults = case.having(*GPU_CODES - {Code.DRIVER_BROKEN}, Code.CPU_ONLY)
    return any("torch" in fault.packages for fault in gpu_faults)


def _is_on_index(name: str) -> bool:
    return name in pytorch_index()["packages"]


def _requirements(case: Case, family: Iterable[str]) -> list[UserRequirement]:
    """The user's, with torch and all that is built against it, and without the runtime wheels of its present build."""
    kept = [one for one in case.requirements if not _comes_with_torch(one, case)]
    named = {one.name for one in kept}
    return [*kept, *(UserRequirement(Requirement(name)) for name in family if name not in named)]


def _comes_with_torch(requirement: UserRequirement, case: Case) -> bool:
    name = requirement.name
    is_runtime = name.startswith(("nvidia-", "cuda-")) and not requirement.of_folder
    return is_runtime and (name in reachable("torch", case.install) or not case.install["torch"].requires)


def _family(case: Case) -> dict[str, Package]:
    """torch and its companions on that index, wherever they come from: one that is left behind does not load."""
    site_packages = case.evaluator.context.site_packages
    is_elsewhere = case.plan.starts_empty or case.plan.steps_of(LockSync) or case.is_in_image
    sees_installed = site_packages and not is_elsewhere
    installed = site_packages.packages(Markers(case.machine), {}) if site_packages and sees_installed else []
    packages = by_name((*installed, *case.result.packages))
    return {
        name: packages[name]
        for name in pytorch_index()["packages"]
        if name in packages and not _NO_CUDA_BUILD.search(name)
    }


def _from_index(requirement: UserRequirement, package: Package | None, build: _Build, case: Case) -> UserRequirement:
    torch = case.install["torch"]
    if package is None:
        return requirement
    if build.series == torch.release.series and _goes_with(package, torch, case):
        return changed(requirement, specifier=f"=={_release_there(package, torch, build)}+{build.label}")
    return changed(requirement, specifier=f"=={build.series}.*" if package.name == "torch" else "")


def _release_there(package: Package, torch: Package, build: _Build) -> str:
    """torchaudio has stopped at one series, whose first release alone was built for the CUDAs of its time."""
    series = package.release.series
    has_stopped = package.name == "torchaudio" and series < torch.release.series
    if has_stopped and build.label in pytorch_index()["builds"].get(str(series), ()):
        return f"{series}.0"
    return package.version.partition("+")[0]


def _goes_with(package: Package, torch: Package, case: Case) -> bool:
    """Whether a release is one for this torch, whichever build of it that is."""
    public = torch.version.partition("+")[0]
    specifiers = (one.specifier.partition("+")[0] for one in package.requires if one.name == "torch")
    clashes = (finding for finding in case.result.findings if finding.code in _CLASHES)
    is_clashing = package.name != "torch" and any(package.name in finding.packages for finding in clashes)
    return all(Dependency("torch", one).admits(public) for one in specifiers) and not is_clashing


def _best_build(case: Case, current: Release) -> _Build | None:
    """A build of this release, else of the nearest older one, else of the nearest newer; else the CPU build."""
    table = pytorch_index()["builds"]
    builds = [_Build(Release.parse(series), label) for series in table for label in table[series]]
    older = [build for build in builds if build.series <= current]
    newer = sorted((build for build in builds if build.series > current), key=lambda build: build.series)
    for_gpu = [*older, *newer] if case.machine.gpus else []
    serving = (
        build
        for build in (*for_gpu, _Build(current, "cpu"))
        if all(_would_serve(build, each) for each in (case, *case.others))
    )
    return next(serving, None)


def _would_serve(build: _Build, case: Case) -> bool:
    machine, torch = case.machine, case.install.get("torch")
    if torch is None or machine.platform.os not in ("linux", "windows") or machine.platform.libc == "musl":
        return False
    # Another build of a release is for the same Pythons and platforms, as far as anything here tells.
    if not torch.fits or not all(_is_about_torch(fault) for fault in case.faults if fault.blocks):
        return False
    staying = [p for p in case.result.packages if p.depends_on("torch") and not _is_on_index(p.name)]
    if build.series != torch.release.series and not _may_move_to(build.series, staying, case):
        return False
    backends = (gpu_backends(package.needs) for package in staying)
    extensions = [own[0] for own in backends if len(own) == 1 and own[0].is_certain]
    if build.label == "cpu":
        return not (machine.cards or extensions or case.request.require_gpu)
    return _suits(build, machine, extensions) or (not machine.gpus and case.result.passes)


def _is_about_torch(fault: Finding) -> bool:
    is_of_companion = bool(fault.packages) and all(map(_is_on_index, fault.packages))
    if fault.code in (*_CLASHES, Code.MIXED_CUDA, Code.MISSING_LIBRARY) and is_of_companion:
        return True
    return "torch" in fault.packages and fault.code is not Code.DRIVER_MISMATCH


def _may_move_to(series: Release, staying: Sequence[Package], case: Case) -> bool:
    """Whether what stays would go with another release of torch. A lock's edges have only its own pins."""
    is_locked = bool(case.plan.steps_of(LockSync))
    limits: list[Dependency | UserRequirement] = [one for p in staying for one in p.requires if not is_locked]
    limits += [*case.pip.constraints, *(one for one in case.requirements if one.of_folder)]
    on_torch = (one for one in limits if one.name == "torch")
    is_admitted = all(one.admits(f"{series}.0") or one.admits(f"{series}.1") for one in on_torch)
    return is_admitted and not any(package.links_torch for package in staying)


def _suits(build: _Build, machine: Machine, extensions: Sequence[Backend]) -> bool:
    package = Package(name="torch", version=f"{build.series}.0+{build.label}")
    needs = needs_of(package, machine.platform, {})
    built_for = backend(needs)
    if built_for is None or machine.gpus is None or not all(map(built_for.can_share_a_process_with, extensions)):
        return False
    if built_for.runtime is Runtime.ROCM and (machine.platform.os, machine.platform.arch) != ("linux", "x86_64"):
        return False
    # An unconfirmed list of targets is good enough for advice that is marked unchecked.
    _, findings = best_build(replace(package, needs=tuple(map(_without_ptx, needs))), {}, machine)
    return bool(of_kind(needs, GpuCode)) and not any(finding.needs_attention for finding in findings)


def _without_ptx(need: Need) -> Need:
    """Compiling all of torch at its first use is nothing to recommend."""
    if not isinstance(need, GpuCode):
        return need
    groups = (group._replace(targets=tuple(t for t in group.targets if not t.is_ptx)) for group in need.groups)
    return replace(need, groups=tuple(groups))
