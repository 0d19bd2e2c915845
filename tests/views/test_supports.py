"""`--supports`: the GPUs and drivers on which an install works."""

import csv
import itertools
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpucheck
from gpucheck.data import architectures
from tests.support.locks import uv_lock
from tests.support.packages import LINUX, cuda_runtime, record, sdist, wheel
from tests.views.conftest import torch, with_kernels

KERNELS = Path(__file__).parent.parent / "kernels"
X86 = {"platform": "manylinux_2_35_x86_64", "python": "3.12"}
TEXT = ("--platform", X86["platform"], "--python", "3.12", "--supports")


def answers(run, *arches):
    return [(run.rows[arch]["status"], run.rows[arch]["driver"]) for arch in arches]


def assert_equals_single_checks(rows, *targets, **options):
    for row in rows:
        if row.status == "yes":
            alone = gpucheck.check(*targets, gpu=row.arch, driver=row.driver, cuda=row.cuda, **options)
            assert alone.exit_code == 0, row
        elif row.status == "no":
            for driver in ("470", "580") if row.arch.startswith("sm_") else (None,):
                alone = gpucheck.check(*targets, gpu=row.arch, driver=driver, require_gpu=True, **options)
                assert alone.exit_code == 1, (row, driver)


NVIDIA_TARGETS = ["sm_37", "sm_60", "sm_75", "sm_80", "sm_86", "sm_90a", "sm_120", "compute_70", "compute_90"]
BUILDS = st.one_of(
    st.tuples(st.sampled_from(["cu11", "cu12", "cu13"]), st.sets(st.sampled_from(NVIDIA_TARGETS), min_size=1)),
    st.tuples(st.just("rocm"), st.sets(st.sampled_from(["gfx90a", "gfx942", "gfx11-generic"]), min_size=1)),
)
NUMBERS = itertools.count()


@settings(max_examples=12)
@given(
    builds=st.lists(BUILDS, min_size=1, max_size=2),
    isa=st.sampled_from([(7, 8), (8, 4), (9, 0)]),
    strict=st.booleans(),
    sample=st.randoms(use_true_random=False),
)
def test_every_yes_and_no_is_that_of_a_single_check(write, builds, isa, strict, sample):
    built = (with_kernels(f"k{next(NUMBERS)}-{label}", *sorted(targets), isa=isa) for label, targets in builds)
    files = [write(*one) for one in built]
    options = {**X86, "strict": strict, "no_fixes": True, "no_index": True}
    report = gpucheck.check(files, supports=True, **options)
    rows = report.results[0].supports.gpus
    assert (report.exit_code == 0) == any(row.may_run for row in rows)
    refused = [row for row in rows if row.status == "no"]
    chosen = [*(row for row in rows if row.status == "yes"), *sample.sample(refused, min(len(refused), 8))]
    assert_equals_single_checks(chosen, files, **options)
    for row in (row for row in rows if row.status == "yes" and row.driver):
        older = str(int(row.driver.partition(".")[0]) - 5)
        alone = gpucheck.check(files, gpu=row.arch, driver=older, **options)
        assert row.arch < "sm_70" or any(finding.needs_attention for finding in alone.results[0].findings), row


def test_a_lock_offline_goes_by_the_table(server, supports, write):
    lock = write("uv.lock", uv_lock(server, *torch("2.9.1+cu128", 12), wheel("torchvision", "0.24.1+cu128", LINUX)))
    run = supports(lock, "--offline")
    summary = run.result["supports"]
    assert (run.exit, summary["driver"], summary["limited_by"]) == (0, "525.60.13", ["torch"])
    assert run.rows["sm_60"] == {"arch": "sm_60", "status": "no", "driver": None, "limited_by": ["torch"]}
    assert run.rows["sm_86"] == {"arch": "sm_86", "status": "yes", "driver": "525.60.13", "limited_by": []}
    assert answers(run, "sm_120", "gfx942") == [("yes", "570"), ("no", None)]
    assert run.rows["sm_70"]["last_driver"] == "580"
    assert (summary["unread"], server.requests) == (["torchvision"], [])


def test_it_asks_the_index_no_more_than_one_check_does(server, check, supports):
    server.add(with_kernels("k-cu12", "sm_75", "sm_90"))
    check("k-cu12", "--gpu", "T4", "--driver", "580", "--no-cache")
    once = sorted(server.paths())
    server.requests.clear()
    supports("k-cu12", "--no-cache")
    assert sorted(server.paths()) == once


