"""The text, Markdown and GitHub reports, for one machine and for a fleet."""

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, sdist, torch_releases, wheel

OLD_DRIVER = ("--python", "3.12", "--gpu", "T4", "--cuda", "12.4")


@pytest.fixture
def index(server):
    return server.add(*torch_releases(), wheel("plain"), sdist("native", files={"a.c": ""}))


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
