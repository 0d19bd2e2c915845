"""Points to the build of torch on PyTorch's own index that suits the machine. That index is never contacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import Requirement

from gpucheck.data.packages import pytorch_index
from gpucheck.evidence.needs import needs_of
from gpucheck.fixes.case import Case, changed
from gpucheck.fixes.commands import pip_fix
from gpucheck.model.finding import GPU_CODES, Code
from gpucheck.model.machine import Machine
from gpucheck.model.need import Backend, GpuCode, Need, Runtime, backend, gpu_backends, of_kind
from gpucheck.model.package import Package
from gpucheck.model.report import Fix
from gpucheck.model.requirements import UserRequirement
from gpucheck.rules.run import best_build
from gpucheck.values import Release


class _Build(NamedTuple):
    """A release of torch on that index, and its folder there: `cu128`, `rocm7.1` or `cpu`."""

    series: Release
    label: str


def pytorch_build(case: Case) -> Iterator[Fix]:
    torch = case.install.get("torch")
    if torch is None or not _is_torch_at_fault(case):
        return
    build = _best_build(case, torch.release.series)
    if build is None or build.label == torch.local_label:
        return
    requirements = [_from_index(one, build, case) for one in _requirements(case)]
    # That index lacks most other packages; beside the usual one, a local version outranks the bare release.
    option = "--index-url" if all(_is_on_index(one.name) for one in requirements) else "--extra-index-url"
    what = f"the {build.label} build of torch {build.series}"
    if build.label == "cpu":
        what = "the CPU build, which is far smaller,"
    index = (option, f"{pytorch_index()['url']}/{build.label}")
    yield pip_fix(case, "index", f"Take {what} from PyTorch's index.", requirements, checked=False, index=index)


def _is_torch_at_fault(case: Case) -> bool:
    gpu_faults = case.having(*GPU_CODES - {Code.DRIVER_BROKEN}, Code.CPU_ONLY)
    if case.machine.platform.os not in ("linux", "windows") or all("torch" not in f.packages for f in gpu_faults):
        return False
    # A lock file's or an environment's fix covers only what is at fault, so there this one can stand alone.
    return case.is_partial or all("torch" in fault.packages for fault in case.faults if fault.blocks)


def _is_on_index(name: str) -> bool:
    return name in pytorch_index()["packages"]


def _requirements(case: Case) -> list[UserRequirement]:
    """The user's, with torch and without the runtime wheels of its present build."""
    kept = [one for one in case.requirements if not one.name.startswith(("nvidia-", "cuda-"))]
    if case.is_partial:
        kept = [one for one in kept if _is_on_index(one.name)]
    return kept if any(one.name == "torch" for one in kept) else [*kept, UserRequirement(Requirement("torch"))]


def _from_index(requirement: UserRequirement, build: _Build, case: Case) -> UserRequirement:
    package = case.install.get(requirement.name)
    if package is None or not _is_on_index(package.name):
        return requirement
    if build.series == case.install["torch"].release.series:
        return changed(requirement, specifier=f"=={package.version.partition('+')[0]}+{build.label}")
    return changed(requirement, specifier=f"=={build.series}.*" if package.name == "torch" else "")


def _best_build(case: Case, current: Release) -> _Build | None:
    """A build of this release, else of the nearest older one, else of the nearest newer."""
    table = pytorch_index()["builds"]
    builds = [_Build(Release.parse(series), label) for series in table for label in table[series]]
    older = [build for build in builds if build.series <= current]
    newer = sorted((build for build in builds if build.series > current), key=lambda build: build.series)
    extensions = [] if case.is_partial else _fixed_extensions(case)
    suitable = next((build for build in (*older, *newer) if _suits(build, case.machine, extensions)), None)
    if suitable or case.machine.cards or extensions or case.request.require_gpu:
        return suitable
    return _Build(current, "cpu")


def _fixed_extensions(case: Case) -> list[Backend]:
    """The runtimes of extensions that do not come from that index. They stay, so torch has to suit them."""
    others = (p for p in case.result.packages if p.depends_on("torch") and not _is_on_index(p.name))
    backends = (gpu_backends(package.needs) for package in others)
    return [own[0] for own in backends if len(own) == 1 and own[0].is_certain]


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
