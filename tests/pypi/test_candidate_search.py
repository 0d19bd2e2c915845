"""Where candidates come from."""

import subprocess
import sys

from tests.support.packages import save, wheel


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
