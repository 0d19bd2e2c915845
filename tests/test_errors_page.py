"""Each row of docs/errors.md is rebuilt from generated packages, and its section's command must give its codes."""

import io
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.rules.builds.conftest import Bench, extension
from tests.support.native import bundle, compiled, elf, fatbin, pe
from tests.support.packages import cuda_runtime, record, save, sdist, wheel
from tests.test_docs import page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cases are those of a Linux machine")

LINUX, WINDOWS = "py3-none-manylinux2014_x86_64", "py3-none-win_amd64"
TAG_THAT_GIVES = {
    "python-version": "cp39-cp39-manylinux2014_x86_64",
    "os": WINDOWS,
    "cpu-arch": "py3-none-manylinux2014_aarch64",
    "libc": "py3-none-manylinux_2_39_x86_64",
}


def rows():
    """Each row's first message with one of its codes, and the arguments of its section's command."""
    for section in page("docs/errors.md").split("\n## "):
        if command := re.search(r"```sh\ngpucheck (.*)", section):
            for message, codes in re.findall(r"^\| `([^`]+)`.* \| (.*) \|$", section, re.MULTILINE):
                for code in re.findall(r"`(.+?)`", codes):
                    yield pytest.param(message, code, shlex.split(command[1]), id=f"{message[:40]}: {code}")


def module(name, version="1.0", *, code=b"", requires=(), **linkage):
    files = {f"{name}/__init__.py": b"from . import _C\n", f"{name}/_C.so": elf(code, **linkage)}
    return wheel(name, version, LINUX, requires=requires, files=files)


class Scene:
    """Sets up a fault. Each method returns a command line: options that stand in for a machine, then the page's own."""

    def __init__(self, code, line, server, check, write, monkeypatch):
        self.code, self.line = code, line
        self.server, self.check, self.write, self.monkeypatch = server, check, write, monkeypatch

    def machine(self, **facts):
        usual = {"platform": "manylinux_2_35_x86_64", "python": "3.12", "gpus": ["T4"], "driver": "535.104"}
        return ["--machine", self.write("machine.json", usual | {"libraries": [], "other_libraries": []} | facts)]

    def misfit(self):
        return wheel("a", tag=TAG_THAT_GIVES[self.code])

    def requirements(self, text, *built):
        self.server.add(*built)
        self.write("requirements.txt", text)
        return self.machine() + self.line

    def uv_project(self):
        self.server.add(self.misfit())
        self.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["a"]\n')
        return [*self.machine(), "uv", "sync", "--default-index", self.server.index]

    def conda(self, needs):
        channel = self.server.channel("channel", [record("a", depends=[needs])])
        machine = self.machine(gpus=[], driver=None) if self.code == "no-gpu" else self.machine()
        return [*machine, "conda", "create", "-n", "new", "--override-channels", "-c", channel, "a"]

    def image(self, name, run):
        self.requirements("a", wheel("a"))
        self.write("Dockerfile", f"FROM {name}\nCOPY requirements.txt .\nRUN {run} install -r requirements.txt\n")
        return ["--gpu", "RTX 4090", "--driver", "535.104", "--index-url", self.server.index, "Dockerfile"]

    def build(self, *, torch=True, nvcc="12.8", gcc="13.2.0", gpu="A100"):
        bench = Bench(self.server, self.check, self.write, self.monkeypatch)
        self.server.add(extension(name="flash-attn"))
        bench.gcc(gcc)
        bench.nvcc(nvcc)
        if torch:
            bench.torch()
        if not nvcc:
            Path("cuda/bin/nvcc").unlink()
        return ["--python", bench.python, *(["--gpu", gpu, "--driver", "580.65"] if nvcc else []), *self.line]

    def installed(self, *built, on=()):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
        self.monkeypatch.setenv("VIRTUAL_ENV", str(Path("env").absolute()))
        for _, content in built:
            zipfile.ZipFile(io.BytesIO(content)).extractall(next(Path("env/lib").glob("*/site-packages")))
        return [*on, *self.line]

    def onnxruntime(self):
        files = {"onnxruntime/capi/libonnxruntime_providers_cuda.so": elf(fatbin("sm_75"), needed=["libcublas.so.12"])}
        return self.installed(wheel("onnxruntime-gpu", "1.20.2", LINUX, files=files), on=self.machine(python=None))

    def windows(self):
        """No Windows environment can be made here, so the wheel is checked before its install."""
        files = {"a/__init__.py": b"from . import _C\n", "a/_C.pyd": pe(needed=["cudart64_12.dll"])}
        self.server.add(wheel("a", tag=WINDOWS, files=files))
        return [*self.machine(platform="win_amd64"), "a"]


def torch(version, **more):
    return wheel("torch", version, LINUX, **more)


