"""Verdicts from what a wheel's libraries hold and load."""

import csv
import random
from pathlib import Path

import pytest

from gpucheck.evidence import inspection
from tests.support.native import bundle, elf, fatbin, pe
from tests.support.packages import LINUX, conda_package, cuda_runtime, egg, record, save, wheel

KERNELS = Path(__file__).parents[1] / "kernels"
OUTCOMES = list(csv.reader((KERNELS / "outcomes.tsv").read_text().splitlines(), delimiter="\t"))[1:]
GENERAL = fatbin("sm_75", "sm_80", "sm_90")
NOISE = random.Random(0).randbytes(1 << 20)


@pytest.fixture
def local(check, tmp_path):
    def run(files, *arguments, tag=LINUX, **more):
        return check(save(tmp_path, wheel("a", "1.0", tag, files=files, **more)), "--no-fixes", *arguments)

    return run


@pytest.fixture
def node(write):
    """A machine whose libraries are known."""

    def describe(*libraries, gpus=("H100",), **more):
        facts = {
            "platform": "manylinux_2_31_x86_64",
            "python": "3.12",
            "gpus": list(gpus),
            "cuda": "13.0" if gpus else None,
        }
        return "--machine", write("node.json", facts | {"libraries": list(libraries)} | more)

    return describe


@pytest.mark.parametrize(("library", "cuda_error"), OUTCOMES)
def test_each_kernel_gets_the_verdict_that_a_real_gpu_gave(local, library, cuda_error):
    run = local({"a/k.so": (KERNELS / library).read_bytes()}, "--gpu", "sm_90", "--driver", "580.178.04")
    assert run.outcome == {"0": (0, set()), "209": (1, {"gpu-arch"}), "222": (1, {"ptx-too-new"})}[cuda_error]


@pytest.mark.parametrize(
    ("code", "gpu", "runs"),
    [
        (fatbin("sm_86"), "8.9", True),
        (fatbin("sm_89"), "8.6", False),
        (fatbin("sm_120a"), "12.1", False),
        (fatbin("compute_90a"), "12.0", False),
        (fatbin("sm_100f"), "10.3", True),
        (fatbin("compute_100f"), "12.0", False),
        (fatbin("compute_52"), "12.0", True),
        (fatbin("sm_80"), "Orin", False),
        (fatbin("sm_87"), "8.9", False),
        (fatbin("sm_101"), "Thor", True),
        (fatbin("sm_90"), "sm_150", False),
        (fatbin("sm_90", kernels=False) + fatbin("sm_80"), "9.0", False),
        (fatbin("sm_90a", "sm_100a") * 5 + GENERAL, "T4", True),
        (bundle("gfx90a:xnack-", "gfx1100"), "gfx90a", True),
        (bundle("gfx1100"), "gfx1101", False),
        (bundle("gfx11-generic"), "gfx1151", True),
        (bundle("gfx9-generic"), "gfx90a", False),
        *(
            (bundle("gfx942", compressed=kind), gpu, gpu == "gfx942")
            for kind in [(1, 0), (2, 1), (3, 1)]
            for gpu in ["gfx942", "gfx950"]
        ),
    ],
    ids=lambda value: "code" if isinstance(value, bytes) else None,
)
def test_which_code_runs_where(local, code, gpu, runs):
    assert local({"a/k.so": elf(code)}, "--gpu", gpu).outcome == ((0, set()) if runs else (1, {"gpu-arch"}))


def test_most_kernels_lacking_is_a_warning(local):
    run = local({"a/k.so": elf(fatbin("sm_80", "sm_90") * 3 + GENERAL)}, "--gpu", "T4")
    assert (run.exit, run.codes("warning")) == (0, {"gpu-arch"})


def test_the_main_library_decides_and_not_vendor_or_special_ones(local):
    files = {
        "a/main.so": elf(GENERAL, padding=NOISE[:200_000]),
        "a/attention.so": elf(fatbin("sm_80", "sm_90"), padding=NOISE),
        "a.libs/libnvjpeg-1a2b3c4d.so.12": elf(fatbin("sm_50", "sm_60", "sm_70", "sm_80"), padding=NOISE),
    }
    assert local(files, "--gpu", "T4", "--cuda", "12.4", "--strict").exit == 0
    assert local(files, "--gpu", "V100").finding("gpu-arch")["evidence"] == ["a/main.so"]


@pytest.mark.parametrize("names", [("libk_cuda118.so", "libk_cuda130.so", "libk_rocm64.so"), ("x.so", "y.so", "z.so")])
def test_one_of_the_alternatives_is_enough(local, names):
    builds = [
        elf(fatbin("sm_60", "sm_75"), needed=["libcudart.so.11.0"]),
        elf(GENERAL, needed=["libcudart.so.13"]),
        elf(bundle("gfx942"), needed=["libamdhip64.so.6"]),
    ]
    files = {f"a/{name}": content for name, content in zip(names, builds, strict=True)} | {"a/libk_cpu.so": elf()}
    for machine in ("--gpu T4 --cuda 12.4", "--gpu H100 --cuda 13.0", "--gpu gfx942 --rocm 6.4", "--gpu none"):
        assert local(files, *machine.split()).outcome == (0, set())
    assert local(files, "--gpu", "gfx1100", "--rocm", "6.4").outcome == (1, {"gpu-arch"})


