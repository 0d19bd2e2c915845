"""Saving and reading machines."""

from pathlib import Path

import pytest


def test_a_saved_machine_opens_whole_and_holds_nothing_personal(command, write):
    saved = command("--show-machine", "--format", "json")
    assert "/" not in saved.out
    again = command("--show-machine", "--format", "json", "--machine", write("node.json", saved.out))
    assert again.json == saved.json | {"name": "node"}


def test_every_key_of_schema_1_opens_unchanged(command):
    path = Path(__file__).parents[1] / "machines" / "schema-1.json"
    assert command("--show-machine", "--format", "json", "--machine", path).out == path.read_text()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{\n\n,", "m.json:3: not valid JSON"),
        ([], "a JSON object"),
        ({}, '"platform" is missing'),
        ({"schema": 2}, "newer gpucheck"),
        ({"platform": "linux-64", "gpu": []}, 'did you mean "gpus"'),
        ({"platform": "linux-64", "gpus": "T4"}, "expected a list"),
        ({"platform": "linux-64", "gpus": ["toaster"]}, "not a known GPU"),
        ({"platform": "linux-64", "python": 3.1}, "in quotes"),
        ({"platform": "linux-64", "cuda": "new"}, "such as 12.4"),
    ],
)
def test_a_bad_machine_file_names_its_fault(command, write, content, words):
    run = command("a", "--machine", write("m.json", content))
    assert (run.exit, run.out) == (2, "")
    assert words in run.err
