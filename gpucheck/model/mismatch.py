"""One way in which a file or a conda record does not fit a machine."""

from enum import Enum, auto
from typing import NamedTuple


class Aspect(Enum):
    """The part of a machine that a file can be wrong for."""

    PYTHON_VERSION = auto()
    PYTHON_ABI = auto()
    OS = auto()
    CPU = auto()
    LIBC = auto()
    FORMAT = auto()  # the installer does not take this kind of file
    GPU = auto()  # the machine has none
    GPU_ARCH = auto()
    DRIVER = auto()


class Mismatch(NamedTuple):
    """What a file needs of one aspect, and what the machine has instead. Both are labels, for a report alone."""

    aspect: Aspect
    needs: str
    has: str
