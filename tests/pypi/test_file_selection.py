"""Which file the installer takes, and the reasons when it takes none."""

import pytest

from tests.support.packages import LINUX, egg, save, sdist, tarred, wheel


@pytest.fixture(params=["json", "html"])
def index(request, server):
    server.as_html = request.param == "html"
    return server


def test_an_egg_for_another_python_and_cpu_has_every_reason(index, check):
    index.add(egg("pycuda-arm", "2015.1", "py2.7-linux-armv7l"), project="pycuda-arm")
    assert check("pycuda-arm").outcome == (1, {"legacy-format", "python-version", "cpu-arch"})
    old = check("pycuda-arm", "--python", "2.7", "--platform", "linux_armv7l", "--cuda", "6.5")
    assert (old.exit, old.codes("warning")) == (0, {"legacy-format"})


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
def test_reasons_for_a_misfit(server, check, tag, python, codes):
    server.add(wheel("a", "1.0", tag))
    assert check("a", "--python", python).codes() == codes


def test_the_nearest_miss_has_the_same_os_then_cpu(server, check):
    server.add(wheel("a", "3", "cp312-cp312-win_amd64"), wheel("a", "2", "cp312-cp312-manylinux2014_aarch64"))
    server.add(wheel("a", "1", "cp38-cp38-manylinux_2_39_x86_64"))
    run = check("a")
    assert (run.versions, run.codes()) == ({"a": "1"}, {"python-version", "libc"})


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


def test_without_a_sidecar_metadata_comes_by_ranges(index, check):
    import random

    index.sidecars = False
    index.add(wheel("a", requires=["b"], files={"data.bin": random.Random(0).randbytes(2_000_000)}), wheel("b"))
    assert check("a").versions == {"a": "1.0", "b": "1.0"}
    assert index.sent < 100_000


@pytest.mark.parametrize(
    ("files", "exit", "words"),
    [
        ({"a.py": "", "tests/data/x.c": ""}, 0, "pure Python"),
        ({"csrc/k.cu": ""}, 3, "the machine lacks nvcc"),
        ({"src/lib.rs": ""}, 3, "Rust"),
        ({"pyproject.toml": '[build-system]\nbuild-backend = "wheel_stub.buildapi"'}, 3, "stub"),
    ],
)
def test_an_sdist_is_read_and_never_run(server, check, write, tmp_path, files, exit, words):
    server.add(sdist("a", files=files | {"setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}))
    run = check("a", "--machine", write("m.json", {"platform": "linux_x86_64", "tools": ["cc", "c++"]}))
    assert run.exit == exit
    assert words in run.finding("source-only")["message"]
    assert not (tmp_path / "ran").exists()


def test_static_dependencies_of_an_sdist_are_followed_and_dynamic_ones_noted(server, check):
    server.add(sdist("a", requires=["b"]), sdist("c", requires=["b"], headers=["Dynamic: Requires-Dist"]), wheel("b"))
    assert set(check("a").versions) == {"a", "b"}
    dynamic = check("c")
    assert (dynamic.exit, set(dynamic.versions)) == (0, {"c"})
    assert "only by building" in dynamic.finding("not-checked")["message"]


def test_files_urls_and_folders_are_targets_too(server, check, tmp_path):
    built = wheel("a", requires=["b"])
    server.add(built, wheel("b"))
    for target in (save(tmp_path, built), f"{server.url}/files/{built[0]}", f"a @ {(tmp_path / built[0]).as_uri()}"):
        assert check(target).versions == {"a": "1.0", "b": "1.0"}
    assert check("a", "--no-index", "-f", tmp_path, "--no-deps").versions == {"a": "1.0"}
    assert check(save(tmp_path, wheel("w", "1", "cp312-cp312-win_amd64"))).outcome == (1, {"os"})


def test_saved_metadata_also_with_text_around_it(check, write):
    file = {"filename": "jaxlib_rocm-0.4.6.5401-cp39-cp39-manylinux2014_x86_64.whl", "url": "x.whl", "size": 9}
    flat = {"name": "jaxlib-rocm", "version": "0.4.6.5401", "urls": [file]}
    documents = [flat, {"info": flat, "releases": {"0.4.6.5401": [file]}}, {"name": "jaxlib-rocm", "files": [file]}]
    texts = [f'<a href="{file["filename"]}">x</a>', "About {this}\nRaw data\n" + str(flat).replace("'", '"') + "\nJSON"]
    for path in [write(f"{n}.txt", content) for n, content in enumerate(documents + texts)]:
        assert check("--metadata", path, "--python", "3.9", "--gpu", "gfx90a", "--rocm", "5.4").outcome == (0, set())
        assert check(path, "--python", "3.9", "--gpu", "gfx90a", "--rocm", "6.4").outcome == (1, {"rocm-version"})
        assert check(path, "--gpu", "none").outcome == (1, {"python-version", "no-gpu"})