def test_the_runtime_that_it_links_gives_the_driver_and_rocm(local):
    assert local({"a/k.so": elf(needed=["libcudart.so.13"])}, "--cuda", "12.8").outcome == (1, {"driver-too-old"})
    assert local({"a/k.so": elf(fatbin("compute_75", isa=(9, 0)))}, "--gpu", "T4", "--cuda", "12.8").codes() == {
        "driver-too-old"
    }
    hip = {"a/k.so": elf(bundle("gfx942"), needed=["libamdhip64.so.6"])}
    assert local(hip, "--gpu", "gfx942", "--rocm", "7.2").outcome == (1, {"rocm-version"})
    assert local(hip | {"a/libamdhip64.so.6": elf()}, "--gpu", "gfx942", "--rocm", "7.2").exit == 0


def test_a_missing_library_is_an_error_only_when_known_and_vital(server, local, node):
    runtime, requirement = cuda_runtime(12)
    server.add(runtime)
    vital = {"a/_core.so": elf(GENERAL, needed=["libcudart.so.12"])}
    run = local(vital, *node(), requires=[f'{requirement}; extra == "ctk"'])
    assert run.outcome == (1, {"missing-library"})
    assert "a[ctk]" in run.finding("missing-library")["message"]
    assert "nvidia-cuda-runtime-cu12" in local(vital, *node()).finding("missing-library")["message"]
    assert local(vital, "--gpu", "H100").codes("warning") == {"missing-library"}
    for supplied in (local(vital, *node("libcudart.so.12")), local(vital, *node(), requires=[requirement])):
        assert not supplied.findings("missing-library")
    optional = local(vital | {"a/_solve.so": elf(needed=["libcusolver.so.11"])}, *node("libcudart.so.12"))
    assert (optional.exit, optional.codes("warning")) == (0, {"missing-library"})


def test_a_module_that_needs_rocm_does_not_import_without_it(local, node):
    hip = {"a/_core.so": elf(bundle("gfx942"), needed=["libamdhip64.so.6"])}
    assert local(hip, *node(gpus=())).outcome == (1, {"missing-library"})
    assert local(hip, *node("libamdhip64.so.6", gpus=())).exit == local(hip, "--gpu", "none").exit == 0


@pytest.mark.parametrize(("soname", "errors"), [(6, set()), (7, {"mixed-cuda"})])
def test_a_rocm_extension_needs_the_hip_of_its_torch(server, local, soname, errors):
    server.add(wheel("torch", "2.6.0+rocm6.2.4", LINUX))
    files = {"a/k.so": elf(bundle("gfx942"), needed=[f"libamdhip64.so.{soname}"])}
    assert local(files, "--gpu", "gfx942", requires=["torch"]).codes() == errors


def test_a_large_optional_module_is_not_taken_for_the_core(server, check, local, node):
    files = {
        "a/_C.so": elf(needed=["libcore.so"]),
        "a/lib/libcore.so": elf(GENERAL, padding=NOISE),
        "a/_extra.so": elf(needed=["libcore.so", "libnccl.so.2"], padding=NOISE[:200_000]),
    }
    assert local(files, *node()).exit == 0
    server.add(wheel("a-cu12", "1", LINUX, files=files | {"a/lib/libcore.so": elf(GENERAL * 6, padding=NOISE * 34)}))
    assert check("a-cu12", *node()).exit == 0


def test_a_dependency_that_was_not_read_can_supply_a_library(server, check, tmp_path):
    server.add(wheel("b", "1", "py3-none-manylinux2014_x86_64", files={"b/libb.so.1": elf()}))
    path = save(
        tmp_path, wheel("a", "1", "py3-none-linux_x86_64", requires=["b"], files={"a/k.so": elf(needed=["libb.so.1"])})
    )
    assert check(path, "--strict", "--ignore-installed", local=True).exit == 0
    path = save(tmp_path, wheel("a", "2", "py3-none-linux_x86_64", files={"a/k.so": elf(needed=["libb.so.1"])}))
    assert check(path, local=True).outcome == (1, {"missing-library"})


def test_symbol_versions_beyond_the_tag(server, check, local, node):
    server.add(
        wheel("bare", "1", "cp312-cp312-linux_x86_64", files={"k.so": elf(versions=["GLIBC_2.2.5", "GLIBC_2.32"])})
    )
    assert check("bare", *node()).outcome == (1, {"libc"})
    assert check("bare").exit == 0
    files = {"a/k.so": elf(versions=["GLIBCXX_3.4.29"])}
    assert local(files, *node(symbol_versions={"GLIBCXX": "3.4.25"})).outcome == (1, {"libc"})
    assert local(files, *node()).codes("warning") == {"libc"}


