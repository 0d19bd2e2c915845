"""The small values that facts are made of. Each is parsed from text once, and compared as a value afterwards."""

import re
from functools import lru_cache
from typing import NamedTuple

from gpucheck.text import dotted, numbers

_NVIDIA_ARCH = re.compile(r"(?:sm|compute)_(\d+)([af]?)")
_UNIX_LIBRARY = re.compile(r"(.+?)(?:[-.][0-9a-f]{8})*\.so(?:\.(\d{1,9}).*)?")
_WINDOWS_LIBRARY = re.compile(r"(.+?)(?:(?:64)?_(\d{1,9})(?:_\d+)?|64)?(?:-[0-9a-f]{8,})?\.dll")


class Release(tuple[int, ...]):
    """The numbers of a version, as far as they are known: CUDA `12.8`, CUDA `12`, or none at all."""

    __slots__ = ()

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str | None) -> "Release":
        return Release(numbers(text or ""))

    def __str__(self) -> str:
        return dotted(self)

    @property
    def major(self) -> int | None:
        return self[0] if self else None

    @property
    def series(self) -> "Release":
        """The major and the minor."""
        return Release(self[:2])

    def is_within(self, other: tuple[int, ...]) -> bool:
        """12.8 is within 12 and within 12.8, and any release is within an unknown one."""
        return self[: len(other)] == other


UNKNOWN_RELEASE = Release()


class GpuArch(NamedTuple):
    """A GPU architecture, or one that code is built for: `sm_86`, `sm_90a`, `compute_80`, `gfx1100`."""

    name: str
    capability: int = 0  # NVIDIA's compute capability times ten; 0 for AMD
    suffix: str = ""  # `a` ties code to one GPU, and `f` to one family

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(name: str) -> "GpuArch":
        match = _NVIDIA_ARCH.fullmatch(name)
        return GpuArch(name, int(match[1]), match[2]) if match else GpuArch(name)

    def __str__(self) -> str:
        return self.name

    @property
    def family(self) -> int:
        """The major of the compute capability."""
        return self.capability // 10


class Soname(NamedTuple):
    """The name of a shared library. `libcudart-1a2b3c4d.so.12` and `cudart64_12.dll` are both `libcudart`, 12."""

    name: str
    stem: str
    major: int | None

    @staticmethod
    @lru_cache(maxsize=8192)
    def parse(name: str) -> "Soname":
        if match := _UNIX_LIBRARY.fullmatch(name.lower()):
            return Soname(name, match[1], int(match[2]) if match[2] else None)
        if match := _WINDOWS_LIBRARY.fullmatch(name.lower()):
            major = int(match[2][:2]) if match[2] else None  # cudart64_110 runs the minor into the major.
            return Soname(name, f"lib{match[1].removeprefix('lib')}", major)
        return Soname(name, name.lower(), None)

    def __str__(self) -> str:
        return self.name

    def is_same_library(self, other: "Soname") -> bool:
        """Whether both are one major of one library, however their files are spelled."""
        return (self.stem, self.major) == (other.stem, other.major)