def test_the_driver_is_higher_where_only_ptx_serves(server, supports):
    server.add(with_kernels("k-cu12", "sm_80", "compute_80", isa=(8, 4)), with_kernels("b-cu12", "sm_80", "sm_90"))
    run = supports("k-cu12", "b-cu12")
    assert answers(run, "sm_75", "sm_86", "sm_90") == [("no", None), ("yes", "525.60.13"), ("yes", "550")]
    assert (run.rows["sm_90"]["limited_by"], run.rows["sm_120"]["limited_by"]) == (["k-cu12"], ["b-cu12"])


def test_a_card_that_the_needed_driver_has_dropped(server, supports):
    server.add(
        with_kernels("k-cu12", "compute_50", "compute_52", isa=(9, 1)), with_kernels("old-cu12", "sm_37", "sm_50")
    )
    assert answers(supports("k-cu12"), "sm_70", "sm_75") == [("no", None), ("yes", "590")]
    assert answers(supports("old-cu12"), "sm_37", "sm_50") == [("no", None), ("yes", "525.60.13")]


def test_real_kernels_agree_with_an_h200(write):
    with (KERNELS / "outcomes.tsv").open() as file:
        outcomes = {row["library"]: row["cuda_error"] for row in csv.DictReader(file, delimiter="\t")}
    for name in ("cubin80.so", "cubin80_ptx80.so", "cubin90a.so", "new_ptx90.so", "ptx100.so"):
        built = wheel(f"k{name[:-3]}", "1", LINUX, files={"k.so": (KERNELS / name).read_bytes()})
        rows = gpucheck.check(write(*built), supports=True, **X86).results[0].supports.gpus
        row = next(row for row in rows if row.arch == "sm_90")
        assert (row.status == "yes" and row.driver <= "580") == (outcomes[name] == "0"), (name, row)


def test_windows_jetsons_and_macs(server, command, write):
    runtime = wheel("nvidia-cuda-runtime-cu12", "12.6.1")
    server.add(runtime, wheel("cupy-cuda12x", "13.6.0", requires=["nvidia-cuda-runtime-cu12==12.6.1"]))
    server.add(with_kernels("k-cu12", "sm_87", "sm_90", tag=LINUX.replace("x86_64", "aarch64")))
    server.add(wheel("torch", "2.9.1", "cp312-none-macosx_11_0_arm64"))

    def on(platform, target):
        result = gpucheck.check(target, supports=True, platform=platform, python="3.12").results[0]
        return {row.arch: row for row in result.supports.gpus}

    assert on("win_amd64", "cupy-cuda12x")["sm_86"].driver == "527.41"
    arm = on("manylinux_2_35_aarch64", "k-cu12")
    assert (arm["sm_87"].status, arm["sm_87"].driver, arm["sm_87"].cuda) == ("yes", None, "12.2")
    assert (arm["sm_72"].status, arm["sm_90"].driver) == ("no", "525.60.13")
    assert {arch: row.status for arch, row in on("macosx_14_0_arm64", "torch").items()} == {"apple": "yes"}
    assert "sm_87" not in on("manylinux_2_35_x86_64", "cupy-cuda12x")


def test_amd_targets_and_the_rocm_that_they_need(server, supports):
    server.add(with_kernels("k", "gfx90a", "gfx942", needed=["libamdhip64.so.6"]))
    run = supports("k")
    assert answers(run, "gfx942", "gfx1100", "sm_90") == [("yes", None), ("no", None), ("no", None)]
    assert (run.exit, run.rows["gfx942"]["rocm"], run.result["supports"]["driver"]) == (0, "6", None)
    assert supports("k", "--rocm", "7.0").outcome == (1, {"rocm-version"})


def test_installs_that_no_gpu_decides(server, supports):
    server.add(wheel("plain"), wheel("torch", "2.9.1+cpu", LINUX), sdist("native", files={"a.c": ""}))
    server.add(wheel("late", tag="cp313-cp313-manylinux_2_28_x86_64"))
    expected = {
        "plain": (0, "yes"),
        "torch": (1, "no"),
        "late": (1, "no"),
        "absent": (1, "no"),
        "native": (3, "unknown"),
    }
    for target, (exit, status) in expected.items():
        run = supports(target)
        assert (run.exit, set(answers(run, *run.rows))) == (exit, {(status, None)}), target
    assert supports("torch").codes() == {"cpu-only"}
    assert supports("late").rows["sm_90"]["limited_by"] == ["late"]


