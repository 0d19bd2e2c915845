"""Is each extension of torch built for the torch beside it? This goes by labels and pins, not by symbols."""

from collections.abc import Iterator, Mapping

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.companion_needs import CxxAbi, TorchAbi, TorchCuda, TorchRelease
from gpucheck.model.finding import Code, Finding, error_if
from gpucheck.model.machine import Platform
from gpucheck.model.need import (
    Backend,
    Need,
    Runtime,
    SharedLibrary,
    Use,
    backend,
    best_of_kind,
    gpu_backends,
    of_kind,
    stated_cuda,
)
from gpucheck.model.package import Package, torch_in
from gpucheck.rules.build_on_machine import would_fail
from gpucheck.text import listed
from gpucheck.values import Release

_WITHOUT_KERNELS = "It would run without its compiled kernels."


def check(package: Package, environment: Mapping[str, Package], platform: Platform) -> Iterator[Finding]:
    torch = torch_in(environment)
    # conda's solver keeps its own packages consistent.
    if torch and package is not torch and package.ecosystem == "pypi" and package.needs and not package.is_runtime:
        yield from list(_other_runtime(package, torch)) or _other_cuda_minor(package, torch)
        yield from _other_release(package, torch, platform)


def _other_runtime(package: Package, torch: Package) -> Iterator[Finding]:
    own, theirs = gpu_backends(package.needs), backend(torch.needs)
    if not own or theirs is None or not _extends_torch(package):
        return
    if outcome := _outcome(package, own, theirs):
        # Alternatives are chosen to match torch, and with no match the package keeps to the CPU.
        is_certain = theirs.is_certain and own[0].is_certain and own[0].alternative is None
        if package.catches_load_errors:
            is_certain, outcome = False, _WITHOUT_KERNELS
        built_for = listed((need.label for need in own), last="or")
        yield Finding(
            code=Code.MIXED_CUDA,
            severity=error_if(is_certain),
            package=package.name,
            message=f"It is built for {built_for}, and the torch that it links to ({torch.version}) for "
            f"{theirs.label}. {outcome}",
            evidence=(own[0].qualified_evidence, f"torch: {theirs.qualified_evidence}"),
            cause=Cause(Topic.OTHER_TORCH, package.name),
        )


def _other_cuda_minor(package: Package, torch: Package) -> Iterator[Finding]:
    demanded, theirs = best_of_kind(package.needs, TorchCuda), stated_cuda(torch.needs)
    if demanded and theirs and demanded.cuda != theirs.cuda.series:
        yield Finding(
            code=Code.MIXED_CUDA,
            package=package.name,
            message=f"It is built for CUDA {demanded.cuda}, and works only with a torch for that same CUDA; torch "
            f'{torch.version} is for {theirs.label}. {would_fail(package)} to import with "{demanded.failure}".',
            evidence=(demanded.qualified_evidence, f"torch: {theirs.qualified_evidence}"),
            cause=Cause(Topic.OTHER_TORCH, package.name),
        )


def _extends_torch(package: Package) -> bool:
    """A lock file without edges does not say who requires torch; a label or our table does."""
    is_labelled = bool(of_kind(package.needs, TorchRelease)) or package.extends == "torch"
    return is_labelled or bool(_torch_libraries(package, "torch")) or package.depends_on("torch")


def _torch_libraries(package: Package, family: libraries.Family) -> list[SharedLibrary]:
    return [need for need in of_kind(package.needs, SharedLibrary) if libraries.belongs(need.soname.name, family)]


def _outcome(package: Package, own: list[Backend], theirs: Backend) -> str | None:
    """What the user would see, if the two builds do not go together."""
    if theirs.runtime is Runtime.CPU:
        required = [need for need in _torch_libraries(package, "torch_gpu") if need.use is Use.ALWAYS]
        return f"It would fail to load {required[0].soname}." if required else None
    if theirs.is_cuda_or_rocm and not any(need.can_share_a_process_with(theirs) for need in own):
        return f"{would_fail(package)} to load or to run its kernels."
    return None


def _other_release(package: Package, torch: Package, platform: Platform) -> Iterator[Finding]:
    release, abi = best_of_kind(package.needs, TorchRelease), best_of_kind(package.needs, TorchAbi)
    if release and not release.accepts(torch.release):
        yield _torch_abi(package, release, f"torch {release.value}, and the install has torch {torch.version}")
    elif abi and platform.os == "linux" and (has := abi_of(torch, platform)) not in (None, abi.abi):
        yield _torch_abi(package, abi, f"the {abi.abi} C++ ABI, and torch {torch.version} has the {has} one")


def _torch_abi(package: Package, need: Need, built_for: str) -> Finding:
    """Where the symbols were compared, they decide: some extensions do load beside another torch."""
    is_compared = package.loading is not None and package.loading.is_torch_compared
    outcome = f'{would_fail(package)} to import with "undefined symbol".'
    if is_compared:
        outcome = "That torch has the symbols that it needs, but its operators may still fail or give wrong results."
    if package.catches_load_errors:
        outcome = _WITHOUT_KERNELS
    return Finding(
        code=Code.TORCH_ABI,
        severity=error_if(not (is_compared or package.catches_load_errors)),
        package=package.name,
        message=f"It is built for {built_for}. {outcome}",
        evidence=(need.qualified_evidence,),
        cause=Cause(Topic.OTHER_TORCH, package.name),
    )


def abi_of(torch: Package, platform: Platform) -> CxxAbi | None:
    if read := best_of_kind(torch.needs, TorchAbi):
        return read.abi
    series, label = torch.release.series, torch.local_label
    if series >= Release.parse(tables.pytorch_index()["new_abi_from"]) or (series, label) == ((2, 6), "cu126"):
        return "new"
    is_makers_own = torch.ecosystem == "pypi" and (label in ("", "cpu") or label.startswith("cu"))
    may_be_own_build = bool(torch.root or torch.build)
    return "old" if is_makers_own and platform.arch == "x86_64" and not may_be_own_build else None
