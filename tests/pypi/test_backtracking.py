import re

import pytest

from gpucheck.pypi import resolver
from tests.support.packages import save, wheel


@pytest.fixture
def lockstep(server, monkeypatch):
    """Only the oldest pair of 220 goes with `app`."""
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.index)
    for number in range(220):
        version = f"1.{number}"
        server.add(wheel("boto", version, requires=[f"core>={version},<1.{number + 1}"]))
        server.add(wheel("core", version, requires=["url>=2" if number else "url"]))
    server.add(wheel("url", "1.0"), wheel("url", "2.0"), wheel("app", requires=["url<2"]))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_solution_behind_hundreds_of_releases_is_found(lockstep, check, installer):
    run = check("app", "boto", "--installer", installer, "--no-fixes")
    assert (run.exit, run.versions) == (0, {"app": "1.0", "boto": "1.0", "core": "1.0", "url": "1.0"})


@pytest.mark.parametrize("bound", ["MAX_FILES", "MAX_ROUNDS"])
def test_a_bound_that_is_reached_is_no_conflict(lockstep, check, monkeypatch, bound):
    monkeypatch.setattr(resolver, bound, 30)
    assert check("app", "boto", "--no-fixes").outcome == (4, {"not-checked"})


def test_a_chain_longer_than_pythons_stack_is_resolved(tmp_path, command):
    for number in range(1200):
        save(tmp_path, wheel(f"p{number}", requires=[f"p{number - 1}"] if number else []))
    run = command("p1199", "--no-index", "--find-links", tmp_path, "--no-cache")
    assert run.exit == 0 and re.search("1,?200 packages", run.out)


def test_a_cycle_on_which_pip_crashes_does_not_pass(server, check):
    server.add(wheel("a", "2", requires=["c"]), wheel("a", "1"), wheel("c", requires=["d"]), wheel("d", requires=["c"]))
    server.add(wheel("top", requires=["a", "z"]), wheel("z", requires=["a<2"]))
    run = check("top")
    assert run.exit == 4 and "RecursionError" in run.finding("not-checked")["message"]
    assert check("top", "a==1").exit == 0
