"""Follows the needed libraries of one package, in the order in which ld.so looks for them."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from gpucheck.data import libraries
from gpucheck.loader.layout import Layout, Located
from gpucheck.loader.preloading import TorchPreloads
from gpucheck.model.loading import Undefined
from gpucheck.model.need import SharedLibrary
from gpucheck.model.package import Package

_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


class Link(NamedTuple):
    """A needed name, and the library that it leads to; None if nothing that was read has that name."""

    name: str
    target: Located | None
    is_stranded: bool = False  # The target is installed, but off every path. Only a preload would bring it in.


Links = Mapping[Located, Sequence[Link]]  # in the order of loading


class Loaded(NamedTuple):
    """What a process holds once it has loaded one package."""

    links: Links
    undefined: Mapping[Located, Sequence[Undefined]]
    found: Container[str] = ()  # the names that some part finds, after which every other part has them too
    opened: Sequence[tuple[SharedLibrary, Link]] = ()  # what the package's code opens by name
    with_torch: bool = False  # torch was imported first


def targets_in(links: Links) -> Callable[[Located], list[Located]]:
    """Return the function from a library to those that it links."""
    return lambda located: [link.target for link in links[located] if link.target]


class _Rpath:
    """The folders of one library's RPATH, followed by those that it inherits from the libraries that loaded it."""

    def __init__(self, folders: tuple[str, ...] = (), inherited: "_Rpath | None" = None) -> None:
        self._folders = folders
        self._inherited = inherited
        self._answers: dict[str, Located | None] = {}  # They spare each link of a chain the way back to its head.

    def behind(self, folders: tuple[str, ...]) -> "_Rpath":
        return self if folders in ((), self._folders) else _Rpath(folders, self)

    def find(self, name: str, find_in: Callable[[str, Iterable[str]], Located | None]) -> Located | None:
        found = None
        rpath: _Rpath | None = self
        while rpath and not found:
            if name in rpath._answers:
                found = rpath._answers[name]
                break
            found, rpath = find_in(name, rpath._folders), rpath._inherited
        self._answers[name] = found
        return found


class Process:
    """The libraries that a process would hold, once it has loaded every part of one package.

    A stranded library is followed like any other, since the package's Python code may turn out to preload it.
    """

    def __init__(self, package: Package, layout: Layout, torch: TorchPreloads | None = None) -> None:
        """With `torch`, the process has imported torch first; or the package is torch, which falls back on that."""
        self.links: dict[Located, list[Link]] = {}
        self.found: dict[str, Located] = {}
        self.shadowed: set[Located] = set()  # passed over, because another of their name comes first
        self._package = package
        self._layout = layout
        self._torch = torch
        self._find_in = partial(layout.find, on_disk=layout.sees_system or bool(package.root))

    def load(self, starts: Iterable[Located]) -> None:
        for start in starts:
            self._load(start)

    def open(self, name: str) -> Link:
        """Look for a name that is opened by code whose run path is not known."""
        return self._link(name, None, _Rpath())

    def unsettled(self) -> set[Located]:
        """Return the libraries whose links could lead elsewhere if other libraries, or fewer, had been loaded."""
        folders = {folder for one in self.links for folder in _folders(one.library.search_paths, one.folder)}
        sonames = {located.library.soname for located in self.links if located.package}

        @cache
        def may_come_from_another(name: str) -> bool:
            return bool(name in sonames or self._layout.named(name) or self._find_in(name, folders))

        def is_settled(name: str, needed_by: Located) -> bool:
            own_path = _folders(needed_by.library.search_paths, needed_by.folder)
            if "/" in name or self._on_library_path(name):
                return False
            return bool(self._find_in(name, own_path)) or not may_come_from_another(name)

        return {one for one, links in self.links.items() if not all(is_settled(link.name, one) for link in links)}

    def _load(self, start: Located) -> None:
        """Breadth first, as ld.so goes. An RPATH serves all that is loaded below it, and a RUNPATH does not."""
        pending = deque([(start, _Rpath())])
        self.found.setdefault(start.library.soname or start.library.basename, start)
        while pending:
            located, inherited = pending.popleft()
            if located in self.links:
                continue
            rpath = inherited.behind(_folders(located.library.rpath, located.folder))
            names = (name for name in located.library.needed if not libraries.is_always_there(name))
            self.links[located] = [self._link(name, located, rpath) for name in names]
            pending += ((link.target, rpath) for link in self.links[located] if link.target)

    def _link(self, name: str, needed_by: Located | None, rpath: _Rpath) -> Link:
        if target := self._search(name, needed_by, rpath):
            self.found.setdefault(name, target)
            return Link(name, target)
        copies = sorted(self._layout.named(name), key=lambda copy: copy.package is not self._package)
        return Link(name, copies[0], is_stranded=True) if copies else Link(name, None)

    def _search(self, name: str, needed_by: Located | None, rpath: _Rpath) -> Located | None:
        preloaded = self._torch.library(name) if self._torch else None
        if preloaded and self._torch and self._torch.package is not self._package:
            return preloaded
        return self._on_paths(name, needed_by, rpath) or self.found.get(name) or self._on_system(name) or preloaded

    def _on_paths(self, name: str, needed_by: Located | None, rpath: _Rpath) -> Located | None:
        """RPATH, which a RUNPATH switches off; then LD_LIBRARY_PATH; then RUNPATH."""
        runpath = _folders(needed_by.library.runpath, needed_by.folder) if needed_by else ()
        if needed_by and "/" in name:
            folder, _, file = name.rpartition("/")
            return self._find_in(file, _folders((folder,), needed_by.folder))
        if not runpath and (by_rpath := rpath.find(name, self._find_in)):
            return by_rpath
        by_runpath = self._find_in(name, runpath)
        by_variable = self._on_library_path(name)
        if by_variable is None or name in self.found:
            return by_runpath
        if by_runpath and by_runpath is not by_variable:
            self.shadowed.add(by_runpath)
        return by_variable

    def _on_library_path(self, name: str) -> Located | None:
        return self._layout.find(name, self._layout.machine.library_path, on_disk=True)

    def _on_system(self, name: str) -> Located | None:
        """A conda environment's own `lib` comes first, since its Python has a run path to it. A venv's has none."""
        layout = self._layout
        system_folder = layout.machine.library_folders.get(name)
        folders = filter(None, (f"{layout.place.prefix}/lib" if layout.is_conda else None, system_folder))
        # The driver's libraries are large, and its rules do not go by them.
        return layout.find(name, folders, on_disk=layout.sees_system and not libraries.belongs(name, "driver"))


@lru_cache(maxsize=4096)
def _folders(run_path: tuple[str, ...], origin: str) -> tuple[str, ...]:
    """A relative entry would depend on the working folder, and is left out."""
    expanded = (_ORIGIN.sub(lambda _: origin, entry) for entry in run_path)
    return tuple(dict.fromkeys(posixpath.normpath(folder) for folder in expanded if folder.startswith("/")))
