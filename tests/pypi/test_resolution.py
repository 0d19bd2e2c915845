import json
import random
import subprocess
import sys

import pytest

from gpucheck.pypi import resolver
from tests.support.packages import ANY, save, wheel


def generate(server, seed):
    """An index with conflicts, extras, markers, yanked files and pre-releases. Returns what to ask of it."""
    dice = random.Random(seed)
    names = [f"p{seed}x{letter}" for letter in "abcdefg"]

    def requirement(choices):
        limit = dice.choice(["", "", "", ">=2", "<3", "==1.0", "==2.0", "!=3.0", ">=1,<4", ">=4.0rc1"])
        return f"{dice.choice(choices)}{'[x]' * (dice.random() < 0.25)}{limit}"

    for index, name in enumerate(names):
        for version in ("1.0", "2.0", "3.0", "4.0rc1")[: dice.choice([3, 4])]:
            markers = ["", "", "", '; extra == "x"', '; python_version < "3"', '; os_name != "java"']
            later = names[index + 1 :]
            requires = [requirement(later) + dice.choice(markers) for _ in range(dice.randint(0, 3) if later else 0)]
            built = wheel(
                name,
                version,
                dice.choice([ANY] * 9 + ["cp27-cp27m-win32"]),
                requires=requires,
                headers=["Provides-Extra: x"],
            )
            server.add(built, yanked=dice.random() < 0.1, requires_python=dice.choice([None] * 9 + ["<3"]))
    return [requirement(names[:4]) for _ in range(dice.randint(1, 3))]


PIP_MANY = """
import json, sys
from pip._internal.cli.main import main
options = ["-qqq", "--dry-run", "-I", "--disable-pip-version-check", "--no-cache-dir"]
for number, requirements in enumerate(json.loads(sys.argv[1])):
    main(["install", *options, "--report", f"{number}.json", *requirements])
"""


def pips_choices(questions):
    subprocess.run([sys.executable, "-c", PIP_MANY, json.dumps(questions)], capture_output=True, check=True)
    for number in range(len(questions)):
        try:
            with open(f"{number}.json", encoding="utf-8") as report:  # noqa: PTH123
                yield {item["download_info"]["url"].rpartition("/")[2] for item in json.load(report)["install"]}
        except FileNotFoundError:
            yield None


@pytest.mark.parametrize("seeds", [range(20), range(20, 40)], ids=str)
def test_generated_indexes_resolve_as_pip_resolves_them(server, check, seeds):
    questions = [generate(server, seed) for seed in seeds]
    answers = list(pips_choices(questions))
    assert None in answers and any(answers)
    for requirements, files in zip(questions, answers, strict=True):
        run = check(*requirements, "--ignore-installed", "--no-fixes", local=True)
        assert (run.exit, set(run.files.values()) if files else None) == (0 if files else 1, files), requirements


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


def test_markers_are_those_of_the_target(server, check):
    markers = {
        "w": 'sys_platform == "win32" and platform_machine == "AMD64" and os_name == "nt"',
        "l": 'platform_system == "Linux"',
        "o": 'python_version < "3.10"',
    }
    server.add(wheel("app", requires=[f"{name}; {marker}" for name, marker in markers.items()]), *map(wheel, markers))
    assert set(check("app", "--platform", "win_amd64", "--python", "3.9").versions) == {"app", "w", "o"}
    assert set(check("app").versions) == {"app", "l"}


def test_constraints_limit_and_install_nothing(server, check, write):
    server.add(wheel("a", "1"), wheel("a", "2"), wheel("b"))
    limits = write("c.txt", "a<2\nb==1.0\n")
    assert check("a", "--constraint", limits).versions == {"a": "1"}
    assert check("a>=2", "--constraint", limits).outcome == (1, {"conflict"})


def test_what_is_installed_is_kept_unless_asked_otherwise(server, check, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "-q", "install", save(tmp_path, wheel("a", "1"))], check=True
    )
    server.add(wheel("a", "2"))
    assert check("a", "--python", python, local=True).versions == {"a": "1"}
    assert not server.requests
    for more in (["-U"], ["--ignore-installed"], ["a>1"], ["--platform", "linux-64"]):
        assert check("a", "--python", python, *more, local=True).versions == {"a": "2"}


def test_a_repository_is_noted_and_never_contacted(server, other_server, check):
    server.add(wheel("a", requires=[f"b @ git+{other_server.url}/b.git"]))
    run = check("a")
    assert (run.exit, run.finding("not-checked")["chain"], other_server.requests) == (0, ["a", "b"], [])


def test_a_release_with_invalid_metadata_is_passed_over(server, check):
    server.add(wheel("a", "1"), wheel("a", "2", requires=["b >= 1.0.*.x ;;"]))
    assert check("a").versions == {"a": "1"}


def test_the_search_is_bounded_and_says_so(server, check, monkeypatch):
    monkeypatch.setattr(resolver, "MAX_ROUNDS", 10)
    for n in range(1, 30):
        server.add(wheel("a", f"{n}", requires=[f"x=={n}"]), wheel("b", f"{n}", requires=[f"x=={n + 50}"]))
        server.add(wheel("x", f"{n}"), wheel("x", f"{n + 50}"))
    run = check("a", "b")
    assert run.exit == 4
    assert "bound" in run.finding("not-checked")["message"]
