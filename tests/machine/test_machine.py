"""Detection, on generated system trees and stand-in drivers, and the options that replace it."""

import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpucheck
from gpucheck.data import gpus
from gpucheck.machine import amd, interpreter, nvidia
from gpucheck.machine.host import Host
from tests.support.packages import LINUX, wheel

no_real_driver = pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="a real driver would answer")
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
NVML = r"""
#include <string.h>
int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlSystemGetDriverVersion(char *s, unsigned n) { strcpy(s, "550.90.07"); return 0; }
int nvmlSystemGetCudaDriverVersion_v2(int *v) { *v = 12040; return 0; }
int nvmlDeviceGetCount_v2(unsigned *n) { *n = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, void **d) { *d = d; return 0; }
int nvmlDeviceGetName(void *d, char *s, unsigned n) { strcpy(s, "NVIDIA L4"); return 0; }
int nvmlDeviceGetCudaComputeCapability(void *d, int *a, int *b) { *a = 8; *b = 9; return 0; }
"""
NO_MODULE = """echo "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."; exit 9"""
NVIDIA_CARD = {"sys/bus/pci/devices/1/vendor": "0x10de", "sys/bus/pci/devices/1/class": "0x030200"}
MODULE = {"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.144.03  Mon\nGCC 120.3.0"}


@pytest.fixture
def host(tmp_path, write):
    def make(files=None, *, init=None, stub=False, smi=None, **env):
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
        return Host(root, {"PATH": str(root), "LD_LIBRARY_PATH": str(root)} | env, driver_timeout=1.5)

    return make


def answer(found):
    if found.gpus is None:
        return "could not tell"
    return "broken" if any(gpu.problem for gpu in found.gpus) else [gpu.arch for gpu in found.gpus]


@no_real_driver
@pytest.mark.parametrize(
    ("files", "settings", "expected"),
    [
        ({}, {}, []),
        (MODULE, {"init": "return 0"}, ["sm_86", "sm_75"]),
        ({}, {"init": "return 34", "stub": True}, []),
        ({}, {"init": "return 100"}, []),
        (MODULE, {"init": "return 100", "CUDA_VISIBLE_DEVICES": ""}, []),
        (MODULE, {"init": "return 803"}, "broken"),
        ({}, {"init": "return 999"}, "broken"),
        (NVIDIA_CARD, {"smi": NO_MODULE}, "broken"),
        ({}, {"smi": NO_MODULE}, []),
        ({".dockerenv": ""}, {"smi": NO_MODULE}, "could not tell"),
        ({}, {"init": "abort()"}, "could not tell"),
        ({}, {"init": "sleep(60)"}, "could not tell"),
        (NVIDIA_CARD, {}, "broken"),
        (NVIDIA_CARD | MODULE | {".dockerenv": ""}, {}, []),
        (MODULE | {"dev/nvidia0": ""}, {}, "broken"),
        ({}, {"smi": "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"}, "broken"),
        ({}, {"smi": "exec /bin/sleep 60"}, "could not tell"),
    ],
)
def test_no_gpu_a_broken_driver_and_no_answer_differ(host, files, settings, expected):
    assert answer(nvidia.detect(host(files, **settings))) == expected


@no_real_driver
def test_what_nvml_said_survives_a_crash_of_the_driver_library(host):
    machine = host(init="abort()")
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", machine.root / "libnvidia-ml.so.1"]
    subprocess.run(build, input=NVML.encode(), check=True)
    found = nvidia.detect(machine)
    assert (found.driver, found.cuda, answer(found)) == ("550.90.07", "12.4", ["sm_89"])


def banner(first, name):
    return f"echo '| NVIDIA-SMI {first} |\n|   0  {name}   On  |   00000000:05:00.0  On |  N/A |'"


@no_real_driver
@pytest.mark.parametrize(
    ("smi", "driver", "cuda", "arch"),
    [
        (banner("550.54   Driver Version: 550.54   CUDA Version: 12.4", "NVIDIA RTX A4000"), "550.54", "12.4", "sm_86"),
        (
            banner("620.67.01  KMD Version: 621.01  CUDA UMD Version: 13.5", "NVIDIA GeForce RTX 5070 ..."),
            "621.01",
            "13.5",
            "sm_120",
        ),
        (banner("540.4.0   Driver Version: 540.4.0   CUDA Version: 12.6", "Orin (nvgpu)"), "540.4.0", "12.6", "sm_87"),
        ("[ -n \"$1\" ] && echo 'NVIDIA X1, 575.1, 12.1'", "575.1", "12.9", "sm_121"),
    ],
)
def test_nvidia_smi_is_the_fallback(host, smi, driver, cuda, arch):
    found = nvidia.detect(host(smi=smi))
    assert (found.driver, found.cuda, answer(found)) == (driver, cuda, [arch])


