"""Needs of another package in the same environment, such as a release of torch or NumPy."""

from typing import Literal

from packaging.specifiers import SpecifierSet

from gpucheck.model.need import Need
from gpucheck.values import Release

CxxAbi = Literal["old", "new"]  # which std::string a library passes to torch


class TorchRelease(Need):
    """The torch that an extension is built for. A label such as `torch210` can be read in two ways."""

    KIND = "torch"
    readings: tuple[Release, ...]

    @property
    def value(self) -> str:
        return " or ".join(map(str, self.readings))

    def accepts(self, torch: Release) -> bool:
        return torch.series in self.readings


class TorchAbi(Need):
    """The C++ ABI with which a package calls torch, or with which torch itself is built."""

    KIND = "torch-abi"
    abi: CxxAbi

    @property
    def value(self) -> str:
        return self.abi


class TorchCuda(Need):
    """The CUDA, to the minor, that an extension demands of its torch as it is imported."""

    KIND = "torch-cuda"
    cuda: Release
    failure: str

    @property
    def value(self) -> str:
        return str(self.cuda)


class NumpyAbi(Need):
    """The newest major of NumPy whose C interface a package can use."""

    KIND = "numpy-abi"
    major: int
    failure: str = '"numpy.core.multiarray failed to import" or "numpy.dtype size changed"'

    @property
    def value(self) -> str:
        return str(self.major)

    def accepts(self, numpy: Release) -> bool:
        return numpy[:1] <= (self.major,)


class Companion(Need):
    """The releases of another package that this one works with, where an installer would not see to that."""

    KIND = "companion"
    name: str
    releases: SpecifierSet
    failure: str
    is_about_a_symbol: bool = False

    @property
    def value(self) -> str:
        return f"{self.name}{self.releases}"

    def accepts(self, version: str) -> bool:
        """A nightly counts as its release, unless it is asked for as it is."""
        return any(self.releases.contains(one, prereleases=True) for one in (str(Release.parse(version)), version))
