"""The benchmark of real imports installs as pip does, and grades what happens."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from benchmarks.imports import pip
from benchmarks.imports.__main__ import main
from benchmarks.imports.stack import KNOWN, Stack, read_stacks
from benchmarks.imports.truth import establish
from benchmarks.imports.workspace import Workspace
from tests.support.packages import save, wheel


@pytest.fixture
def workspace(tmp_path):
    if sys.platform != "linux" or subprocess.run("unshare -rmn true", shell=True, capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    for built in [
        wheel("core", "1", files={"core/__init__.py": "", "core/old.py": "", "shared.py": "owner = 'core'"}),
        wheel("core", "2", files={"core/__init__.py": ""}),
        wheel("addon", requires=["core==1"], files={"addon.py": "import core.old"}),
        wheel("rival", requires=["support"], files={"shared.py": "owner = 'rival'", "both.py": "owner = 'rival'"}),
        wheel("support", files={"both.py": "owner = 'support'"}),
    ]:
        save(wheels, built)
    return Workspace(wheels, tmp_path / "work", "stacks")


def contents(environment):
    (site,) = environment.glob("lib/*/site-packages")
    files = (path for path in site.rglob("*") if path.is_file() and path.name != "RECORD")
    return {path.relative_to(site): path.read_bytes() for path in files}


@pytest.mark.parametrize("install", [["rival"], ["core==2", "rival"]])
def test_an_environment_holds_what_pip_would_leave(workspace, tmp_path, install):
    truth = establish(Stack("one", install, "pass", installed_first=["addon"]), workspace)
    real = tmp_path / "real"
    venv.create(real, symlinks=True)
    pip.install("-f", workspace.wheels, "addon", python=real)
    assert contents(truth.before) == contents(real)
    pip.install("-f", workspace.wheels, *install, python=real)
    assert contents(truth.after) == contents(real)


def test_an_outcome_is_kept_until_the_stack_changes(workspace):
    count = "open({!r}, 'a').write('x')".format(str(Path("runs").resolve()))
    for statement in (count, count, f"{count}; 1 / 0"):
        truth = establish(Stack("one", ["support"], statement), workspace)
    assert Path("runs").read_text() == "xx"
    assert truth.outcome == "ZeroDivisionError: division by zero"


def test_an_absent_library_is_gone_from_the_folders_and_the_cache(workspace):
    statement = (
        "assert b'libanl.so' not in open('/etc/ld.so.cache', 'rb').read(); import ctypes; ctypes.CDLL('libanl.so.1')"
    )
    truth = establish(Stack("one", ["support"], statement, absent=["libanl.so*"]), workspace)
    assert truth.outcome.startswith("OSError: libanl.so.1: cannot open shared object file")


def test_misses_are_named_unless_the_set_is_to_stay_unseen(workspace, capsys):
    stacks = [
        {"id": "works", "install": ["addon"], "run": "import addon"},
        {"id": "unforeseeable", "install": ["support"], "run": "raise ImportError('no sign of this')"},
    ]
    Path("stacks.jsonl").write_text("\n".join(map(json.dumps, stacks)))
    command = [str(workspace.wheels), str(workspace.work), "--stacks", "stacks.jsonl"]
    main(command)
    printed = capsys.readouterr().out
    assert "unforeseeable: ImportError: no sign of this" in printed
    assert printed.count("1 of 2 right (50%). Failures caught: 0 of 1. False alarms: 0 of 1.") == 2
    assert printed.count("missed: unforeseeable") == 2
    main([*command, "--counts"])
    assert "unforeseeable" not in capsys.readouterr().out


@pytest.mark.parametrize("file", sorted(KNOWN.parent.glob("*.jsonl")), ids=lambda file: file.stem)
def test_every_committed_stack_records_its_outcome(file):
    assert all(stack.outcome for stack in read_stacks(file, []))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('{"id": "a", "install": [], "run": "", "absnet": []}', "stacks.jsonl:1: not a stack"),
        ('{"id": "..", "install": [], "run": ""}', "an id is a plain file name"),
        ('{"id": "b", "install": [], "run": ""}', "has no stack a"),
    ],
)
def test_a_bad_stacks_file_is_refused(line, complaint):
    Path("stacks.jsonl").write_text(line)
    with pytest.raises(SystemExit, match=complaint):
        main(["wheels", "work", "--stacks", "stacks.jsonl", "--only", "a"])
