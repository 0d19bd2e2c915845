"""Every cell equals the single check, and nothing is read twice."""

import shlex
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpucheck
from gpucheck.install import steps
from tests.matrix.conftest import LINUX, by_cell, errors, kernels, matrix, native_sdist, tag, versions
from tests.support.packages import cuda_runtime, torch_releases, wheel

VALUES = {
    "python": ["3.10", "3.11", "3.12", "3.13t"],
    "platform": [LINUX, "manylinux_2_17_x86_64", "manylinux_2_35_aarch64", "win_amd64"],
    "gpu": ["V100", "A100", "RTX 5090", "gfx1100", "none"],
    "driver": ["470", "535.104", "580"],
    "cuda": ["11.8", "12.4", "13.0"],
    "rocm": ["6.2", "7.0"],
    "extra": ["none", "vision", "vision+fast"],
    "torch": ["2.5", "2.9.1", ">=2.10", "3"],
}
TORCH = {"2.5": "torch==2.5.*", "2.9.1": "torch==2.9.1", ">=2.10": "torch>=2.10", "3": "torch==3.*"}
AXES = st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=3, unique=True).flatmap(
    lambda keys: st.fixed_dictionaries(
        {key: st.lists(st.sampled_from(VALUES[key]), min_size=2, max_size=2, unique=True) for key in keys}
    )
)


def release():
    extras = ['torchvision; extra == "vision"', 'fast; extra == "fast"']
    return [
        kernels("app", "1.0", "3.11", "sm_70", "sm_80", requires=extras),
        kernels("app", "1.0", "3.12", "sm_80", "compute_90", requires=extras),
        wheel("app", "1.0", tag("3.12", "win_amd64"), requires=extras),
        native_sdist("app", "1.0"),
    ]


def test_every_cell_equals_the_single_check(index, dist):
    dist(*release())
    index.add(*release(), *(one for one in torch_releases() if "cu12" not in one[0]), wheel("fast"))
    usual = {"python": "3.12", "platform": LINUX, "gpu": "A100", "driver": "560"}
    seen = set()

    @settings(max_examples=25)
    @given(axes=AXES, target=st.sampled_from(["dist/", "app"]), installer=st.sampled_from(["pip", "uv"]))
    def holds(axes, target, installer):
        options = {key: value for key, value in usual.items() if key not in axes}
        options |= {"installer": installer, "index_url": index.index, "no_fixes": True, "no_cache": True}
        results = gpucheck.to_json(gpucheck.check(target, matrix=axes, **options))["results"]
        cells = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        assert [result.pop("cell") for result in results] == cells
        for cell, result in zip(cells, results, strict=True):
            extras = cell.pop("extra", "none").replace("+", ",")
            targets = [target if extras == "none" else f"{target}[{extras}]"]
            targets += [TORCH[cell.pop("torch")]] if "torch" in cell else []
            assert [result] == gpucheck.to_json(gpucheck.check(targets, **options, **cell))["results"]
            seen.add(result["verdict"])

    holds()
    assert seen >= {"compatible", "incompatible", "needs-build"}


def test_each_page_and_file_is_read_once(check, index):
    index.add(*release(), *(one for one in torch_releases() if "cu12" not in one[0]))
    axes = matrix(python="3.11,3.12", gpu="V100,A100,H100", driver="535,580", torch="2.5,2.9", extra="none,vision")
    run = check("app", *axes, "--no-cache", python=None)
    assert len(run.json["results"]) == 48
    asked = Counter((method, path, headers.get("Range")) for method, path, headers in index.requests)
    assert index.paths(r"cp311.*\.whl$")
    assert set(asked.values()) == {1}


def test_a_fault_is_unknown_only_in_the_cells_that_meet_it(check, server, other_server):
    server.add(wheel("app", requires=["old; python_version < '3.12'"]), wheel("old"))
    other_server.fail("/simple/old/", lambda handler: handler.reply(200, b"x", {"Content-Type": "image/png"}))
    run = check("app", "--extra-index-url", other_server.index, *matrix(python="3.11,3.12"), python=None)
    assert by_cell(run) == {"3.11": "unknown", "3.12": "compatible"}


def test_standard_input_serves_every_cell(process, server):
    server.add(wheel("a"), wheel("b"))
    project = '[project]\nname = "p"\nversion = "1"\n[project.optional-dependencies]\none = ["a"]\ntwo = ["b"]\n'
    run = process("-r", "-", *matrix(extra="one,two"), "--format", "json", stdin=project)
    assert by_cell(run, lambda result: set(versions(result)) - {"p"}) == {"one": {"a"}, "two": {"b"}}


def test_a_fleet_is_one_more_dimension(check, command, index, write):
    index.add(*release())
    for name, gpu in {"old": "sm_70", "new": "sm_80"}.items():
        write(f"fleet/{name}.json", {"schema": 1, "platform": LINUX, "gpus": [{"arch": gpu}], "driver": "560"})
    words = ("app", "--machine", "fleet", *matrix(python="3.11,3.12"))
    results = {(one["machine"]["name"], one["cell"]["python"]): errors(one) for one in check(*words).json["results"]}
    assert results == {
        ("new", "3.11"): set(),
        ("old", "3.11"): set(),
        ("new", "3.12"): set(),
        ("old", "3.12"): {"gpu-arch"},
    }
    assert "On machine=old python=3.12:" in command(*words).out


