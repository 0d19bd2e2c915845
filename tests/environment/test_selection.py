import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, cuda_runtime, record, save, wheel

CODE = fatbin("sm_75", "sm_90")
IMPORTED = "open('imported', 'w')"


@pytest.fixture
def env():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    return Path("env")


def install(env, *built):
    line = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--python", env]
    subprocess.run([*line, *(save(Path(), one) for one in built)], check=True, capture_output=True)


def test_a_pip_environment_is_judged_from_disk(env, check, server):
    tag = "py3-none-linux_x86_64"
    files = {"torch/__init__.py": IMPORTED, "torch/_C.so": elf(CODE, needed=["libcudart.so.12"])}
    runtime = wheel("nvidia-cuda-runtime-cu12", "12.6.1", tag, files={"nvidia/libcudart.so.12": elf()})
    install(env, wheel("torch", "2.9.1", tag, files=files, requires=[cuda_runtime(12)[1]]), runtime, wheel("plain"))
    install(env, wheel("kernels", "1", tag, files={"kernels/k.so": elf(CODE)}))
    arguments = ("--installed", "--python", env, "--no-fixes", "--cuda", "12.4")
    fine = check(*arguments, "--gpu", "T4", "--strict", local=True)
    assert (fine.exit, fine.result["gpu_use"], len(fine.versions)) == (0, "yes", 4)
    failing = check(*arguments, "--gpu", "P100", local=True).findings("gpu-arch")
    assert {(f["package"], f["evidence"][0]) for f in failing} == {
        ("torch", "torch/_C.so"),
        ("kernels", "kernels/k.so"),
    }
    assert check(*arguments, "--gpu", "P100", "plain", local=True).exit == 0
    assert check(*arguments, "absent", local=True).outcome == (1, {"not-found"})
    assert not server.requests and not Path("imported").exists()


def test_a_runtime_wheel_that_was_removed_is_missed(env, check):
    files = {"a/_C.so": elf(CODE, needed=["libcublas.so.11"])}
    install(env, wheel("a", "1", "py3-none-linux_x86_64", files=files, requires=["nvidia-cublas-cu11"]))
    assert check("--installed", "--python", env, "--no-fixes", local=True).outcome == (1, {"missing-library"})


def test_a_named_package_needs_its_dependencies_and_its_own_platform(env, check):
    install(env, wheel("app", requires=["gone", 'a-cu13; extra == "gpu"']), wheel("a-cu13"))
    arguments = ("--installed", "--python", env, "--cuda", "12.4", "--no-fixes")
    assert check(*arguments, "app", local=True).outcome == (1, {"not-found"})
    assert check(*arguments, "app[gpu]", local=True).outcome == (1, {"not-found", "driver-too-old"})
    assert "os" in check(*arguments, "--platform", "win_amd64", local=True).codes()


def test_an_unmet_requirement_of_any_package_is_named_and_fails_no_gate(env, check):
    install(env, wheel("app", requires=["gone", "old>=2"]), wheel("old", "1.0"))
    run = check("--installed", "--python", env, "--strict", local=True)
    assert (run.exit, run.codes("note")) == (0, {"not-found", "conflict"})
    assert "gone" in run.finding("not-found")["message"]


def test_an_extension_beside_another_torch_than_it_pins(env, check):
    files = {"ext/_C.so": elf(needed=["libc10.so"])}
    install(env, wheel("torch", "2.6.0"), wheel("pure", requires=["torch==2.5.1"]))
    install(env, wheel("patch", files=files, requires=["torch==2.6.1"]))
    assert check("--installed", "--python", env, "--no-fixes", local=True).exit == 0
    install(env, wheel("ext", files=files, requires=["torch==2.5.1"]))
    assert check("--installed", "--python", env, "--no-fixes", local=True).outcome == (1, {"torch-abi"})


def test_a_conda_environment(env, check, write):
    write(env / "lib/libk.so", elf(CODE))
    write(env / "conda-meta/libtorch-2.9-cuda129_0.json", record("libtorch", "2.9", "cuda129_0", files=["lib/libk.so"]))
    write(env / "conda-meta/broken-1-0.json", "{")
    run = check("--installed", "--python", env, "--gpu", "V100", local=True)
    assert (run.finding("gpu-arch")["evidence"], run.codes("warning")) == (["lib/libk.so"], {"unreadable"})


def test_the_fix_replaces_what_is_installed(env, check, server):
    tag = LINUX.replace("cp312-cp312", "py3-none")
    install(env, wheel("a", "2", tag, files={"a/k.so": elf(CODE)}))
    server.add(wheel("a", "1", tag, files={"a/k_cuda.so": elf(fatbin("sm_60", "sm_75"))}))
    assert check("--installed", "--python", env, "--gpu", "P100", local=True).fixes["version"]["requirements"] == [
        "a==1"
    ]


def test_a_runtime_wheel_that_an_older_torch_left_over_only_warns(env, check):
    tag = "py3-none-linux_x86_64"
    (new, _), (old, requirement) = cuda_runtime(13), cuda_runtime(12)
    install(env, wheel("torch", "2.9.1", tag, requires=[requirement]), old, new)
    arguments = ("--installed", "--python", env, "--no-fixes", "--gpu", "T4", "--cuda", "12.4")
    run = check(*arguments, local=True)
    assert run.exit == 0 and "may be left over" in run.finding("driver-too-old")["message"]
    assert check(*arguments, "nvidia-cuda-runtime", local=True).outcome == (1, {"driver-too-old"})
