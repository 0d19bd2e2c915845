import json

import pytest

from tests.inputs.locks.samples import FILES, LOCKS, TORCH, uv_lock
from tests.support.packages import torch_releases, wheel


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_file_that_lists_its_files_is_checked_offline(check, write, name):
    line = LOCKS[name].lower().splitlines().index('name = "torch"') + 1
    for path in (write(name, LOCKS[name]), write("renamed.txt", LOCKS[name].replace("\n", "\r\n").encode("utf-16"))):
        run = check(path, "--offline", "--cuda", "12.4")
        assert (run.outcome, run.files) == ((1, {"driver-too-old"}), {"torch": TORCH})
        assert run.finding("driver-too-old")["location"] == {"file": path, "line": line}
    assert check(name, "--offline", "--python", "3.13").outcome == (1, {"python-version"})


def test_uv_brings_the_python_that_its_lock_asks_for(check, write):
    machine = write("m.json", {"platform": "linux-64", "python": "3.9"})
    run = check(write("uv.lock", uv_lock("==3.12.*")), "--offline", "--machine", machine)
    assert (run.exit, run.result["machine"]["python"]["version"]) == (0, "3.12")
    elsewhere = write("uv.lock", uv_lock(head="supported-markers = [\"platform_machine == 'aarch64'\"]"))
    assert check(elsewhere, "--offline").outcome == (1, {"cpu-arch"})


def test_pipfile_lock_takes_its_files_from_its_own_indexes(server, other_server, check, write):
    other_server.add(*torch_releases())
    server.add(wheel("lint"))
    sources = [{"name": "main", "url": server.index}, {"name": "gpu", "url": other_server.index}]
    document = {
        "_meta": {"pipfile-spec": 6, "sources": sources},
        "default": {"torch": {"version": "==2.9.1", "index": "gpu"}},
        "develop": {"lint": {"version": "==1.0"}},
    }
    path = write("Pipfile.lock", json.dumps(document, indent=4))
    assert check(path, "--cuda", "11.8").outcome == (1, {"driver-too-old"})
    assert check(path, "--group", "dev").versions == {"torch": "2.9.1", "lint": "1.0"}
    assert check(path, "--offline", "--no-cache").outcome == (4, {"unreachable"})


def test_lock_files_that_disagree_are_no_one_install(check, write):
    locks = write("a/uv.lock", uv_lock()), write("b/uv.lock", uv_lock().replace("2.14.1", "2.9.1"))
    assert check(*locks, "--offline").outcome == (1, {"conflict"})


def test_the_report_of_a_large_lock_fits_one_screen(command, write):
    packages = "".join(
        f'[[packages]]\nname = "p{n}"\nversion = "1"\nsdist = {{url = "{FILES}/p{n}-1.tar.gz"}}\n' for n in range(300)
    )
    run = command(
        write("pylock.toml", LOCKS["pylock.gpu.toml"] + packages), "--offline", "--python", "3.12", "--cuda", "12.4"
    )
    assert run.exit == 1
    assert len(run.out.splitlines()) <= 32
    assert max(map(len, run.out.splitlines())) <= 80