def test_a_checked_fix_holds_in_every_cell(check, command, server):
    server.add(*torch_releases())
    run = check("torch", *matrix(gpu="A100,H100", driver="535,580"))
    (fix,) = [fix for fix in run.json["fixes"] if fix["checked"]]
    assert by_cell(run, lambda result: fix in result["fixes"]) == {
        "A100 535": True,
        "A100 580": False,
        "H100 535": True,
        "H100 580": False,
    }
    again = command(*shlex.split(fix["check_command"])[1:], "--format", "json")
    assert (again.exit, len(again.json["results"])) == (0, 4)


@pytest.mark.parametrize(
    "axes", [{"driver": "535,580", "torch": "2.9,2.14"}, {"driver": ",".join(map(str, range(530, 550)))}]
)
def test_no_fix_is_sought_among_versions_or_for_a_large_grid(check, server, axes):
    server.add(*torch_releases())
    run = check("torch", "--gpu", "A100", *matrix(**axes))
    assert (run.exit, run.json["fixes"]) == (1, [])
    assert not server.paths("torch-2.5.1")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--matrix", "python"], "--matrix python: expected KEY=A,B"),
        (["--matrix", "=3.12"], "expected KEY=A,B"),
        (["--matrix", "python="], "--matrix python=: a value is empty"),
        (["--matrix", "gpu=T4,,H100"], "a value is empty"),
        (["--matrix", "gpu=T4", "--matrix", "GPU=H100"], "--matrix gpu: the key is given twice"),
        (["--matrix", "a_b=1", "--matrix", "A-B=2"], "--matrix a-b: the key is given twice"),
        (["--matrix", "gpu=T4", "--gpu", "H100"], "--matrix gpu: --gpu is given too"),
        (["--matrix", "gpu=T4,Voodoo"], "--matrix gpu=Voodoo: "),
        (["--matrix", "python=3.12,3.12t"], "--matrix python=3.12t: free-threaded"),
        (["--matrix", "python=3.12,snake"], "snake"),
        (["--matrix", "platform=win_amd64,amiga"], "--matrix platform=amiga: expected a wheel platform tag"),
        (["--matrix", "driver=535,new"], "--matrix driver=new: expected an NVIDIA driver"),
        (["--matrix", "extra=a b"], "--matrix extra=a b: expected an extra's name"),
        (
            ["--matrix", "os=linux"],
            "--matrix os=linux: expected a version such as 2.6 or 2.6.0, or a specifier; a key is",
        ),
        (["--matrix", "torch>=2.6"], "--matrix torch>: no such key"),
        (["--matrix", "gpu=T4", "--supports"], "--supports tries every GPU"),
        (["--matrix", "pyhton=3.12"], "did you mean python?"),
        (["--matrix", "torch=2.6", "--installed"], "--installed checks the versions that are there"),
        ([f"--matrix=p{n}=1,2,3,4,5,6,7,8,9,10" for n in range(9)], "1,000,000,000 cells"),
    ],
)
def test_a_bad_matrix_is_refused_before_any_request(command, server, words, cause):
    run = command("app", *words)
    assert (run.exit, run.out, server.requests) == (2, "", [])
    assert cause in run.err


def test_the_machines_of_a_fleet_count_towards_the_limit(command, server, write):
    for name in "abc":
        write(f"fleet/{name}.json", {"schema": 1, "platform": LINUX})
    run = command("app", "--machine", "fleet", *matrix(torch=",".join(map(str, range(1000)))))
    assert run.exit == 2
    assert "3,000 cells" in run.err


@pytest.mark.parametrize(
    "table",
    [
        '[tool.gpucheck]\nmatrix = ["python=3.11,3.12", "gpu=T4,H100"]',
        '[tool.gpucheck.matrix]\npython = ["3.11", "3.12"]\ngpu = ["T4", "H100"]',
    ],
)
def test_the_project_can_hold_the_matrix_and_the_command_line_wins(check, server, table):
    server.add(wheel("app"), cuda_runtime(12)[0])
    Path("pyproject.toml").write_text(table)
    assert list(by_cell(check("app", python=None))) == ["3.11 T4", "3.11 H100", "3.12 T4", "3.12 H100"]
    assert list(by_cell(check("app", python="3.13"))) == ["T4", "H100"]
    assert "cell" not in check("app", "--gpu", "L4").result
    Path("pyproject.toml").write_text('[tool.gpucheck]\ngpu = ["L4"]')
    assert list(by_cell(check("app", *matrix(gpu="T4,H100")))) == ["T4", "H100"]


def test_an_internal_error_is_unknown_only_in_its_own_cell(command, server, monkeypatch):
    server.add(wheel("app"))
    run_steps = steps.run

    def failing(plan, machine, context):
        if machine.python.version == (3, 11):
            raise RuntimeError("a bug")
        return run_steps(plan, machine, context)

    monkeypatch.setattr(steps, "run", failing)
    run = command("app", *matrix(python="3.11,3.12"), "--format", "json")
    assert (run.exit, by_cell(run)) == (4, {"3.11": "unknown", "3.12": "compatible"})
