"""What is in a process before a package's library is loaded. No wheel is on the loader's path by itself."""

from packaging.specifiers import SpecifierSet

from gpucheck.data import libraries
from gpucheck.graph import merged
from gpucheck.loader.layout import Layout, Located
from gpucheck.loader.startup import Startup
from gpucheck.model.need import Runtime, backend
from gpucheck.model.package import Package, reachable
from gpucheck.values import Soname

_FINDERS_OF_NVIDIA_WHEELS = {"nvidia", "cuda"}  # the wheels' own namespace, and that of cuda.pathfinder
_WAYS_TO_LIST_A_FOLDER = {"glob", "rglob", "iglob", "listdir", "iterdir", "scandir", "walk"}


class TorchPreloads:
    """The libraries that `import torch` loads: its own, and most of NVIDIA's wheels for its CUDA."""

    def __init__(self, torch: Package, layout: Layout) -> None:
        self.package = torch
        self._layout = layout
        self._built_for = backend(torch.needs)
        self._required = reachable(torch.name, layout.packages)
        lazy = torch.known.lazy_libraries if torch.known and torch.ecosystem == "pypi" else ""
        self._is_lazy = bool(lazy and torch.release) and str(torch.release) in SpecifierSet(lazy)

    def library(self, name: str) -> Located | None:
        copies = self._layout.named(name)
        own = (copy for copy in copies if copy.package and copy.package.name in (self.package.name, "libtorch"))
        return next(own, None) or next((copy for copy in copies if self._takes(name, copy.package)), None)

    def _takes(self, name: str, wheel: Package | None) -> bool:
        """It loads from the wheels that it requires, and failing that looks in any wheel for its CUDA."""
        if wheel is None or not wheel.is_runtime or libraries.belongs(name, "cudnn_parts"):
            return False
        if self._is_lazy and libraries.belongs(name, "torch_loads_late"):
            return False
        if wheel.name in self._required:
            return True
        own, theirs = self._built_for, backend(wheel.needs)
        is_same_cuda = own is None or (
            own.runtime is Runtime.CUDA and (theirs is None or own.can_share_a_process_with(theirs))
        )
        return is_same_cuda and libraries.belongs(name, "torch_preloads")


class OwnPreloads:
    """What a package's Python code may bring in, of the libraries that are off the loader's paths."""

    def __init__(self, package: Package, startup: Startup, layout: Layout) -> None:
        self._package = package
        self._loader_code = startup.loader_code
        self._imports = startup.imports - {"torch"}  # What torch brings in is known.
        found = package.contents.libraries if package.contents else ()
        self._only_holds_libraries = not startup.loader_code and not any(library.is_module for library in found)
        required = (layout.packages[name] for name in reachable(package.name, layout.packages) & layout.packages.keys())
        imported = (one.name for one in required if not self._imports.isdisjoint(_top_level_modules(one)))
        self._loaded_by_imports = set(merged(map(layout.dependencies.below, imported)))

    def may_include(self, stranded: Located) -> bool:
        """Whether the code shows any sign of bringing in this library."""
        holder = stranded.package
        if holder is None or self._imports_a_user_of(holder, stranded):
            return True
        if self._only_holds_libraries and self._package.depends_on(holder.name):
            return True  # Another package loads them, and sees to the order.
        signs = {*_WAYS_TO_LIST_A_FOLDER, "ld_library_path"}
        if holder.name != self._package.name:
            signs.add(stranded.library.path.partition("/")[0].lower())
        # Code that names a vendor's library and not its folder may only ask the system for it, as onnxruntime does.
        is_in_vendors_wheel = holder.is_runtime and holder.name != self._package.name
        return any(sign in self._loader_code for sign in signs) or (self.names(stranded) and not is_in_vendors_wheel)

    def names(self, stranded: Located) -> bool:
        """Whether the code that opens libraries has this one's name."""
        return Soname.parse(stranded.library.basename).stem.removeprefix("lib") in self._loader_code

    def _imports_a_user_of(self, holder: Package, stranded: Located) -> bool:
        """Whether it imports a module that may load the library: its holder's, or that of a package that uses that."""
        if holder.is_runtime and self._imports & _FINDERS_OF_NVIDIA_WHEELS:
            return True
        module = stranded.library.path.partition("/")[0].partition(".")[0]
        return holder.name in self._loaded_by_imports or (holder.name != self._package.name and module in self._imports)


def _top_level_modules(package: Package) -> set[str]:
    """As far as its name and its libraries show them: `libcudf` for libcudf-cu12."""
    paths = [library.path for library in package.contents.libraries] if package.contents else package.files
    return {package.name.replace("-", "_"), package.name.partition("-")[0], *(path.partition("/")[0] for path in paths)}
