import pytest

from tests.inputs.locks.samples import uv_lock

ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
ALIAS_BOMB += "channels: *a12\ndependencies: [a]\n"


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
