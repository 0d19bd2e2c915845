"""Weighs every source of evidence into one list of needs per package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.data import packages as tables
from gpucheck.evidence import known_builds, labels
from gpucheck.evidence.declared import declared_needs, runtime_cuda
from gpucheck.evidence.from_binaries import binary_needs
from gpucheck.model.machine import Platform
from gpucheck.model.need import BACKENDS, Need, NeedKind, Source, Use, backend, of_kind
from gpucheck.model.package import Package, by_name
from gpucheck.text import dotted

_GPU_KINDS = (NeedKind.CUDA, NeedKind.ROCM)


def with_needs(packages: Sequence[Package], platform: Platform) -> list[Package]:
    install = by_name(packages)
    return [replace(package, needs=needs_of(package, platform, install)) for package in packages]


def needs_of(package: Package, platform: Platform, install: Mapping[str, Package]) -> tuple[Need, ...]:
    known = tables.known(package.name, package.ecosystem)
    found = binary_needs(package.contents) if package.contents else []
    if package.ecosystem == "conda":
        found = [need for need in found if need.kind is not NeedKind.LIBRARY]  # Its dependencies bring them.
    found += declared_needs(package)
    found += _from_unresolved_requirements(package, install)
    found += _from_torch_pin(package, found)
    if known and _is_default_build(package, known, install):
        found += known_builds.default_build(package, known, platform, has_metal=known.metal_plugin in install)
    found = _without_overruled(package, found)
    if package.ecosystem == "conda":
        found += _from_solved_toolkit(found, install)
    built_for = backend(found)
    if known and built_for and built_for.kind in _GPU_KINDS:
        found += known_builds.build_details(package, known, platform, built_for)
        found += _loaded_at_run_time(package, known, platform, built_for, found)
    return tuple(found)


def _without_overruled(package: Package, found: list[Need]) -> list[Need]:
    has_alternatives = any(need.variant for need in found)
    if has_alternatives:
        return [need for need in found if need.kind not in BACKENDS or need.source is Source.BINARY]
    ranked = of_kind(found, *BACKENDS)
    if not ranked:
        return found
    if ranked[0].source is Source.HINT:
        if not package.requested:
            return [need for need in found if need not in ranked]
        both = len({need.kind for need in ranked}) > 1
        return [replace(need, variant=need.kind) if both and need in ranked else need for need in found]
    if ranked[0].source is Source.TABLE and ranked[0].kind in _GPU_KINDS and _is_plain_cpu_code(package):
        evidence = "its libraries hold no GPU code"
        return [n for n in found if n not in ranked] + [
            Need(kind=NeedKind.CPU, source=Source.BINARY, evidence=evidence)
        ]
    if ranked[0].kind is NeedKind.CPU and package.ecosystem == "conda":
        # Many a dependency has a `cpu` build, and few of them are what the GPU is wanted for.
        if not package.requested and not tables.known(package.name, "conda"):
            return [need for need in found if need not in ranked]
    # A hint beside firm evidence adds nothing, and a weaker claim of another backend is wrong.
    return [
        need
        for need in found
        if need.kind not in BACKENDS or (need.kind is ranked[0].kind and need.source > Source.HINT)
    ]


def _is_plain_cpu_code(package: Package) -> bool:
    known = tables.known(package.name)
    found = package.contents.libraries if package.contents and package.contents.inspected else ()
    loads_later = known is not None and bool(known.loads or known.compiles)
    return not loads_later and any(entry.linked for entry in found) and all(entry.complete for entry in found)


def _from_unresolved_requirements(package: Package, install: Mapping[str, Package]) -> Iterator[Need]:
    """Without its dependencies at hand, `jax[cuda12]` still shows its CUDA by the plugin that it requires."""
    if tables.is_runtime(package.name, package.ecosystem):
        return
    for dependency in package.requires:
        label = None if dependency.name in install else labels.in_name(dependency.name)
        if label and label[1] and not tables.is_runtime(dependency.name, package.ecosystem):
            yield Need(kind=label[0], value=label[1], source=Source.METADATA, evidence=str(dependency))


def _from_torch_pin(package: Package, found: list[Need]) -> list[Need]:
    """An extension that calls torch's C++ and pins one release of it is built for that release."""
    pins = (d for d in package.requires if d.name == "torch" and len(d.admitted.series) == 2)
    pin, known = next(pins, None), tables.known(package.name)
    links_torch = any(need.kind is NeedKind.LIBRARY and libraries.belongs(need.value, "torch") for need in found)
    if pin is None or not (links_torch or (known and known.follows)) or of_kind(found, NeedKind.TORCH):
        return []
    value = dotted(pin.admitted.series)
    return [Need(kind=NeedKind.TORCH, value=value, source=Source.METADATA, evidence=f"it requires {pin}")]


def _is_default_build(package: Package, known: tables.Known, install: Mapping[str, Package]) -> bool:
    """Whether the table's word on its build applies."""
    if known.overwrites in install or (known.often_helper and (package.required_by or not package.requested)):
        return False
    plugins = (other for other in install.values() if other is not package and re.fullmatch(known.plugins, other.name))
    return not any(of_kind(declared_needs(other), *_GPU_KINDS) for other in plugins)


def _from_solved_toolkit(found: list[Need], install: Mapping[str, Package]) -> Iterator[Need]:
    """A conda build allows a range of toolkits; the solver picks one."""
    toolkit = install.get("cuda-version") or install.get("cudatoolkit")
    built_for = backend(found)
    if toolkit and built_for and built_for.kind is NeedKind.CUDA and built_for.is_firm and "." not in built_for.value:
        version = runtime_cuda(toolkit.name, toolkit.version) or ""
        yield Need(kind=NeedKind.CUDA, value=version, source=Source.METADATA, evidence=toolkit.label)


def _loaded_at_run_time(
    package: Package, known: tables.Known, platform: Platform, built_for: Need, found: list[Need]
) -> Iterator[Need]:
    """Libraries opened with dlopen show in no table of the binary. Such packages search more places than the
    loader does, so this only warns."""
    major = built_for.value.partition(".")[0]
    if built_for.kind is not NeedKind.CUDA or not major or package.ecosystem == "conda":
        return
    for stem in known.loads:
        name = f"{stem[3:]}64_{major}.dll" if platform.os == "windows" else f"{stem}.so.{major}"
        if not any(need.value == name and need.use is not Use.OPTIONAL for need in found):
            yield Need(
                kind=NeedKind.LIBRARY,
                value=name,
                source=Source.TABLE,
                evidence=f"gpucheck's table of {package.name} builds",
                confirmed=False,
                use=Use.ON_GPU,
            )
