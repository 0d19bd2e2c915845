"""The text, Markdown and GitHub reports, for one machine and for a fleet."""

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, sdist, torch_releases, wheel

OLD_DRIVER = ("--python", "3.12", "--gpu", "T4", "--cuda", "12.4")


@pytest.fixture
def index(server):
    return server.add(*torch_releases(), wheel("plain"), sdist("native", files={"a.c": ""}))


def test_the_text_report(index, command):
    verbose = command("torch", *OLD_DRIVER, "-v").out
    assert "  ✗ Driver     CUDA 13, driver 580+             CUDA 12.4" in verbose.splitlines()
    assert "cuda 13.0: metadata, it requires nvidia-cuda-runtime==13.0.1" in verbose
    quiet = command("torch", *OLD_DRIVER, "-q")
    assert (quiet.exit, quiet.out, quiet.err) == (1, "", "")
    assert "Examples:" in command("--help").out


def test_github_annotations_and_markdown(index, command, write):
    file = write("deps/a,b.txt", "plain\ntorch\n")
    opening, annotation = command(file, *OLD_DRIVER, "--format", "github").out.splitlines()[:2]
    assert opening.startswith("gpucheck: incompatible: torch 2.14.1 (deps/a,b.txt:2) needs CUDA 13")
    assert annotation.startswith(
        "::error file=deps/a%2Cb.txt,line=2,title=gpucheck driver-too-old::torch 2.14.1: It needs"
    )
    markdown = command(file, *OLD_DRIVER, "--format", "markdown").out
    assert markdown.startswith("## gpucheck: ✗ incompatible\n\nWhy: torch 2.14.1 (deps/a,b.txt:2) needs CUDA 13")
    assert markdown.index("**Fix") < markdown.index("| error")
    assert (
        "| error | driver-too-old | torch 2.14.1 |" in markdown
        and "```sh\npip install plain torch==2.9.1\n```" in markdown
    )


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
    short = command(lock, "--machine", "many").out
    assert short.startswith("✗ incompatible on 66 of 100 machines: ") and len(short.splitlines()) <= 24
    assert "✓ 34 machines   compatible    n000, n003 and 32 more" in short
    table = command(lock, "--machine", "many", "-v").out
    assert "✗ n001  incompatible  gpu-arch (a-cu12)" in table and "✓ n000  compatible" in table
    assert "| n002 | incompatible |" in command(lock, "--machine", "many", "--format", "markdown").out