def test_kernels_that_nothing_shows_are_unknown(server, supports, command):
    runtime, requirement = cuda_runtime(13)
    server.add(runtime, with_kernels("k", "sm_80", requires=[requirement]))
    run = supports("k", "--inspect", "never")
    assert (run.exit, answers(run, "sm_70", "sm_90")) == (0, [("no", None), ("unknown", "580")])
    assert command("k", "--inspect", "never", *TEXT).out.startswith("? may run on")


@pytest.mark.parametrize("path", ["/simple/", r"\.whl$"])
def test_an_outage_is_neither_yes_nor_no(server, supports, monkeypatch, path):
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.add(with_kernels("k-cu12", "sm_80", "sm_90")).fail(path, 503)
    run = supports("k-cu12")
    assert (run.outcome, set(answers(run, *run.rows))) == ((4, {"unreachable"}), {("unknown", None)})


def test_the_gate_applies_and_a_given_gpu_does_not(server, supports, write):
    server.add(with_kernels("k-cu12", "sm_80", "sm_90", needed=["libcublas.so.12"]))
    usual = supports("k-cu12")
    assert (usual.exit, usual.codes("warning")) == (0, {"missing-library"})
    assert supports("k-cu12", "--strict").outcome == (1, {"missing-library"})
    assert answers(supports("k-cu12", "--ignore", "gpu-arch"), "sm_75") == [("yes", "525.60.13")]
    node = write("node.json", {**X86, "gpus": ["V100"], "driver": "470.1"})
    for other in (["--require-gpu"], ["--gpu", "none"], ["--gpu", "T4", "--driver", "470"], ["--machine", node]):
        run = supports("k-cu12", *other)
        assert (run.exit, run.rows) == (0, usual.rows)
    assert supports("k-cu12", "--gpu", "gfx1034").rows["gfx1034"]["status"] == "no"


@pytest.mark.skipif(sys.platform != "linux", reason="the generated library is an ELF file")
def test_an_installed_environment(supports, write, tmp_path):
    import venv
    import zipfile

    venv.create(tmp_path / "env")
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    with zipfile.ZipFile(write(*with_kernels("k-cu12", "sm_80", "sm_90", tag="py3-none-any"))) as archive:
        archive.extractall(site)
    run = supports("--installed", "--python", tmp_path / "env", local=True)
    assert answers(run, "sm_75", "sm_86") == [("no", None), ("yes", "525.60.13")]


def test_conda_solves_by_driver_and_card(server, supports, command):
    versions = [record("cuda-version", f"{major}.0", constrains=[f"__cuda >={major}"]) for major in (12, 13)]
    builds = [
        record(
            "cupy",
            "13.0",
            f"cuda{major}0",
            depends=["__cuda", f"cuda-version >={major},<{major + 1}"],
            build_number=major,
        )
        for major in (12, 13)
    ]
    picky = record("picky", depends=["cupy", "__cuda_arch >=8.0"])
    channel = server.channel("ch", [record("python", "3.12.1"), *versions, *builds, picky])
    run = supports("-c", channel, "cupy")
    assert answers(run, "sm_37", "sm_70", "sm_90") == [("no", None), ("yes", "525.60.13"), ("yes", "525.60.13")]
    assert (run.rows["sm_70"]["last_driver"], "last_driver" in run.rows["sm_90"]) == ("575", False)
    assert run.result["supports"]["choices"] == [
        {"driver": "580", "packages": ["cupy 13.0 cuda130"]},
        {"driver": "525.60.13", "packages": ["cupy 13.0 cuda120"]},
    ]
    options = {**X86, "channel": channel, "no_fixes": True}
    rows = {row.arch: row for row in gpucheck.check("picky", supports=True, **options).results[0].supports.gpus}
    assert (rows["sm_75"].status, rows["sm_80"].status == "no") == ("no", False)
    assert_equals_single_checks([rows["sm_75"], rows["sm_80"]], "picky", **options)


