"""Needs from what a package's libraries hold and load, told apart by how much of the package depends on each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.binary import naming
from gpucheck.data import cuda
from gpucheck.evidence import labels
from gpucheck.evidence.binary_backend import alternatives_by_runtime, backend_of
from gpucheck.evidence.binary_linkage import numpy_abi, outside_libraries, runtime_versions
from gpucheck.loader.roles import Roles, width
from gpucheck.model.binary import MINOR_SHARE, Contents, Library
from gpucheck.model.companion_needs import TorchAbi
from gpucheck.model.gpu_code import CodeGroup, sorted_targets
from gpucheck.model.need import Backend, DriverFloor, GpuCode, Need, RequiresGpu, Source, Use, of_kind
from gpucheck.values import Release


def binary_needs(contents: Contents) -> list[Need]:
    if not contents.inspected:
        return []
    alternatives = roles_by_alternative(contents)
    found = list(_needs(alternatives[None], contents, use_bundled=len(alternatives) == 1))
    for_gpus = {label: roles for label, roles in alternatives.items() if label and label != "cpu"}
    if for_gpus and all(_has_main_library(roles, beside=alternatives[None]) for roles in for_gpus.values()):
        found = [need for need in found if not isinstance(need, GpuCode)]
    return found + [need for label, roles in for_gpus.items() for need in _of_alternative(label, roles, contents)]


def roles_by_alternative(contents: Contents | None) -> dict[str | None, Roles]:
    """A package's own libraries, by the label of the alternative build that they belong to; None has the rest."""
    own = [library for library in contents.libraries if not naming.is_vendor(library.path)] if contents else []
    label_of = naming.alternatives(library.path for library in own) or alternatives_by_runtime(own)
    labels = dict.fromkeys((None, *label_of.values()))
    return {label: Roles([library for library in own if label_of.get(library.path) == label]) for label in labels}


def _has_main_library(alternative: Roles, *, beside: Roles) -> bool:
    """Whether its kernels decide, and not those that all alternatives share, such as an optional FlashAttention's."""
    main = Roles([*beside.members, *alternative.members]).gpu_library
    return main is not None and main is alternative.gpu_library


def _of_alternative(label: str, roles: Roles, contents: Contents) -> Iterator[Need]:
    needs = list(_needs(roles, contents, use_bundled=False))
    named = labels.in_label(label)
    if named and not any(need.runtime is named.runtime and need.version for need in of_kind(needs, Backend)):
        needs.append(named.as_need(Source.BINARY, roles.members[0].path))
    for need in needs:
        # Whichever alternative is loaded, it is loaded for the GPU.
        if not isinstance(need, RequiresGpu):
            yield replace(need, alternative=label, use=Use.ON_GPU if need.use is Use.ALWAYS else need.use)


def _needs(roles: Roles, contents: Contents, *, use_bundled: bool) -> Iterator[Need]:
    members, main = roles.members, roles.gpu_library
    if built_for := backend_of(members, main, contents.libraries if use_bundled else ()):
        yield built_for
    if main:
        yield _gpu_code(main, members)
    if main and built_for:
        yield from _driver_for_zstd(main, built_for)
    uses = roles.uses_by_name()
    yield from outside_libraries(members, uses, contents)
    yield from runtime_versions(members, uses, contents)
    yield from numpy_abi(members, uses)
    if linked := next((library for library in members if library.torch_abi), None):
        yield TorchAbi(abi="old" if linked.torch_abi == "old" else "new", source=Source.BINARY, evidence=linked.path)


def _gpu_code(main: Library, members: Sequence[Library]) -> GpuCode:
    unread = max((library.size for library in members if not library.complete and not library.code), default=0)
    is_decisive = main.complete or any(group.is_general for group in main.code)
    return GpuCode(
        groups=_with_other_architectures(main, members),
        source=Source.BINARY,
        evidence=main.path,
        confirmed=is_decisive and unread <= main.size * MINOR_SHARE,
        sampled=not main.complete,
    )


def _driver_for_zstd(main: Library, built_for: Backend) -> Iterator[Need]:
    """The first drivers for CUDA 12 run the code of any later minor, unless it is packed in this way."""
    floor = Release.parse(cuda.zstd_from())
    packed = sum(group.containers for group in main.code if group.zstd)
    if built_for.cuda.major == floor.major and packed * 2 > sum(group.containers for group in main.code):
        outcome = 'Its kernels are packed with zstd, and would fail with "device kernel image is invalid"'
        yield DriverFloor(cuda=floor, outcome=outcome, source=Source.BINARY, evidence=main.path, use=Use.ON_GPU)


def _with_other_architectures(main: Library, members: Sequence[Library]) -> tuple[CodeGroup, ...]:
    """Modules for different architectures are alternatives: the package picks the one for the GPU."""

    def architectures(library: Library) -> set[object]:
        return {target.arch.capability or target.name for group in library.code for target in group.targets}

    # A special-purpose module does not stand in for a general one. PTX for later GPUs does not make one general.
    compiled_for = {t.arch.capability or t.name for group in main.code for t in group.targets if not t.is_ptx}
    is_general = width(main) > 1 and len(compiled_for) != 1
    peers = (one for one in members if one.code and (not is_general or width(one) > 1))
    others = [one for one in peers if architectures(one).isdisjoint(architectures(main))]
    if not others:
        return main.code
    return (CodeGroup(sorted_targets({t for one in (main, *others) for group in one.code for t in group.targets})),)
