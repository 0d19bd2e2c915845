"""Resolution, with the real pip as the reference."""

import json
import random
import subprocess
import sys

import pytest

from tests.support.packages import ANY, wheel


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
