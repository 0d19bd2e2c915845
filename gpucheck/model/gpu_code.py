"""Device code, and the GPU architectures that it is built for."""

import re
from typing import NamedTuple

_CUDA_TARGET = re.compile(r"(sm|compute)_(\d+)([af]?)")


class Target(NamedTuple):
    """One piece of device code: `sm_90a`, `compute_80` with its PTX ISA version, or `gfx1100`."""

    name: str
    isa: tuple[int, ...] = ()

    @property
    def is_ptx(self) -> bool:
        return self.name.startswith("compute_")

    @property
    def number(self) -> int:
        """The compute capability times ten; 0 for AMD code."""
        match = _CUDA_TARGET.fullmatch(self.name)
        return int(match[2]) if match else 0

    @property
    def suffix(self) -> str:
        return self.name[-1] if self.number and self.name[-1] in "af" else ""


class CodeGroup(NamedTuple):
    """Containers with kernels for the same targets. A GPU needs a fit in each one that it uses."""

    targets: tuple[Target, ...]
    containers: int = 1

    @property
    def width(self) -> int:
        """How many architectures it is built for, besides those of kernels for one special GPU."""
        return len({target.number or target.name for target in self.targets if target.suffix != "a"})

    @property
    def is_general(self) -> bool:
        return self.width > 1


def sorted_targets(targets: set[Target]) -> tuple[Target, ...]:
    return tuple(sorted(targets, key=lambda t: (t.is_ptx, t.number, len(t.name), t)))
