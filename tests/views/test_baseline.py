"""`--baseline`: only what is new since a saved report or an earlier lock fails."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

import gpucheck
from tests.support.locks import LOCKS, uv_lock
from tests.support.native import elf
from tests.support.packages import LINUX, cuda_runtime, sdist, torch_releases, wheel
from tests.test_docs import blocks
from tests.views.conftest import torch, with_kernels

FIRST_RELEASE = Path(__file__).with_name("first_release_report.json")
X86 = {"platform": "manylinux_2_35_x86_64", "python": "3.12"}
ON_X86 = ("--platform", X86["platform"], "--python", "3.12")
V100 = ("--gpu", "V100", "--driver", "535.104")
T4 = ("--gpu", "T4", "--driver", "535.104")


@pytest.fixture
def saved(check, write):
    """Saves the report of a check, and returns the options that make it the baseline."""
    return lambda *arguments: ("--baseline", write("saved.json", check(*arguments, "--no-fixes").out))


def marks(result):
    findings = (one for one in result["findings"] if one["severity"] != "note")
    return {(finding["code"], finding["package"]): finding["new"] for finding in findings}


def mended(run):
    return [(old["code"], old["package"]) for old in run.result["baseline"]["mended"]]


def needing(name, *libraries, version="1.0"):
    files = {f"{name}/__init__.py": "from . import core", f"{name}/core.so": elf(needed=libraries)}
    return wheel(name, version, LINUX, files=files)


def node(write, name, gpu="V100", driver="535.104", **more):
    return write(f"{name}.json", {**X86, "gpus": [gpu], "driver": driver, "libraries": [], **more})


def test_new_known_and_mended(server, check, saved, command):
    server.add(*(with_kernels(f"{name}-cu12", "sm_80", "sm_90") for name in "abc"))
    baseline = saved("a-cu12", "b-cu12", *V100)
    same = check("a-cu12", "b-cu12", *V100, *baseline)
    assert (same.exit, set(marks(same.result).values()), same.result["fixes"]) == (0, {False}, [])
    assert command("a-cu12", *ON_X86, *V100, *baseline).out.startswith("✓ no new errors")
    run = check("a-cu12", "c-cu12", *V100, *baseline)
    assert (run.exit, marks(run.result)) == (1, {("gpu-arch", "a-cu12"): False, ("gpu-arch", "c-cu12"): True})
    assert mended(run) == [("gpu-arch", "b-cu12")]
    assert "new" not in check("a-cu12", *V100).finding("gpu-arch")

    def shown(format):
        return command("a-cu12", "c-cu12", *ON_X86, *V100, *baseline, "--format", format).out

    text = shown("text")
    assert all(
        part in text for part in ("1 new, 1 known, 1 mended", "[gpu-arch,new]", "[gpu-arch,known]", "Mended: b-")
    )
    assert max(map(len, text.splitlines())) <= 80
    assert all(part in shown("markdown") for part in ("| new error |", "| known error |", "✓ Mended (gpu-arch): b-"))
    assert [line.partition("::c-cu12")[1] for line in shown("github").splitlines() if "::error" in line] == ["::c-cu12"]


def test_wording_place_and_version_do_not_count(server, other_server, check, saved, write):
    for index, version in ((server, "1.0"), (other_server, "2.0")):
        index.add(
            with_kernels("k-cu13", "sm_75", "sm_80", version=version), sdist("native", version, files={"a.c": ""})
        )
        index.add(wheel("late", version, "cp313-cp313-manylinux_2_28_x86_64"))
    for target in ("k-cu13", "native", "late", "absent"):
        baseline = saved(write("old/requirements.txt", target), *T4)
        report = json.loads(Path(baseline[1]).read_text())
        for finding in report["results"][0]["findings"]:
            assert "127.0.0.1" not in json.dumps(finding["cause"])
            finding["message"] = "In other words."
        write(baseline[1], report)
        run = check(write("requirements.txt", f"\n\n{target}"), *T4, "-i", other_server.index, *baseline)
        assert (run.exit, set(marks(run.result).values())) == (0, {False}), target


def test_another_cause_is_new_and_a_smaller_one_is_not(server, check, saved, write):
    server.add(needing("app", "libcublas.so.12", "libcufft.so.11"), needing("app", "libcublas.so.12", version="2"))
    server.add(needing("app", "libcublas.so.13", version="3"), *torch_releases())
    machine = ("--machine", node(write, "node"))
    baseline = saved("app==1.0", *machine)
    assert [check(f"app=={version}", *machine, *baseline, "--no-fixes").exit for version in "123"] == [0, 0, 1]
    old_driver = ("--gpu", "T4", "--driver", "470.82", "--no-fixes")
    assert check("torch==2.14.1", *old_driver, *saved("torch==2.9.1", *old_driver)).exit == 1


def test_a_warning_does_not_excuse_an_error(server, check, saved):
    server.add(*torch("2.9.1", 12))
    baseline = saved("torch", "--gpu", "none")
    assert marks(check("torch", "--gpu", "none", *baseline).result) == {("cpu-only", "torch"): False}
    assert check("torch", "--gpu", "none", "--require-gpu", *baseline).exit == 1
    assert check("torch", "--gpu", "none", "--strict", *saved("torch", "--gpu", "none", "--strict")).exit == 0


def test_a_folded_finding_is_known_for_each_of_its_packages(server, check, saved):
    server.add(*torch("2.14.1", 13), with_kernels("ext-cu13", "sm_75", "sm_80", requires=["torch"]))
    assert check("torch", *T4, *saved("ext-cu13", *T4)).exit == 0
    run = check("ext-cu13", *T4, *saved("torch", *T4), "--no-fixes")
    assert run.exit == 1 and "This is new for ext-cu13." in run.finding("driver-too-old")["message"]


def test_an_outage_is_never_excused_and_mends_nothing(server, check, saved, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.add(with_kernels("k-cu12", "sm_80", "sm_90"))
    before = saved("k-cu12", *V100, "--no-cache")
    server.fail("/simple/", 503)
    run = check("k-cu12", *V100, "--no-cache", *before)
    assert (run.exit, mended(run)) == (4, [])
    again = check("k-cu12", *V100, "--no-cache", *saved("k-cu12", *V100, "--no-cache"))
    assert (again.exit, again.finding("unreachable")["new"]) == (4, True)


def test_an_outage_that_hides_the_earlier_file_is_no_verdict(server, check, write, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.add(*(with_kernels("k-cu12", "sm_80", "sm_90", version=version) for version in "12")).fail("-1-cp312", 503)
    baseline = ("--baseline", write("old.txt", "k-cu12==1"))
    assert check("k-cu12==2", *V100, *baseline).outcome == (4, {"unreachable"})
    assert check("k-cu12==2", "--gpu", "A100", "--driver", "580", *baseline).exit == 0


def test_a_finding_is_known_on_its_own_machine(server, check, saved, write, command):
    server.add(*torch("2.14.1", 13))
    baseline = saved("torch", *T4)
    assert check("torch", "--gpu", "sm_75", "--driver", "535.183", *baseline, python="3.12.9").exit == 0
    other = check("torch", "--gpu", "A100", "--driver", "535.104", *baseline)
    assert (other.exit, other.result["baseline"]["has_machine"]) == (1, False)

    for name, gpu in (("kept", "T4"), ("updated", "A100"), ("before", "L4")):
        node(write, f"old/{name}", gpu)
    for name, gpu, driver in (("added", "T4", "535.104"), ("kept", "T4", "535.104"), ("updated", "A100", "550.90")):
        node(write, f"new/{name}", gpu, driver)
    node(write, "new/renamed", "L4")
    arguments = ("torch", "--machine", "new", *saved("torch", "--machine", "old"))
    verdicts = {one["machine"]["name"]: one["verdict"] for one in check(*arguments).json["results"]}
    assert [name for name, verdict in verdicts.items() if verdict != "compatible"] == ["added"]
    assert "It does not have added" in " ".join(command(*arguments).out.split())


def test_the_runners_own_python_and_libc_do_not_count(server, check, write):
    server.add(wheel("k-cu13"))
    report = check("k-cu13", *T4, local=True).json
    machine = report["results"][0]["machine"]
    machine["python"] |= {"version": "3.9.1", "abi": "cp39"}
    machine["platform"] = re.sub(r"_\d+_\d+_", "_1_1_", machine["platform"])
    assert report["verdict"] == "incompatible"
    assert check("k-cu13", *T4, "--baseline", write("laptop.json", report), local=True).exit == 0
    assert check("k-cu13", *T4, "--baseline", "laptop.json", "--python", "3.12", local=True).exit == 1


def test_a_finding_is_known_in_its_own_cell(server, check, saved):
    server.add(*torch("2.13.0", 13), *torch("2.14.1", 13))
    baseline = saved("--matrix", "torch=2.13", "--matrix", "gpu=T4,A100", "--driver", "535")
    results = check("--matrix", "gpu=A100,L4", "--matrix", "torch=2.13,2.14", "--driver", "535", *baseline).json[
        "results"
    ]
    assert [one["cell"] for one in results if one["verdict"] == "compatible"] == [{"gpu": "A100", "torch": "2.13"}]


def test_fixes_are_for_what_is_new(server, check, saved, command):
    server.add(with_kernels("stuck-cu12", "sm_80", "sm_90"), with_kernels("k-cu12", "sm_70", "sm_80", version="1"))
    server.add(with_kernels("k-cu12", "sm_80", "sm_90", version="2"))
    baseline = saved("stuck-cu12", *V100)
    fix = check("stuck-cu12", "k-cu12", *V100, *baseline).fixes["version"]
    assert (fix["requirements"], fix["checked"]) == (["stuck-cu12", "k-cu12==1"], True)
    assert command(*shlex.split(fix["check_command"])[1:]).exit == 0


def test_of_two_like_machines_the_added_one_gets_the_fix(server, check, saved, write):
    server.add(
        with_kernels("k-cu12", "sm_70", "sm_80", version="1"), with_kernels("k-cu12", "sm_80", "sm_90", version="2")
    )
    node(write, "fleet/a")
    baseline = saved("k-cu12", "--machine", "fleet")
    node(write, "fleet/b")
    known, added = check("k-cu12", "--machine", "fleet", *baseline).json["results"]
    assert (known["verdict"], added["fixes"][0]["requirements"]) == ("compatible", ["k-cu12==1"])


def test_between_two_scripts(server, check, write):
    server.add(with_kernels("a-cu12", "sm_80", "sm_90"), with_kernels("b-cu12", "sm_80", "sm_90"))
    baseline = ("--baseline", write("old.sh", "pip install a-cu12\n"))
    run = check(write("new.sh", "echo hello\npip install b-cu12\npip install a-cu12\n"), *V100, *baseline, "--no-fixes")
    assert marks(run.result) == {("gpu-arch", "a-cu12"): False, ("gpu-arch", "b-cu12"): True}


def first_release_install(write, **changes):
    """The install and machine of the report that the first release saved."""
    built = {
        "arch": with_kernels("arch-cu12", "sm_80", "sm_90"),
        "driver": with_kernels("driver-cu13", "sm_70", "sm_75"),
        "library": needing("library", "libcublas.so.12"),
    }
    files = [write(*one) for one in (built | changes).values()]
    return [*files, "--machine", node(write, "node"), "--no-index", "--no-fixes"]


def test_a_report_of_the_first_release_serves(check, write):
    baseline = ("--baseline", FIRST_RELEASE)
    assert "cause" not in FIRST_RELEASE.read_text()
    run = check(*first_release_install(write), *baseline)
    assert (run.exit, len(marks(run.result))) == (0, 4)
    changes = {"arch": with_kernels("arch-cu12", "sm_70", "sm_90"), "library": needing("library", "libcufft.so.11")}
    run = check(*first_release_install(write, **changes), *baseline)
    assert [run.finding(code)["new"] for code in ("missing-library", "driver-too-old")] == [True, False]
    assert (run.exit, mended(run)) == (1, [("gpu-arch", "arch-cu12")])


@pytest.mark.parametrize(
    ("lock", "code", "as_released"),
    [
        (
            'requires-python = ">=3.13"',
            "python-version",
            "The project requires Python >=3.13, and the machine has 3.12.",
        ),
        (
            "supported-markers = [\"sys_platform == 'win32'\"]",
            "os",
            "uv.lock does not cover this machine. It is for: sys_platform == 'win32'.",
        ),
    ],
)
def test_a_finding_that_was_reworded_since_the_first_release_is_known(check, write, lock, code, as_released):
    target = write(
        "uv.lock", f'version = 1\n{lock}\n[[package]]\nname = "a"\nversion = "1"\nsource = {{virtual = "."}}\n'
    )
    report = check(target, "--offline", "--no-fixes").json
    (finding,) = (one for one in report["results"][0]["findings"] if one["code"] == code)
    assert finding["message"] != as_released
    del finding["cause"]
    finding["message"] = as_released
    assert check(target, "--offline", "--baseline", write("saved.json", report)).finding(code)["new"] is False


def test_causes_are_spelled_as_saved_reports_have_them(server, check, write):
    server.add(wheel("late", tag="cp313-cp313-manylinux_2_28_x86_64"), wheel("x", "1"), wheel("x", "2"))
    server.add(wheel("a", requires=["x==1"]), wheel("b", requires=["x==2"]), sdist("native", files={"a.c": ""}))
    runs = [first_release_install(write), ["late"], ["a", "b"], ["absent"], ["native"]]
    errors = (one for run in runs for one in check(*run, "--no-fixes").result["findings"] if one["severity"] == "error")
    assert {" ".join([one["cause"]["kind"], *one["cause"]["facts"]]) for one in errors} == {
        "gpu sm_70",
        "driver-release 13",
        "missing-libraries libcublas.so.12",
        "no-file-fits python-version",
        "conflict a b",
        "no-such-project",
        "source-build",
    }


@pytest.mark.parametrize("name", LOCKS)
def test_between_two_locks(server, check, write, name):
    old, new = torch("2.7.1", 12), torch("2.14.1", 13)
    server.add(*old, *new)
    write("old.lock", LOCKS[name](server, *old).encode("utf-16"))
    run = check(write(name, LOCKS[name](server, *new)), "--baseline", "old.lock", *V100, "--no-fixes")
    (change,) = run.result["baseline"]["changes"]
    assert (run.exit, mended(run), change["drops"][-1], change["new_driver"]) == (1, [], "sm_70", "580")
    assert change["summary"].startswith("torch 2.7.1 to 2.14.1: drops V100, ")
    assert change["summary"].endswith("RTX 5090, needs driver 580")


def test_support_that_is_gained_and_a_driver_for_some_cards(server, write):
    server.add(with_kernels("k-cu12", "sm_80", "sm_90", version="1"), *torch("2.7.1", 12), *torch("2.14.1", 13))
    server.add(with_kernels("k-cu12", "sm_80", "compute_80", version="2", isa=(8, 4)))

    def told(old, new, **options):
        report = gpucheck.check(new, baseline=Path(write("old.txt", old)), **X86, **options)
        return report.exit_code, [
            one["summary"] for one in gpucheck.to_json(report)["results"][0]["baseline"]["changes"]
        ]

    adds = "adds B200, B300, Rubin and RTX 5090"
    assert told("k-cu12==1", "k-cu12==2") == (0, [f"k-cu12 1 to 2: {adds}, needs driver 550 on H100"])
    assert told("torch==2.14.1", "torch==2.7.1")[1][0].endswith("V100, needs only driver 525.60.13")
    assert told("torch==2.7.1", "torch==2.7.1", supports=True) == (0, [])
    assert told("torch==2.7.1", "torch==2.14.1", supports=True)[0] == 1


def test_a_saved_table_of_supports_fails_on_a_gpu_that_is_lost(server, check, saved):
    server.add(
        with_kernels("k-cu12", "sm_70", "sm_80", version="1"), with_kernels("k-cu12", "sm_80", "sm_90", version="2")
    )
    baseline = saved("k-cu12==1", "--supports")
    assert check("k-cu12==1", "--supports", *baseline).exit == 0
    assert check("k-cu12==2", "--supports", *baseline).outcome == (1, {"gpu-arch"})


def test_a_report_as_powershell_saves_it_and_from_a_pipe(server, check, saved, write, process):
    server.add(with_kernels("k-cu12", "sm_80", "sm_90"))
    text = Path(saved("k-cu12", *V100)[1]).read_text()
    assert check("k-cu12", *V100, "--baseline", write("a", text.replace("\n", "\r\n").encode("utf-16"))).exit == 0
    assert process("k-cu12", *ON_X86, *V100, "--baseline", "-", stdin=text).exit == 0


@pytest.mark.skipif(sys.platform == "win32", reason="no /dev/fd")
def test_a_piped_file_is_read_as_if_beside_the_target(server, check, write):
    server.add(with_kernels("k-cu12", "sm_80", "sm_90"), wheel("plain"))
    write("app/base.txt", "k-cu12")
    reading, writing = os.pipe()
    os.write(writing, b"-r base.txt\n")
    os.close(writing)
    target = write("app/requirements.txt", "-r base.txt\nplain")
    run = check(target, "--matrix", "gpu=V100,T4", "--driver", "535", "--baseline", f"/dev/fd/{reading}")
    os.close(reading)
    assert (run.exit, marks(run.result)) == (0, {("gpu-arch", "k-cu12"): False})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("", "it is empty"),
        ('{"schema": 1, "results": [', "not valid JSON"),
        ('{"schema": 2, "results": []}', "schema 1"),
        ('{"schema": 1, "verdict": "unknown", "results": []}', "no result"),
        ('{"schema": 1, "results": [{"machine": 3}]}', "not a valid gpucheck report"),
        (json.dumps(X86), "expected a report"),
        ("✗ incompatible   2 packages", "expected a report"),
        ("this is no requirement", "old:1"),
    ],
)
def test_a_bad_baseline_is_bad_usage(server, check, write, content, message):
    server.add(wheel("plain"))
    run = check("plain", "--baseline", "old" if content is None else write("old", content))
    assert (run.exit, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize(("version", "cuda", "exit"), [("2.9.1", 12, 0), ("2.14.1", 13, 1)])
def test_the_recipe_for_a_pull_request(server, write, command, version, cuda, exit):
    stuck, old, new = with_kernels("stuck-cu12", "sm_60", "sm_80"), torch("2.7.1", 12), torch(version, cuda)
    server.add(stuck, *old, *new)
    write("old.lock", uv_lock(server, stuck, *old))
    write("uv.lock", uv_lock(server, stuck, *new))
    node(write, "fleet/v100")
    (job,) = (
        one["jobs"]["lock"]
        for one in map(yaml.safe_load, blocks("docs/ci.md", "yaml"))
        if "lock" in one.get("jobs", ())
    )
    commands = [step["run"] for step in job["steps"] if step.get("run", "").startswith("gpucheck")]
    runs = [command(*shlex.split(line.partition(">>")[0])[1:]) for line in commands]
    assert [run.exit for run in runs] == [exit] * 2
    assert all(f"torch 2.7.1 to {version}: drops GTX 1080 and P100" in run.out for run in runs)


@pytest.mark.parametrize("option", ["--extra", "--group"])
def test_an_extra_or_group_that_the_change_adds_is_all_new(server, check, write, option):
    server.add(*(with_kernels(f"{name}-cu12", "sm_80", "sm_90") for name in "abc"))
    table = "project.optional-dependencies" if option == "--extra" else "dependency-groups"
    before = f'[project]\nname = "app"\nversion = "1"\ndependencies = ["a-cu12"]\n[{table}]\nkept = ["b-cu12"]\n'
    old, new = write("old/pyproject.toml", before), write("new/pyproject.toml", before + 'added = ["c-cu12"]\n')
    run = check(new, option, "kept,added", *V100, "--baseline", old, "--no-fixes")
    assert {name: new for (_, name), new in marks(run.result).items()} == {
        "a-cu12": False,
        "b-cu12": False,
        "c-cu12": True,
    }
    assert check(new, option, "neither", *V100, "--baseline", old).exit == 2


def test_an_add_on_that_shares_its_frameworks_finding_is_nothing_new(server, check, saved):
    _, requirement = cuda_runtime(13)
    server.add(*torch("2.14.1", 13), wheel("torchaudio", "2.14.1", LINUX, requires=["torch", requirement]))
    run = check("torch", "torchaudio", *T4, *saved("torch", *T4))
    assert "torchaudio" in run.finding("driver-too-old")["also"]
    assert run.exit == 0


def test_cells_that_differ_in_gpu_share_the_earlier_files_work(server, command, write):
    server.add(with_kernels("a-cu12", "sm_80"), with_kernels("a-cu12", "sm_80", "sm_90", version="2.0"))
    old, requests = write("old.txt", "a-cu12==1.0"), []
    for drivers in ("535", "535,550,570"):
        server.requests.clear()
        matrix = ("--matrix", "gpu=A100,H100", "--matrix", f"driver={drivers}")
        run = command("a-cu12", *ON_X86, *matrix, "--baseline", old, "--no-cache")
        requests.append(len(server.requests))
    assert "Mended: a-cu12 on gpu=H100: " in run.out and "adds H100" in run.out
    assert requests[0] == requests[1]
