"""A lock that fails away from this install says where."""

import pytest

from tests.support.packages import wheel

INDEXES = {"uv": "[[tool.uv.index]]\ndefault = true", "poetry": "[[tool.poetry.source]]"}


@pytest.mark.parametrize("tool", INDEXES)
@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("dependencies = ['absent; sys_platform == \"win32\"']", "and fails on Windows. "),
        ("dependencies = ['on-mac']", "and fails on macOS. "),
        ("dependencies = ['absent; python_version >= \"3.13\"']", "and fails for Python 3.13. "),
        ("dependencies = ['a>=2']\noptional-dependencies.old = ['b']", "and fails with the extra old. "),
    ],
)
def test_the_platform_python_or_extra_is_named(server, check, write, tool, lines, words):
    server.add(wheel("a", "1"), wheel("a", "2"), wheel("b", requires=["a<2"]))
    server.add(wheel("on-mac", requires=["absent; sys_platform == 'darwin'"]))
    head = "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.12'"
    project = write("pyproject.toml", f"{head}\n{lines}\n{INDEXES[tool]}\nname = 'own'\nurl = '{server.index}'")
    run = check(project, "--no-fixes")
    assert run.exit == 1 and words in run.result["findings"][0]["message"]


def test_the_python_row_goes_by_the_metadata_where_the_page_is_silent(server, command, write):
    server.add(wheel("lib", headers=["Requires-Python: >=3.11"]))
    head = "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['lib']"
    project = write("pyproject.toml", f"{head}\n{INDEXES['uv']}\nurl = '{server.index}'")
    for target, mark in [(project, "✗"), ("lib", "✓")]:
        assert f"{mark} Python >=3.11 " in " ".join(command(target, "--no-fixes", "-v").out.split())
