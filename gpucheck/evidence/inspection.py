"""Decides which packages' binaries are worth reading, and reads them within the run's allowance."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Any, Protocol

from gpucheck.binary import naming, records
from gpucheck.binary.store import Store
from gpucheck.data import packages as known_packages
from gpucheck.errors import FetchError, Unreadable
from gpucheck.evidence.declared import declared_needs
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.binary import Contents
from gpucheck.model.need import Backend, Runtime
from gpucheck.model.package import Package
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.binaries import AllowanceSpent, BinariesOffline, BinariesOutOfReach
from gpucheck.model.request import Depth
from gpucheck.tasks import Memo, parallel

WHEEL_ALLOWANCE = 32 * 10**6
RUN_ALLOWANCE = 128 * 10**6
_FOR_METADATA = 500_000  # of a wheel's allowance: its page, its tail and its metadata
_GPU_DEPENDENCY = re.compile(r"torch|cupy.*|jaxlib|tensorflow|tensorrt.*")
Advance = Callable[[int], None]


class Progress(Protocol):
    def __call__(self, total: int) -> AbstractContextManager[Advance]: ...


def no_progress(total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda size: None)


def has_gpu_sign(package: Package) -> bool:
    """In its name, version, classifiers or dependencies."""
    if any(not isinstance(need, Backend) or need.runtime is not Runtime.CPU for need in declared_needs(package)):
        return True
    if known := known_packages.known(package.name, package.ecosystem):
        return not (known.plugins or known.often_helper)
    names = (dependency.name for dependency in package.requires)
    return any(_GPU_DEPENDENCY.fullmatch(name) or known_packages.is_runtime(name) for name in names) or any(
        classifier.startswith("Environment :: GPU") for classifier in package.classifiers
    )


class Inspector:
    def __init__(self, store: Store, depth: Depth, progress: Progress = no_progress) -> None:
        self._store = store
        self.depth = depth
        self._progress = progress
        self._on_disk: Memo[Contents] = Memo()

    def inspect(self, packages: Sequence[Package]) -> tuple[list[Package], list[Problem]]:
        """The packages with their contents, and problems for those that could not be read."""
        if self.depth == "never":
            return list(packages), []
        problems: list[Problem] = []
        candidates = sorted(filter(self._is_candidate, packages), key=lambda p: (not p.requested, len(p.chain)))
        costs = parallel(lambda package: self._cost(package, problems), candidates)
        # Shared out before reading, and whatever the cache holds, so that every run reads the same.
        chosen, left = [], RUN_ALLOWANCE
        for package, cost in zip(candidates, costs, strict=True):
            if cost is None:
                continue
            if self._allowance(package) is not None:
                cost = min(cost + _FOR_METADATA // 4, WHEEL_ALLOWANCE)
                if cost > left:
                    problems.append(AllowanceSpent(package=package.name, allowance=RUN_ALLOWANCE))
                    continue
                left -= cost
            chosen.append((package, cost))
        is_full = self.depth == "full"
        with (self._progress if is_full else no_progress)(sum(cost for _, cost in chosen)) as advance:
            read = parallel(lambda pair: self._read(pair[0], advance, problems), chosen, width=1 if is_full else 4)
        contents = {id(package): found for (package, _), found in zip(chosen, read, strict=True) if found}
        problems.sort(key=lambda problem: problem.package or "")
        return [replace(p, contents=contents[id(p)]) if id(p) in contents else p for p in packages], problems

    def listed(self, package: Package) -> Package:
        """With the names of its libraries, for a package that may supply another's."""
        if package.contents is None and package.artifact and _is_platform_zip(package.artifact):
            with suppress(FetchError):
                return replace(package, contents=records.from_json(self._listing(package.artifact)["contents"]))
        return package

    def _is_candidate(self, package: Package) -> bool:
        artifact = package.artifact
        if package.installed or artifact is None:
            return bool(package.files)
        is_runtime = known_packages.is_runtime(package.name, package.ecosystem)
        is_named_file = artifact.is_local and package.requested
        if artifact.name.kind is Kind.CONDA:
            return not is_runtime and (is_named_file or (self.depth == "full" and has_gpu_sign(package)))
        if not package.fits and not is_named_file:
            return False
        if artifact.name.kind in (Kind.WHEEL, Kind.EGG) and is_named_file:
            return True
        if not _is_platform_zip(artifact):
            return False
        return self.depth == "full" or (not is_runtime and (package.requested or self._is_suspect(package)))

    def _is_suspect(self, package: Package) -> bool:
        platforms = package.artifact.name.platforms if package.artifact else ()
        return all(platform.startswith("linux_") for platform in platforms) or has_gpu_sign(package)

    def _cost(self, package: Package, problems: list[Problem]) -> int | None:
        """The bytes of reading it all, or None if it is not to be read."""
        artifact = package.artifact
        if artifact is None or package.installed or artifact.name.kind is Kind.CONDA:
            return 0
        is_wanted = self.depth == "full" or self._is_suspect(package)
        try:
            listing = self._listing(artifact)
        except FetchError as error:
            if is_wanted or isinstance(error, Unreadable):
                problems.append(self._failure(package, error))
            return None
        is_named_file = artifact.is_local and package.requested
        return int(listing["cost"]) if is_wanted or is_named_file or listing["gpu_sign"] else None

    def _listing(self, artifact: Artifact) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            from gpucheck.binary import wheel

            archive = self._store.zip(artifact)
            return {
                "contents": records.to_json(wheel.listing(archive)),
                "cost": wheel.cost(archive),
                "gpu_sign": any(naming.shows_gpu_code(member.path) for member in archive.members),
            }

        return self._store.remembered("listings", artifact, work)

    def _allowance(self, package: Package) -> int | None:
        is_free = package.installed or package.artifact is None or package.artifact.is_local
        return None if is_free or self.depth == "full" else WHEEL_ALLOWANCE - _FOR_METADATA

    def _read(self, package: Package, advance: Advance, problems: list[Problem]) -> Contents | None:
        artifact, allowance = package.artifact, self._allowance(package)
        if artifact is None or package.installed:
            return self._on_disk.get((package.name, package.root), lambda: self._read_installed(package))

        def work() -> dict[str, Any]:
            from gpucheck.binary import conda_package, wheel

            if artifact.name.kind is Kind.CONDA:
                return records.to_json(conda_package.read(self._store.file(artifact)))
            return records.to_json(wheel.read(self._store.zip(artifact), allowance, advance))

        try:
            return records.from_json(self._store.remembered("samples" if allowance else "binaries", artifact, work))
        except FetchError as error:
            problems.append(self._failure(package, error))
            return None

    def _read_installed(self, package: Package) -> Contents:
        from gpucheck.binary import installed

        return installed.read(
            package.root,
            package.files,
            is_runtime=known_packages.is_runtime(package.name, package.ecosystem),
            with_dlls=has_gpu_sign(package),
            cache=self._store.client.cache,
        )

    def _failure(self, package: Package, error: FetchError) -> Problem:
        if isinstance(error, Unreadable):
            return FetchFailed.of(error, package.name)
        is_local = package.artifact is not None and package.artifact.is_local
        if self._store.client.settings.offline and not is_local:
            return BinariesOffline(package=package.name)
        local_file = error.place if is_local else None
        return BinariesOutOfReach(package=package.name, reason=error.reason, local_file=local_file)


def _is_platform_zip(artifact: Artifact) -> bool:
    """Mach-O is not read, and no macOS wheel holds CUDA or HIP code."""
    name = artifact.name
    return name.kind in (Kind.WHEEL, Kind.EGG) and any("linux" in p or p.startswith("win") for p in name.platforms)
