"""nvcc, the compilers, glibc and the targets. benchmarks/builds runs the same causes with the real tools."""

from pathlib import Path

import pytest

from tests.rules.builds.conftest import SOURCES, errors, extension, messages, setup_py
from tests.support.packages import sdist

FAILS = (1, {"build-toolchain", "source-only"})
BUILDS = (3, {"source-only"})


def test_tools_that_suffice_are_listed(bench):
    run = bench.judge()
    assert (run.outcome, run.findings("build-toolchain")) == (BUILDS, [])
    assert "which the machine has (nvcc 12.8, gcc 13.2.0)" in run.finding("source-only")["message"]


@pytest.mark.parametrize("machine", [{}, {"tools": ["cc", "c++", "nvcc"]}, {"gpus": []}])
def test_unknown_tools_fail_nothing(on_saved, machine):
    run = on_saved(extension(), **machine)
    assert run.outcome == BUILDS
    assert "needs nvcc and a C++ compiler" in run.finding("source-only")["message"]


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ({"tools": ["cc", "c++"]}, "no nvcc"),
        ({"toolchain": {"nvcc": "none"}}, "no nvcc"),
        ({"toolchain": {"nvcc": "12.8", "lacks_cudart": True}}, "no libcudart"),
        ({"tools": ["nvcc"]}, "no C++ compiler"),
        ({"toolchain": {"nvcc": "13.0"}}, "nvcc is from CUDA 13.0, and torch 2.8.0 is built for CUDA 12.6"),
        ({"toolchain": {"nvcc": "12.4", "cc": "gcc 14.2"}}, "takes gcc up to 13"),
        ({"toolchain": {"nvcc": "12.8", "cc": "clang 20.1"}}, "takes clang up to 19"),
        ({"toolchain": {"nvcc": "12.9"}, "platform": "manylinux_2_41_x86_64"}, "glibc 2.41 over cospi"),
        ({"toolchain": {"nvcc": "12.4", "variables": {"TORCH_CUDA_ARCH_LIST": "8.0 12.0"}}}, "asks for sm_120"),
        ({"toolchain": {"nvcc": "12.8", "variables": {"TORCH_CUDA_ARCH_LIST": "8.0,9.0"}}}, 'not take "8.0,9.0"'),
        ({"toolchain": {"nvcc": "12.8"}, "gpus": [], "driver": None}, "TORCH_CUDA_ARCH_LIST is not set"),
    ],
)
def test_a_cause_that_fails(on_saved, machine, words):
    run = on_saved(extension(), **machine)
    assert run.outcome == FAILS
    assert words in errors(run)


@pytest.mark.parametrize(
    ("toolchain", "machine"),
    [
        ({"nvcc": "12.1"}, {}),  # Another minor only makes torch warn.
        ({"nvcc": "12.4", "cc": "gcc 13.3"}, {}),
        ({"nvcc": "12.4", "cc": "gcc 14.2", "variables": {"NVCC_APPEND_FLAGS": "-allow-unsupported-compiler"}}, {}),
        ({"nvcc": "12.9"}, {"platform": "manylinux_2_40_x86_64"}),
        ({"nvcc": "12.9", "glibc": "2.28"}, {"platform": "manylinux_2_41_x86_64"}),
        ({"nvcc": "12.9", "patched_for_glibc": True}, {"platform": "manylinux_2_41_x86_64"}),
        ({"nvcc": "12.8", "variables": {"TORCH_CUDA_ARCH_LIST": "Ampere;9.0a"}}, {"gpus": [], "driver": None}),
    ],
)
def test_a_near_miss_that_builds(on_saved, toolchain, machine):
    assert on_saved(extension(), toolchain=toolchain, **machine).outcome == BUILDS


@pytest.mark.parametrize(
    ("nvcc", "gpu", "arch_list", "fails"),
    [
        ("13.0", "V100", "", True),
        ("13.0", "V100", "8.0", True),
        ("13.0", "T4", "", False),
        ("12.4", "RTX 5090", "", True),
        ("12.4", "RTX 5090", "9.0", True),
        ("12.4", "RTX 5090", "9.0+PTX", False),
        ("12.8", "RTX 5090", "", False),
        ("12.8", "B300", "", True),
        ("12.8", "GB10", "", False),  # torch asks for sm_120, whose cubins serve it.
    ],
)
def test_nvcc_has_to_serve_the_gpu(bare, nvcc, gpu, arch_list, fails):
    bare.torch(cuda="13.0" if nvcc == "13.0" else "12.8")
    bare.nvcc(nvcc)
    bare.set("TORCH_CUDA_ARCH_LIST", arch_list)
    assert (f"nvcc {nvcc} cannot compile for the {gpu}" in errors(bare.judge(gpu=gpu))) == fails


