"""Usage, exit codes and defaults."""

import subprocess
import sys

import pytest

from gpucheck.rules import run as rules
from tests.support.packages import record, sdist, torch_releases, wheel

OLD_DRIVER = ("--python", "3.12", "--gpu", "T4", "--cuda", "12.4")


@pytest.fixture
def index(server):
    return server.add(*torch_releases(), wheel("plain"), sdist("native", files={"a.c": ""}))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "nothing to check"),
        ([""], "empty"),
        (["a", "--fast"], "--fast"),
        (["a b c"], "not a valid requirement"),
        (["numpy=1.2"], "--conda"),
        (["--conda", "a >=>1"], "not a valid conda spec"),
        (["gone.txt"], "gone.txt: No such file"),
        (["gone-1-py3-none-any.whl"], "No such file"),
        (["a", "-c", "limits.txt"], "--constraint"),
        (["a", "--gpu", "toaster"], "--gpu toaster"),
        (["a", "--gpu", "none", "--gpu", "T4"], "cannot be combined"),
        (["a", "--cuda", "580"], "--cuda 580"),
        (["a", "--driver", "12.4"], "--driver 12.4"),
        (["a", "--platform", "linux"], "--platform linux"),
        (["a", "--python", "./nowhere"], "--python ./nowhere"),
        (["a", "--python", "/bin/true"], "not a working Python"),
        (["a", "--timeout", "0"], "--timeout"),
        (["a", "--ignore", "gpu"], "no such finding code"),
        (["a", "--ignore", "unreachable"], "cannot be ignored"),
        (["a", "--extra", "x"], "name[extra]"),
        (["--installed", "--python", "3.12"], "real interpreter"),
    ],
)
def test_bad_usage_is_one_line_that_names_the_cause(command, arguments, words):
    run = command(*arguments, "--format", "json")
    assert (run.exit, run.out, run.err.count("\n")) == (2, "", 1)
    assert words in run.err


def test_incompatible_outranks_unknown_which_outranks_needs_build(index, check):
    index.fail("/simple/down", 401)
    assert [
        check("plain", *more).exit for more in ([], ["native"], ["native", "down"], ["native", "down", "absent"])
    ] == [0, 3, 4, 1]


def test_a_crash_is_unknown_and_still_json(index, command, monkeypatch):
    monkeypatch.setattr(rules, "RULES", [lambda subject: 1 / 0])
    run = command("torch", *OLD_DRIVER, "--format", "json")
    assert (run.exit, run.json["verdict"], run.err) == (4, "unknown", "")


def test_defaults_come_from_pyproject_and_yield_to_options(index, command, write, monkeypatch, tmp_path):
    write("r.txt", "torch\n")
    write(
        "pyproject.toml",
        '[tool.gpucheck]\npython = "3.12"\ngpu = "none"\nstrict = true\nrequirement = ["r.txt"]\nignore = ["yanked"]\n',
    )
    write("below/x", "")
    monkeypatch.chdir("below")
    assert [
        command(*more).exit for more in ([], ["--no-strict"], ["--gpu", "T4"], ["--ignore", "cpu-only"], ["plain"])
    ] == [1, 0, 0, 0, 0]
    for setting, words in (
        ("stirct = true", "no such option"),
        ("cuda = 12.4", "in quotes"),
        ('inspect = "all"', "auto"),
        ("no-strict = true", "write strict = false"),
        ("no-require-gpu = true", "write require-gpu = false"),
        ("installed = true", "only for the command line"),
    ):
        write("pyproject.toml", f"[tool.gpucheck]\n{setting}\n")
        assert words in command("plain").err


@pytest.mark.parametrize(
    ("setting", "target"),
    [
        ('baseline = "old.txt"', "plain"),
        ('context = "files"', "../Dockerfile"),
        ('python = "env"', "plain"),
        ('index-url = "simple"', "local"),
        ('extra-index-url = "simple"', "local"),
        ('channel = "./channel"', "local"),
        ('channel = "channel"', "local"),
        ('find-links = "~/wheels"', "local"),
    ],
)
def test_a_path_among_the_defaults_means_the_same_from_a_folder_below(
    index, command, write, monkeypatch, setting, target
):
    write("old.txt", "plain\n")
    write("files/r.txt", "plain\n")
    write("Dockerfile", f"FROM python:3.12\nCOPY r.txt .\nRUN pip install -r r.txt -i {index.index}\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    name, content = wheel("local")
    write(f"simple/local/{name}", content)
    write(f"../wheels/{name}", content)  # in the home folder
    write("simple/local/index.html", f'<a href="{name}">{name}</a>')
    write("channel/noarch/repodata.json", {"packages.conda": {"local-1.0-0.conda": record("local", subdir="noarch")}})
    write("pyproject.toml", f'[tool.gpucheck]\noverride-channels = true\ninspect = "never"\n{setting}\n')
    write("below/x", "")
    monkeypatch.chdir("below")
    run = command(target)
    assert run.exit == 0, run.out + run.err
