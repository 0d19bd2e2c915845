import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zstandard

from tests.support.packages import LINUX, conda_package, record, save, wheel

PYTHONS = ("3.11", "3.12", "3.14")


def builds(name, *more, toolkits=("12.9", "13.0")):
    for cuda in toolkits:
        for python in PYTHONS:
            depends = [
                f"cuda-version >={cuda},<{int(cuda[:2]) + 1}",
                f"python >={python},<3.{int(python[2:]) + 1}.0a0",
                *more,
            ]
            yield record(name, "1.0", f"cuda{cuda}_py{python}_0".replace(".", ""), depends=depends)


FRONTEND = list(builds("frontend", "__cuda", "__glibc >=2.28,<3.0.a0"))
CHANNEL = [
    *FRONTEND,
    *builds("cupy"),
    *builds("pytorch", "__cuda"),
    record("pytorch", "1.0", "cpu_0", track_features="cpu"),
    *(record("python", f"{python}.1") for python in ("3.10", *PYTHONS)),
    *(record("cuda-version", v, constrains=[f"__cuda >={v[:2]}"], subdir="noarch") for v in ("12.4", "12.9", "13.0")),
    record("old", depends=["cuda-version 12.4.*"]),
    record("broken", depends=["gone >=2"]),
]


@pytest.fixture
def channel(server):
    return server.channel("ch", CHANNEL)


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


@pytest.mark.parametrize(
    ("specs", "code", "words"),
    [
        (["absent"], "not-found", "No channel has"),
        (["cupy>=2"], "not-found", "newest releases are 1.0"),
        (["broken"], "not-found", "gone >=2"),
        (["old", "cupy"], "conflict", "cannot be installed together"),
    ],
)
def test_failures_that_no_machine_would_mend(check, channel, specs, code, words):
    run = check("-c", channel, *specs)
    assert run.outcome == (1, {code})
    assert words in run.finding(code)["message"]


@pytest.mark.parametrize(
    ("depends", "machine", "code"),
    [
        ("__cuda", "--gpu none", "no-gpu"),
        ("__cuda 11.8.*", "--cuda 12.4", "conflict"),
        ("__cuda_arch >=8.0", "--gpu V100 --gpu H100", "gpu-arch"),
        ("__cuda_arch <9", "--gpu H100", "gpu-arch"),
        ("__glibc <2.30", "--gpu none", "libc"),
    ],
)
def test_a_failed_solve_is_never_a_pass(server, check, depends, machine, code):
    channel = server.channel("ch", [record("app", depends=["nccl"]), record("nccl", depends=[depends])])
    assert check("-c", channel, "app", *machine.split()).outcome == (1, {code})


@pytest.mark.parametrize("spec", ["pytorch=1.0=cpu_0", "pytorch=*=cpu*", "pytorch 1.0 cpu*", "pytorch>=0.9=cpu*"])
def test_specs_with_a_build(check, channel, spec):
    assert check("-c", channel, spec, "--cuda", "13.0").files["pytorch"] == "pytorch-1.0-cpu_0.conda"


def test_an_empty_list_is_no_pass(check, write):
    assert check(write("a.txt", "@EXPLICIT\n")).exit == check("--conda", "-r", write("b.txt", "")).exit == 2


def test_the_solvers_account_is_for_verbose_output(process, channel):
    arguments = ("-c", channel, "frontend", "--cuda", "11.8")
    assert "└─" in process(*arguments, "-v").err
    assert process(*arguments).err == ""


def test_condarc_and_overrides_yield_to_options(server, check, channel, write, monkeypatch):
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    write(f"{os.environ['HOME']}/.condarc", f"channel_alias: {server.url}\nchannels: [ch]\n")
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "11.8")
    assert check("--conda", "frontend").outcome == check("ch::frontend").outcome == (1, {"driver-too-old"})
    assert check("--conda", "frontend", "--cuda", "12.0").result["sources"] == [channel]
    assert check("--conda", "frontend", "--cuda", "12.0").exit == 0
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")
    assert check("--conda", "frontend").outcome == (1, {"no-gpu"})


def test_configured_channels_come_after_those_of_the_options(server, check, channel, write):
    own = server.channel("own", [record("old", "0.1"), record("app", depends=["cuda-version"])])
    write(f"{os.environ['HOME']}/.condarc", f"channels: [{channel}]\n")
    assert (check("-c", own, "old").versions, server.paths("^/ch/")) == ({"old": "0.1"}, [])
    assert check("-c", own, "app").result["sources"] == [own, channel]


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


INDEX_SHARDS = """
import asyncio, os, rattler.index
asyncio.run(rattler.index.index_fs("sharded", write_shards=True))
os._exit(0)
"""


def test_a_channel_of_shards_alone(server, check):
    for facts in (record("a-cu", depends=["b"]), record("b", depends=["__cuda >=13"], subdir="noarch")):
        Path("sharded", facts["subdir"]).mkdir(parents=True)
        save(Path("sharded", facts["subdir"]), conda_package(facts))
    subprocess.run([sys.executable, "-c", INDEX_SHARDS], check=True)
    server.documents |= {f"/{path}": path.read_bytes() for path in Path("sharded").rglob("*.msgpack.zst")}
    assert check("-c", f"{server.url}/sharded", "a-cu", "--cuda", "13.0").exit == 0
    assert check("-c", f"{server.url}/sharded", "a-cu", "--cuda", "12.4").outcome == (1, {"driver-too-old"})


