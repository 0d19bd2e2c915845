"""What decides whether an sdist builds: its own recipe, and the setting that the installer gives it."""

from typing import NamedTuple

from gpucheck.model.companion_needs import CxxAbi
from gpucheck.model.need import Runtime
from gpucheck.values import UNKNOWN_RELEASE, Release


class Recipe(NamedTuple):
    """What an sdist's files say of its build, as values that the cache can keep."""

    has_pyproject: bool = False
    requires: tuple[str, ...] = ()  # of `[build-system]`
    setup_py: str = ""  # its text, where setuptools would run it and it mentions torch or CUDA
    cmake_needs_cuda: bool = False  # CUDA is a language of the top project
    cmake_gpu_option: str = ""  # one that is off by default
    torch_included_by: tuple[str, ...] = ()  # of `cu`, `cpp` and `h`, the kinds of file that include torch's C++ API


class BuildTorch(NamedTuple):
    """A torch that an extension is compiled against."""

    version: str
    runtime: Runtime | None = None  # None if unknown
    runtime_version: Release = UNKNOWN_RELEASE
    abi: CxxAbi | None = None
    is_assumed: bool = False  # The environment is not on this host, and may have another.

    @property
    def release(self) -> Release:
        return Release.parse(self.version)

    @property
    def cuda(self) -> Release:
        return self.runtime_version if self.runtime is Runtime.CUDA else UNKNOWN_RELEASE


class BuildSetting(NamedTuple):
    """The environment in which an installer would run one build. Throughout, None is unknown."""

    version: str = ""  # of the package
    installer: str = ""
    is_isolated: bool | None = None
    has_torch: bool | None = None
    torch: BuildTorch | None = None  # the one that the build imports
    torch_afterwards: str | None = None  # the version that the step leaves installed
    has_static_metadata: bool = False  # The installer learns its requirements without building it.
    cannot_match_runtime: bool = False  # uv is told to, and would need that metadata.
    brings_tools: bool = False  # A compiler or nvcc comes as a package, so the machine's say nothing.
    names_toolkit: bool = False  # The command points to another nvcc than the machine's usual one.
    names_compiler: bool = False  # likewise, for the C and C++ compilers
    is_in_image: bool = False  # It sees no GPU, and no variable of the machine.
    variables: tuple[tuple[str, str | None], ...] = ()  # of the installer; None for a value that is not taken
    added_variables: tuple[tuple[str, str | None], ...] = ()  # by a script, or the installer's configuration
    config_settings: tuple[str, ...] = ()
