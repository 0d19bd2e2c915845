"""Works out, from what a package's process holds, what would stop each of its parts from loading."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from gpucheck.data import libraries
from gpucheck.graph import Gathered, Subset
from gpucheck.loader.layout import Layout, Located
from gpucheck.loader.preloading import OwnPreloads, TorchPreloads
from gpucheck.loader.process import Link, Loaded, targets_in
from gpucheck.loader.roles import family_of, is_named_as_core
from gpucheck.loader.startup import Startup, module_of
from gpucheck.loader.symbols import are_torchs_exports_known
from gpucheck.loader.unread import Unread
from gpucheck.model.loading import Absent, Loading, Part
from gpucheck.model.need import SharedLibrary, Use
from gpucheck.model.package import Package, torch_in
from gpucheck.model.symbols import is_torch_symbol
from gpucheck.values import Soname


class Surroundings(NamedTuple):
    """What is the same for every package of an environment."""

    layout: Layout
    unread: Unread
    torch_preloads: TorchPreloads | None


class Faults:
    """The faults of one package. `startup` reads its Python code, which only a fault makes worth doing."""

    def __init__(self, package: Package, loaded: Loaded, around: Surroundings, startup: Callable[[], Startup]) -> None:
        self._package = package
        self._loaded = loaded
        self._layout, self._unread, self._torch_preloads = around
        self._startup = startup

    def of(self, parts: Mapping[Located, Part]) -> Loading:
        """Return the parts, each with the faults of all that it loads, and those that stand for what it opens."""
        links, targets = self._loaded.links, targets_in(self._loaded.links)
        absent = Gathered(targets, {located: found for located in links if (found := self._absent_from(located))})
        # ld.so binds the deepest library first.
        deepest_first = (located for located in reversed(list(links)) if located in self._loaded.undefined)
        undefined = Gathered(targets, {located: self._loaded.undefined[located] for located in deepest_first})
        of_driver = Gathered(targets, {one: [one] for one in links if any(map(_is_to_driver, links[one]))})
        linked = [
            part._replace(
                absent=absent.below(one), undefined=undefined.below(one), needs_driver=bool(of_driver.below(one))
            )
            for one, part in parts.items()
        ]
        return Loading(
            parts=(*map(self._as_python_uses_it, linked), *self._opened_by_name()),
            absent=Subset(absent.items),
            undefined=Subset(undefined.items),
            calls_torch=self._calls_torch(),
            are_torchs_exports_known=are_torchs_exports_known(torch_in(self._layout.packages)),
        )

    def _absent_from(self, located: Located) -> list[Absent]:
        """The libraries that one library needs, and does not find."""
        if located.package is None:
            return []
        unresolved = (link for link in self._loaded.links[located] if link.target is None or link.is_stranded)
        return list(dict.fromkeys(filter(None, (self._absent(link, located) for link in unresolved))))

    def _absent(self, link: Link, needed_by: Located) -> Absent | None:
        soname, path = Soname.parse(link.name), needed_by.holder.path
        if libraries.belongs(link.name, "driver"):
            return None
        if link.target is None:
            return self._not_installed(soname, path, needed_by)
        if self._is_brought_in(link.name, link.target, needed_by):
            return None
        is_doubtful = not self._startup().is_complete or self._own_preloads.names(link.target)
        return self._stranded(soname, path, link.target)._replace(is_doubtful=is_doubtful)

    def _stranded(self, soname: Soname, evidence: str, copy: Located) -> Absent:
        is_loaded_by_torch = bool(self._torch_preloads and self._torch_preloads.library(soname.name))
        return Absent(soname, evidence, copy.holder, is_loaded_by_torch=is_loaded_by_torch)

    def _not_installed(self, soname: Soname, evidence: str, needed_by: Located | None = None) -> Absent | None:
        if soname.name in self._layout.machine.libraries_of_torch:
            is_found = self._loaded.with_torch or self._finds_wheels
            return None if is_found else Absent(soname, evidence, is_doubtful=True)
        if self._unread.surely_holds(soname, self._package):
            return None
        run_path = needed_by.library.search_paths if needed_by and not self._layout.sees_system else ()
        is_doubtful = _may_be_on(run_path, soname) or self._unread.may_hold(soname, self._package)
        return Absent(soname, evidence, is_doubtful=is_doubtful)

    def _is_brought_in(self, name: str, stranded: Located, needed_by: Located) -> bool:
        if self._layout.machine.platform.os == "windows" or name in self._loaded.found:
            return True  # On Windows, packages add their folders to the search themselves.
        if needed_by.library.imports is None or self._package.name == "torch":
            return True  # Too little of it was read to say; and torch has a search of its own.
        return self._own_preloads.may_include(stranded)

    @cached_property
    def _own_preloads(self) -> OwnPreloads:
        return OwnPreloads(self._package, self._startup(), self._layout)

    def _as_python_uses_it(self, part: Part) -> Part:
        """Return a part with what the package's source shows: whether the import depends on it, or only tries it."""
        if not (part.absent or part.undefined) or self._package.name == "torch":
            return part
        startup = self._startup()
        if not part.absent and "setdlopenflags" in startup.loader_code and "rtld_lazy" in startup.loader_code:
            return part._replace(is_tried=True)  # A function is then looked up only if it is called.
        if module_of(part.path) in startup.required:
            return part._replace(use=Use.ALWAYS, family=part.path, alternative=None)
        return part._replace(is_tried=module_of(part.path) in startup.tried or self._is_never_opened(part))

    def _is_never_opened(self, part: Part) -> bool:
        """Whether it is a plain library that the package's first files do not mention, such as a debugger's helper."""
        library, startup = self._layout.of_package(self._package, part.path).library, self._startup()
        if library.is_module or is_named_as_core(library) or self._loaded.with_torch or not startup.imports:
            return False
        return family_of(library.basename).partition(".")[0].removeprefix("lib") not in startup.loader_code

    @property
    def _finds_wheels(self) -> bool:
        return self._package.known is not None and self._package.known.finds_wheels

    def _opened_by_name(self) -> Iterator[Part]:
        for need, link in self._loaded.opened:
            absent = self._absent_when_opened(need, link)
            found = [absent._replace(is_doubtful=absent.is_doubtful or not need.is_certain)] if absent else []
            yield Part(need.soname.name, need.use, need.soname.name, absent=Subset(found), is_opened_by_name=True)

    def _absent_when_opened(self, need: SharedLibrary, link: Link) -> Absent | None:
        if link.target is None:
            return self._not_installed(need.soname, need.evidence)
        if link.is_stranded and not self._finds_wheels and self._layout.machine.platform.os == "linux":
            return self._stranded(need.soname, need.evidence, link.target)
        return None

    def _calls_torch(self) -> bool:
        if not self._loaded.with_torch or self._package.name == "torch":
            return False
        own = (located.library for located in self._loaded.links if located.package is self._package)
        return any(is_torch_symbol(symbol.name) for library in own for symbol in library.imports or ())


def _is_to_driver(link: Link) -> bool:
    return link.target is None and libraries.belongs(link.name, "driver")


def _may_be_on(run_path: Sequence[str], soname: Soname) -> bool:
    """A machine file does not list what absolute run paths lead to. Most are left from a build, and lead nowhere."""
    is_common = libraries.is_recorded(soname.name) or libraries.system_package(soname)
    return any(folder.startswith("/usr/local/cuda" if is_common else "/") for folder in run_path)
