"""A tick means that a row was checked. One that rests on an assumption shows `?`, and says on which."""

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, wheel

MACHINE = ("--platform", "manylinux_2_35_x86_64", "--python", "3.12", "--gpu", "H100", "--driver", "580")


def words(run):
    return " ".join(run.out.split())


@pytest.mark.parametrize(
    ("built", "row"),
    [
        (wheel("a", "1+cu129", LINUX), "? GPU built for CUDA 12.9; its GPU sm_90 code was not read"),
        (wheel("torch", "2.9.1+cu128", LINUX), "? GPU sm_70 75 80 86 90 100 120, by sm_90 gpucheck's table"),
        (wheel("a", "1+cu129", LINUX, files={"a/k.so": elf(fatbin("sm_80", "sm_90"))}), "✓ GPU sm_80 90 sm_90"),
    ],
    ids=["unread", "table", "read"],
)
def test_the_gpu_row(server, command, built, row):
    server.add(built)
    run = command(built[0].partition("-")[0], *MACHINE, "--require-gpu", "--strict", "-v")
    assert run.exit == 0
    assert row in words(run)


def test_the_python_of_a_conda_build_that_is_known_by_its_address_alone(command, write):
    lock = write(
        "explicit.txt", "@EXPLICIT\nhttps://conda.example.org/ch/linux-64/pytorch-2.7.1-cuda126_py312h1_0.conda\n"
    )
    assert "? Python 3.12, going by its name" in words(command(lock, "--offline", "-v", *MACHINE))
