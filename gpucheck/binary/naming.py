"""What the path of a native library says about it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from gpucheck.data import libraries

# Compiled at its first use, which a warm run never makes.
_GPU_SIGN = r"cuda|cublas|cudnn|nccl|nvrtc|tensorrt|rocm|gpu|(?<![a-z])(hip|cu\d{2,3}|sm_?\d{2,3}|gfx\d+)(?![a-z])"
_ROCBLAS_INDEX = (
    r"(?:^|/)rocblas/library/(?:gfx[^/]+/)?TensileLibrary(?:_lazy)?"
    r"(?:_(?P<target>gfx[\d-]+-generic|gfx[0-9a-f]+)(?:-xnack[+-])?)?\.(?:dat|yaml)"
)
GPU_FILES = (".cu", ".cuh", ".cubin", ".fatbin", ".ptx", ".hsaco", ".hip", ".kpack")
_BACKEND = re.compile(
    r"(?<![a-z])(?:(?:cuda|cu|rocm|hip|xpu|sm|gfx)[_-]?v?\d[\d.]*[af]?(?<!\.)|cuda|rocm|hip|xpu|cpu)(?![a-z])"
)


@lru_cache(maxsize=8192)
def is_vendor(path: str) -> bool:
    """A bundled copy of NVIDIA's or AMD's runtime."""
    return libraries.belongs(path.rpartition("/")[2], "cuda", "rocm")


def may_be_module(path: str) -> bool:
    """Whether it is named as an extension module is, and not as a plain library."""
    name = path.rpartition("/")[2]
    return name.endswith((".pyd", ".abi3.so")) or ".cpython-" in name or (name.endswith(".so") and name[:3] != "lib")


def shows_gpu_code(path: str) -> bool:
    """Whether a file's name speaks of a GPU."""
    if libraries.is_native(path):
        return re.search(_GPU_SIGN, path.lower()) is not None or is_vendor(path)
    return path.endswith(GPU_FILES)


def is_for_cpu(path: str) -> bool:
    """Whether its name says that it is the CPU's part, as `libtorch_cpu.so` does."""
    return _BACKEND.findall(path.lower()) == ["cpu"]


def is_for_one_generation(path: str) -> bool:
    """Whether its name says that it is for Hopper alone. vLLM's largest library is such a one."""
    return re.search(r"(?<![a-z])(fa3|flashmla|hopper)(?![a-z0-9])", path.rpartition("/")[2].lower()) is not None


def rocblas_targets(paths: Iterable[str]) -> tuple[str, ...]:
    """The GPUs that rocBLAS has its index of kernels for. An old one has a single index, which names none."""
    found = (re.search(_ROCBLAS_INDEX, path) for path in paths if "TensileLibrary" in path)
    targets = {match["target"] for match in found if match}
    return () if None in targets else tuple(sorted(targets, key=lambda target: (len(target), target)))


def alternatives(paths: Iterable[str]) -> dict[str, str]:
    """Libraries of which one is loaded at run time, each with its label (`cuda128`, `rocm72`, `cpu`).

    Their paths differ in that label alone, and two or more labels name a GPU: a plain `_cpu` and `_cuda` pair
    are loaded together.
    """
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        if labels := _BACKEND.findall(path.lower()):
            families[_BACKEND.sub("*", path.lower())][path] = labels[-1]
    return {
        path: label
        for family in families.values()
        if len(set(family.values()) - {"cpu"}) > 1
        for path, label in family.items()
    }
