"""Loads the packages of one environment, each as if in a process of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from gpucheck.loader.faults import Faults, Surroundings
from gpucheck.loader.layout import Layout, Located
from gpucheck.loader.preloading import TorchPreloads
from gpucheck.loader.process import Link, Loaded, Process
from gpucheck.loader.roles import Roles, family_of
from gpucheck.loader.sharing import SharedProcess
from gpucheck.loader.startup import Startup
from gpucheck.loader.symbols import SymbolSearch
from gpucheck.loader.unread import Unread
from gpucheck.model.loading import Loading, Part
from gpucheck.model.need import SharedLibrary, Source, Use, of_kind
from gpucheck.model.package import Package, torch_in

ReadStartup = Callable[[Package], Startup | None]
Alternatives = Mapping[str | None, Roles]  # a package's libraries by their alternative; None has the common ones


class Simulation:
    """Works out what would become of the libraries of packages in one environment."""

    def __init__(self, layout: Layout, read_startup: ReadStartup) -> None:
        torch = torch_in(layout.packages)
        self._layout = layout
        self._read_startup = read_startup
        self._torch_preloads = TorchPreloads(torch, layout) if torch else None
        self._around = Surroundings(layout, Unread(layout), self._torch_preloads)
        self._symbols = SymbolSearch(layout, torch)

    def loadings(self, packages: Sequence[tuple[Package, Alternatives]]) -> list[Loading]:
        with_parts = [(package, dict(self._parts(package, alternatives))) for package, alternatives in packages]
        shared = self._shared_processes(with_parts)
        return [self._loading(package, parts, shared.get(_sharing_group(package))) for package, parts in with_parts]

    def _parts(self, package: Package, alternatives: Alternatives) -> Iterator[tuple[Located, Part]]:
        """The libraries that are loaded on their own, as yet without faults."""
        for label, roles in alternatives.items():
            for library in (*roles.entry_points, *filter(None, [roles.gpu_part])):
                if library.cpu not in (None, self._layout.machine.platform.arch):
                    continue  # Some wheels hold a build for each CPU.
                use = roles.use_of(library)
                if label and use is Use.ALWAYS:  # Whichever alternative is loaded, it is loaded for the GPU.
                    use = Use.ON_GPU
                located = self._layout.of_package(package, library.path)
                yield located, Part(library.path, use, family_of(library.path), label, is_read=located.library.linked)

    def _shared_processes(
        self, packages: Sequence[tuple[Package, Mapping[Located, Part]]]
    ) -> dict[str | None, SharedProcess]:
        groups = defaultdict(list)
        for package, parts in packages:
            groups[_sharing_group(package)].append((package, _in_order_of_loading(parts)))
        return {
            group: SharedProcess(Process(members[0][0], self._layout), [parts for _, parts in members], self._symbols)
            for group, members in groups.items()
            if group and len(members) > 1
        }

    def _loading(self, package: Package, parts: Mapping[Located, Part], shared: SharedProcess | None) -> Loading:
        startup = cache(lambda: self._read_startup(package) or Startup(is_complete=False))
        starts = _in_order_of_loading(parts)
        loaded = shared.loaded(starts) if shared else None
        return Faults(package, loaded or self._load_alone(package, starts, startup), self._around, startup).of(parts)

    def _load_alone(self, package: Package, starts: Sequence[Located], startup: Callable[[], Startup]) -> Loaded:
        with_torch = imports_torch(package)
        process, opened = self._process(package, starts, with_torch=with_torch)
        links = (link for links in (*process.links.values(), opened) for link in links)
        # Its Python code may import torch, though neither its metadata nor its libraries say so.
        may_lack_torch = self._torch_preloads and not with_torch and any(link.is_stranded for link in links)
        if may_lack_torch and "torch" in startup().imports:
            with_torch = True
            process, opened = self._process(package, starts, with_torch=with_torch)
        undefined = self._symbols.undefined(process.links, process.shadowed)
        by_need = tuple(zip(_opened_by_name(package), opened, strict=True))
        return Loaded(process.links, undefined, process.found, by_need, with_torch)

    def _process(self, package: Package, starts: Sequence[Located], *, with_torch: bool) -> tuple[Process, list[Link]]:
        """A process that has loaded the package, and where each library that it opens by name has led."""
        process = Process(package, self._layout, self._torch_preloads if with_torch else None)
        process.load(starts)
        return process, [_open(need, process) for need in _opened_by_name(package)]


def imports_torch(package: Package) -> bool:
    """Whether torch is loaded by the time that the package's libraries are. An extension's users import it first."""
    return "torch" in (package.name, package.extends) or package.depends_on("torch") or package.links_torch


def _sharing_group(package: Package) -> str | None:
    """Packages of one group look for libraries in the same way. None is for those with a way of their own."""
    if imports_torch(package) or _opened_by_name(package):
        return None
    return "on disk" if package.root else "in a wheel"


def _in_order_of_loading(parts: Mapping[Located, Part]) -> list[Located]:
    """torch loads `libtorch_global_deps` first, so that the rest finds NVIDIA's libraries already there."""
    return sorted(parts, key=lambda located: "global_deps" not in located.path)


def _opened_by_name(package: Package) -> list[SharedLibrary]:
    """The libraries that its code opens, by our table or its metadata."""
    return [need for need in of_kind(package.needs, SharedLibrary) if need.source is not Source.BINARY]


def _open(need: SharedLibrary, process: Process) -> Link:
    """Those that ask `ctypes.util.find_library` also take a file without a version, as conda has some."""
    link = process.open(need.soname.name)
    if link.target is None and need.use is Use.ALWAYS:
        return process.open(f"{need.soname.name.partition('.so.')[0]}.so")
    return link
