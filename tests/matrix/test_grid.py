"""What a matrix looks like in text, Markdown and GitHub's annotations."""

import pytest
from rich.cells import cell_len

from tests.matrix.conftest import LINUX, kernels, matrix
from tests.support.packages import torch_releases, wheel


@pytest.fixture
def show(command, index, dist):
    dist(kernels("app", "1.0", "3.11", "sm_80", "sm_90"), kernels("app", "1.0", "3.12", "sm_80", "sm_90"))

    def run(*words, **axes):
        usual = {"python": "3.12", "platform": LINUX, "gpu": "A100", "driver": "580"}
        given = [f"--{key}={value}" for key, value in usual.items() if key not in axes]
        return command("dist/", "--no-fixes", *given, *matrix(**axes), *words).out

    return run


def grid_of(text):
    return text.split("\n\n")[1].splitlines()


def test_one_key_is_a_list(show):
    assert grid_of(show(gpu="V100,A100")) == [
        "  gpu",
        "  V100  ✗ 1  incompatible",
        "  A100  ✓    compatible",
    ]


def test_an_unused_gpu_has_its_own_mark_and_its_whole_meaning(command, server):
    server.add(*torch_releases())
    text = command("torch", "--python=3.12", "--platform", LINUX, "--no-fixes", *matrix(gpu="none,MI300X")).out
    assert text.startswith("! compatible, but the GPU goes unused in 1 of 2 cells: ")
    assert grid_of(text)[2] == "  MI300X  !cpu 1  compatible, but the GPU goes unused"


def test_two_keys_are_rows_and_columns_and_each_cause_is_told_once(show):
    text = show(python="3.11,3.12,3.13", gpu="V100,A100")
    assert text.startswith("✗ incompatible in 4 of 6 cells: in python=3.11 gpu=V100 and 2 more, app 1.0 has")
    assert "\nMachine  Linux x86_64, glibc 2.35 · driver" in text
    assert grid_of(text) == [
        "  gpu:    V100   A100",
        "  python",
        "  3.11    ✗ 1    ✓",
        "  3.12    ✗ 1    ✓",
        "  3.13    ✗ 1,2  ✗ 2",
    ]
    assert "✗ 1  On gpu=V100: app 1.0 has code" in text
    assert "✗ 2  On python=3.13: app 1.0 is built for Python 3.11 or 3.12" in text
    causes = text.partition("\n\n")[2]
    assert (causes.count("[gpu-arch]"), causes.count("[python-version]")) == (1, 1)


def test_a_tall_grid_has_two_keys_across(show):
    rows = grid_of(show(python="3.9,3.10,3.11,3.12,3.13", gpu="V100,A100,H100", driver="535,580"))
    assert [row.split() for row in rows[:3]] == [
        ["gpu:", "V100", "A100", "H100"],
        ["driver:", *["535", "580"] * 3],
        ["python"],
    ]
    assert rows[5].split() == ["3.11", "✗", "2", "✗", "2", *"✓✓✓✓"]


PLATFORMS = f"{LINUX},manylinux_2_17_x86_64,manylinux_2_35_aarch64,musllinux_1_2_x86_64,macosx_14_0_arm64"
GPUS = "V100,T4,A100,A10,L4,L40S,H100,B200,RTX 3090,RTX 4090,RTX 5090,MI300X,none"


@pytest.mark.parametrize(
    "axes",
    [
        {"python": "3.11,3.12", "platform": PLATFORMS},
        {"gpu": GPUS, "platform": PLATFORMS},
        {"platform": PLATFORMS, "python": "3.11,3.13", "gpu": "V100,A100", "driver": "470,580"},
    ],
)
def test_every_cell_has_its_mark_within_80_columns(show, axes):
    text = show(**axes)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert f" {sum(row.count(mark) for row in grid_of(text) for mark in '✓✗!')} cells: " in text