@no_real_driver
@pytest.mark.parametrize(("mask", "expected"), [("1", ["sm_90"]), ("1,7,0", ["sm_90"]), ("-1", []), ("", [])])
def test_the_mask_applies_to_routes_that_ignore_it(host, mask, expected):
    smi = "[ -n \"$1\" ] && echo 'T4, 550.1, 7.5\nH100, 550.1, 9.0'"
    assert answer(nvidia.detect(host(smi=smi, CUDA_VISIBLE_DEVICES=mask))) == expected


@no_real_driver
def test_an_older_jetson_is_known_by_its_chip_and_release(host):
    files = {
        "etc/nv_tegra_release": "# R35 (release), REVISION: 2.1, GCID: 1",
        "proc/device-tree/compatible": "nvidia,p3668\0nvidia,tegra194\0",
    }
    found = nvidia.detect(host(files))
    assert (found.jetson, found.cuda, answer(found)) == ("35.2.1", "11.4", ["sm_72"])


def kfd(*versions):
    nodes = [
        "simd_count 0\ngfx_target_version 0",
        *(f"simd_count 8\nvendor_id 4098\n{v and f'gfx_target_version {v}'}" for v in versions),
    ]
    return {f"sys/class/kfd/kfd/topology/nodes/{n}/properties": text for n, text in enumerate(nodes)} | {"dev/kfd": ""}


@pytest.mark.parametrize(
    ("files", "env", "expected"),
    [
        (kfd(90010, 120001), {}, ["gfx90a", "gfx1201"]),
        (kfd(""), {}, [None]),
        (kfd(100301), {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["gfx1030"]),
        (kfd(100301), {"HSA_OVERRIDE_GFX_VERSION": "10.3"}, "broken"),
        (kfd(90402, 110000), {"ROCR_VISIBLE_DEVICES": "1"}, ["gfx1100"]),
        (kfd(90402), {"HIP_VISIBLE_DEVICES": ""}, []),
        ({key: text for key, text in kfd(90402).items() if key != "dev/kfd"}, {}, []),
    ],
)
def test_amd_through_kfd(host, files, env, expected):
    assert answer(amd.detect(host(files, **env))) == expected


@pytest.mark.parametrize(
    ("path", "text", "version"), [(".info/version", "6.2.4-139", "6.2.4"), ("core/.info/version", "10.0.0", "10.0.0")]
)
def test_the_rocm_version(host, path, text, version):
    assert amd.detect(host({f"opt/rocm/{path}": text})).rocm == version


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        *[
            ("A10", "sm_86"),
            ("NVIDIA A100-SXM4-80GB", "sm_80"),
            ("Jetson Nano", "sm_53"),
            ("Jetson Orin Nano", "sm_87"),
        ],
        *[("Quadro RTX 6000", "sm_75"), ("RTX A6000", "sm_86"), ("RTX 6000 Ada", "sm_89"), ("RTX PRO 6000", "sm_120")],
        *[("gtx1080ti", "sm_61"), ("GeForce GTX TITAN X", "sm_52"), ("RX 7900XTX", "gfx1100"), ("RTX 6000", None)],
        *[("GeForce GTX 780M", "sm_30"), ("Radeon 780M", "gfx1103"), ("GeForce 820M", None), ("T400", "sm_75")],
        *[("GTX Titan Xp", "sm_61"), ("GTX TITAN X (Pascal)", "sm_61"), ("8xH100", "sm_90"), ("RTX 4090D", "sm_89")],
        *[("NVIDIA RTX 4000 SFF Ada Generation", "sm_89"), ("Radeon 9070 XT", "gfx1201"), ("R9600D", "gfx1201")],
    ],
)
def test_gpu_names(name, arch):
    assert gpus.arch_of(name) == arch


def test_a_jetson_release_gives_its_cuda_and_its_driver_number_does_not(server, check, write):
    server.add(wheel("a-cu12"))
    orin = {"platform": "linux-aarch64", "gpus": ["Orin"], "driver": "540.4.0"}
    assert check("a-cu12", "--machine", write("m.json", orin | {"jetson": "35.4.1"})).codes() == {"driver-too-old"}
    assert check("a-cu12", "--machine", write("m.json", orin), "--require-gpu").exit == 4