def calling(symbol):
    library = compiled(Path("build/_C.so"), f"int {symbol}(void); int use(void) {{ return {symbol}(); }}")
    return wheel("a", tag=LINUX, files={"a/__init__.py": b"from . import _C\n", "a/_C.so": library.read_bytes()})


T4 = ("--gpu", "T4", "--driver", "535.104")
RUNTIME_13, NEEDS_13 = cuda_runtime(13)
BROKEN_T4 = {"name": "T4", "arch": "sm_75", "problem": "Driver/library version mismatch"}
# By the start of a row's first message.
CASES = {
    "No matching": lambda it: it.requirements("a", *([] if it.code == "not-found" else [it.misfit()])),
    "is not a supported wheel": lambda it: it.requirements(f"./{save(Path(), it.misfit())}"),
    "requires a different": lambda it: it.requirements("a", wheel("a", headers=["Requires-Python: <3.10"])),
    "doesn't have a source": Scene.uv_project,
    "ResolutionImpossible": lambda it: it.requirements(
        "a\nb==2", wheel("a", requires=["b<2"]), wheel("b", "1"), wheel("b", "2")
    ),
    "THESE PACKAGES": lambda it: it.requirements(f"a==1.0 --hash=sha256:{'0' * 64}", wheel("a")),
    "externally-managed": lambda it: it.image("ubuntu:24.04", "apt-get install -y python3-pip && pip"),
    "nothing provides __cuda": lambda it: it.conda("__cuda >=13"),
    "nothing provides __glibc": lambda it: it.conda("__glibc >=2.39"),
    "Failed building wheel": lambda it: it.requirements("", sdist("flash-attn", files={"a.c": ""})),
    "No module named 'torch'": lambda it: it.build(torch=False),
    "CUDA_HOME": lambda it: it.build(nvcc=None),
    "The detected CUDA": lambda it: it.build(nvcc="13.0"),
    "unsupported GNU": lambda it: it.build(gcc="15.1.0"),
    "Unsupported gpu": lambda it: it.build(nvcc="12.4", gpu="RTX 5090"),
    "libcudnn": lambda it: it.installed(module("a", needed=["libcudnn.so.9"]), on=it.machine(python=None)),
    "libcublas": lambda it: it.installed(
        module("torch", "2.7.1", needed=["libcublas.so.12"]), on=it.machine(python=None)
    ),
    "libGL": lambda it: it.installed(module("a", needed=["libGL.so.1"]), on=it.machine(python=None)),
    "libamdhip64": lambda it: it.installed(
        module("a", code=bundle("gfx942"), needed=["libamdhip64.so.6"]), on=["--gpu", "MI300X", "--rocm", "7.1"]
    ),
    "undefined symbol: _ZN3c10": lambda it: it.installed(torch("2.7.1"), module("a", "1+torch2.4", requires=["torch"])),
    "undefined symbol: __nv": lambda it: it.installed(calling("__nvJitLinkComplete_12_4")),
    "PyTorch and torchvision": lambda it: it.installed(
        torch("2.7.1+cu128"), wheel("torchvision", "0.22.1+cu118", LINUX, requires=["torch"])
    ),
    "A module that was": lambda it: it.installed(torch("2.2.2"), wheel("numpy", "2.0.0")),
    "GLIBC": lambda it: it.installed(module("a", versions=["GLIBC_2.99"])),
    "DLL load": Scene.windows,
    "no kernel image": lambda it: it.installed(module("a", code=fatbin("sm_80", "sm_90")), on=T4),
    "HIP error": lambda it: it.installed(module("a", code=bundle("gfx942")), on=["--gpu", "RX 6700 XT"]),
    "CUDA driver version": lambda it: it.installed(RUNTIME_13, torch("2.14.1", requires=[NEEDS_13]), on=T4),
    "the provided PTX": lambda it: it.installed(module("a", code=fatbin("sm_60", "compute_60", isa=(8, 8))), on=T4),
    "Torch not compiled": lambda it: it.installed(torch("2.7.1+cpu"), on=T4),
    "Failed to create CUDA": Scene.onnxruntime,
    "Found no NVIDIA": lambda it: it.installed(torch("2.7.1+cu128"), on=["--gpu", "none"]),
    "Failed to initialize NVML": lambda it: it.installed(torch("2.7.1+cu128"), on=it.machine(gpus=[BROKEN_T4])),
    "unsatisfied condition": lambda it: it.image("nvidia/cuda:12.8.1-base-ubuntu22.04", "uv venv && uv pip"),
}


@pytest.mark.parametrize(("message", "code", "line"), list(rows()))
def test_the_command_gives_the_code(server, check, write, monkeypatch, message, code, line):
    (set_up,) = (case for start, case in CASES.items() if message.startswith(start))
    run = check("--no-fixes", *set_up(Scene(code, line, server, check, write, monkeypatch)), local=True)
    assert run.exit != 2, run.err
    assert code in run.codes("warning" if code == "container-start" else "error"), run.result["findings"]
