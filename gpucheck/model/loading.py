"""What the dynamic loader would make of a package's libraries, in the environment that holds it."""

from typing import NamedTuple

from gpucheck.graph import Subset
from gpucheck.model.need import Use
from gpucheck.values import Soname


class Holder(NamedTuple):
    """A library file, and the package that installs it; None for one of the system's."""

    path: str
    package: str | None


class Absent(NamedTuple):
    """A library that the loader does not find in the environment. The machine may still have it."""

    soname: Soname
    needed_by: str  # a library's path, or the evidence for one that is opened by name
    stranded: Holder | None = None  # a copy that is installed where the loader does not look
    is_doubtful: bool = False  # something that was not read may supply it or load it
    is_loaded_by_torch: bool = False  # A program that imports torch first would have it.


class Undefined(NamedTuple):
    """A symbol, or a version of symbols, that a library needs and nothing defines."""

    needed_by: str
    symbol: str | None  # None where the version itself is lacking
    version: str | None = None
    expected_in: Holder | None = None
    is_torchs: bool = False


class Part(NamedTuple):
    """A library that is loaded on its own, such as an extension module, with the faults of all that it loads."""

    path: str
    use: Use
    family: str  # Parts of one family are builds of the same thing, of which one has to load.
    alternative: str | None = None  # as in `Need`
    absent: Subset[Absent] = Subset()
    undefined: Subset[Undefined] = Subset()
    needs_driver: bool = False
    is_read: bool = True  # what it loads is known
    is_tried: bool = False  # the package goes on without it, if it does not load
    is_opened_by_name: bool = False  # It stands for the libraries that our table says the package opens.


class Loading(NamedTuple):
    """The parts of a package, and how far its use of torch could be checked."""

    parts: tuple[Part, ...]
    # The faults of all its linked parts. Each part has a subset, so that a rule can judge each fault once.
    absent: Subset[Absent] = Subset()
    undefined: Subset[Undefined] = Subset()
    calls_torch: bool = False
    are_torchs_exports_known: bool = False

    @property
    def is_torch_compared(self) -> bool:
        """Whether every symbol that it takes from torch was looked up."""
        return self.calls_torch and self.are_torchs_exports_known and all(part.is_read for part in self.parts)
