"""Do the packages of one install agree on their CUDA?"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity, error_if
from gpucheck.model.machine import Machine
from gpucheck.model.need import gpu_backends
from gpucheck.model.package import Package
from gpucheck.text import listed

_NAMED_FOR_CUDA = re.compile(r"(.*)-cu(?:da)?\d+x*")


def same_files(packages: Collection[str], environment: Mapping[str, Package]) -> Iterator[Finding]:
    """Builds of one package for several CUDA majors, which overwrite each other. `packages` are the install's."""
    families: dict[tuple[str, int | None], list[Package]] = defaultdict(list)
    for package in _wheels(environment):
        match = _NAMED_FOR_CUDA.fullmatch(package.name)
        if match and not package.is_runtime:
            families[match[1], None].append(package)
        elif match and tables.in_group(match[1], "same_file"):
            families[match[1], package.release.major].append(package)
    for (stem, _), family in families.items():
        if len(family) > 1 and _is_of_the_install(family, packages) and _may_share_files(family):
            yield _overwriting(stem, family, environment)


def cpu_beside_gpu_build(
    packages: Collection[str], environment: Mapping[str, Package], machine: Machine
) -> Iterator[Finding]:
    """An error where the CPU build is known to come last. Otherwise the GPU build may happen to win."""
    for package in environment.values():
        gpu_build = environment.get(package.known.overwrites) if package.known else None
        if gpu_build is None or not _is_of_the_install([package, gpu_build], packages):
            continue
        if package.origin and _is_written_over(package, by=gpu_build):
            continue
        cpu_wins = _is_written_over(gpu_build, by=package)
        message = f"It is a CPU build that writes the same files as {gpu_build.name}, "
        if cpu_wins:
            message += "and is installed last. The GPU would go unused."
        else:
            message += "so the order of installing decides whether the GPU is used."
        yield Finding(
            code=Code.MIXED_CUDA,
            severity=error_if(cpu_wins and bool(machine.gpus_of("nvidia"))),
            package=package.name,
            message=message,
            cause=Cause(Topic.SAME_FILES),
        )


def _may_share_files(family: Sequence[Package]) -> bool:
    """NVIDIA has moved some libraries between releases, so where their paths are known, those decide."""
    paths = [[one.path for one in p.contents.libraries] if p.contents else p.files for p in family]
    is_known = all(paths) and all(package.is_runtime for package in family)
    return not is_known or len(set().union(*paths)) < sum(map(len, paths))


def _is_of_the_install(group: Sequence[Package], packages: Collection[str]) -> bool:
    """Whether the install brings the clash about or holds all of it. Otherwise it was there before."""
    return any(not package.installed for package in group) or all(package.name in packages for package in group)


def _overwriting(stem: str, family: Sequence[Package], environment: Mapping[str, Package]) -> Finding:
    torch = environment.get("torch")
    torchs = next((package for package in family if torch and torch.depends_on(package.name)), None)
    # The one that disagrees with torch, or else the older, is the one to change.
    odd = min(family, key=lambda package: (package is torchs, package.name))
    was_compared = torch is not None and torch.loading is not None and all(map(_was_read, family))
    may_serve = tables.in_group(stem, "newer_serves") and torchs and (was_compared or odd.release > torchs.release)
    severity, outcome = error_if(not may_serve), "so the order of installing decides which CUDA wins"
    if torchs and all(_is_written_over(package, by=torchs) for package in family if package is not torchs):
        # An upgrade of torch to another CUDA leaves its old runtime behind, which harms only what still uses that.
        has_users = any(package.depends_on(odd.name) for package in environment.values())
        severity = Severity.WARNING if has_users else Severity.NOTE
        outcome = f"and those of {torchs.name} stay, since it is installed last. That is the one that torch requires"
    return Finding(
        code=Code.MIXED_CUDA,
        severity=severity,
        package=odd.name,
        message=f"{listed(sorted(package.name for package in family))} write the same files, {outcome}.",
        evidence=tuple(" → ".join(package.chain or [package.name]) for package in family),
        cause=Cause(Topic.SAME_FILES),
    )


def _is_written_over(package: Package, *, by: Package) -> bool:
    if not package.installed:
        return not by.installed and by.written_at > package.written_at
    return not by.installed or (package.overwritten and not by.overwritten)


def _was_read(package: Package) -> bool:
    return package.contents is not None and any(library.exports for library in package.contents.libraries)


def several_majors(install: Mapping[str, Package]) -> Iterator[Finding]:
    """A warning for independent packages that are built for different CUDA majors."""
    by_major: dict[int, list[Package]] = defaultdict(list)
    for package in sorted(_wheels(install), key=lambda package: package.is_runtime):
        own = gpu_backends(package.needs)
        if len(own) == 1 and own[0].cuda and own[0].is_certain:
            by_major[own[0].cuda[0]].append(package)
    if len(by_major) > 1:
        majors = tuple(sorted(by_major))
        groups = [f"CUDA {major} ({listed((package.name for package in by_major[major]), 2)})" for major in majors]
        yield Finding(
            code=Code.MIXED_CUDA,
            severity=Severity.WARNING,
            package=min(by_major.values(), key=len)[0].name,
            message=f"The install mixes {listed(groups)}. That works only while they share no CUDA library.",
            cause=Cause(Topic.SEVERAL_CUDAS, majors),
        )


def _wheels(install: Mapping[str, Package]) -> list[Package]:
    """conda's solver keeps its own packages consistent."""
    return [package for package in install.values() if package.ecosystem == "pypi" and package.needs]
