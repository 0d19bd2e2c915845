import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.packages import ANY, LINUX, torch_releases, wheel

FILES = "https://files.example.org"
TORCH = f"torch-2.14.1-{LINUX}.whl"
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
ALIAS_BOMB += "channels: *a12\ndependencies: [a]\n"
WINDOWS_ONLY = "sys_platform == 'win32'"
PROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["base", "colour; sys_platform == 'win32'"]
[project.optional-dependencies]
cpu = ["torch==2.9.1"]
cuda = ["torch==2.9.1", "app[more]"]
more = ["more[x]"]
[dependency-groups]
dev = ["lint"]
docs = [{include-group = "dev"}, "book"]
[tool.uv]
package = false
conflicts = [[{extra = "cpu"}, {extra = "cuda"}]]
[tool.uv.sources]
torch = [{index = "cpu", extra = "cpu"}]
[[tool.uv.index]]
name = "cpu"
url = "%s"
explicit = true
[[tool.uv.index]]
url = "%s"
default = true
"""


@pytest.fixture
def project(server, other_server, write):
    server.add(*map(wheel, ("base", "colour", "lint", "book", "x")), wheel("more", requires=['x; extra == "x"']))
    server.add(
        wheel("torch", "2.9.1", requires=["nvidia-nccl-cu12; sys_platform == 'linux'"]), wheel("nvidia-nccl-cu12")
    )
    other_server.add(wheel("torch", "2.9.1+cpu"))
    return write("pyproject.toml", PROJECT % (other_server.index, server.index))


def test_pyproject_with_extras_groups_and_uvs_sources(project, check):
    assert set(check(project).versions) == {"base", "lint"}
    assert set(check(project, "--installer", "pip", "--group", "docs").versions) == {"base", "lint", "book"}
    assert check(".", "--extra", "cpu").versions["torch"] == "2.9.1+cpu"
    run = check(project, "--extra", "CUDA", "--cuda", "11.8")
    assert {"torch", "more", "x"} < set(run.versions)
    assert run.finding("driver-too-old")["location"] == {"file": project, "line": 8}
    assert check(project, "--python", "3.8").outcome == (1, {"python-version"})
    assert "the files have cpu, cuda and more" in check(project, "--extra", "gpu").err


@pytest.mark.parametrize(
    ("ours", "uvs"), [("manylinux_2_35_x86_64", "x86_64-manylinux_2_35"), ("win_amd64", "windows")]
)
def test_uv_lock_selects_what_uv_sync_would(project, server, check, ours, uvs):
    def uv(*arguments):
        line = [sys.executable, "-m", "uv", *arguments, "--python", sys.executable]
        return subprocess.run(line, capture_output=True, text=True, check=True).stderr

    uv("lock")
    server.requests.clear()
    for parts in ([], ["--extra", "cpu"], ["--extra", "cuda", "--group", "docs"]):
        plan = uv("sync", "--frozen", "--offline", "--dry-run", "--python-platform", uvs, *parts)
        run = check("uv.lock", "--offline", "--platform", ours, *parts)
        assert (run.exit, run.versions) == (0, dict(re.findall(r"\+ (\S+)==(\S+)", plan)))
    assert not server.requests
    assert "exclude each other" in check("uv.lock", "--extra", "cpu", "--extra", "cuda").err


def uv_lock(python=">=3.9", head=""):
    return f"""version = 1