def test_a_channels_secrets_stay_out_of_output_and_cache(server, process, tmp_path):
    with_token = server.channel("t/s3cret/ch", CHANNEL)
    with_login = server.channel("ch", CHANNEL).replace("://", "://me:s3cret@")
    for url in (with_token, with_login, f"{with_token}-gone"):
        for format in ("text", "json"):
            run = process(
                "-c",
                url,
                "cupy",
                "--gpu",
                "P100",
                "--cuda",
                "13.0",
                "-v",
                "--format",
                format,
                "--cache-dir",
                tmp_path / "c",
            )
            assert run.exit == (4 if "gone" in url else 1)
            assert "s3cret" not in run.out + run.err
    assert all("authorization" in headers for _, path, headers in server.requests if path.startswith("/ch/"))
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "c").rglob("*") if path.is_file())


def test_a_damaged_cache_of_repodata_is_fetched_again(server, check, channel, tmp_path):
    server.max_age = 600
    arguments = ("-c", channel, "cupy", "--cache-dir", tmp_path / "c")
    assert check(*arguments).exit == check(*arguments, "--offline").exit == 0
    for path in (tmp_path / "c").rglob("*.json"):
        path.write_bytes(path.read_bytes()[:40])
    assert check(*arguments).exit == 0


def test_the_exit_code_survives_rattler(process, channel):
    call = f"gpucheck.check('cupy', channel={channel!r}, cuda='11.8', no_fixes=True)"
    caller = f"import gpucheck, sys; sys.exit({call}.exit_code + 6)"
    with ThreadPoolExecutor(3) as pool:
        commands = pool.map(
            lambda _: process("-c", channel, "cupy", "--python", "3.12", "--cuda", "12.4").exit, range(3)
        )
        callers = pool.map(lambda _: subprocess.run([sys.executable, "-c", caller]).returncode, range(6))
        assert (set(commands), set(callers)) == ({0}, {7})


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


BASE = "https://conda.example.org/ch"
URLS = [f"{BASE}/noarch/cuda-version-13.0-h0_0.conda", f"{BASE}/linux-64/pytorch-2.13.0-cuda130_py312_0.conda"]
DEPENDS = ["__cuda", "__glibc >=2.28", "cuda-version >=13,<14"]
CONDA_LOCKS = {
    "linux-64.lock": "# platform: linux-64\n@EXPLICIT\n" + "".join(f"{url}#{'0' * 32}\n" for url in URLS),
    "conda-lock.yml": "version: 1\npackage:\n"
    + "".join(
        f"- name: x\n  manager: conda\n  platform: linux-64\n  url: {url}\n  dependencies: {{}}\n" for url in URLS
    ),
    "pixi.lock": f"""version: 7
platforms:
- {{name: p1, subdir: linux-64, virtual-packages: [__cuda=13.0]}}
environments:
  default:
    packages:
      p1: {json.dumps([{"conda": url} for url in URLS])}
packages:
- conda: {URLS[0]}
- conda: {URLS[1]}
  depends: {json.dumps(DEPENDS)}
""",
}


@pytest.mark.parametrize("name", CONDA_LOCKS)
def test_conda_lock_files_need_no_channel(check, write, name):
    path = write(name, CONDA_LOCKS[name])
    assert check(path, "--offline", "--gpu", "T4", "--cuda", "13.0").exit == 0
    finding = check(path, "--offline", "--cuda", "12.8").finding("driver-too-old")
    assert (finding["package"], finding["location"]["file"]) == ("pytorch", name)
    assert any(
        word in line
        for line in Path(path).read_text().splitlines()[finding["location"]["line"] - 1 :][:4]
        for word in ["pytorch"]
    )
    assert check(path, "--offline", "--platform", "osx-arm64").outcome == (1, {"os"})


@pytest.mark.parametrize(
    ("comment", "is_kept"),
    [("optional", True), ("1", True), ("win", False), ("not (win or osx)", True), ("not (linux or osx)", False)],
)
def test_only_a_selector_drops_a_line(channel, check, write, comment, is_kept):
    file = write("e.yml", f"channels: [{channel}]\ndependencies:\n  - python\n  - old  # [{comment}]\n")
    assert ("old" in check(file).versions) == is_kept


def test_paths_of_a_pip_section_start_at_its_file(server, channel, check, write):
    server.add(wheel("a"), wheel("b"))
    write("pyproject.toml", '[project]\nname = "p"\ndependencies = ["a"]\n')
    write("envs/more.txt", "b\n")
    file = write(
        "envs/e.yml", f"channels: [{channel}]\ndependencies:\n- python\n- pip:\n  - -e ..\n  - -r file:more.txt\n"
    )
    assert set(check(file).versions) == {"python", "a", "b"}


def test_flexible_priority_gives_way_only_where_it_must(server, check, write, monkeypatch):
    high = server.channel("high", [record("a", "1"), record("q", "1")])
    low = server.channel("low", [record("a", "2"), record("q", "2"), record("only")])
    channels = ("-c", f"{high}/linux-64", "-c", low)
    assert check("a>=2", "q", *channels).versions == {"a": "2", "q": "1"}
    assert check(f"{high}::only", *channels).outcome == (1, {"not-found"})
    monkeypatch.setenv("CONDARC", write("condarc", "pinned_packages: [q >=2]"))
    assert check("q", *channels).versions == {"q": "2"}
    write("condarc", "channel_priority: strict")
    assert check("a>=2", *channels).exit == 1


def test_a_python_spec_that_a_package_has_no_build_for(channel, check):
    run = check("python=3.10", "cupy", "-c", channel, python=None)
    assert (run.outcome, run.finding("python-version")["package"]) == ((1, {"python-version"}), "cupy")
