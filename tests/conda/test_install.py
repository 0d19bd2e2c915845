"""conda steps, from channels, saved repodata, package files and environment files."""

import pytest
import zstandard

from tests.conda.channel import FRONTEND
from tests.support.packages import LINUX, conda_package, save, wheel


@pytest.fixture(params=["solved", "no-deps", "saved"])
def source(request, server, channel, write):
    if request.param == "saved":
        return [write("repodata.json", server.documents["/ch/linux-64/repodata.json"])]
    return ["-c", channel, *(["--no-deps"] if request.param == "no-deps" else [])]


@pytest.mark.parametrize(
    ("machine", "errors", "build"),
    [
        ("--cuda 12.4", set(), "cuda129_py312"),
        ("--python 3.14 --cuda 13.0", set(), "cuda130_py314"),
        ("--platform linux-64", set(), "cuda130_py312"),
        ("--cuda 11.8", {"driver-too-old"}, "cuda129_py312"),
        ("--python 3.10 --platform manylinux_2_17_x86_64 --gpu none", {"python-version", "libc", "no-gpu"}, "cuda"),
        ("--platform win-64", {"os"}, "cuda"),
        ("--gpu 6.1 --cuda 13.0", {"gpu-arch"}, "cuda130_py312"),
    ],
)
def test_every_source_gives_the_same_verdict(check, source, machine, errors, build):
    run = check("frontend", *source, *machine.split(), "--no-fixes")
    assert run.outcome == (1 if errors else 0, errors)
    assert build in run.files["frontend"]
    for finding in run.findings("driver-too-old"):
        assert finding["package"] == "frontend" and "CUDA 12" in finding["message"] and "11.8" in finding["message"]


def test_what_a_solver_cannot_say(check, channel):
    assert check("-c", channel, "cupy", "--gpu", "none").outcome == (1, {"no-gpu"})
    assert check("-c", channel, "pytorch", "--gpu", "none", "--strict").exit == 0
    assert check("-c", channel, "pytorch", "--cuda", "11.8").codes("warning") == {"cpu-only"}
    pascal = check(f"{channel}::cupy", "--gpu", "P100", "--driver", "580.65")
    fix = pascal.fixes["pin"]
    assert (pascal.outcome, fix["requirements"][1], fix["checked"]) == ((1, {"gpu-arch"}), "cuda-version=12", True)
    assert check(*fix["requirements"], *fix["options"], "--gpu", "P100", "--driver", "580.65").exit == 0
    assert "driver" not in pascal.fixes


def test_an_empty_list_is_no_pass(check, write):
    assert check(write("a.txt", "@EXPLICIT\n")).exit == check("--conda", "-r", write("b.txt", "")).exit == 2


def test_folders_zstd_and_package_files(server, check, channel, write, tmp_path):
    for path, content in list(server.documents.items()):
        write(f"local{path}", content)
        server.documents[f"{path}.zst"] = zstandard.compress(server.documents.pop(path))
    assert check("-c", "./local/ch", "cupy").exit == check("-c", channel, "cupy").exit == 0
    built = conda_package(FRONTEND[1])
    server.add(built)
    for target in (
        save(tmp_path, built),
        save(tmp_path, conda_package(FRONTEND[1], legacy=True)),
        f"{server.url}/x/{built[0]}",
    ):
        assert check(target, "--cuda", "11.8").outcome == (1, {"driver-too-old"})


@pytest.mark.parametrize("spec", ["python=3.9", "python==3.9.5", "python >=3.9,<3.10"])
def test_an_environment_that_cannot_be_solved_still_has_the_python_that_it_names(server, check, write, spec):
    server.add(wheel("addon", "1", "cp39-cp39-manylinux2014_x86_64"))
    file = write("environment.yml", f"channels: [defaults]\ndependencies: ['{spec}', {{pip: [addon]}}]\n")
    run = check(file, python=None)
    assert (run.outcome, run.versions) == ((4, {"unreachable"}), {"addon": "1"})


def test_an_environment_file_with_its_pip_section(server, check, channel, write):
    server.add(wheel("addon", "1", "cp311-cp311-manylinux2014_x86_64", requires=["torch"]), wheel("late", "1", LINUX))
    text = f"""channels: [{channel}, nodefaults]
dependencies:
  - python=3.11
  - pytorch
  - gone  # [win]
  - sel(osx): gone
  - pip:
    - addon
    - late
"""
    run = check(write("environment.yml", text), "--cuda", "12.4", python=None)
    assert run.result["machine"]["python"]["version"] == "3.11.1"
    assert {"addon", "pytorch"} < set(run.versions) and "torch" not in run.versions
    assert (run.outcome, run.finding("python-version")["location"]["line"]) == ((1, {"python-version"}), 9)


def test_paths_of_a_pip_section_start_at_its_file(server, channel, check, write):
    server.add(wheel("a"), wheel("b"))
    write("pyproject.toml", '[project]\nname = "p"\ndependencies = ["a"]\n')
    write("envs/more.txt", "b\n")
    file = write(
        "envs/e.yml", f"channels: [{channel}]\ndependencies:\n- python\n- pip:\n  - -e ..\n  - -r file:more.txt\n"
    )
    assert set(check(file).versions) == {"python", "a", "b"}
