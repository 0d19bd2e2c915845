"""Are the tools there, and do nvcc, the host compiler, glibc and torch go together?"""

from collections.abc import Iterator

from gpucheck.data import builds as tables
from gpucheck.model.toolchain import NO_NVCC
from gpucheck.rules.builds.build import Build, Fault
from gpucheck.rules.builds.setup_faults import no_nvcc
from gpucheck.text import dotted
from gpucheck.values import Release

_OVERRIDE = "allow-unsupported-compiler"


def no_compiler(build: Build) -> Iterator[Fault]:
    if build.tools is not None and "c++" not in build.tools and not build.toolchain.cxx:
        yield Fault("no-compiler", "The machine has no C++ compiler.", is_certain=build.is_absence_certain)


def of_nvcc(build: Build) -> Iterator[Fault]:
    nvcc = build.nvcc
    if nvcc == NO_NVCC:
        yield no_nvcc(build)
    elif nvcc:
        yield from _other_major(build, nvcc)
        yield from _host_compiler(build, nvcc)
        yield from _glibc(build, nvcc)
        if build.toolchain.lacks_cudart and build.is_against_torch:
            reason = "There is no libcudart where torch looks, as when the nvcc on PATH is a link or a script."
            looks_elsewhere = any(word in build.recipe.setup_py for word in ("library_dirs", "-L"))
            yield Fault("no-cudart", reason, "Set CUDA_HOME to the toolkit's own folder.", not looks_elsewhere)


def _other_major(build: Build, nvcc: Release) -> Iterator[Fault]:
    torch = build.torch
    if build.is_against_torch and torch and torch.cuda and torch.cuda.major != nvcc.major:
        reason = f"nvcc is from CUDA {nvcc}, and {build.torch_label} is built for CUDA {torch.cuda}."
        remedy = (
            f"Their major versions must agree: set CUDA_HOME to a {torch.cuda.major}.x toolkit, or take another torch."
        )
        is_switched_off = "_check_cuda_version" in build.recipe.setup_py or "DS_SKIP_CUDA_CHECK" in build.variables
        yield Fault("cuda-major", reason, remedy, not torch.is_assumed and not is_switched_off)


def _host_compiler(build: Build, nvcc: Release) -> Iterator[Fault]:
    """nvcc checks the compiler that it calls, unless a flag lifts that. On Linux, torch checks the C++ compiler too."""
    given = " ".join([build.cmake_arguments, *(text or "" for name, text in build.variables.items() if "NVCC" in name)])
    names_its_own = (
        "CMAKE_CUDA_HOST_COMPILER" in given or "CUDAHOSTCXX" in build.variables or "-ccbin" in build.recipe.setup_py
    )
    compilers = [] if names_its_own or _OVERRIDE in given + build.recipe.setup_py else [build.toolchain.cc]
    is_checked_by_torch = bool(build.trace.extensions) and "TORCH_DONT_CHECK_COMPILER_ABI" not in build.variables
    if is_checked_by_torch and _is_in_torchs_table(build, nvcc) and build.machine.platform.os == "linux":
        compilers.append(build.toolchain.cxx)
    for compiler in filter(None, compilers):
        newest = tables.newest_compiler(nvcc, compiler.family)
        if newest and compiler.version[: len(newest)] > newest:
            reason = (
                f"nvcc {nvcc} takes {compiler.family} up to {dotted(newest)}, and the machine's is {compiler.version}."
            )
            yield Fault("host-compiler", reason, "Set CC and CXX to an older one, or take a newer toolkit.")
            return


def _is_in_torchs_table(build: Build, nvcc: Release) -> bool:
    """torch is silent on a toolkit that it does not list, and allows one more GCC under 12.3."""
    lists_newer = build.torch is not None and build.torch.release >= (2, 14)
    return nvcc < (11, 8) or (lists_newer and (12, 0) <= nvcc <= (13, 0) and nvcc != (12, 3))


def _glibc(build: Build, nvcc: Release) -> Iterator[Fault]:
    platform, toolchain = build.machine.platform, build.toolchain
    glibc = toolchain.glibc or (platform.version if platform.libc == "glibc" else None)
    clash = tables.glibc_clash(nvcc, glibc) if glibc and not toolchain.patched_for_glibc else None
    if clash:
        reason = f"The headers of CUDA {nvcc} clash with those of glibc {dotted(glibc or ())} over {clash['function']}."
        is_torch_older = build.is_against_torch and build.torch is not None and (0,) < build.torch.cuda < (13,)
        toolkit = "CUDA 13.2 or newer and a torch for CUDA 13" if is_torch_older else "CUDA 13.2 or newer"
        yield Fault("glibc", reason, f"Take {toolkit}, or build with conda's compilers or in a container.")
