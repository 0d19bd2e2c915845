"""Which file the installer takes."""

import pytest

from tests.support.packages import LINUX, sdist, tarred, wheel


@pytest.mark.parametrize(
    ("arguments", "outcome", "file"),
    [
        (["km"], (3, {"source-only"}), "km-6.3.tar.gz"),
        (["km", "--python", "3.5"], (3, {"source-only"}), "km-6.3.tar.gz"),
        (["km", "--python", "3.5", "--only-binary", ":all:"], (0, set()), "km-6.2-cp35-cp35m-manylinux1_x86_64.whl"),
        (["km==6.3", "--only-binary=:all:"], (1, {"source-only"}), "km-6.3.tar.gz"),
        (["km==6.2"], (1, {"python-version"}), "km-6.2-cp35-cp35m-manylinux1_x86_64.whl"),
        (["km==6.2", "--python", "3.5", "--platform", "musllinux_1_2_x86_64"], (1, {"libc"}), None),
        (
            ["km==6.2", "--python", "3.5", "--platform", "osx-64"],
            (0, set()),
            "km-6.2-cp35-cp35m-macosx_10_11_x86_64.whl",
        ),
        (["km==6.2", "--python", "3.5", "--platform", "win_amd64"], (1, {"os"}), None),
        (["km==1.0"], (1, {"legacy-format"}), "km-1.0.linux-x86_64.tar.gz"),
        (["km==9"], (1, {"not-found"}), None),
        (["absent"], (1, {"not-found"}), None),
    ],
)
def test_one_project_with_every_kind_of_file(index, check, arguments, outcome, file):
    index.add(("km-1.0.linux-x86_64.tar.gz", tarred({"usr/lib/km.so": ""})), sdist("km", "6.3", files={"src/k.cu": ""}))
    index.add(*(wheel("km", "6.2", f"cp35-cp35m-{p}") for p in ("manylinux1_x86_64", "macosx_10_11_x86_64")))
    run = check(*arguments)
    assert run.outcome == outcome
    assert file is None or run.files["km"] == file


def test_yanked_and_pre_releases(index, check):
    index.add(wheel("a", "1.0"), wheel("a", "3.0rc1")).add(wheel("a", "2.0"), yanked=True)
    assert check("a").versions == {"a": "1.0"}
    assert check("a", "--pre").versions == check("a>2.0").versions == {"a": "3.0rc1"}
    pinned = check("a==2.0")
    assert (pinned.exit, pinned.codes("warning")) == (0, {"yanked"})
    assert check("a>1,<3.0a0,!=3.0rc1").outcome == (1, {"yanked"})


@pytest.mark.parametrize("on_page", [True, False])
def test_requires_python_falls_back_with_a_warning(index, check, on_page):
    index.add(wheel("a", "1.0"))
    index.add(wheel("a", "2.0", headers=["Requires-Python: >=3.13"]), requires_python=">=3.13" if on_page else None)
    run = check("a")
    assert (run.versions, run.codes("warning")) == ({"a": "1.0"}, {"older-release"})
    assert check("a==2.0").outcome == (1, {"python-version"})
    assert check("a", "--strict").outcome == (1, {"older-release"})


def test_the_best_tag_then_the_highest_build_wins(server, check):
    server.add(wheel("a"), wheel("a", "1.0", "cp312-cp312-manylinux2014_x86_64"), wheel("a", "1.0", LINUX), sdist("a"))
    for build in ("2", "10"):
        server.add((f"a-1.0-{build}-{LINUX}.whl", wheel("a", "1.0", LINUX)[1]))
    assert check("a").files == {"a": f"a-1.0-10-{LINUX}.whl"}
