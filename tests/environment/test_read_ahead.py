"""Other processes fill the cache with what this one would have read."""

import sys

import pytest

from gpucheck.binary import installed
from gpucheck.environment import read_ahead
from gpucheck.net.cache import Cache
from tests.support.native import elf, fatbin

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks")


@pytest.fixture
def folders(tmp_path, write):
    for name in "abc":
        write(tmp_path / f"site/{name}/_core.so", elf(fatbin("sm_90"), needed=[f"lib{name}.so.1"]))
        write(tmp_path / f"site/{name}-1.dist-info/RECORD", f"{name}/__init__.py,,\n{name}/_core.so,,\n")
    return {name: tmp_path / f"site/{name}-1.dist-info" for name in ("a", "without_a_record", "b", "c")}


def read_all(tmp_path, cache):
    site = str(tmp_path / "site")
    return [installed.read(site, [f"{name}/_core.so"], cache, is_runtime=False, with_dlls=True) for name in "abc"]


def test_the_processes_leave_what_a_run_asks_for(folders, tmp_path):
    cache = Cache(tmp_path / "cache")
    read_ahead.warm(folders, cache, processes=2)
    entries = set(cache.folder.glob("installed/*"))
    assert len(entries) == 3
    assert read_all(tmp_path, cache) == read_all(tmp_path, Cache(None))
    assert set(cache.folder.glob("installed/*")) == entries


def test_a_process_that_cannot_start_changes_nothing(folders, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", str(tmp_path / "absent"))
    cache = Cache(tmp_path / "cache")
    read_ahead.warm(folders, cache, processes=2)
    assert read_all(tmp_path, cache)[0].libraries[0].needed == ("liba.so.1",)