def test_windows_eggs_and_conda_packages_share_the_readers(check, local, tmp_path):
    dll = {"a/k.pyd": pe(GENERAL, needed=["KERNEL32.dll", "cudart64_13.dll"])}
    run = local(dll, "--platform", "win_amd64", "--gpu", "V100", "--cuda", "12.4", tag="cp312-cp312-win_amd64")
    assert run.outcome == (1, {"gpu-arch", "driver-too-old"})
    files = {"lib/k.so": elf(GENERAL)}
    for built in (
        egg("a", "1", "py2.7-linux-x86_64", files),
        *(conda_package(record("a"), files, legacy=x) for x in (False, True)),
    ):
        assert check(save(tmp_path, built), "--gpu", "V100", "--python", "2.7").outcome == (1, {"gpu-arch"})


def large(name="big-cu12", *, before=0, after=40):
    code = NOISE * before + GENERAL * 6
    return wheel(name, "1", LINUX, files={"big/libk_cuda.so": elf(code, padding=NOISE * after)})


def test_a_large_remote_wheel_is_sampled_and_then_cached(server, check):
    server.max_age = 10**8
    server.add(large())
    finding = check("big-cu12", "--gpu", "V100").finding("gpu-arch")
    assert (finding["severity"], finding["evidence"]) == ("error", ["big/libk_cuda.so (read in part)"])
    assert server.sent < 4_000_000
    server.requests.clear()
    assert check("big-cu12", "--gpu", "V100", "--no-fixes").exit == 1
    assert not server.requests


def test_code_beyond_the_allowance_takes_a_full_inspection(server, check):
    server.add(large(before=34, after=1))
    sampled = check("big-cu12", "--gpu", "V100", "--cuda", "12.4")
    assert (sampled.exit, server.sent <= 32_000_000) == (0, True)
    assert "--inspect full" in sampled.finding("not-checked")["message"]
    assert check("big-cu12", "--gpu", "V100", "--inspect", "full").exit == 1


@pytest.mark.parametrize("special", [("sm_80", "sm_86", "sm_90"), ("sm_90a",)])
def test_a_sample_looks_past_a_large_library_for_newer_gpus(server, check, special):
    files = {
        "e/_attention.so": elf(fatbin(*special, payload=NOISE[:300_000]) * (120 // len(special))),
        "e/_C.so": elf(fatbin("sm_70", "sm_75", "sm_80", "sm_90") * 4, padding=NOISE * 9),
    }
    server.add(wheel("e-cu12", "1", LINUX, files=files))
    assert check("e-cu12", "--gpu", "T4", "--cuda", "12.4", "--strict").exit == 0
    assert server.sent <= 32_000_000
    assert check("e-cu12", "--gpu", "P100", "--no-fixes").finding("gpu-arch")["evidence"][0].startswith("e/_C.so")


def test_a_run_has_an_allowance_too(server, check, monkeypatch):
    monkeypatch.setattr(inspection, "RUN_ALLOWANCE", 5_000_000)
    server.add(*(large(f"big{n}-cu12", after=2) for n in range(3)))
    run = check("big0-cu12", "big1-cu12", "big2-cu12", "--gpu", "V100", "--cuda", "12.4", "--no-fixes")
    assert (len(run.findings("gpu-arch")), server.sent < 5_000_000) == (2, True)
    assert "a run reads at most" in run.finding("not-checked")["message"]


def test_without_ranges_nothing_large_is_downloaded_unasked(server, check):
    server.ranges = False
    server.add(large(after=24))
    run = check("big-cu12", "--gpu", "V100", "--cuda", "12.4")
    assert run.exit == 0
    assert "range requests" in run.finding("not-checked")["message"]
    assert check("big-cu12", "--gpu", "V100", "--inspect", "full").exit == 1
    server.sidecars = False
    assert check("big-cu12", "--no-cache").outcome == (4, {"unreachable"})


def test_only_wheels_with_a_sign_of_gpu_code_are_read(server, check):
    code = {"x/k.so": elf(GENERAL)}
    server.add(wheel("plain", "1", LINUX, files=code), wheel("nvidia-cublas-cu12", "12.4", LINUX, files=code))
    server.add(
        wheel("app", requires=["plain", "nvidia-cublas-cu12"]),
        wheel("named", "1", LINUX, files={"x/k_cuda.so": elf(GENERAL)}),
    )
    assert check("app", "--gpu", "V100").exit == 0
    assert not server.paths(r"\.whl$")
    assert check("named", "--gpu", "V100").exit == 1
    assert check("named", "--gpu", "V100", "--inspect", "never").exit == 0
