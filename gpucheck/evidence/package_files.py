"""Reads from one package, be it a remote wheel, a local file or installed, and remembers what it has read."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from gpucheck import activity
from gpucheck.binary import records
from gpucheck.binary.store import Store
from gpucheck.evidence.reading_policy import has_gpu_sign
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.binary import Contents, Library
from gpucheck.model.package import Package
from gpucheck.model.platforms import parse_platform
from gpucheck.tasks import Memo, parallel

if TYPE_CHECKING:
    from gpucheck.loader.startup import Startup

Advance = Callable[[int], None]
_SUPPLIER_ALLOWANCE = 8 * 10**6


class Listing(NamedTuple):
    """What a wheel's directory tells."""

    contents: Contents
    cost: int  # the bytes of reading all its libraries
    has_gpu_sign: bool


class Extent(NamedTuple):
    """How much of a wheel to read."""

    allowance: int | None  # bytes; None for all of it
    for_gpu_code: bool = True
    for_numpy: bool = True


class PackageFiles:
    """Its methods for wheels raise FetchError. The readers are imported on first use, which a warm run never makes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._of_files: Memo[Contents] = Memo()  # A fleet's environments and a search's trials read the same wheels.
        self._installed: Memo[Contents] = Memo()
        self._startups: Memo[Startup] = Memo()

    @property
    def is_offline(self) -> bool:
        return self._store.client.settings.offline

    def listing(self, artifact: Artifact) -> Listing:
        def work() -> list[Any]:
            from gpucheck.binary import wheel

            archive = self._store.zip(artifact)
            return [records.to_json(wheel.listing(archive)), wheel.cost(archive), wheel.has_gpu_sign(archive)]

        contents, cost, has_sign = self._store.remembered("listings", artifact, work)
        return Listing(records.from_json(contents), cost, has_sign)

    def contents(self, artifact: Artifact, extent: Extent, advance: Advance) -> Contents:
        def work() -> dict[str, Any]:
            from gpucheck.binary import conda_package, wheel

            activity.announce(f"reading {artifact.name.text}")
            if artifact.name.kind is Kind.CONDA:
                return records.to_json(conda_package.read(self._store.file(artifact)))
            archive, known = self._store.zip(artifact), self._shipped(artifact)
            twins = self._store.twins() if artifact.is_local else None
            found = wheel.read(
                archive,
                extent.allowance,
                advance,
                gpu=extent.for_gpu_code,
                numpy=extent.for_numpy,
                known=known,
                twins=twins,
            )
            return records.to_json(found)

        def record() -> Contents:
            return records.from_json(self._store.remembered("binaries", artifact, work, detail=extent))

        return self._of_files.get((artifact.url, artifact.name.text, extent), record)

    def with_linkage(self, artifact: Artifact, contents: Contents, paths: Collection[str]) -> Contents:
        """The contents of a wheel, with what the libraries at `paths` load, import and export."""

        def work() -> dict[str, Any]:
            from gpucheck.binary import wheel

            found = wheel.read_linkage(self._store.zip(artifact), paths, _SUPPLIER_ALLOWANCE)
            return records.to_json(Contents(libraries=tuple(one for one in found.libraries if one.linked)))

        stored = self._store.remembered("linkage", artifact, work, detail=tuple(sorted(paths)))
        linked = {library.path: library for library in records.from_json(stored).libraries}
        return replace(contents, libraries=tuple(linked.get(one.path, one) for one in contents.libraries))

    def installed(self, package: Package) -> Contents:
        def work() -> Contents:
            from gpucheck.binary import installed

            activity.announce(f"reading the libraries of {package.name}")
            cache, with_dlls = self._store.client.cache, has_gpu_sign(package)
            return installed.read(
                package.root, package.files, cache, is_runtime=package.is_runtime, with_dlls=with_dlls
            )

        return self._installed.get((package.name, package.root), work)

    def system_library(self, path: str) -> Library | None:
        """A library on this host that belongs to no package."""
        from gpucheck.binary import installed

        folder, _, name = path.rpartition("/")
        found = installed.read(folder, [name], self._store.client.cache, is_runtime=True)
        return next((library for library in found.libraries if library.is_library), None)

    def startup(self, package: Package) -> "Startup":
        """What the package's Python code does first, round the libraries that it has."""
        from gpucheck.evidence.installed_startup import installed_startup
        from gpucheck.loader import startup

        paths = [library.path for library in package.contents.libraries] if package.contents else []
        artifact = package.artifact
        if artifact is None:
            key, cache = (package.name, package.root), self._store.client.cache
            return self._startups.get(key, lambda: installed_startup(package.root, paths, cache))

        def work() -> list[Any]:
            return startup.scan(paths, lambda names: self._in_wheel(artifact, names)).to_json()

        return startup.Startup.from_json(self._store.remembered("startups", artifact, work))

    def _in_wheel(self, artifact: Artifact, paths: Collection[str]) -> dict[str, bytes]:
        from gpucheck.binary import wheel
        from gpucheck.loader.startup import MAX_SOURCE_BYTES

        archive, sought = self._store.zip(artifact), set(paths)
        members = {path: m for m in archive.members(r"\.py") if (path := wheel.as_installed(m.path)) in sought}
        members = {
            path: member for path, member in members.items() if max(member.size, member.packed) <= MAX_SOURCE_BYTES
        }
        sources = parallel(lambda member: archive.read(member, MAX_SOURCE_BYTES), members.values())
        return dict(zip(members, sources, strict=True))

    def _shipped(self, artifact: Artifact) -> tuple[Library, ...]:
        """The recorded libraries of a published torch. On PyTorch's own index the same build has a label."""
        name = artifact.name
        platform = parse_platform(min(name.platforms, default=""))
        if name.project != "torch" or name.version is None or platform is None or platform.os != "linux":
            return ()
        from gpucheck.binary import known_torch

        listing = self.listing(artifact).contents
        recorded = (known_torch.libraries(one, platform.arch, listing) for one in (name.version, name.version.public))
        return next(filter(None, recorded), ())
