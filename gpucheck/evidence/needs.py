"""Weighs every source of evidence into one list of needs per package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.evidence import known_builds, labels, unseen_needs
from gpucheck.evidence.declared import cuda_of_extras, declared_needs, runtime_cuda
from gpucheck.evidence.from_binaries import binary_needs
from gpucheck.model.companion_needs import NumpyAbi, TorchRelease
from gpucheck.model.machine import Platform
from gpucheck.model.need import Backend, Need, Runtime, SharedLibrary, Source, Use, backend, of_kind, stated_cuda
from gpucheck.model.package import Package, by_name
from gpucheck.values import UNKNOWN_RELEASE


def with_needs(packages: Sequence[Package], platform: Platform) -> list[Package]:
    install = by_name(packages)
    return [replace(package, needs=needs_of(package, platform, install)) for package in packages]


def needs_of(package: Package, platform: Platform, install: Mapping[str, Package]) -> tuple[Need, ...]:
    known = package.known
    found = _from_binaries(package, install)
    found += declared_needs(package)
    found += _from_unresolved_requirements(package, install)
    found += _from_torch_pin(package, found)
    if known and _is_default_build(package, known, install):
        found += known_builds.default_build(package, known, platform, has_metal=known.metal_plugin in install)
    found = _without_overruled(package, found)
    if package.ecosystem == "conda":
        found += _from_solved_toolkit(backend(found), install)
    if known and known.finds_wheels:
        found += _from_extras(package, backend(found))
    built_for = backend(found)
    if built_for and built_for.runtime is Runtime.ROCM and not package.is_runtime:
        from gpucheck.evidence.rocm_kernels import rocm_kernels

        found += rocm_kernels(package, install)
    if known and built_for and built_for.is_cuda_or_rocm:
        found += known_builds.build_details(package, known, platform, built_for)
        linked = {need.soname for need in of_kind(found, SharedLibrary) if need.use is not Use.OPTIONAL}
        opened = unseen_needs.opened_libraries(package, known, platform, built_for)
        found += (need for need in opened if need.soname not in linked)
    if known:
        found += unseen_needs.numpy_1(package, known, platform)
    if known and known.torchs_cuda and (own := stated_cuda(found)):
        found += unseen_needs.torchs_cuda(package, known, platform, own)
    found += unseen_needs.companions(package, platform)
    found += unseen_needs.opened_at_import(package, platform, install)
    return tuple(found)


def _from_binaries(package: Package, install: Mapping[str, Package]) -> list[Need]:
    found = binary_needs(package.contents) if package.contents else []
    if package.ecosystem == "conda":  # Its solver sees to these, until pip replaces its NumPy.
        has_pips_numpy = "numpy" in install and install["numpy"].ecosystem == "pypi"
        solved = SharedLibrary if has_pips_numpy else SharedLibrary | NumpyAbi
        found = [need for need in found if not isinstance(need, solved)]
    if package.depends_on("numpy"):  # Then a module for another NumPy is no side matter.
        return [replace(need, use=Use.ALWAYS) if isinstance(need, NumpyAbi) else need for need in found]
    is_numpy = package.name == "numpy"
    return [need for need in found if not isinstance(need, NumpyAbi) or (need.confirmed and not is_numpy)]


def _without_overruled(package: Package, found: list[Need]) -> list[Need]:
    """Keep those claims about the package's backend that the strongest one allows."""
    claims = of_kind(found, Backend)
    if not claims:
        return found
    if any(need.alternative for need in found):
        return _keeping([claim for claim in claims if claim.source is Source.BINARY], found)
    best = claims[0]
    if best.source is Source.HINT:
        return _with_hints_as_alternatives(found) if package.requested else _keeping([], found)
    if best.source is Source.TABLE and best.is_cuda_or_rocm and _is_plain_cpu_code(package):
        for_cpu = Backend(runtime=Runtime.CPU, source=Source.BINARY, evidence="its libraries hold no GPU code")
        return [*_keeping([], found), for_cpu]
    if best.runtime is Runtime.CPU and _is_minor_conda_dependency(package):
        return _keeping([], found)
    return _keeping([claim for claim in claims if claim.runtime is best.runtime and claim.source > Source.HINT], found)


