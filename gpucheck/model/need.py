"""What a package needs of a machine, with the evidence for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from gpucheck.model.gpu_code import CodeGroup


class Source(IntEnum):
    """Stronger overrules weaker."""

    HINT = 1
    TABLE = 2
    NAME = 3
    METADATA = 4
    BINARY = 5


class NeedKind(StrEnum):
    CUDA = "cuda"  # the toolkit that it is built with; the value is empty if unknown
    ROCM = "rocm"
    XPU = "xpu"
    METAL = "metal"
    CPU = "cpu"  # a CPU build of a package that also has GPU builds
    GPU = "gpu"  # useless without a GPU
    DRIVER = "driver"  # the CUDA version that the driver has to report
    GPU_CODE = "gpu-code"
    MIN_ARCH = "min-arch"
    RUNTIME_PTX = "runtime-ptx"  # hands PTX of its toolkit to the driver at run time
    LIBRARY = "library"
    SYMBOL_VERSION = "symbol-version"
    TORCH = "torch"
    TORCH_ABI = "torch-abi"


class Use(StrEnum):
    """How much of a package depends on a need."""

    ALWAYS = "always"
    ON_GPU = "on-gpu"
    OPTIONAL = "optional"


BACKENDS = (NeedKind.CUDA, NeedKind.ROCM, NeedKind.XPU, NeedKind.METAL, NeedKind.CPU)


@dataclass(frozen=True, slots=True, kw_only=True)
class Need:
    """One fact about a package, and where it is from."""

    kind: NeedKind
    value: str = ""
    source: Source
    evidence: str
    confirmed: bool = True
    use: Use = Use.ALWAYS
    variant: str | None = None  # which of a wheel's alternative builds has this need
    sampled: bool = False
    code: tuple[CodeGroup, ...] = ()

    @property
    def is_firm(self) -> bool:
        """Whether it can carry an error. Hints and unconfirmed facts only warn."""
        return self.confirmed and self.source > Source.HINT


def of_kind(needs: Iterable[Need], *kinds: NeedKind) -> list[Need]:
    """The best-founded first."""
    matching = (need for need in needs if need.kind in kinds)
    return sorted(matching, key=lambda need: (need.is_firm, need.source), reverse=True)


def backend(needs: Iterable[Need]) -> Need | None:
    """What a package is built for. The strongest evidence decides; a weaker one may add detail that agrees."""
    ranked = of_kind(needs, *BACKENDS)
    best = ranked[0] if ranked else None
    for need in ranked:
        if best and (need.kind, need.is_firm) == (best.kind, best.is_firm):
            adds_detail = need.value.startswith(f"{best.value}.") if best.value else bool(need.value)
            best = need if adds_detail else best
    return best


def builds(needs: Iterable[Need]) -> list[list[Need]]:
    """The needs of each alternative that a wheel holds; most wheels hold one."""
    needs = list(needs)
    variants = dict.fromkeys(need.variant for need in needs if need.variant)
    return [[need for need in needs if need.variant in (None, variant)] for variant in variants] or [needs]
