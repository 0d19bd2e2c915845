"""What was read from a package's native libraries. It does not depend on any machine."""

from dataclasses import dataclass

from gpucheck.model.gpu_code import CodeGroup

MINOR_SHARE = 10  # A library under a tenth the size of another is no rival to it as the main one.


@dataclass(frozen=True, slots=True, kw_only=True)
class Library:
    """One native library, as far as it was read."""

    path: str
    size: int
    complete: bool = False  # read to its end, not sampled or skipped
    linked: bool = False  # its table of needed libraries was reached
    soname: str | None = None
    needed: tuple[str, ...] = ()
    search_paths: tuple[str, ...] = ()
    on_run_path: tuple[str, ...] = ()  # needed libraries that an installed one finds by itself
    symbol_versions: tuple[str, ...] = ()
    is_module: bool = False  # Python can import it
    torch_abi: str | None = None  # "new" or "old", where it calls into torch
    code: tuple[CodeGroup, ...] = ()
    toolkit: str | None = None  # the CUDA release that compiled its cubins
    damage: str | None = None

    @property
    def basename(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """Every native library in a package, read or not."""

    libraries: tuple[Library, ...] = ()
    inspected: bool = True  # False where only the listing was read

    @property
    def provides(self) -> frozenset[str]:
        names = {library.basename for library in self.libraries}
        return frozenset(names | {library.soname for library in self.libraries if library.soname})