def test_cards_as_people_write_them(write):
    machine = gpucheck.describe_machine(platform="linux-64", gpu=["A100, V100", "Intel Arc A40"])
    assert [(gpu.vendor, gpu.arch) for gpu in machine.gpus] == [
        ("nvidia", "sm_80"),
        ("nvidia", "sm_70"),
        ("intel", None),
    ]
    file = write("m.json", {"platform": "linux-64", "gpus": [{"name": "V100", "vendor": "nvidia"}]})
    assert gpucheck.describe_machine(machine=file).gpus[0].arch == "sm_70"


def test_a_broken_driver_is_an_error(server, check, write):
    server.add(wheel("a-cu12", "1", LINUX))
    machine = write(
        "m.json", {"platform": "linux-64", "python": "3.12", "gpus": [{"vendor": "nvidia", "problem": "no module"}]}
    )
    assert check("a-cu12", "--machine", machine).outcome == (1, {"driver-broken"})
    assert check("a-cu12", "--machine", machine, "--driver", "550").exit == 0


def environment(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
    return Path(path).absolute()


def test_the_interpreter_is_the_users(monkeypatch):
    active, here, base = environment("active"), environment(".venv"), environment("base")
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    assert interpreter.find().prefix == active
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("CONDA_PREFIX", str(base))
    assert interpreter.find().prefix == base
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert interpreter.find().prefix == here


def test_the_environment_that_a_tool_made_for_gpucheck_is_passed_over(monkeypatch):
    own, users = environment("py_env-python3"), environment("users")
    monkeypatch.setattr(sys, "prefix", str(own))
    monkeypatch.setenv("VIRTUAL_ENV", str(own))
    monkeypatch.setenv("PATH", os.pathsep.join([str(own / "bin"), str(users / "bin")]))
    assert interpreter.find().prefix == users


def test_probing_runs_no_code_of_the_environment(write):
    prefix = environment("env")
    site = next(prefix.glob("lib/*/site-packages"))
    for name in (site / "hook.pth", site / "sitecustomize.py", "json.py"):
        write(name, "import os; os.mkdir('ran')\n")
    assert site in interpreter.from_path("env").sites
    assert not Path("ran").exists()


def test_options_replace_parts_and_nothing_of_the_host_leaks():
    foreign = gpucheck.to_json(gpucheck.describe_machine(platform="linux-aarch64", python="3.13t", driver="580.65"))
    assert foreign == {
        "schema": 1,
        "name": None,
        "platform": "linux_aarch64",
        "cuda": "13.0",
        "driver": "580.65",
        "rocm": None,
        "python": {"implementation": "cpython", "version": "3.13", "abi": "cp313t"},
        "gpus": [{"name": None, "arch": None, "vendor": "nvidia"}],
        "libraries": None,
    }
    assert gpucheck.describe_machine().libraries
    assert gpucheck.describe_machine(gpu="T4").libraries is None


def test_a_saved_machine_opens_whole_and_holds_nothing_personal(command, write):
    saved = command("--show-machine", "--format", "json")
    assert "/" not in saved.out
    again = command("--show-machine", "--format", "json", "--machine", write("node.json", saved.out))
    assert again.json == saved.json | {"name": "node"}


def test_every_key_of_schema_1_opens_unchanged(command):
    path = Path(__file__).parents[1] / "machines" / "schema-1.json"
    assert command("--show-machine", "--format", "json", "--machine", path).out == path.read_text()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{\n\n,", "m.json:3: not valid JSON"),
        ([], "a JSON object"),
        ({}, '"platform" is missing'),
        ({"schema": 2}, "newer gpucheck"),
        ({"platform": "linux-64", "gpu": []}, 'did you mean "gpus"'),
        ({"platform": "linux-64", "gpus": "T4"}, "expected a list"),
        ({"platform": "linux-64", "gpus": ["toaster"]}, "not a known GPU"),
        ({"platform": "linux-64", "python": 3.1}, "in quotes"),
        ({"platform": "linux-64", "cuda": "new"}, "such as 12.4"),
    ],
)
def test_a_bad_machine_file_names_its_fault(command, write, content, words):
    run = command("a", "--machine", write("m.json", content))
    assert (run.exit, run.out) == (2, "")
    assert words in run.err
