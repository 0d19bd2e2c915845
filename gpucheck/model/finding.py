"""Findings, and the verdict that they add up to."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from gpucheck.model.location import Location
from gpucheck.text import redact


class Code(StrEnum):
    """The kind of a finding, as reports and `--ignore` spell it."""

    PYTHON_VERSION = "python-version"
    PYTHON_ABI = "python-abi"
    OS = "os"
    CPU_ARCH = "cpu-arch"
    LIBC = "libc"
    LEGACY_FORMAT = "legacy-format"
    NOT_FOUND = "not-found"
    SOURCE_ONLY = "source-only"
    OLDER_RELEASE = "older-release"
    YANKED = "yanked"
    CONFLICT = "conflict"
    NO_GPU = "no-gpu"
    CPU_ONLY = "cpu-only"
    DRIVER_TOO_OLD = "driver-too-old"
    DRIVER_BROKEN = "driver-broken"
    DRIVER_MISMATCH = "driver-mismatch"
    GPU_ARCH = "gpu-arch"
    PTX_TOO_NEW = "ptx-too-new"
    ROCM_VERSION = "rocm-version"
    MISSING_LIBRARY = "missing-library"
    MIXED_CUDA = "mixed-cuda"
    TORCH_ABI = "torch-abi"
    UNDEFINED_SYMBOL = "undefined-symbol"
    NUMPY_ABI = "numpy-abi"
    BUILD_TOOLCHAIN = "build-toolchain"
    CONTAINER_START = "container-start"
    UNREACHABLE = "unreachable"
    UNREADABLE = "unreadable"
    NOT_CHECKED = "not-checked"


GPU_CODES = frozenset(
    {
        Code.NO_GPU,
        Code.DRIVER_TOO_OLD,
        Code.DRIVER_BROKEN,
        Code.DRIVER_MISMATCH,
        Code.GPU_ARCH,
        Code.PTX_TOO_NEW,
        Code.ROCM_VERSION,
    }
)
LOADING_CODES = frozenset(
    {Code.MISSING_LIBRARY, Code.MIXED_CUDA, Code.TORCH_ABI, Code.UNDEFINED_SYMBOL, Code.NUMPY_ABI}
)
UNKNOWN_CODES = frozenset({Code.UNREACHABLE, Code.UNREADABLE, Code.NOT_CHECKED})


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """0 for the gravest."""
        return ("error", "warning", "note").index(self)


def error_if(certain: bool) -> Severity:
    return Severity.ERROR if certain else Severity.WARNING


class Verdict(StrEnum):
    """Each outranks those before it."""

    COMPATIBLE = "compatible"
    NEEDS_BUILD = "needs-build"
    UNKNOWN = "unknown"
    INCOMPATIBLE = "incompatible"

    @property
    def exit_code(self) -> int:
        return {"compatible": 0, "incompatible": 1, "needs-build": 3, "unknown": 4}[self]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.COMPATIBLE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One thing that is wrong, doubtful or not checked."""

    code: Code
    message: str
    severity: Severity = Severity.ERROR
    package: str | None = None
    evidence: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()
    location: Location | None = None
    ignored: bool = False
    buildable: bool = False  # the installer would try to compile its way round it
    cause: Hashable = None  # a value, the same in every run; findings with one code and cause share a root
    also: tuple[str, ...] = ()  # other packages with the same root cause
    new: bool | None = None  # under --baseline, whether the baseline lacks it

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", redact(self.message))
        object.__setattr__(self, "evidence", tuple(map(redact, self.evidence)))

    @property
    def packages(self) -> tuple[str, ...]:
        """Its own package, and those that it stands for."""
        return (self.package, *self.also) if self.package else self.also

    @property
    def is_excused(self) -> bool:
        """Whether the user has ignored it, or the baseline has it too."""
        return self.ignored or self.new is False

    @property
    def blocks(self) -> bool:
        return self.severity is Severity.ERROR and not self.is_excused

    @property
    def needs_attention(self) -> bool:
        """Whether it is an error or a warning that the user has not ignored."""
        return self.severity is not Severity.NOTE and not self.is_excused

    @property
    def verdict(self) -> Verdict:
        if not self.blocks:
            return Verdict.COMPATIBLE
        if self.code in UNKNOWN_CODES:
            return Verdict.UNKNOWN
        return Verdict.NEEDS_BUILD if self.buildable else Verdict.INCOMPATIBLE