requires-python = "{python}"
{head}
[[package]]
name = "app"
version = "1"
source = {{ virtual = "." }}
dependencies = [{{ name = "torch" }}, {{ name = "colour", marker = "{WINDOWS_ONLY}" }}]
[[package]]
name = "colour"
version = "1"
source = {{ registry = "{FILES}" }}
wheels = [{{ url = "{FILES}/colour-1-{ANY}.whl" }}]
[[package]]
name = "torch"
version = "2.14.1"
source = {{ registry = "{FILES}" }}
wheels = [{{ url = "{FILES}/{TORCH}" }}]
"""


def entries(table, head, torch, colour):
    first = f'[[{table}]]\nname = "colour"\nversion = "1"\n{colour}'
    return f'{head}\n{first}\n[[{table}]]\nname = "Torch"\nversion = "2.14.1"\n{torch}\n'


NAMED = (
    f'files = [{{file = "{TORCH}", hash = "sha256:0"}}]',
    f'files = [{{file = "colour-1-{ANY}.whl", hash = "sha256:0"}}]',
)
LOCKS = {
    "uv.lock": uv_lock(),
    "pylock.gpu.toml": entries(
        "packages", 'lock-version = "1.0"', f'wheels = [{{url = "{FILES}/{TORCH}"}}]', f'marker = "{WINDOWS_ONLY}"'
    ),
    "poetry.lock": entries(
        "package",
        '[metadata]\nlock-version = "2.1"',
        f'groups = ["main"]\n{NAMED[0]}',
        f'groups = ["main"]\nmarkers = {{main = "{WINDOWS_ONLY}"}}\n{NAMED[1]}',
    ),
    "old/poetry.lock": entries(
        "package",
        '[metadata]\nlock-version = "2.0"',
        f'{NAMED[0]}\n[package.dependencies]\ncolour = {{version = "^1", markers = "{WINDOWS_ONLY}"}}',
        NAMED[1],
    ),
    "pdm.lock": entries(
        "package",
        '[metadata]\nlock_version = "4.5.1"\ngroups = ["default", "dev"]',
        f'groups = ["default"]\n{NAMED[0]}',
        f'groups = ["dev"]\n{NAMED[1]}',
    ),
}


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_file_that_lists_its_files_is_checked_offline(check, write, name):
    line = LOCKS[name].lower().splitlines().index('name = "torch"') + 1
    for path in (write(name, LOCKS[name]), write("renamed.txt", LOCKS[name].replace("\n", "\r\n").encode("utf-16"))):
        run = check(path, "--offline", "--cuda", "12.4")
        assert (run.outcome, run.files) == ((1, {"driver-too-old"}), {"torch": TORCH})
        assert run.finding("driver-too-old")["location"] == {"file": path, "line": line}
    assert check(name, "--offline", "--python", "3.13").outcome == (1, {"python-version"})


def test_uv_brings_the_python_that_its_lock_asks_for(check, write):
    machine = write("m.json", {"platform": "linux-64", "python": "3.9"})
    run = check(write("uv.lock", uv_lock("==3.12.*")), "--offline", "--machine", machine)
    assert (run.exit, run.result["machine"]["python"]["version"]) == (0, "3.12")
    elsewhere = write("uv.lock", uv_lock(head="supported-markers = [\"platform_machine == 'aarch64'\"]"))
    assert check(elsewhere, "--offline").outcome == (1, {"cpu-arch"})


def test_pipfile_lock_takes_its_files_from_its_own_indexes(server, other_server, check, write):
    other_server.add(*torch_releases())
    server.add(wheel("lint"))
    sources = [{"name": "main", "url": server.index}, {"name": "gpu", "url": other_server.index}]
    document = {
        "_meta": {"pipfile-spec": 6, "sources": sources},
        "default": {"torch": {"version": "==2.9.1", "index": "gpu"}},
        "develop": {"lint": {"version": "==1.0"}},
    }
    path = write("Pipfile.lock", json.dumps(document, indent=4))
    assert check(path, "--cuda", "11.8").outcome == (1, {"driver-too-old"})
    assert check(path, "--group", "dev").versions == {"torch": "2.9.1", "lint": "1.0"}
    assert check(path, "--offline", "--no-cache").outcome == (4, {"unreachable"})


def test_poetrys_own_syntax(server, check, write):
    server.add(*(wheel("a", v) for v in ("0.2.5", "0.3.0")), *(wheel("b", v) for v in ("1.2.9", "1.3")), wheel("c"))
    text = """[tool.poetry.dependencies]
