import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.packages import wheel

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


def test_a_stale_uv_lock_is_noted_and_a_fresh_one_is_not(project, check, write):
    subprocess.run([sys.executable, "-m", "uv", "lock", "-q", "--python", sys.executable], check=True)
    assert not check(".", "--offline").result["findings"]
    write(project, Path(project).read_text().replace('["base"', '["base>=1", "added"'))
    assert "lacks base>=1 and added" in check(".", "--offline").finding("not-checked")["message"]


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
