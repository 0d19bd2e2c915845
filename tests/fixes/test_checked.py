"""A fix says "checked" only where all that could fail it was read."""

import shlex

import pytest

from gpucheck.fixes import allowance
from tests.fixes.releases import kernels, machine
from tests.support.packages import LINUX, cuda_runtime, sdist, torch_releases, wheel

VOLTA = ("--gpu", "V100", "--driver", "550.54")
FORMATS = ("text", "markdown", "github", "json")


@pytest.fixture
def hopeless(server):
    """No release has code for a V100."""
    return server.add(*(kernels("a", f"{major}.0", "sm_80") for major in (1, 2, 3, 4)))


def assert_unchecked(check, command, reason, *options):
    (fix,) = check("a", *VOLTA, *options).result["fixes"]
    assert (fix["requirements"], fix["checked"]) == (["a==3.0"], False)
    for form in FORMATS:
        text = " ".join(command("a", *VOLTA, "--python", "3.12", *options, "--format", form).out.split())
        assert reason in text and "Fix, checked" not in text and "that works" not in text


def test_where_every_release_was_read_and_fails_there_is_no_fix(hopeless, check):
    assert check("a", *VOLTA).fixes == {}


@pytest.mark.parametrize("files", [r"a-3\.0.*whl$", r"a-3\.0"], ids=["binaries", "metadata too"])
def test_a_release_behind_an_outage(hopeless, check, command, files):
    hopeless.fail(files, 503)
    assert_unchecked(check, command, "HTTP 503")


def test_a_release_that_is_not_cached_offline(hopeless, check, command):
    check("a", *VOLTA, "--no-fixes")
    check("a==3.0", *VOLTA, "--inspect", "never")
    assert_unchecked(check, command, "this run is offline", "--offline")


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_release_past_the_allowance_whatever_is_cached(hopeless, check, command, monkeypatch, is_warm):
    if is_warm:
        check("a", *VOLTA)
    monkeypatch.setattr(allowance, "MAX_BYTES", 1)
    assert_unchecked(check, command, "allowance")


def test_the_search_weighs_only_so_many_releases(server, check, monkeypatch):
    server.add(*torch_releases())
    assert "version" in check("torch", "--cuda", "11.8").fixes
    monkeypatch.setattr(allowance, "MAX_RELEASES", 1)
    assert "version" not in check("torch", "--cuda", "11.8").fixes


def test_a_fix_is_checked_at_the_depth_that_was_asked_for(server, check):
    server.add(*torch_releases())
    assert check("torch", "--cuda", "12.4", "--inspect", "never").fixes["version"]["checked"]


def test_a_warning_that_only_a_whole_run_gives_counts_under_strict(server, check):
    server.add(kernels("a", "2", "sm_80"), kernels("a", "1", "sm_70", requires=["b"]))
    server.add(wheel("b", "1"), wheel("b", "2", "cp313-cp313-manylinux_2_28_x86_64"))
    for fix in check("a", *VOLTA, "--strict").result["fixes"]:
        assert not fix["checked"] or check(*fix["requirements"], *VOLTA, "--strict").exit == 0


def test_which_command_installs_and_which_checks(server, command):
    server.add(*torch_releases())
    for form in FORMATS[:3]:
        out = command("torch", "--python", "3.12", "--gpu", "T4", "--driver", "535.104", "-v", "--format", form).out
        words = " ".join(out.replace("```sh", "").replace("`", "").split())
        assert "pip install torch==2.14.1+cu126" in words
        assert "To check it, without installing: gpucheck torch==2.14.1+cu126" in words
        assert "pip install torch==2.9.1" in words


def test_the_same_release_for_another_cuda_comes_first(server, check):
    server.add(*torch_releases())
    ampere = ("--gpu", "A100", "--driver", "535.104")
    fixes = check("torch", *ampere).result["fixes"]
    assert [(fix["kind"], fix["checked"]) for fix in fixes] == [("index", False), ("version", True), ("driver", False)]
    assert "has not read that index" in fixes[0]["summary"]
    # Where the user's own index has that build, it is checked, and no other index is named.
    server.add(wheel("torch", "2.14.1+cu126", LINUX), wheel("torch", "2.14.1+cu130", LINUX))
    first, *others = check("torch", *ampere).result["fixes"]
    assert (first["requirements"], first["checked"]) == (["torch==2.14.1+cu126"], True)
    assert [fix["kind"] for fix in others] == ["driver"]