python = "^3.10"
a = "^0.2.1"
b = {version = "~1.2", python = ">=3.11"}
c = {version = "*", optional = true}
[tool.poetry.extras]
x = ["c"]
"""
    assert check(write("pyproject.toml", text)).versions == {"a": "0.2.5", "b": "1.2.9"}
    assert set(check("pyproject.toml", "--extra", "x", "--python", "3.10").versions) == {"a", "c"}


def test_members_of_a_uv_workspace_find_each_other(server, check, write):
    server.add(wheel("win", "1", "py3-none-win_amd64"))
    sources = "[tool.uv.sources]\none = {workspace = true}\ntwo = {workspace = true}"
    write(
        "pyproject.toml",
        f'[project]\nname = "r"\ndependencies = ["one"]\n[tool.uv.workspace]\nmembers = ["p/*"]\n{sources}',
    )
    write("p/a/pyproject.toml", '[project]\nname = "one"\ndependencies = ["two"]\n')
    write("p/b/pyproject.toml", '[project]\nname = "two"\ndependencies = ["win"]\n')
    assert check(".", "-i", server.index).outcome == (1, {"os"})


def test_poetrys_primary_source_and_a_pipfiles_folder(server, other_server, check, write):
    other_server.add(wheel("a"))
    source = f'[[tool.poetry.source]]\nname = "own"\nurl = "{other_server.index}"'
    assert check(write("p/pyproject.toml", f'[tool.poetry.dependencies]\na = "*"\n{source}')).versions == {"a": "1.0"}
    pipfile = f'[[source]]\nurl = "{other_server.index}"\n[packages]\np = {{path = "./p", editable = true}}'
    assert check(write("Pipfile", pipfile)).versions == {"a": "1.0"}


def test_a_workspace_from_its_bare_root_or_from_a_member(server, check, write, monkeypatch):
    server.add(wheel("base"), wheel("lint"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.index)
    write("pyproject.toml", '[tool.uv]\nworkspace.members = ["pk/*"]\nsources.one = {workspace = true}\n')
    write("pk/one/pyproject.toml", '[project]\nname = "one"\ndependencies = ["base"]\n')
    write(
        "pk/two/pyproject.toml", 'dependency-groups.dev = ["lint"]\n[project]\nname = "two"\ndependencies = ["one"]\n'
    )
    assert set(check("pyproject.toml").versions) == {"base"}
    assert set(check("./pk/two").versions) == {"base", "lint"}
    assert set(check("./pk/two", "--no-default-groups").versions) == {"base"}


def test_a_stale_uv_lock_is_noted_and_a_fresh_one_is_not(project, check, write):
    subprocess.run([sys.executable, "-m", "uv", "lock", "-q", "--python", sys.executable], check=True)
    assert not check(".", "--offline").result["findings"]
    write(project, Path(project).read_text().replace('["base"', '["base>=1", "added"'))
    assert "lacks base>=1 and added" in check(".", "--offline").finding("not-checked")["message"]


def test_a_folder_whose_pyproject_only_configures_tools(server, check, write):
    server.add(wheel("a"))
    write("pyproject.toml", "[tool.ruff]\n")
    write("requirements.txt", "a\n")
    assert check(".").versions == {"a": "1.0"}


@pytest.mark.parametrize(
    "table",
    [
        '[tool.poetry]\ndependencies.a = {source = "o"}\nsource = [{name = "o", url = "%s", priority = "explicit"}]',
        '[[tool.pdm.source]]\nname = "o"\nurl = "%s"',
    ],
)
def test_poetrys_and_pdms_sources_beside_a_project_table(server, other_server, check, write, table):
    other_server.add(wheel("a"))
    write("pyproject.toml", f'[project]\nname = "p"\ndependencies = ["a"]\n{table % other_server.index}\n')
    assert check(".").versions == {"a": "1.0"}


def test_poetrys_alternatives_and_a_pipfiles_marker_keys(server, check, write):
    server.add(wheel("a", "1.5"), wheel("a", "3.0"), wheel("w", "1", "cp312-cp312-win_amd64"))
    write("pyproject.toml", '[tool.poetry.dependencies]\npython = "~3.8 || 3.9.*"\na = "^1.0 || ^2.0"\n')
    assert (check(".", python="3.9").versions, check(".").codes()) == ({"a": "1.5"}, {"python-version"})
    assert check(write("Pipfile", '[packages]\na = "*"\nw = {sys_platform = "== \'win32\'"}\n')).exit == 0


def test_lock_files_that_disagree_are_no_one_install(check, write):
    locks = write("a/uv.lock", uv_lock()), write("b/uv.lock", uv_lock().replace("2.14.1", "2.9.1"))
    assert check(*locks, "--offline").outcome == (1, {"conflict"})


def test_the_report_of_a_large_lock_fits_one_screen(command, write):
    packages = "".join(
        f'[[packages]]\nname = "p{n}"\nversion = "1"\nsdist = {{url = "{FILES}/p{n}-1.tar.gz"}}\n' for n in range(300)
    )
    run = command(
        write("pylock.toml", LOCKS["pylock.gpu.toml"] + packages), "--offline", "--python", "3.12", "--cuda", "12.4"
    )
    assert run.exit == 1
    assert len(run.out.splitlines()) <= 32
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("uv.lock", "version = 1\n[[package]\n", "uv.lock:2: not valid TOML"),
        ("uv.lock", "version = 9\n", "newer than gpucheck"),
        ("uv.lock", uv_lock().replace('name = "torch"\nv', 'name = "other"\nv'), "torch is required and not listed"),
        ("pylock.toml", 'lock-version = "1.0"\n[[packages]]\nversion = "1"', "'name' is missing"),
        ("poetry.lock", "", "'metadata' is missing"),
        ("Pipfile.lock", '{"_meta": {}, "default": [1]}', "wrong type"),
        ("pyproject.toml", '[project]\nname = "a"\ndependencies = [\n"b ~ 1"]', "pyproject.toml:4:"),
        ("pyproject.toml", "[build-system]\n", "no [project] table"),
        ("environment.yml", "dependencies:\n  - a\n b: [", "environment.yml:3: not valid YAML"),
        ("environment.yml", "dependencies: " + "[" * 9999, "nest"),
        ("environment.yml", "dependencies:\n" + "- " * 9999, "nest"),
        ("environment.yml", ALIAS_BOMB, "wrong type"),
        ("Pipfile", "", "it names no package"),
        ("setup.py", "print()", "runs no package code"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(check, write, name, content, words):
    run = check(write(name, content), "--offline")
    assert (run.exit, run.out) == (2, "")
    assert words in run.err
