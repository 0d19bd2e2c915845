"""Do the packages of one install agree on their CUDA and their torch?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from gpucheck.data import gpus, libraries
from gpucheck.data import packages as tables
from gpucheck.model.finding import Code, Finding, Severity, error_if
from gpucheck.model.machine import Platform
from gpucheck.model.need import Need, NeedKind, Source, Use, backend, builds, of_kind
from gpucheck.model.package import Package
from gpucheck.rules.build_on_machine import evidence_text, runtime_text
from gpucheck.text import dotted, listed, numbers

_GPU_KINDS = (NeedKind.CUDA, NeedKind.ROCM)


def check(install: Mapping[str, Package], platform: Platform) -> Iterator[Finding]:
    torch = install.get("torch") or install.get("pytorch")
    # conda's solver keeps its own packages consistent.
    wheels = [package for package in install.values() if package.ecosystem == "pypi" and package.needs]
    found = list(_same_files(wheels))
    for package in wheels:
        if torch and package is not torch and not tables.is_runtime(package.name):
            found += _against_torch(package, torch)
            found += _torch_labels(package, torch, platform)
    yield from found
    yield from _cpu_beside_gpu_build(install)
    if all(finding.code is not Code.MIXED_CUDA for finding in found):
        yield from _independent(wheels)


def gpu_builds(package: Package) -> list[Need]:
    found = (backend(needs) for needs in builds(package.needs))
    return [need for need in found if need and need.kind in _GPU_KINDS and need.source > Source.HINT]


def agree(one: Need, other: Need) -> bool:
    """Whether two builds can share a process."""
    majors = {numbers(need.value)[0] for need in (one, other) if need.value}
    runtimes = set(map(gpus.hip_soname, majors)) - {None} if one.kind is NeedKind.ROCM else majors
    return one.kind is other.kind and len(runtimes) < 2


def _against_torch(package: Package, torch: Package) -> Iterator[Finding]:
    own, theirs = gpu_builds(package), backend(torch.needs)
    links = [need for need in of_kind(package.needs, NeedKind.LIBRARY) if libraries.belongs(need.value, "torch")]
    known = tables.known(package.name)
    # A lock file without edges does not say who requires torch; a label or our table does.
    is_extension = of_kind(package.needs, NeedKind.TORCH) or (known and known.follows)
    if not own or theirs is None or not (links or is_extension or package.depends_on("torch")):
        return
    if theirs.kind is NeedKind.CPU:
        gpu_links = [n for n in links if n.use is Use.ALWAYS and libraries.belongs(n.value, "torch_gpu")]
        if not gpu_links:
            return
        outcome = f"It would fail to load {gpu_links[0].value}."
    elif theirs.kind not in _GPU_KINDS or any(agree(need, theirs) for need in own):
        return
    else:
        outcome = "It would install, then fail to load or to run its kernels."
    # Alternatives are chosen to match torch, and with no match the package keeps to the CPU.
    is_firm = theirs.is_firm and own[0].is_firm and own[0].variant is None
    yield Finding(
        code=Code.MIXED_CUDA,
        severity=error_if(is_firm),
        package=package.name,
        message=f"It is built for {listed(map(runtime_text, own), last='or')}, and the torch that it links to "
        f"({torch.version}) for {runtime_text(theirs)}. {outcome}",
        evidence=(evidence_text(own[0]), f"torch: {evidence_text(theirs)}"),
        cause=package.name,
    )


def _torch_labels(package: Package, torch: Package, platform: Platform) -> Iterator[Finding]:
    release = numbers(torch.version)[:2]
    label = next(iter(of_kind(package.needs, NeedKind.TORCH)), None)
    abi = next(iter(of_kind(package.needs, NeedKind.TORCH_ABI)), None)
    if label and release not in map(numbers, label.value.split(" or ")):
        need, built = label, f"torch {label.value}, and the install has torch {torch.version}"
    elif abi and platform.os == "linux" and (has := _abi_of(torch, platform)) not in (None, abi.value):
        need, built = abi, f"the {abi.value} C++ ABI, and torch {torch.version} has the {has} one"
    else:
        return
    yield Finding(
        code=Code.TORCH_ABI,
        package=package.name,
        message=f'It is built for {built}. It would install, then fail to import with "undefined symbol".',
        evidence=(evidence_text(need),),
        cause=package.name,
    )


def _abi_of(torch: Package, platform: Platform) -> str | None:
    if read := of_kind(torch.needs, NeedKind.TORCH_ABI):
        return read[0].value
    release, local = numbers(torch.version)[:2], torch.version.partition("+")[2]
    if release >= numbers(tables.pytorch_index()["new_abi_from"]) or (release, local) == ((2, 6), "cu126"):
        return "new"
    is_makers_own = torch.ecosystem == "pypi" and (local in ("", "cpu") or local.startswith("cu"))
    return "old" if is_makers_own and platform.arch == "x86_64" and not torch.installed else None


def _same_files(wheels: list[Package]) -> Iterator[Finding]:
    families: dict[tuple[str, tuple[int, ...]], list[Package]] = defaultdict(list)
    for package in wheels:
        stem, _, suffix = package.name.rpartition("-cu")
        if not suffix.removeprefix("da").rstrip("x").isdigit():
            continue
        if not tables.is_runtime(package.name):
            families[stem, ()].append(package)
        elif tables.in_group(stem, "same_file"):
            families[stem, numbers(package.version)[:1]].append(package)
    for family in families.values():
        if len(family) > 1:
            # The one that disagrees with torch, or else the older, is the one to change.
            odd = min(family, key=lambda package: ("torch" in package.required_by, package.name))
            yield Finding(
                code=Code.MIXED_CUDA,
                package=odd.name,
                message=f"{listed(sorted(package.name for package in family))} write the same files, so the order "
                "of installing decides which CUDA wins.",
                evidence=tuple(" → ".join(package.chain or [package.name]) for package in family),
                cause="same files",
            )


def _cpu_beside_gpu_build(install: Mapping[str, Package]) -> Iterator[Finding]:
    """A warning, since the GPU build works if it happens to be installed last."""
    for package in install.values():
        known = tables.known(package.name, package.ecosystem)
        if known and known.overwrites in install:
            yield Finding(
                code=Code.MIXED_CUDA,
                severity=Severity.WARNING,
                package=package.name,
                message=f"This CPU build and {known.overwrites} write the same files, so the order of installing "
                "decides whether the GPU is used.",
                cause="same files",
            )


def _independent(wheels: list[Package]) -> Iterator[Finding]:
    majors: dict[tuple[int, ...], list[Package]] = defaultdict(list)
    for package in sorted(wheels, key=lambda package: tables.is_runtime(package.name)):
        own = gpu_builds(package)
        if len(own) == 1 and own[0].kind is NeedKind.CUDA and own[0].value and own[0].is_firm:
            majors[numbers(own[0].value)[:1]].append(package)
    if len(majors) > 1:
        groups = [f"CUDA {dotted(major)} ({listed((p.name for p in majors[major]), 2)})" for major in sorted(majors)]
        yield Finding(
            code=Code.MIXED_CUDA,
            severity=Severity.WARNING,
            package=min(majors.values(), key=len)[0].name,
            message=f"The install mixes {listed(groups)}. That works only while they share no CUDA library.",
        )
