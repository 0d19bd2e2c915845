import subprocess
import sys

import pytest

from tests.support.packages import ANY, save, wheel

HEAD = 'lock-version = "1.0"\ncreated-by = "test"\n'
DIGEST = f'sha256 = "{"0" * 64}"'
PARTS = 'extras = ["cpu"]\ndependency-groups = ["train", "docs", "windows"]\n'


def package(name, marker=None, version="1.0"):
    text = f'[[packages]]\nname = "{name}"\nversion = "{version}"\n'
    text += f'wheels = [{{url = "https://example.org/{name}-{version}-{ANY}.whl", hashes = {{{DIGEST}}}}}]\n'
    return f'{text}marker = "{marker}"\n' if marker else text


def uv(*arguments):
    line = [sys.executable, "-m", "uv", *arguments, "--python", sys.executable]
    return subprocess.run(line, capture_output=True, text=True)


def test_nothing_selected_names_the_parts_that_would_select_something(check, write):
    packages = [
        package("a", "'train' in dependency_groups"),
        package("b", "'docs' in dependency_groups"),
        package("c", "'cpu' in extras"),
        package("d", "'windows' in dependency_groups and sys_platform == 'win32'"),
    ]
    lock = write("pylock.toml", HEAD + PARTS + "".join(packages))
    run = check(lock, "--offline")
    assert (run.outcome, run.codes("warning")) == ((0, set()), {"not-checked"})
    assert run.finding("not-checked")["message"] == (
        "Nothing in pylock.toml is selected, so nothing would be installed. "
        "Choose from it with --group train, --group docs or --extra cpu."
    )
    assert set(check(lock, "--offline", "--group", "Train", "--extra", "cpu").versions) == {"a", "c"}


def test_default_groups_can_be_left_out(check, write):
    lock = write("pylock.toml", f'{HEAD}default-groups = ["main"]\n' + package("a", "'main' in dependency_groups"))
    assert check(lock, "--offline").versions == {"a": "1.0"}
    assert "--group main" in check(lock, "--offline", "--no-default-groups").finding("not-checked")["message"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (package("a", "sys_platform == 'win32'"), "os"),
        (PARTS + package("a", "'train' in dependency_groups and sys_platform == 'win32'"), "os"),
        (package("a", "python_version == '3.10'"), "python-version"),
        ("""environments = ["platform_machine == 'aarch64'"]\n""" + package("a"), "cpu-arch"),
    ],
)
def test_a_lock_for_another_system_does_not_cover_the_machine(check, write, text, code):
    assert check(write("pylock.toml", HEAD + text), "--offline").outcome == (1, {code})


@pytest.mark.parametrize("name", ["pylock.toml", "pylock.gpu.toml", "pylock.a.b.toml", "lock.toml"])
def test_a_name_that_uv_refuses_is_read_with_a_warning(check, write, name):
    lock = write(name, HEAD + package("a"))
    is_refused = uv("pip", "install", "--dry-run", "--offline", "--target", "out", "-r", lock).returncode != 0
    run = check(lock, "--offline")
    assert (run.exit, run.versions, bool(run.codes("warning"))) == (0, {"a": "1.0"}, is_refused)


def test_what_pip_and_uv_write_is_read(check, tmp_path):
    save(tmp_path, wheel("Lib_One", requires=["two"]))
    save(tmp_path, wheel("two", "2.0+cpu"))
    sources = ["--no-index", "-f", str(tmp_path)]
    subprocess.run([sys.executable, "-m", "pip", "lock", "-q", "lib-one", *sources], check=True)
    (tmp_path / "r.in").write_text("lib-one")
    assert uv("pip", "compile", str(tmp_path / "r.in"), "-o", "pylock.uv.toml", *sources).returncode == 0
    for lock in ("pylock.toml", "pylock.uv.toml"):
        run = check(lock, "--offline")
        assert (run.exit, run.versions) == (0, {"lib-one": "1.0", "two": "2.0+cpu"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (package("a") + package("a", version="2.0"), "Multiple packages with the name 'a'"),
        (package("a", "os_name =="), "packages[0].marker"),
        (package("a", version="one"), "packages[0].version"),
    ],
)
def test_an_invalid_lock_is_refused_with_the_place(check, write, text, words):
    run = check(write("pylock.toml", HEAD + text), "--offline")
    assert run.exit == 2
    assert words in run.err
