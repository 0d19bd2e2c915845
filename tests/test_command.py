"""Usage, output formats, fleets, defaults and the Python interface."""

import pytest

import gpucheck
from gpucheck.rules import run as rules
from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, sdist, torch_releases, wheel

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


def test_the_text_report(index, command):
    lines = command("torch", *OLD_DRIVER).out.splitlines()
    assert lines[0].startswith("✗ incompatible   2 packages")
    assert "T4 (sm_75), CUDA 12.4 (given)" in " ".join(line.strip() for line in lines[1:3])
    assert "  ✗ Driver     CUDA 13, driver 580+             CUDA 12.4" in lines
    assert "  pip install torch==2.9.1" in lines
    assert command("torch", "--python", "3.12", "--gpu", "none").out.startswith("✓ compatible, CPU only")
    assert "cuda 13.0: metadata, nvidia-cuda-runtime==13.0.1" in command("torch", *OLD_DRIVER, "-v").out
    quiet = command("torch", *OLD_DRIVER, "-q")
    assert (quiet.exit, quiet.out, quiet.err) == (1, "", "")
    assert "Examples:" in command("--help").out


def test_github_annotations_and_markdown(index, command, write):
    file = write("deps/a,b.txt", "plain\ntorch\n")
    annotation = command(file, *OLD_DRIVER, "--format", "github").out.splitlines()[0]
    assert annotation.startswith(
        "::error file=deps/a%2Cb.txt,line=2,title=gpucheck driver-too-old::torch 2.14.1: It needs"
    )
    markdown = command(file, *OLD_DRIVER, "--format", "markdown").out
    assert (
        "| error | driver-too-old | torch 2.14.1 |" in markdown
        and "```sh\npip install plain torch==2.9.1\n```" in markdown
    )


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
    ):
        write("pyproject.toml", f"[tool.gpucheck]\n{setting}\n")
        assert words in command("plain").err


@pytest.fixture
def fleet(write):
    def make(folder, count):
        for number in range(count):
            gpu, cuda = [("H100", "13.0"), ("V100", "12.4"), ("T4", f"11.{number % 9}")][number % 3]
            platform = "manylinux_2_35_" + ["x86_64", "aarch64"][number % 2]
            write(f"{folder}/n{number:03}.json", {"platform": platform, "python": "3.12", "gpus": [gpu], "cuda": cuda})
        return folder

    return make


def test_a_fleet_is_a_table_and_costs_what_its_platforms_cost(server, command, check, write, fleet):
    files = {"k.so": elf(fatbin("sm_75", "sm_90"))}
    built = [wheel("a-cu12", "1", tag, files=files) for tag in (LINUX, LINUX.replace("x86_64", "aarch64"))]
    server.add(*built)
    wheels = ", ".join(f'{{url = "{server.url}/files/{name}"}}' for name, _ in built)
    lock = write(
        "pylock.toml", f'lock-version = "1.0"\n[[packages]]\nname = "a-cu12"\nversion = "1"\nwheels = [{wheels}]\n'
    )
    check(lock, "--machine", fleet("two", 2), "--no-cache")
    for_two = len(server.requests)
    run = check(lock, "--machine", fleet("many", 100), "--no-cache")
    assert len(server.requests) == 2 * for_two
    assert (run.exit, [r["verdict"] for r in run.json["results"][:3]]) == (
        1,
        ["compatible", "incompatible", "incompatible"],
    )
    table = command(lock, "--machine", "many").out
    assert "✗ n001  incompatible  gpu-arch (a-cu12)" in table and "✓ n000  compatible" in table
    assert "| n002 | incompatible |" in command(lock, "--machine", "many", "--format", "markdown").out


def test_the_python_interface(index, check):
    report = gpucheck.check("torch", python="3.12", platform="manylinux_2_35_x86_64", gpu="V100", cuda="13.0")
    assert isinstance(report, gpucheck.Report)
    assert (report.verdict, report.exit_code, report.results[0].findings[0].code) == ("incompatible", 1, "gpu-arch")
    assert gpucheck.to_json(report) == check("torch", "--gpu", "V100", "--cuda", "13.0").json
    machines = [gpucheck.describe_machine(platform="linux-64", python="3.12", gpu=gpu) for gpu in ("T4", "V100")]
    assert [r.verdict for r in gpucheck.check(["torch", "plain"], machine=machines).results] == [
        "compatible",
        "incompatible",
    ]
    with pytest.raises(gpucheck.InputError, match="nothing to check"):
        gpucheck.check()
