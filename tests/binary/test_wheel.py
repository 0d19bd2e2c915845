"""What is read of a wheel, and what that costs."""

import json
import random
import zipfile

import pytest

from gpucheck.binary import records, wheel
from gpucheck.binary.zips import Zip
from gpucheck.model.binary import Library
from gpucheck.model.symbols import Symbol
from gpucheck.net.files import MemoryFile
from tests.binary.test_linkage import OLD_NUMPY, numpy_module
from tests.support.native import compiled, elf, fatbin, patchelf
from tests.support.packages import zipped

TAIL = 1 << 16  # read to find the directory


class CountingFile(MemoryFile):
    def __init__(self, files):
        super().__init__("a.whl", zipped(files))
        self.lengths = []

    def read(self, start, stop):
        self.lengths.append(stop - start)
        return super().read(start, stop)


def by_name(contents):
    return {entry.basename: entry for entry in contents.libraries}


@pytest.fixture
def bulk(tmp_path):
    """Makes C source for so many bytes that do not compress, which lie before a library's strings."""

    def source(size):
        (tmp_path / f"{size}.bin").write_bytes(random.Random(size).randbytes(size))
        (tmp_path / f"{size}.s").write_text(f'.text\n.incbin "{tmp_path}/{size}.bin"\n')
        return tmp_path / f"{size}.s", "-Wl,-z,noexecstack"

    return source


@pytest.fixture
def large(tmp_path, bulk):
    source = "int puts(const char *), need(void); int offer(void) { return puts(0) + need(); }"
    return compiled(tmp_path / "large.so", source, *bulk(3_000_000), "-lm")


def test_a_head_costs_little(large):
    file = CountingFile({"a/_core.so": large.read_bytes(), "a/libcublas.so.12": large.read_bytes()})
    found = wheel.read(Zip(file), 30_000_000, gpu=False).libraries
    assert [(e.from_head, e.imports, "libm.so.6" in e.needed) for e in found] == [(True, (Symbol("need"),), True)] * 2
    assert sum(file.lengths) < TAIL + 100_000


def test_a_rewritten_library_is_read_on_if_the_allowance_reaches(large):
    files = {"a/_core.so": patchelf(large, "--add-needed", "libadded.so.1").read_bytes()}
    file = CountingFile(files)
    assert "libadded.so.1" in wheel.read(Zip(file), 4_000_000, gpu=False).libraries[0].needed
    assert sum(file.lengths) < TAIL + file.size + 2000  # Its start was not fetched twice.
    assert not wheel.read(Zip(CountingFile(files)), 2_000_000, gpu=False).libraries[0].linked


def test_only_the_chosen_members_of_a_supplier_are_read(large):
    file = CountingFile({f"n/lib{name}.so.2": large.read_bytes() for name in ("nccl", "other")})
    found = by_name(wheel.read_linkage(Zip(file), {"n/libnccl.so.2"}, 1_000_000))
    assert found["libnccl.so.2"].exports.defines(Symbol("offer"))
    assert found["libother.so.2"].exports is None


@pytest.mark.parametrize("numpy", [False, True])
def test_one_module_is_read_on_to_its_numpy_strings(tmp_path, bulk, numpy):
    content = numpy_module(tmp_path / "k.so", OLD_NUMPY, *bulk(1_000_000), "-Wl,-u,puts").read_bytes()
    file = CountingFile({f"a/_{name}.so": content for name in "xyz"})
    found = wheel.read(Zip(file), 30_000_000, gpu=False, numpy=numpy).libraries
    assert [entry.numpy_abi for entry in found] == [1 if numpy else None, None, None]
    assert sum(file.lengths) < (1_400_000 if numpy else 300_000)


def test_small_neighbours_share_a_request():
    file = CountingFile({f"a/_{number}.so": elf(needed=["libx.so"]) for number in range(200)})
    archive = Zip(file)
    file.lengths.clear()
    assert all(entry.needed == ("libx.so",) for entry in wheel.read(archive, 10_000_000).libraries)
    assert len(file.lengths) == 1


@pytest.mark.parametrize("allowance", [100_000, 900_000, 4_000_000, 7_000_000])
@pytest.mark.parametrize("gpu", [False, True])
def test_the_allowance_holds(allowance, gpu):
    noise = random.Random(0).randbytes(3_000_000)
    sizes = [10, 50_000, 90_000, 400_000, 1_000_000, 2_000_000, 3_000_000, 2_999_999]
    file = CountingFile({f"a/_{size}.so": elf(padding=noise[:size], strings_last=True) for size in sizes})
    assert wheel.read(Zip(file), allowance, gpu=gpu).libraries[0].linked
    assert sum(file.lengths) <= TAIL + allowance


def test_known_linkage_is_not_fetched_and_gpu_code_still_is():
    noise = random.Random(0).randbytes(6_000_000)
    code = fatbin("sm_70", "sm_75", "sm_80", "sm_86", "sm_90") * 4
    file = CountingFile({"t/libt_cuda.so": elf(code, padding=noise), "t/libc10.so": elf(padding=noise[:2_000_000])})
    known = [
        Library(path=f"t/{name}", size=1, linked=True, needed=("libx.so",)) for name in ("libt_cuda.so", "libc10.so")
    ]
    found = by_name(wheel.read(Zip(file), 7_000_000, known=known))
    assert (found["libt_cuda.so"].needed, len(found["libt_cuda.so"].code)) == (("libx.so",), 1)
    assert (found["libc10.so"].needed, sum(file.lengths) < 1_200_000) == (("libx.so",), True)


def test_gpu_code_out_of_reach_is_known_to_be_unread(tmp_path, bulk):
    source = "int getpid(void), __cudaRegisterFatBinary(int); int k() { return __cudaRegisterFatBinary(getpid()); }"
    files = {"a/k.so": compiled(tmp_path / "k.so", source, *bulk(4_000_000)).read_bytes()}
    assert wheel.read(Zip(CountingFile(files)), 3_000_000, gpu=False).unread_code
    assert not wheel.read(Zip(CountingFile(files)), None).unread_code


def test_a_listing_gives_libraries_as_installed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as archive:
        archive.writestr(zipfile.ZipInfo("a-1.data/platlib/a/k.so", (2024, 6, 16, 0, 0, 0)), elf())
        archive.writestr(zipfile.ZipInfo("a/__init__.py", (2023, 12, 31, 0, 0, 0)), "")
    found = wheel.listing(Zip(MemoryFile("a.whl", (tmp_path / "a.whl").read_bytes())))
    assert (found.libraries[0].path, found.newest) == ("a/k.so", "2024-06-16")


def test_the_record_survives_json(large):
    found = wheel.read(Zip(CountingFile({"a/k.so": large.read_bytes(), "a/g.so": elf(fatbin("compute_80"))})), None)
    assert records.from_json(json.loads(json.dumps(records.to_json(found)))) == found
    with pytest.raises(ValueError, match="is not"):
        records.from_json(records.to_json(found) | {"record": "gpucheck-binaries/0"})