def test_a_list_without_the_gpu_builds_and_cannot_run(bench):
    bench.set("TORCH_CUDA_ARCH_LIST", "9.0+PTX")
    assert bench.judge().outcome == (1, {"gpu-arch", "source-only"})


def test_its_own_targets_replace_the_list(bare):
    bare.torch(cuda="13.0")
    bare.nvcc("13.0")
    script = setup_py({"nvcc": ["-gencode", "arch=compute_80,code=sm_80"]})
    assert bare.judge(extension(script), gpu="none").outcome == BUILDS
    old = extension(script.replace("80", "70"), version="2.0")
    assert "asks for sm_70, which nvcc 13.0 cannot" in errors(bare.judge(old, gpu="none"))


def test_cuda_home_goes_before_path(bench):
    bench.program("bin/nvcc", "Cuda compilation tools, release 13.0, V13.0.88")
    assert bench.judge().outcome == BUILDS
    Path("cuda/bin/nvcc").unlink()
    assert "has no bin/nvcc" in errors(bench.judge())
    bench.unset("CUDA_HOME")
    assert "nvcc is from CUDA 13.0" in errors(bench.judge())


def test_cc_names_the_compiler_that_nvcc_calls(bench):
    bench.gcc("15.1.0")
    assert "the machine's is 15.1.0" in errors(bench.judge())
    bench.program("bin/gcc-14", "gcc-14 (Example) 14.2.0")
    bench.set("CC", "gcc-14")
    assert bench.judge().outcome == BUILDS


def test_an_absent_tool_only_warns_where_options_give_the_gpu(bench):
    for name in ("gcc", "c++"):
        Path("bin", name).unlink()
    run = bench.judge()
    assert run.outcome == BUILDS
    assert "no C++ compiler" in messages(run, "warning")


def test_a_cpu_torch_builds_no_cuda_extension(bare):
    bare.torch(cuda=None)
    assert "torch 2.8.0 is not built for CUDA" in errors(bare.judge())


@pytest.mark.parametrize(
    ("torch", "flags", "include", "fails"),
    [
        ("2.14.1", {"cxx": ["-std=c++17"]}, "torch/extension.h", True),
        ("2.14.1", ["-O3", "-std=gnu++17"], "ATen/ATen.h", True),
        ("2.8.0", {"cxx": ["-std=c++14"]}, "torch/extension.h", True),
        ("2.13.0", {"cxx": ["-std=c++17"]}, "torch/extension.h", False),
        ("2.14.1", {"cxx": ["-O3"]}, "torch/extension.h", False),
        ("2.14.1", {"cxx": ["-std=c++17", "-std=c++20"]}, "torch/extension.h", False),
        ("2.14.1", {"nvcc": ["-std=c++17"]}, "torch/extension.h", False),
        ("2.14.1", {"cxx": ["-std=c++17"]}, "torch/csrc/stable/library.h", False),
    ],
)
def test_the_standard_that_torchs_headers_need(bare, torch, flags, include, fails):
    bare.torch(torch)
    built = sdist("ext", files=SOURCES | {"setup.py": setup_py(flags), "api.cpp": f"#include <{include}>"})
    run = bare.judge(built)
    assert (run.outcome, "compiles as C++" in errors(run)) == (FAILS if fails else BUILDS, fails)


def test_a_compiler_without_that_standard(bare):
    bare.torch("2.14.1")
    bare.gcc("10.5.0")
    assert "need C++20, which gcc 10.5.0 lacks" in errors(bare.judge())


@pytest.mark.parametrize(
    ("cmake", "outcome"),
    [
        ("project(a LANGUAGES CXX CUDA)", FAILS),
        ("project(a)\nenable_language(CUDA)", FAILS),
        ("project(a)\nif(FAST)\nenable_language(CUDA)\nendif()", BUILDS),
        ("project(a CXX) # CUDA)", BUILDS),
    ],
)
def test_cmake_needs_nvcc_only_where_cuda_is_always_a_language(on_saved, cmake, outcome):
    files = {
        "k.cu": "",
        "CMakeLists.txt": cmake,
        "pyproject.toml": '[build-system]\nbuild-backend = "scikit_build_core.build"',
    }
    assert on_saved(sdist("ext", files=files), tools=["cc", "c++"]).outcome == outcome


def test_a_gpu_that_is_newer_than_both_nvcc_and_torch(bare):
    bare.torch("2.6.0", cuda="12.4")
    bare.nvcc("12.4")
    assert "nvcc 12.4 cannot compile for the RTX 5090" in errors(bare.judge(gpu="RTX 5090"))
    assert bare.judge(gpu="H100").outcome == BUILDS
