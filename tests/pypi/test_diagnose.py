"""The causes of a failed resolution."""

from gpucheck.pypi import resolver
from tests.support.packages import wheel


def test_the_real_cause_is_reported_and_not_the_last_conflict(server, check):
    server.add(*(wheel("app", f"{n}.0", requires=[f"lib=={n}.0"]) for n in range(1, 9)))
    server.add(
        *(wheel("lib", f"{n}.0", requires=["native"]) for n in range(1, 9)),
        wheel("native", "1", "py3-none-manylinux2014_aarch64"),
    )
    run = check("app")
    assert (run.outcome, run.versions["app"]) == ((1, {"cpu-arch"}), "8.0")
    assert run.finding("cpu-arch")["chain"] == ["app", "lib", "native"]


def test_every_failing_entry_is_reported_with_its_line(server, check, write):
    server.add(wheel("win", "1", "py3-none-win32"), wheel("fine"), wheel("deep", requires=["gone"]))
    server.add(wheel("a", requires=["x<2"]), wheel("b", requires=["x>=2"]), wheel("x", "1"), wheel("x", "2"))
    run = check("-r", write("r.txt", "absent\nwin\nfine\ndeep\na\nb\n"), "--no-fixes")
    lines = {(f["code"], f["package"]): f["location"]["line"] for f in run.result["findings"]}
    assert lines.pop(("conflict", "x")) in (5, 6)
    assert lines == {("not-found", "absent"): 1, ("os", "win"): 2, ("cpu-arch", "win"): 2, ("not-found", "gone"): 4}
    assert "a 1.0 needs x<2" in run.finding("conflict")["message"]


def test_the_search_is_bounded_and_says_so(server, check, monkeypatch):
    monkeypatch.setattr(resolver, "MAX_ROUNDS", 10)
    for n in range(1, 30):
        server.add(wheel("a", f"{n}", requires=[f"x=={n}"]), wheel("b", f"{n}", requires=[f"x=={n + 50}"]))
        server.add(wheel("x", f"{n}"), wheel("x", f"{n + 50}"))
    run = check("a", "b")
    assert run.exit == 4
    assert "was given up" in run.finding("not-checked")["message"]