def test_a_tick_is_plain_only_where_the_gpu_was_checked(command, server):
    server.add(*torch_releases())
    text = command("torch", "--python=3.12", "--platform", LINUX, "--inspect=never", *matrix(gpu="none,A100")).out
    assert [row.split()[:2] for row in grid_of(text)[1:]] == [["none", "✓cpu"], ["A100", "✓?"]]


def test_the_releases_that_values_come_to_are_named(command, server):
    server.add(wheel("core", "2.5.1"), wheel("core", "2.6.0"))
    assert "core 2.5 is 2.5.1; latest is 2.6.0." in command(*matrix(core="2.5,2.6.0,latest")).out


def test_the_older_release_that_a_key_forces_is_no_warning(command, server):
    server.add(wheel("core", "1.0"), wheel("core", "2.0"))
    server.add(wheel("addon", "1.0", requires=["core==1.0"]), wheel("addon", "2.0", requires=["core==2.0"]))
    text = command("addon", *matrix(core="1.0,2.0")).out
    assert "older-release" not in text and "On core=1.0, the installer takes addon 1.0." in text
    assert "[older-release]" in command("addon", "--strict", *matrix(core="1.0,2.0")).out


def test_verbose_names_each_cells_file(show):
    assert "app-1.0-cp311-cp311-manylinux_2_28_x86_64.whl on python=3.11\n" in show("-v", python="3.11,3.12")


def test_markdown(show):
    lines = show("--format", "markdown", python="3.11,3.12", gpu="V100,A100").splitlines()
    start = lines.index("| python | gpu V100 | gpu A100 |")
    assert lines[start + 2 : start + 4] == ["| 3.11 | ✗ 1 | ✓ |", "| 3.12 | ✗ 1 | ✓ |"]
    (cause,) = [line for line in lines if "gpu-arch" in line]
    assert cause.startswith("| 1 | error | gpu-arch | app 1.0 | ")
    assert cause.endswith("| gpu=V100 |")


def test_github_has_one_annotation_for_a_cause(show):
    lines = show("--format", "github", python="3.11,3.12", gpu="P100,V100,A100").splitlines()
    (error,) = [line for line in lines if line.startswith("::error")]
    assert error.startswith("::error title=gpucheck gpu-arch::On gpu=P100: app 1.0: ")
    assert "%0AOn gpu=V100: " in error
    assert lines[0].startswith("gpucheck: incompatible in 4 of 6 cells: in python=3.11 gpu=P100 and python=3.12")


def test_a_baseline_excuses_only_the_cells_that_it_has(show, write):
    write("old.json", show("--format", "json", gpu="V100,A100"))
    rows = grid_of(show("--baseline", "old.json", gpu="V100,A100,P100"))
    assert [row.split()[:2] for row in rows[1:]] == [["V100", "="], ["A100", "✓"], ["P100", "✗"]]


def test_a_value_that_an_image_overrules_is_named(command, server):
    server.add(wheel("app"))
    text = command("app", "--image", "python:3.11-slim", "-i", server.index, *matrix(python="3.11,3.12")).out
    assert "The inputs overrule python=3.12 (it is CPython 3.11)." in text


def test_a_cause_that_several_releases_share_names_none_of_them(command, server):
    server.add(wheel("core", "1.0", requires=["gone"]), wheel("core", "2.0", requires=["gone"]))
    text = command("core[typo]", "--no-deps", *matrix(core="1,2")).out
    assert "! 1  On every cell: core has no extra named typo" in text


def test_a_grid_that_fits_neither_way_is_cut_into_blocks(show):
    cards = "RTX 4090,RTX 3090,RTX 3080,RTX 4080,RTX 4070,RTX 3070,RTX 3060,RTX 4060"
    text = show(driver=",".join(f"{branch}.54.14" for branch in range(535, 575, 5)), gpu=cards)
    first, second = (block.splitlines() for block in text.split("\n\n")[1:3])
    assert f"{first[0]}{second[0]}".replace("gpu:", "").split() == cards.replace(",", " ").split()
    assert len(first) == len(second) == 10 and max(map(cell_len, text.splitlines())) <= 80
