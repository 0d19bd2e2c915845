"""Builds one kernel in many ways, runs each on this machine's GPU, and compares gpucheck's verdict.

It needs nvcc and an NVIDIA GPU:  python -m benchmarks.kernels_on_gpu
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpucheck
from tests.support.packages import save, wheel

KERNELS = Path(__file__).parent.parent / "tests" / "kernels"
# Relocatable code with no image for the GPU fails with 500, "named symbol not found", in place of 209.
CODES = {0: "compatible", 209: "gpu-arch", 222: "ptx-too-new", 500: "gpu-arch"}
RUN = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).run())"


def gencode(*targets):
    """`80` is a cubin and `ptx80` is PTX."""
    pairs = ((target.removeprefix("ptx"), "compute" if target.startswith("ptx") else "sm") for target in targets)
    return [f"-gencode=arch=compute_{number},code={kind}_{number}" for number, kind in pairs]


SPEED, SIZE = (["--compress-mode", mode, "-Xfatbin", "-compress-all"] for mode in ("speed", "size"))
# The options to compile with, and those to link with.
VARIANTS = {
    "cubin89": (gencode("89"), []),
    "ptx89": (gencode("ptx89"), []),
    "ptx90a": (gencode("ptx90a"), []),
    "cubin100f": (gencode("100f"), []),
    "ptx100f": (gencode("ptx100f"), []),
    "cubin90a_100a": (gencode("90a", "100a"), []),
    "cubin75_120_ptx120": (gencode("75", "120", "ptx120"), []),
    "cubin120_ptx75": (gencode("120", "ptx75"), []),
    "lz4_cubin90": (gencode("90") + SPEED, SPEED),
    "lz4_cubin80_linked_for90": (gencode("80") + SPEED, gencode("90") + SPEED),
    "zstd_cubin80_linked_for90": (gencode("80") + SIZE, gencode("90") + SIZE),
    "cubin80_linked_for_many": (gencode("80"), gencode("75", "80", "90")),
    "cubin90_linked_for_many": (gencode("90"), gencode("75", "80")),
    "cubin80_linked_for_ptx": (gencode("80"), gencode("ptx75")),
    "debug_cubin90": ([*gencode("90"), "-G"], []),
    "debug_cubin80_linked_for90": ([*gencode("80"), "-G"], [*gencode("90"), "-G"]),
    "rdc_cubin80": ([*gencode("80"), "-rdc=true"], gencode("80")),
    "rdc_cubin80_ptx80": ([*gencode("80", "ptx80"), "-rdc=true"], gencode("80", "ptx80")),
    "rdc_cubin80_90_linked_for80": ([*gencode("80", "90"), "-rdc=true"], gencode("80")),
}


def build(name, folder):
    compiling, linking = VARIANTS[name]
    unit, library = folder / f"{name}.o", folder / f"{name}.so"
    subprocess.run(["nvcc", "-c", "-Xcompiler", "-fPIC", *compiling, KERNELS / "kernel.cu", "-o", unit], check=True)
    subprocess.run(["nvcc", "-shared", *linking, unit, "-o", library], check=True)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(8) as pool:
        folder = Path(scratch)
        list(pool.map(lambda name: build(name, folder), VARIANTS))
        for path in KERNELS.glob("*.so"):
            shutil.copy(path, folder)
        libraries = sorted(folder.glob("*.so"))
        runs = pool.map(lambda path: subprocess.run([sys.executable, "-c", RUN, path], capture_output=True), libraries)
        wrong = 0
        for path, run in zip(libraries, runs, strict=True):
            built = wheel(path.stem, "1", "py3-none-linux_x86_64", files={"k.so": path.read_bytes()})
            result = gpucheck.check(save(folder, built), no_fixes=True, no_cache=True).results[0]
            said = next((finding.code for finding in result.findings if finding.blocks), "compatible")
            error = int(run.stdout or -1)
            wrong += said != CODES.get(error)
            print(f"{path.stem:32} CUDA error {error:<4} {said:12} {'' if said == CODES.get(error) else 'WRONG'}")
        print(f"{len(libraries) - wrong} of {len(libraries)} agree")
        return wrong > 0


if __name__ == "__main__":
    sys.exit(main())
