"""A container image, as far as its name tells."""

from typing import Literal, NamedTuple

from gpucheck.data import distributions
from gpucheck.data.distributions import Distribution
from gpucheck.frozen import Frozen
from gpucheck.model.listed import ListedPackage

ROOT_HOME = "/root"  # in an image, whose steps run as root until a USER names another


class ImagePython(NamedTuple):
    """The Python that an image comes with."""

    version: str  # as `--python` spells it
    prefix: str  # Its programs are in `bin` there.
    kind: Literal["system", "virtual", "conda"] = "system"
    is_assumed: bool = False
    is_empty: bool = False  # It has no more than pip and its like.
    packages: tuple[ListedPackage, ...] = ()  # those that are known
    channel: str | None = None  # the default of the conda that it belongs to


class Image(Frozen):
    """What a base image holds."""

    reference: str
    family: str | None = None  # None: it is not in the table
    arch: str | None = None  # None: the host's
    distribution_name: str | None = None
    is_distribution_assumed: bool = False
    python: ImagePython | None = None
    cuda: str | None = None  # the toolkit's release
    rocm: str | None = None

    packages: tuple[str, ...] = ()  # of the system, beyond the distribution's base
    libraries: tuple[str, ...] = ()  # those that belong to no such package
    libraries_of_torch: tuple[str, ...] = ()  # They lie in NVIDIA's wheels, which are on no path.
    doubtful_libraries: tuple[str, ...] = ()  # stems
    has_other_contents: bool = False  # It may have any library or tool.

    variables: tuple[tuple[str, str], ...] = ()  # its ENV
    unknown_variables: tuple[str, ...] = ()  # These are set too, to values that its name does not tell.
    has_other_variables: bool = False
    folder: str = "/"  # its WORKDIR
    assumption: str | None = None  # a clause on what its tag leaves open, beyond the distribution and Python

    @property
    def distribution(self) -> Distribution | None:
        return distributions.named(self.distribution_name) if self.distribution_name else None

    @property
    def package_manager(self) -> str | None:
        return self.distribution.manager if self.distribution else None
