"""A generated host, with stand-ins for NVIDIA's driver and tool."""

import shutil
import subprocess
from pathlib import Path

import pytest

from gpucheck.machine.host import Host

DRIVER = r"""
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int cuDriverGetVersion(int *v) { *v = STUB ? 0 : 12040; return STUB ? 34 : 0; }
int cuInit(unsigned flags) { INIT; }
int cuDeviceGetCount(int *n) { *n = 2; return 0; }
int cuDeviceGet(int *d, int i) { *d = i; return 0; }
int cuDeviceGetName(char *s, int n, int d) { strcpy(s, d ? "Tesla T4" : "NVIDIA A10"); return 0; }
int cuDeviceGetAttribute(int *v, int a, int d) { *v = a == 75 ? 8 - d : 6 - d; return 0; }
"""


@pytest.fixture
def host(tmp_path, write):
    def make(files=None, *, init=None, stub=False, smi=None, timeout=3600, **env):
        root = tmp_path / "root"
        for name, text in ({"sys/bus/pci/devices/0/vendor": "0x1af4"} | (files or {})).items():
            write(root / name, text)
        if init:
            if not shutil.which("cc"):
                pytest.skip("no C compiler for the stand-in driver")
            build = [
                "cc",
                "-shared",
                "-fPIC",
                f"-DINIT={init}",
                f"-DSTUB={int(stub)}",
                "-xc",
                "-",
                "-o",
                root / "libcuda.so.1",
            ]
            subprocess.run(build, input=DRIVER.encode(), check=True)
        if smi:
            Path(write(root / "nvidia-smi", f"#!/bin/sh\n{smi}")).chmod(0o755)
        return Host(root, {"PATH": str(root), "LD_LIBRARY_PATH": str(root)} | env, driver_timeout=timeout)

    return make


def answer(found):
    if found.gpus is None:
        return "could not tell"
    return "broken" if any(gpu.problem for gpu in found.gpus) else [gpu.arch for gpu in found.gpus]
