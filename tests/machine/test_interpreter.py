"""Finding and asking the user's interpreter."""

import os
import subprocess
import sys
from pathlib import Path

from gpucheck.machine import interpreter


def environment(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
    return Path(path).absolute()


def test_the_interpreter_is_the_users(monkeypatch):
    active, here, base = environment("active"), environment(".venv"), environment("base")
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    assert interpreter.find().prefix == active
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("CONDA_PREFIX", str(base))
    assert interpreter.find().prefix == base
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert interpreter.find().prefix == here


def test_the_environment_that_a_tool_made_for_gpucheck_is_passed_over(monkeypatch):
    own, users = environment("py_env-python3"), environment("users")
    monkeypatch.setattr(sys, "prefix", str(own))
    monkeypatch.setenv("VIRTUAL_ENV", str(own))
    monkeypatch.setenv("PATH", os.pathsep.join([str(own / "bin"), str(users / "bin")]))
    assert interpreter.find().prefix == users


def test_probing_runs_no_code_of_the_environment(write):
    prefix = environment("env")
    site = next(prefix.glob("lib/*/site-packages"))
    for name in (site / "hook.pth", site / "sitecustomize.py", "json.py"):
        write(name, "import os; os.mkdir('ran')\n")
    assert site in interpreter.from_path("env").sites
    assert not Path("ran").exists()
