"""The reasons when the installer takes no file."""

import pytest

from tests.support.packages import egg, wheel


def test_an_egg_for_another_python_and_cpu_has_every_reason(index, check):
    index.add(egg("pycuda-arm", "2015.1", "py2.7-linux-armv7l"), project="pycuda-arm")
    assert check("pycuda-arm").outcome == (1, {"legacy-format", "python-version", "cpu-arch"})
    old = check("pycuda-arm", "--python", "2.7", "--platform", "linux_armv7l", "--cuda", "6.5")
    assert (old.exit, old.codes("warning")) == (0, {"legacy-format"})


@pytest.mark.parametrize(
    ("tag", "python", "codes"),
    [
        ("cp39-abi3-manylinux2014_x86_64", "3.13", set()),
        ("cp39-abi3-manylinux2014_x86_64", "3.13t", {"python-abi"}),
        ("cp315-abi3.abi3t-manylinux2014_x86_64", "3.15t", set()),
        ("cp313-abi3-manylinux2014_x86_64", "3.12", {"python-version"}),
        ("cp27-cp27m-manylinux1_x86_64", "2.7", {"python-abi"}),
        ("cp310-cp310-manylinux2014_x86_64", "pypy3.10", {"python-abi"}),
        ("cp312-cp312-manylinux_2_39_aarch64", "3.12", {"cpu-arch", "libc"}),
        ("cp312-cp312-manylinux2014_x86_64-cu128", "3.12", {"legacy-format"}),
    ],
)
def test_reasons_for_a_mismatch(server, check, tag, python, codes):
    server.add(wheel("a", "1.0", tag))
    assert check("a", "--python", python).codes() == codes


def test_the_nearest_miss_has_the_same_os_then_cpu(server, check):
    server.add(wheel("a", "3", "cp312-cp312-win_amd64"), wheel("a", "2", "cp312-cp312-manylinux2014_aarch64"))
    server.add(wheel("a", "1", "cp38-cp38-manylinux_2_39_x86_64"))
    run = check("a")
    assert (run.versions, run.codes()) == ({"a": "1"}, {"python-version", "libc"})
