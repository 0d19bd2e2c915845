"""A check for a machine whose Python and platform are only assumed."""

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, sdist, wheel
from tests.support.reports import smi_table

FOR_311 = LINUX.replace("312", "311")
FOR_HOPPER, FOR_TURING = ({"a/core.so": elf(fatbin(target))} for target in ("sm_90", "sm_75"))


@pytest.fixture
def on_t4(check, write):
    return lambda *options: check("a", "--machine", write("smi.txt", smi_table("Tesla T4")), "--no-fixes", *options)


@pytest.mark.parametrize(
    ("files", "code", "exit_code"),
    [
        ([wheel("a", "1.0", FOR_311)], "python-version", 1),
        ([wheel("a", "1.0", LINUX.replace("312", "38"))], "python-version", 1),
        ([wheel("a", "1.0", LINUX.replace("x86_64", "aarch64"))], "cpu-arch", 1),
        ([wheel("a", "1.0", FOR_311), sdist("a", files={"a.c": "", "setup.py": "Extension('a')"})], "source-only", 3),
        ([wheel("a", "2.0", LINUX, files=FOR_HOPPER), wheel("a", "1.0", FOR_311, files=FOR_TURING)], "gpu-arch", 1),
    ],
)
def test_what_rests_on_an_assumption_only_warns_until_it_is_settled(server, on_t4, files, code, exit_code):
    server.add(*files)
    run = on_t4()
    assert (run.exit, run.finding(code)["severity"]) == (0, "warning")
    assert "rests on what is assumed" in run.finding(code)["message"]
    assert on_t4("--python", "3.12", "--platform", "manylinux_2_35_x86_64").outcome == (exit_code, {code})


@pytest.mark.parametrize("tags", [[LINUX, FOR_311], [FOR_311]])
def test_what_fails_wherever_it_installs_is_an_error(server, on_t4, tags):
    server.add(*(wheel("a", "1.0", tag, files=FOR_HOPPER) for tag in tags))
    assert on_t4().outcome == (1, {"gpu-arch"})


def test_the_os_that_the_table_shows_is_no_assumption(server, on_t4):
    server.add(wheel("a", "1.0", "cp312-cp312-win_amd64"))
    assert on_t4().outcome == (1, {"os"})


def test_the_report_says_what_is_assumed(server, command, write):
    server.add(wheel("a", "1.0", LINUX, files=FOR_TURING))
    out = " ".join(command("a", "-v", "--machine", write("smi.txt", smi_table("Tesla T4"))).out.split())
    for words in ("CPython 3.12 (assumed)", "? Python", "? Platform", "✓ GPU", "Give --python and --platform"):
        assert words in out


def test_a_python_that_the_project_pins_is_no_assumption(server, check, write, monkeypatch):
    server.add(wheel("a", "1.0", FOR_311))
    write("app/.python-version", "3.12")
    write("app/pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["a"]\n[tool.uv]\n')
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.index)
    run = check("./app", "--machine", write("smi.txt", smi_table("Tesla T4")), "--no-fixes")
    assert (run.outcome, run.result["machine"]["assumed"]) == ((1, {"python-version"}), ["cpu"])
