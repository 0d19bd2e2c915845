"""A fix says what it changes besides, and what it leaves."""

import json

from tests.fixes.releases import fleet_of, kernels, machine
from tests.support.native import elf
from tests.support.packages import LINUX, torch_releases, wheel

T4 = ("--gpu", "T4", "--driver", "535.104")


def test_another_build_of_torch_is_no_fix_for_the_wrong_python(server, check):
    server.add(wheel("torch", "2.14.1", "cp312-cp312-manylinux2014_x86_64"))
    server.add(wheel("torch", "2.7.1", "cp310-cp310-manylinux2014_x86_64"))
    run = check("torch", "--python", "3.9", *T4)
    assert set(run.codes("error")) == {"python-version", "driver-too-old"}
    assert [fix["summary"] for fix in run.result["fixes"]] == ["Use Python 3.10. With 3.10 you would get torch 2.7.1."]


def test_each_of_two_faults_keeps_its_fix(server, check, write):
    files = {"gui/__init__.py": b"from . import _C\n", "gui/_C.so": elf(needed=["libGL.so.1"])}
    server.add(*torch_releases(), wheel("gui", tag=LINUX, files=files))
    file = write("Dockerfile", "FROM python:3.12-slim\nRUN pip install torch gui\n")
    driver, library = check(file, "--index-url", server.index, *T4, local=True).result["fixes"]
    assert driver["kind"] == "driver" and driver["summary"].endswith("it leaves missing-library (gui).")
    assert library["kind"] == "system" and library["summary"].endswith("it leaves driver-too-old (torch).")


def test_an_error_that_was_mended_since_the_baseline_is_not_brought_back_unsaid(server, check, write):
    server.add(kernels("a", "2", "sm_90"), kernels("a", "1", "sm_70"))
    fleet = fleet_of(write, old=machine("V100"), new=machine("H100"))
    baseline = write("before.json", json.dumps(check("a==2", *fleet).json))
    run = check("a==1", *fleet, "--baseline", baseline)
    assert run.json["fixes"] == []
    assert [(group["machines"], group["fix"]["breaks"]) for group in run.json["fix_groups"]] == [(["new"], ["old"])]
