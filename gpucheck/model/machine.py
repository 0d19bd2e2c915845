"""The machine that a verdict is about. Throughout, None is unknown and an empty tuple is none."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gpucheck.data import cuda, libraries
from gpucheck.frozen import Frozen
from gpucheck.text import dotted
from gpucheck.values import GpuArch, Release, Soname

if TYPE_CHECKING:
    from gpucheck.model.listed import ListedPackage
    from gpucheck.model.toolchain import Toolchain

MACHINE_SCHEMA = 1
Vendor = Literal["nvidia", "amd", "apple", "intel"]
Os = Literal["linux", "macos", "windows", "other"]
OS_NAMES = {"linux": "Linux", "macos": "macOS", "windows": "Windows", "other": "another OS"}
VENDOR_NAMES = {"nvidia": "NVIDIA", "amd": "AMD", "apple": "Apple", "intel": "Intel"}
_NEWEST_PATCH = 99
_WINDOWS_TAGS = {"x86_64": "win_amd64", "i686": "win32", "aarch64": "win_arm64"}


class Python(Frozen):
    """An interpreter. Its version may lack the patch."""

    implementation: str
    version: tuple[int, ...]
    abi: str

    @property
    def full_version(self) -> str:
        """For comparisons: a version given without its patch stands for the newest one."""
        return dotted((*self.version, _NEWEST_PATCH)[:3])

    @property
    def free_threaded(self) -> bool:
        return self.implementation == "cpython" and "t" in self.abi

    @property
    def label(self) -> str:
        name = {"cpython": "CPython", "pypy": "PyPy"}.get(self.implementation, self.implementation)
        return f"{name} {dotted(self.version)}{'t' if self.free_threaded else ''}"


class Platform(Frozen):
    """An OS and a CPU, with what wheel tags ask of them."""

    os: Os
    arch: str
    libc: Literal["glibc", "musl"] | None = None
    version: tuple[int, ...] | None = None  # of the libc on Linux, of the system on macOS
    other_tag: str = ""

    @property
    def cpu(self) -> str:
        """The architecture as this OS spells it."""
        return "arm64" if self.arch == "aarch64" and self.os in ("macos", "windows") else self.arch

    @property
    def tag(self) -> str:
        version = "_".join(map(str, self.version or ()))
        if self.os == "linux":
            family = "musllinux" if self.libc == "musl" else "manylinux"
            return f"{family}_{version}_{self.arch}" if version else f"linux_{self.arch}"
        if self.os == "macos":
            # No wheel tag leaves the macOS version open; a conda subdir does.
            return f"macosx_{version}_{self.cpu}" if version else f"osx-{self.cpu.replace('x86_64', '64')}"
        if self.os == "windows":
            return _WINDOWS_TAGS.get(self.arch, f"win_{self.arch}")
        return self.other_tag

    @property
    def label(self) -> str:
        if self.os == "other":
            return self.other_tag
        if self.os == "macos" and self.version:
            return f"macOS {dotted(self.version)} {self.cpu}"
        libc = f", {self.libc} {dotted(self.version)}" if self.libc and self.version else ""
        return f"{OS_NAMES[self.os]} {self.cpu}{libc}"


class Place(NamedTuple):
    """Where wheels are installed. The defaults stand for an environment that is not on this host."""

    prefix: str = "/environment"
    site: str = "/environment/lib/python3/site-packages"


class Gpu(Frozen):
    """One device, as far as it is known."""

    vendor: Vendor
    name: str | None = None
    arch: str | None = None
    integrated: bool = False
    problem: str | None = None  # why its driver does not work

    @property
    def label(self) -> str:
        if self.name and self.arch:
            return f"{self.name} ({self.arch})"
        return self.name or self.arch or f"{VENDOR_NAMES[self.vendor]} GPU"

    @property
    def architecture(self) -> GpuArch | None:
        return GpuArch.parse(self.arch) if self.arch else None

    def to_json(self) -> dict[str, Any]:
        optional = {
            "vendor": None if self.arch else self.vendor,
            "integrated": self.integrated,
            "problem": self.problem,
        }
        return {"name": self.name, "arch": self.arch} | {k: v for k, v in optional.items() if v}


class Machine(Frozen):
    """Everything that a verdict depends on. A machine file holds one.

    Its versions are text, as people and files spell them. Rules compare the `*_release` values.
    """

    python: Python
    platform: Platform
    name: str | None = None
    gpus: tuple[Gpu, ...] | None = None
    cuda: str | None = None  # the highest CUDA that the driver supports
    driver: str | None = None
    rocm: str | None = None
    libraries: frozenset[str] | None = None
    symbol_versions: Mapping[str, str] = field(default_factory=dict)
    tools: tuple[str, ...] | None = None
    toolchain: "Toolchain | None" = None
    wsl: bool = False
    jetson: str | None = None  # the L4T release
    all_libraries: bool = False  # `libraries` is the whole loader path, not only the ones that matter most

    # Facts about this run, which a machine file does not carry.
    markers: Mapping[str, str] = field(default_factory=dict)
    given: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = ()
    assumed: frozenset[str] = frozenset()  # of "python", "os" and "cpu": nothing told these, so they are guesses
    listed: "tuple[ListedPackage, ...] | None" = None  # the installed packages, where a report describes the machine
    image: str | None = None  # the base image, where the machine is a container
    package_manager: str | None = None  # that image's: apt, apk or dnf
    cuda_of_driver: str | None = None  # the driver's own, where the image's cuda-compat has lifted `cuda`
    doubtful_libraries: frozenset[str] = frozenset()  # names and stems that may be there, though not in `libraries`
    libraries_of_torch: frozenset[str] = frozenset()  # An image has these in NVIDIA's wheels, which are on no path.
    has_unknown_libraries: bool = False  # Any other may be there too.
    library_path: tuple[str, ...] = ()  # LD_LIBRARY_PATH, where the machine is this host
    library_folders: Mapping[str, str] = field(default_factory=dict, repr=False)  # likewise, of each library
    detect_toolchain: "Callable[[], Toolchain] | None" = field(default=None, repr=False, compare=False)  # likewise

    def with_toolchain(self) -> "Machine":
        """The machine with its toolchain, if it is this host. That starts programs, so most runs do without."""
        return replace(self, toolchain=self.detect_toolchain()) if self.detect_toolchain else self

    def without_name(self) -> Hashable:
        """A value that is equal for machines which differ only in their names, and so get the same verdict."""
        values = (getattr(self, one.name) for one in fields(self) if one.name != "name")
        return self.name is None, *(tuple(sorted(one.items())) if isinstance(one, Mapping) else one for one in values)

    def would_list(self, library: str) -> bool:
        """Whether `libraries` would have this name if the machine had the library."""
        if self.libraries is None or self.has_unknown_libraries:
            return False
        is_doubtful = not self.doubtful_libraries.isdisjoint((library, Soname.parse(library).stem))
        return not is_doubtful and (self.all_libraries or libraries.is_recorded(library))

    def gpus_of(self, vendor: Vendor) -> tuple[Gpu, ...]:
        """The GPUs that count for a vendor: an integrated one only if there is no discrete card."""
        gpus = tuple(gpu for gpu in self.gpus or () if gpu.vendor == vendor)
        return tuple(gpu for gpu in gpus if not gpu.integrated) or gpus

    def working_gpus_of(self, vendor: Vendor) -> tuple[Gpu, ...]:
        return tuple(gpu for gpu in self.gpus_of(vendor) if not gpu.problem)

    @property
    def cards(self) -> tuple[Gpu, ...]:
        """The discrete NVIDIA and AMD GPUs."""
        return tuple(gpu for gpu in self.gpus or () if gpu.vendor in ("nvidia", "amd") and not gpu.integrated)

    @property
    def capabilities(self) -> list[int]:
        """Those of the NVIDIA GPUs whose architecture is known, the lowest first."""
        return sorted(gpu.architecture.capability for gpu in self.gpus_of("nvidia") if gpu.architecture)

    @property
    def cuda_release(self) -> Release:
        return Release.parse(self.cuda)

    @property
    def driver_release(self) -> Release:
        return Release.parse(self.driver)

    @property
    def rocm_release(self) -> Release:
        return Release.parse(self.rocm)

    @property
    def is_jetson(self) -> bool:
        return bool(self.jetson) or any(cuda.is_tegra(gpu.arch) for gpu in self.gpus or ())

    @property
    def is_driver_known(self) -> bool:
        return bool(self.cuda or (self.driver and not self.is_jetson))

    def driver_floor(self, toolkit: tuple[int, ...]) -> str | None:
        """The oldest driver that runs a toolkit's code here. None on Jetson, whose drivers are numbered otherwise."""
        if self.is_jetson:
            return None
        return cuda.driver_floor(toolkit, windows=self.platform.os == "windows" or self.wsl)
