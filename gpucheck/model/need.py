"""What a package needs of a machine: one record for each kind of need, with the evidence for it.

Further kinds are in `gpu_limits.py` and `companion_needs.py`.
"""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum, StrEnum
from typing import ClassVar, TypeVar

from gpucheck.data import cuda, gpus
from gpucheck.frozen import Frozen
from gpucheck.model.gpu_code import CodeGroup, Device, Fit, sorted_targets
from gpucheck.model.machine import Machine, Vendor
from gpucheck.values import UNKNOWN_RELEASE, GpuArch, Release, Soname


class Source(IntEnum):
    """Where a need is known from. Stronger overrules weaker."""

    HINT = 1
    TABLE = 2
    NAME = 3
    METADATA = 4
    BINARY = 5


class Use(StrEnum):
    """How much of a package depends on a need."""

    ALWAYS = "always"
    ON_GPU = "on-gpu"
    OPTIONAL = "optional"


class Runtime(StrEnum):
    """What a build computes with."""

    CUDA = "cuda"
    ROCM = "rocm"
    XPU = "xpu"
    METAL = "metal"
    CPU = "cpu"  # a CPU build of a package that also has GPU builds

    @property
    def label(self) -> str:
        return {"cuda": "CUDA", "rocm": "ROCm", "xpu": "Intel XPU", "metal": "Metal", "cpu": "CPU"}[self]

    @property
    def vendor(self) -> Vendor | None:
        """Whose GPUs gpucheck compares such a build with."""
        vendors: dict[str, Vendor] = {"cuda": "nvidia", "rocm": "amd", "metal": "apple"}
        return vendors.get(self)


class Need(Frozen):
    """One fact about a package, and where it is from. `kind` and `value` are how reports spell it."""

    KIND: ClassVar[str]

    source: Source
    evidence: str
    confirmed: bool = True
    use: Use = Use.ALWAYS
    alternative: str | None = None  # which of a wheel's alternative builds has this need
    sampled: bool = False

    @property
    def kind(self) -> str:
        return self.KIND

    @property
    def value(self) -> str:
        return ""

    @property
    def is_certain(self) -> bool:
        """Whether it can carry an error. Hints and unconfirmed facts only warn."""
        return self.confirmed and self.source > Source.HINT

    @property
    def qualified_evidence(self) -> str:
        """The evidence, with what weakens it."""
        if self.sampled:
            return f"{self.evidence} (read in part)"
        if self.source is Source.HINT:
            return f"{self.evidence} (only a hint)"
        return f"{self.evidence} (unconfirmed)" if self.source is Source.TABLE and not self.confirmed else self.evidence


class Backend(Need):
    """The runtime that a package is built for, with as much of its version as is known."""

    runtime: Runtime
    version: Release = UNKNOWN_RELEASE

    @property
    def kind(self) -> str:
        return str(self.runtime)

    @property
    def value(self) -> str:
        return str(self.version)

    @property
    def label(self) -> str:
        return f"{self.runtime.label} {self.version}".strip()

    @property
    def is_cuda_or_rocm(self) -> bool:
        return self.runtime in (Runtime.CUDA, Runtime.ROCM)

    @property
    def cuda(self) -> Release:
        """The toolkit, if this is a CUDA build and that is known."""
        return self.version if self.runtime is Runtime.CUDA else UNKNOWN_RELEASE

    @property
    def hip_soname(self) -> int | None:
        """The major of the libamdhip64 that a ROCm build loads."""
        return gpus.hip_soname(self.version[0]) if self.runtime is Runtime.ROCM and self.version else None

    def oldest_cuda(self) -> Release:
        """What a driver has to report. From CUDA 11 on, any driver of the same major will do."""
        return Release(self.cuda[:1]) if self.cuda >= (cuda.MINOR_COMPATIBILITY_FROM,) else self.cuda.series

    def oldest_driver(self, machine: Machine) -> str | None:
        return machine.driver_floor(self.cuda) if self.cuda else None

    def can_share_a_process_with(self, other: "Backend") -> bool:
        majors = {need.hip_soname if need.runtime is Runtime.ROCM else need.version.major for need in (self, other)}
        return self.runtime is other.runtime and len(majors - {None}) < 2


class RequiresGpu(Need):
    """The package is useless without a GPU."""

    KIND = "gpu"


class DriverFloor(Need):
    """The CUDA that the driver has to report, whatever the toolkit asks for."""

    KIND = "driver"
    cuda: Release
    outcome: str = "conda would refuse to install it"

    @property
    def value(self) -> str:
        return str(self.cuda)

    def oldest_driver(self, machine: Machine) -> str | None:
        floor = machine.driver_floor(self.cuda)
        return str(cuda.first_branch(self.cuda) or floor) if floor and self.cuda[1:] > (0,) else floor


