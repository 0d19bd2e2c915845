"""What other programs leave in a folder changes no result."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.packages import metadata, record, save, wheel

APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2\0\0\0\t\xff\xfe\x81"
MACHINE = {"platform": "linux-64", "python": "3.12"}


@pytest.mark.parametrize("litter", ["._a.json", ".#a.json", "~$a.json", "a.json~", ".DS_Store", "old.json/b.json"])
def test_in_a_folder_of_machines(command, write, litter):
    write(f"fleet/{litter}", APPLE_DOUBLE)
    assert "holds no machine file" in command("--show-machine", "--machine", "fleet").err
    write("fleet/a.json", MACHINE)
    assert command("--show-machine", "--format", "json", "--machine", "fleet").json["name"] == "a"


def test_a_hidden_machine_file_is_read_when_it_is_named(command, write):
    assert command("--show-machine", "--machine", write(".a.json", MACHINE)).exit == 0


def test_in_a_folder_of_package_files(check, write):
    write("wheels/._a-2.0-py3-none-any.whl", APPLE_DOUBLE)
    write("wheels/._index.html", APPLE_DOUBLE)
    write("wheels/.backup.html", '<a href="a-3.0-py3-none-any.whl">a</a>')
    save(Path("wheels"), wheel("a", "1.0"))
    run = check("a", "--no-index", "--find-links", "wheels")
    assert (run.exit, run.versions) == (0, {"a": "1.0"})


def test_in_an_environment(check, write):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    site = next(Path("env").glob("lib/*/site-packages"))
    write(site / "a-1.0.dist-info/METADATA", metadata("a", "1.0"))
    write(site / "~-0.9.dist-info/METADATA", metadata("a", "0.9"))
    write("elsewhere/b-1.0.dist-info/METADATA", metadata("b", "1.0"))
    write(site / ".old.pth", str(Path("elsewhere").absolute()))
    for name in (site / "._a-1.0.dist-info", "env/conda-meta/._c-1.0-0.json"):
        write(name, APPLE_DOUBLE)
    run = check("--installed", "--python", "env", local=True)
    assert (run.exit, run.versions, run.codes("warning")) == (0, {"a": "1.0"}, set())


def test_among_condas_settings(server, check, write):
    write(Path.home() / ".conda/condarc.d/ours.yml", f"channels: [{server.channel('ch', [record('a')])}]")
    write(Path.home() / ".conda/condarc.d/._ours.yml", APPLE_DOUBLE)
    assert check("--conda", "a").exit == 0
