"""Compares what an installed package requires with what is installed, as `pip check` does."""

from collections.abc import Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpucheck.evidence.reading_policy import has_gpu_sign
from gpucheck.model.package import Package
from gpucheck.model.problems.environment import UnmetOnTheSide, UnmetRequirements


def unmet_requirements(
    package: Package, versions: Mapping[str, Version | None], *, is_named: bool, is_partial: bool
) -> UnmetRequirements | None:
    """Return the requirements of a wheel that `versions` do not meet. A version that is not known meets any."""
    absent, other_versions = [], []
    for dependency in package.requires:
        version = versions.get(dependency.name)
        if dependency.name not in versions and not is_partial:
            absent.append(str(dependency))
        elif version and not SpecifierSet(dependency.specifier).contains(version, prereleases=True):
            other_versions.append((str(dependency), str(version)))
    if not absent and not other_versions:
        return None
    kind = UnmetRequirements if is_named or has_gpu_sign(package) else UnmetOnTheSide
    return kind(package=package.name, absent=tuple(absent), other_versions=tuple(other_versions), is_named=is_named)