class GpuCode(Need):
    """The architectures that a package has kernels for."""

    KIND = "gpu-code"
    groups: tuple[CodeGroup, ...]

    @property
    def value(self) -> str:
        targets = [target for group in self.groups for target in group.targets]
        ordered = sorted_targets(set(targets)) if self.source is Source.BINARY else targets
        return " ".join(dict.fromkeys(target.name for target in ordered))

    @property
    def was_read(self) -> bool:
        """Whether enough of the binaries was read to go by them alone."""
        return self.source is Source.BINARY and self.is_certain

    @property
    def deciding_groups(self) -> tuple[CodeGroup, ...]:
        """Containers for one special GPU sit beside general ones, and are used on that GPU alone."""
        return tuple(group for group in self.groups if group.is_general) or self.groups

    @property
    def summary(self) -> str:
        """What most of the deciding containers hold: `sm_75 80 86, PTX 86`, or `gfx908 90a`."""
        targets = max(self.deciding_groups, key=lambda group: group.containers).targets
        parts = []
        for prefix, shown in (("sm_", "sm_"), ("compute_", "PTX "), ("gfx", "gfx"), ("amdgcn", "amdgcn")):
            if names := dict.fromkeys(t.name.removeprefix(prefix) for t in targets if t.name.startswith(prefix)):
                parts.append(shown + " ".join(names))
        return ", ".join(parts)

    def tally(self, device: Device) -> Counter[Fit]:
        """How many of the deciding containers fit in each way."""
        counts: Counter[Fit] = Counter()
        for group in self.deciding_groups:
            counts[group.fit(device)] += group.containers
        return counts

    def runs_on(self, device: Device) -> bool:
        return any(group.fit(device) >= Fit.DOUBTFUL for group in self.deciding_groups)


class MinArch(Need):
    """The oldest NVIDIA architecture that a package supports."""

    KIND = "min-arch"
    arch: GpuArch

    @property
    def value(self) -> str:
        return self.arch.name

    def runs_on(self, device: Device) -> bool:
        return device.arch.capability >= self.arch.capability


class RuntimePtx(Need):
    """The package hands PTX of its toolkit to the driver at run time."""

    KIND = "runtime-ptx"


class SharedLibrary(Need):
    """A library that the package loads and does not hold."""

    KIND = "library"
    soname: Soname
    failure: str = ""  # what the user sees without it, where that is not the loader's error

    @property
    def value(self) -> str:
        return self.soname.name


class SymbolVersion(Need):
    """The newest version of the C or C++ runtime that its libraries ask for, such as GLIBCXX_3.4.30."""

    KIND = "symbol-version"
    family: str
    version: Release

    @property
    def value(self) -> str:
        return f"{self.family}_{self.version}"


OneKind = TypeVar("OneKind", bound=Need)


def of_kind(needs: Iterable[Need], kind: type[OneKind]) -> list[OneKind]:
    """The needs of one kind, the best-founded first."""
    matching = [need for need in needs if isinstance(need, kind)]
    if len(matching) > 1:
        matching.sort(key=lambda need: (need.is_certain, need.source), reverse=True)
    return matching


def best_of_kind(needs: Iterable[Need], kind: type[OneKind]) -> OneKind | None:
    return next(iter(of_kind(needs, kind)), None)


def backend(needs: Iterable[Need]) -> Backend | None:
    """What a package is built for. The strongest evidence decides; a weaker one may add detail that agrees."""
    ranked = of_kind(needs, Backend)
    if not ranked:
        return None
    best = ranked[0]
    for need in ranked[1:]:
        adds_detail = len(need.version) > len(best.version) and need.version.is_within(best.version)
        if adds_detail and (need.runtime, need.is_certain) == (best.runtime, best.is_certain):
            best = need
    return best


def stated_cuda(needs: Iterable[Need]) -> Backend | None:
    """The CUDA, to the minor, that a package says it has. Its cubins may be from a later compiler, as in torch 2.16."""
    stated = backend(need for need in needs if need.source is not Source.BINARY)
    return stated if stated and len(stated.cuda) > 1 and stated.is_certain else None


def builds(needs: Iterable[Need]) -> list[list[Need]]:
    """The needs of each alternative that a wheel holds; most wheels hold one."""
    needs = list(needs)
    labels = dict.fromkeys(need.alternative for need in needs if need.alternative)
    return [[need for need in needs if need.alternative in (None, label)] for label in labels] or [needs]


def gpu_backends(needs: Iterable[Need]) -> list[Backend]:
    """The CUDA or ROCm of each alternative, where more than a hint shows it."""
    found = (backend(build) for build in builds(needs))
    return [need for need in found if need and need.is_cuda_or_rocm and need.source > Source.HINT]
