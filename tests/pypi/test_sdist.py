"""What an sdist would need to build."""

import pytest

from tests.support.packages import sdist, wheel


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
