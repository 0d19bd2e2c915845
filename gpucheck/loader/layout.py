"""The native libraries of an environment by the paths that they would have, and the system's beside them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from gpucheck.model.binary import Library
from gpucheck.model.loading import Holder
from gpucheck.model.machine import Machine, Place
from gpucheck.model.package import Package, by_name, dependency_graph

_UNDER_PREFIX = re.compile(r"[^/]+\.data/data/")


@dataclass(frozen=True, eq=False)
class Located:
    """A library at its absolute path. There is one for each path, so they compare by identity."""

    path: str
    library: Library
    package: Package | None  # None for the system's

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def holder(self) -> Holder:
        return Holder(self.library.path, self.package.name) if self.package else Holder(self.path, None)


class Layout:
    """Every library that the loader could come upon. Where two packages write one file, the later one wins."""

    def __init__(
        self,
        packages: Sequence[Package],
        removed: Iterable[Package],
        place: Place,
        machine: Machine,
        read_from_disk: Callable[[str], Library | None],
    ) -> None:
        """`removed` are the installed packages that the install replaces, whose files are still on the disk."""
        self.packages = by_name(packages)
        self.dependencies = dependency_graph(self.packages)
        self.is_conda = any(package.ecosystem == "conda" for package in packages)
        self.place = place
        self.machine = machine
        self._files = {
            path: Located(path, library, package)
            for package in _in_order_of_install(packages)
            for library in (package.contents.libraries if package.contents else ())
            for path in [self.path_of(package, library.path)]
        }
        self._by_name: dict[str, list[Located]] = defaultdict(list)
        for located in self._files.values():
            self._by_name[self._key(located.library.basename)].append(located)
        self._gone = {self.path_of(package, path) for package in removed for path in package.files}
        self._listing = cache(_names_in)
        self._outside = cache(lambda path: (found := read_from_disk(path)) and Located(path, found, None))

    @property
    def sees_system(self) -> bool:
        """Whether the machine is this host, so that its own libraries can be read."""
        return bool(self.machine.library_folders)

    def path_of(self, package: Package, path: str) -> str:
        if under_prefix := _UNDER_PREFIX.match(path):
            return posixpath.join(self.place.prefix, path[under_prefix.end() :])
        return posixpath.normpath(posixpath.join(package.root or self.place.site, path))

    def of_package(self, package: Package, path: str) -> Located:
        """What lies at the path of one of a package's libraries, which another package may have overwritten."""
        return self._files[self.path_of(package, path)]

    def named(self, name: str) -> Sequence[Located]:
        """The environment's libraries of this name, wherever they lie."""
        return self._by_name.get(self._key(name), ())

    def everything(self) -> Iterable[Located]:
        return self._files.values()

    def find(self, name: str, folders: Iterable[str], *, on_disk: bool) -> Located | None:
        """The first library of this name in the folders. With `on_disk`, files that no package owns count too."""
        for folder in folders:
            path = f"{folder}/{name}"
            if path in self._files:
                return self._files[path]
            if on_disk and name in self._listing(folder) and path not in self._gone:
                if found := self._outside(path):
                    return found
        return None

    def _key(self, name: str) -> str:
        return name.lower() if self.machine.platform.os == "windows" else name


def _names_in(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))  # noqa: PTH208
    except (OSError, ValueError):
        return frozenset()


def _in_order_of_install(packages: Sequence[Package]) -> list[Package]:
    """What is installed, then the rest in pip's order: from the leaves up, and within a level from z to a."""
    fresh = {package.name: package for package in packages if not package.installed}
    levels = _levels(fresh)
    from_z_to_a = sorted(fresh.values(), key=lambda package: package.name, reverse=True)
    # Of two installed packages that list one file, the one whose file was overwritten comes first.
    installed = sorted((p for p in packages if p.installed), key=lambda package: not package.overwritten)
    return installed + sorted(from_z_to_a, key=lambda one: (one.written_at, levels.get(one.name, len(fresh))))


def _levels(packages: Mapping[str, Package]) -> dict[str, int]:
    """How far each package is above the leaves. Those in or above a cycle are left out."""
    waiting = {
        name: {d.name for d in package.requires} & packages.keys() - {name} for name, package in packages.items()
    }
    dependents = defaultdict(list)
    for name, dependencies in waiting.items():
        for dependency in dependencies:
            dependents[dependency].append(name)
    ready = [name for name, dependencies in waiting.items() if not dependencies]
    levels = dict.fromkeys(ready, 0)
    for name in ready:  # It grows as the walk goes on.
        for dependent in dependents[name]:
            waiting[dependent].discard(name)
            if not waiting[dependent]:
                levels[dependent] = levels[name] + 1
                ready.append(dependent)
    return levels