def test_a_companion_that_is_only_a_dependency_changes_its_build_with_torch(server, check):
    windows = "cp312-cp312-win_amd64"
    server.add(wheel("torch", "2.14.1", windows), wheel("torchvision", "0.29.1", windows, requires=["torch==2.14.1"]))
    server.add(wheel("timm", requires=["torchvision"]))
    fix = check("timm", "--platform", "win_amd64", "--gpu", "T4", "--cuda", "12.8").fixes["index"]
    assert fix["requirements"] == ["timm", "torch==2.14.1+cu126", "torchvision==0.29.1+cu126"]


def test_another_release_of_torch_is_not_offered_against_a_package_that_pins_it(server, check):
    server.add(*torch_releases(), wheel("serve", requires=["torch==2.14.1"]))
    assert "index" in check("torch", "--cuda", "11.8", "--gpu", "T4").fixes
    assert "index" not in check("serve", "--cuda", "11.8", "--gpu", "T4").fixes


def test_a_driver_that_has_dropped_the_card_gets_a_driver_and_no_search(server, check):
    server.add(*torch_releases())
    (fix,) = check("torch==2.9.1", "--gpu", "V100", "--driver", "590.44").result["fixes"]
    assert (fix["kind"], "Go back to the 580 branch" in fix["summary"]) == ("driver", True)
    assert check(*fix["requirements"], "--gpu", "V100", *fix["options"]).exit == 0
    (fix,) = check("torch", "--gpu", "V100", "--driver", "590.44").result["fixes"]
    assert "not enough" in fix["summary"]
    assert not server.paths(r"torch-2\.5")
    (fix,) = check("torch", "--gpu", "RTX 5090", "--driver", "550.54").result["fixes"]
    assert check(*fix["requirements"], "--gpu", "RTX 5090", *fix["options"]).exit == 0


def test_an_older_release_on_the_vendors_index_ranks_by_how_far_it_goes_back(server, check):
    server.add(*torch_releases(), wheel("torch", "2.15.0", LINUX, requires=[cuda_runtime(13)[1]]))
    fixes = check("torch", "--gpu", "T4", "--cuda", "12.4").result["fixes"]
    assert [fix["requirements"] for fix in fixes[:2]] == [["torch==2.14.*"], ["torch==2.9.1"]]


def test_a_source_build_that_would_fail_gets_the_release_with_a_wheel(server, check, write):
    setup = "from torch.utils.cpp_extension import CUDAExtension\nsetup(ext_modules=[CUDAExtension('a', ['a.cu'])])"
    server.add(wheel("a", "1", LINUX), sdist("a", "2", files={"setup.py": setup, "a.cu": ""}))
    run = check("a", "--machine", write("m.json", machine("H100", tools=["gcc", "g++"])))
    assert (run.outcome, run.fixes["wheel"]["requirements"]) == ((1, {"build-toolchain", "source-only"}), ["a==1"])


def test_advice_comes_with_the_command_that_checks_it(server, check, command):
    server.add(*torch_releases())
    for kind, options in (("driver", ("--gpu", "T4", "--cuda", "12.4")), ("python", ("--python", "3.14"))):
        assert command(*shlex.split(check("torch", *options).fixes[kind]["check_command"])[1:]).exit == 0


def test_a_requirement_of_a_poetry_extra_gets_its_fix(server, check, write):
    server.add(*torch_releases())
    tables = '[tool.poetry.dependencies]\npython = "~3.12"\ntorch = {version = "^2", optional = true}\n'
    write(
        "pyproject.toml", f'[tool.poetry]\nname = "app"\nversion = "1"\n{tables}[tool.poetry.extras]\ngpu = ["torch"]\n'
    )
    fix = check("pyproject.toml", "--extra", "gpu", "-i", server.index, "--cuda", "12.4").fixes["version"]
    assert (fix["requirements"], fix["checked"]) == (["torch==2.9.1"], True)