def _keeping(claims: Sequence[Backend], found: list[Need]) -> list[Need]:
    """The needs, without any backend but these."""
    return [need for need in found if not isinstance(need, Backend) or need in claims]


def _is_minor_conda_dependency(package: Package) -> bool:
    """Many of these have a `cpu` build, and few of them are what the GPU is wanted for."""
    return package.ecosystem == "conda" and not package.requested and package.known is None


def _with_hints_as_alternatives(found: list[Need]) -> list[Need]:
    """A package that hints at both CUDA and ROCm presumably works with either."""
    if len({need.runtime for need in of_kind(found, Backend)}) == 1:
        return found
    return [replace(need, alternative=need.kind) if isinstance(need, Backend) else need for need in found]


def _is_plain_cpu_code(package: Package) -> bool:
    known, contents = package.known, package.contents
    if contents is None or not contents.inspected or (known and (known.opens or known.compiles)):
        return False
    return any(library.linked for library in contents.libraries) and all(
        library.complete for library in contents.libraries
    )


def _from_unresolved_requirements(package: Package, install: Mapping[str, Package]) -> Iterator[Need]:
    """Without its dependencies at hand, `jax[cuda12]` still shows its CUDA by the plugin that it requires."""
    if package.is_runtime:
        return
    for dependency in package.requires:
        label = None if dependency.name in install else labels.in_name(dependency.name)
        if label and label.version and not tables.is_runtime(dependency.name, package.ecosystem):
            yield label.as_need(Source.METADATA, str(dependency))


def _from_torch_pin(package: Package, found: list[Need]) -> list[Need]:
    """An extension that calls torch's C++ and pins one release of it is built for that release."""
    pin = next((d for d in package.requires if d.name == "torch" and len(d.admitted.series) == 2), None)
    if pin is None or of_kind(found, TorchRelease):
        return []
    links_torch = any(libraries.belongs(need.soname.name, "torch") for need in of_kind(found, SharedLibrary))
    if links_torch or package.extends == "torch":
        return [TorchRelease(readings=(pin.admitted.series,), source=Source.METADATA, evidence=f"it requires {pin}")]
    return []


def _is_default_build(package: Package, known: tables.Known, install: Mapping[str, Package]) -> bool:
    """Whether the table's word on its build applies."""
    if known.overwrites in install or (known.often_helper and (package.required_by or not package.requested)):
        return False
    plugins = (other for other in install.values() if other is not package and re.fullmatch(known.plugins, other.name))
    return not any(need.is_cuda_or_rocm for plugin in plugins for need in of_kind(declared_needs(plugin), Backend))


def _from_extras(package: Package, built_for: Backend | None) -> Iterator[Need]:
    """A release that is newer than our table still names its CUDA, in the extra that brings NVIDIA's wheels."""
    is_guess = built_for and built_for.runtime is Runtime.CUDA and not (built_for.cuda and built_for.is_certain)
    if is_guess and (offered := cuda_of_extras(package)):
        yield offered


def _from_solved_toolkit(built_for: Backend | None, install: Mapping[str, Package]) -> Iterator[Need]:
    """A conda build allows a range of toolkits; the solver picks one."""
    toolkit = install.get("cuda-version") or install.get("cudatoolkit")
    if toolkit and built_for and built_for.runtime is Runtime.CUDA and built_for.is_certain and len(built_for.cuda) < 2:
        version = runtime_cuda(toolkit.name, toolkit.release) or UNKNOWN_RELEASE
        yield Backend(runtime=Runtime.CUDA, version=version, source=Source.METADATA, evidence=toolkit.label)
