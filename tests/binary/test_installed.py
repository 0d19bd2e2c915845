"""Installed libraries read the same from the cache, until they change."""

from gpucheck.binary import installed
from gpucheck.model.symbols import Symbol
from gpucheck.net.cache import Cache
from tests.support.native import compiled


def test_a_runtime_gives_its_exports_and_the_cache_follows_the_file(tmp_path):
    def read():
        paths = ["n/libnccl.so.2", "n/gone.so"]
        contents = installed.read(str(tmp_path), paths, Cache(tmp_path / "c"), is_runtime=True)
        (only,) = contents.libraries
        return only

    for offered, other in (("old", "new"), ("new", "old")):
        compiled(tmp_path / "n/libnccl.so.2", f"const char {offered}[5000000] = {{1}};")
        first = read()
        assert first.exports.defines(Symbol(offered))
        assert not first.exports.defines(Symbol(other))
        assert read() == first
