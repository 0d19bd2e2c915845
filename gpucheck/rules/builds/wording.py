"""Says what a build needs, and what the machine has of that."""

from collections.abc import Sequence

from gpucheck.model.problems.pypi import SourceBuild
from gpucheck.model.toolchain import NO_NVCC
from gpucheck.rules.builds.build import Build, NvccUse
from gpucheck.text import listed

_TOOL_NAMES = {"cc": "a C compiler", "c++": "a C++ compiler", "cargo": "Rust", "fortran": "a Fortran compiler"}


def needs(build: Build, problem: SourceBuild, *, is_gpu_left_out: bool) -> str:
    if problem.is_stub:
        return "That is a stub, whose build downloads the real wheel from its vendor."
    by_files = problem.tools
    if (build.trace.extensions or build.uses_cmake) and "c++" not in by_files:
        by_files = ("c++", *(tool for tool in by_files if tool != "cc"))
    if problem.sign.kind == "unread" and not by_files:
        return "It is large and was not read whole, so it may hold native code; --inspect full reads all of it."
    tools = _tools(build, by_files, is_gpu_left_out=is_gpu_left_out)
    if not tools:
        return "It seems to hold native code, which would be compiled."
    names = listed(_TOOL_NAMES.get(tool, tool) for tool in tools)
    needed = f"Building it needs {names}"
    if build.nvcc_use is NvccUse.AT_RUN_TIME:
        needed = f"It compiles its kernels on first use, not at install, and then needs {names}"
    if build.tools is None:
        return f"{needed}."
    has_nvcc = build.nvcc != NO_NVCC
    lacking = [_TOOL_NAMES.get(one, one) for one in tools if not (has_nvcc if one == "nvcc" else one in build.tools)]
    return (
        f"{needed}; the machine lacks {listed(lacking)}."
        if lacking
        else f"{needed}, which the machine has{_versions(build, tools)}."
    )


def _tools(build: Build, by_files: Sequence[str], *, is_gpu_left_out: bool) -> list[str]:
    """Sources for the other vendor's GPUs are not compiled, nor any for a GPU that is left out."""
    option = build.cmake_options.get("amd")
    others = [tool for tool in by_files if tool not in ("nvcc", "hipcc")]
    if build.nvcc_use is NvccUse.UNKNOWN and not is_gpu_left_out:
        return [tool for tool in by_files if tool != "hipcc" or "nvcc" not in by_files]
    if build.uses_cmake and option and build.is_on(option):
        return ["hipcc", *others]
    if build.is_for_rocm and not build.uses_cmake and not is_gpu_left_out:
        gpu_tool = "hipcc" if build.is_against_torch or "hipcc" in by_files else "nvcc"
        return [gpu_tool, *others] if len(others) < len(by_files) else others
    return others if is_gpu_left_out or build.nvcc_use is NvccUse.NO else ["nvcc", *others]


def _versions(build: Build, tools: Sequence[str]) -> str:
    compilers = {"c++": build.toolchain.cxx, "cc": build.toolchain.cc}
    compiler = next((compilers[tool] for tool in compilers if tool in tools), None)
    known = [f"nvcc {build.nvcc}"] if "nvcc" in tools and build.nvcc else []
    known += [str(compiler)] if compiler else []
    return f" ({', '.join(known)})" if known else ""