def test_text_markdown_and_github(server, command, monkeypatch):
    long = "a-package-with-a-very-long-name-indeed-cu12"
    server.add(*torch("2.9.1+cu128", 12), with_kernels(long, "sm_70", "sm_80", "compute_80", isa=(8, 4)))
    lines = command("torch", *TEXT).out.splitlines()
    assert lines[0].startswith("✓ runs on 10 of 36 GPU architectures")
    assert "  It needs NVIDIA driver 525.60.13 or newer, because of torch." in lines
    rows = [" ".join(line.split()) for line in lines]
    assert {"✗ sm_60 P100 no torch", "✓ sm_70 V100, TITAN V yes 525.60.13 to 580"} < set(rows)
    assert "✗ AMD all: MI300X, RX 7900... no torch" in rows
    for width in (80, 50):
        monkeypatch.setenv("COLUMNS", str(width))
        text = command("torch", long, *TEXT).out
        assert max(map(len, text.splitlines())) <= width and "sm_90, on an older driver" in " ".join(text.split())
    assert "gfx1100" in command("torch", *TEXT, "-v").out
    markdown = command("torch", *TEXT, "--format", "markdown").out.splitlines()
    assert "| sm_120 | RTX 5090, RTX PRO 6000 | ✓ yes | 570+ |  |" in markdown
    assert "Yes: sm_70 to sm_120. No: sm_35 to sm_61 and AMD." in command("torch", *TEXT, "--format", "github").out


def test_each_cell_of_a_matrix_has_its_own(server, check):
    server.add(*torch("2.9.1+cu128", 12), *torch("2.14.1", 13))
    results = check("--matrix", "torch=2.9,2.14", "--supports").json["results"]
    assert [(one["cell"]["torch"], one["supports"]["driver"]) for one in results] == [
        ("2.9", "525.60.13"),
        ("2.14", "580"),
    ]


def test_machines_that_differ_in_their_gpu_share_a_table(server, command, write):
    server.add(*torch("2.9.1+cu128", 12))
    for name, facts in {"a": {"gpus": ["T4"]}, "b": {"gpus": []}, "c": {"python": "3.13"}}.items():
        write(f"fleet/{name}.json", X86 | facts)
    run = command("torch", "--machine", "fleet", "--supports")
    assert (run.exit, run.out.count("GPU architectures")) == (1, 2)
    assert "  a and b: CPython 3.12" in run.out and "  c: CPython 3.13" in run.out


def test_each_card_of_the_table_has_its_architecture():
    for row in architectures.by_name().values():
        for card in row.cards:
            (gpu,) = gpucheck.describe_machine(gpu=card, **X86).gpus
            assert (gpu.arch or gpu.vendor) == row.name


def test_an_image_sets_the_driver_for_every_card_of_a_row(supports, check, write):
    name = write(*with_kernels("k-cu12", "sm_80", "sm_90"))
    write(
        "Dockerfile",
        f"FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\nRUN apt-get update && apt-get install -y python3-pip\n"
        f"COPY {name} .\nRUN pip install --break-system-packages {name}\n",
    )
    run = supports("Dockerfile", python=None)
    assert answers(run, "sm_75", "sm_80", "sm_86") == [("no", None), ("yes", "560"), ("yes", "570")]
    assert check("Dockerfile", "--gpu", "RTX 3090", "--driver", "565", python=None).findings("container-start")


def test_install_lines_are_judged_as_they_end(server, supports):
    server.add(*(with_kernels("k-cu12", *targets, version=v) for v, targets in (("1", ["sm_70"]), ("2", ["sm_80"]))))
    run = supports("pip install k-cu12==1 && pip install -U k-cu12")
    assert answers(run, "sm_70", "sm_80") == [("no", None), ("yes", "525.60.13")]


def test_a_reason_for_several_gpus_names_none_of_them(server, command):
    server.add(*torch("2.6.0", 12))
    text = " ".join(
        command("torch", "--platform", "manylinux_2_35_x86_64", "--python", "3.12", "--supports").out.split()
    )
    assert "and none for these GPUs." in text and "the machine has no NVIDIA GPU." in text


def test_a_vendors_row_names_what_rules_out_all_its_cards(server, command):
    server.add(*torch("2.6.0", 12))
    run = command("torch", "absent", "--platform", "manylinux_2_35_x86_64", "--python", "3.12", "--supports")
    assert [line.split()[-2:] for line in run.out.splitlines() if line.startswith("✗ NVIDIA")] == [["no", "absent"]]
