"""What may be in the packages whose files were not listed, and in dependencies that were left out."""

from functools import cache

from gpucheck.data import libraries
from gpucheck.loader.layout import Layout
from gpucheck.model.package import Package, torch_in
from gpucheck.model.suppliers import as_pin, supplies
from gpucheck.values import Soname


class Unread:
    """The unlisted part of an environment. Unknown is not absent, so it gets the benefit of the doubt."""

    def __init__(self, layout: Layout) -> None:
        self._packages = packages = layout.packages
        self._dependencies = layout.dependencies
        unlisted = [package for package in packages.values() if not package.root and not _has_libraries(package)]
        left_out = [d for package in packages.values() for d in package.requires if d.name not in packages]
        by_name_alone = [*map(as_pin, unlisted), *left_out]
        self._is_supplied = cache(lambda soname: any(supplies(wheel, soname) for wheel in by_name_alone))
        self._has_conda_cuda = any(package.name in ("cuda-version", "cudatoolkit") for package in unlisted)
        with_unknown_files = list(filter(_may_have_libraries, unlisted))
        self._with_unknown_files = layout.dependencies.subset(package.name for package in with_unknown_files)
        self._has_unknown_conda_files = any(package.ecosystem == "conda" for package in with_unknown_files)
        self._in_records = {path.rpartition("/")[2] for p in packages.values() if not p.contents for path in p.files}

    def surely_holds(self, soname: Soname, seeker: Package) -> bool:
        """Whether our tables say that a package of the install holds this library."""
        torch = torch_in(self._packages)
        is_torch_left_out = torch is None and seeker.depends_on("torch")
        if libraries.belongs(soname.name, "torch"):
            return is_torch_left_out or (torch is not None and not _has_libraries(torch))
        if libraries.belongs(soname.name, "cuda", "rocm") and is_torch_left_out:
            return True
        if libraries.belongs(soname.name, "cuda") and self._has_conda_cuda:
            return True
        return soname.name in self._in_records or self._is_supplied(soname)

    def may_hold(self, soname: Soname, seeker: Package) -> bool:
        """Whether an unlisted package might hold a library of which our tables know no wheel."""
        if libraries.belongs(soname.name, "cuda", "rocm"):
            return False
        is_incomplete = any(dependency.name not in self._packages for dependency in seeker.requires)
        if is_incomplete and not libraries.is_recorded(soname.name):
            return True
        if self._has_unknown_conda_files:
            return True  # conda's Python has a run path to the libraries of all its packages.
        return any(name != seeker.name for name in self._dependencies.below(seeker.name) & self._with_unknown_files)


def _has_libraries(package: Package) -> bool:
    return package.contents is not None and bool(package.contents.libraries)


def _may_have_libraries(package: Package) -> bool:
    is_only_listed = package.installed and package.artifact is None
    return is_only_listed or bool(package.contents is None and package.artifact and package.artifact.name.platforms)
