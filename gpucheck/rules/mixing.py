"""Do the packages of one install agree on their CUDA?"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.need import gpu_backends
from gpucheck.model.package import Package
from gpucheck.text import listed

_NAMED_FOR_CUDA = re.compile(r"(.*)-cu(?:da)?\d+x*")


def same_files(install: Mapping[str, Package]) -> Iterator[Finding]:
    """Builds of one package for several CUDA majors, which overwrite each other."""
    families: dict[tuple[str, int | None], list[Package]] = defaultdict(list)
    for package in _wheels(install):
        match = _NAMED_FOR_CUDA.fullmatch(package.name)
        if match and not package.is_runtime:
            families[match[1], None].append(package)
        elif match and tables.in_group(match[1], "same_file"):
            families[match[1], package.release.major].append(package)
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
                cause=Cause(Topic.SAME_FILES),
            )


def cpu_beside_gpu_build(install: Mapping[str, Package]) -> Iterator[Finding]:
    """A warning, since the GPU build works if it happens to be installed last."""
    for package in install.values():
        if package.known and package.known.overwrites in install:
            yield Finding(
                code=Code.MIXED_CUDA,
                severity=Severity.WARNING,
                package=package.name,
                message=f"This CPU build and {package.known.overwrites} write the same files, so the order of "
                "installing decides whether the GPU is used.",
                cause=Cause(Topic.SAME_FILES),
            )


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
