"""The readers agree with an independent one on sound files, and end cleanly on any other."""

import io
import struct
import sysconfig
import zipfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucheck.binary import conda_package, library, wheel
from gpucheck.binary.zips import Zip
from gpucheck.errors import Unreadable
from gpucheck.net.files import MemoryFile
from tests.support import packages
from tests.support.native import bundle, elf, fatbin, pe

KERNELS = sorted(Path(__file__).parents[1].glob("kernels/*.so"))
REAL = KERNELS + sorted(Path(sysconfig.get_config_var("DESTSHARED") or "").glob("*.so"))[:30]
CODE = fatbin("sm_80", "compute_90") + bundle("gfx942") + bundle("gfx90a", compressed=(3, 1))
SEEDS = [
    elf(CODE, needed=["libx.so.1"], versions=["GLIBC_2.28"]),
    pe(CODE, needed=["x.dll"]),
    *(k.read_bytes() for k in KERNELS if "compressed" in k.name),
]


def streamed(content, step=4096):
    return library.from_stream("k.so", len(content), (content[at : at + step] for at in range(0, len(content), step)))


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_the_elf_reader_agrees_with_pyelftools(path):
    if not path.read_bytes().startswith(b"\x7fELF"):
        pytest.skip("this system's libraries are not ELF")
    reference = ELFFile(io.BytesIO(path.read_bytes()))
    needed = tuple(tag.needed for tag in reference.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"))
    table = reference.get_section_by_name(".gnu.version_r")
    versions = {aux.name for _, each in table.iter_versions() for aux in each} if table else set()
    for found in (streamed(path.read_bytes()), library.from_disk("k.so", path)):
        assert (found.needed, set(found.symbol_versions), found.damage) == (needed, versions, None)


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)
def test_a_library_reads_the_same_from_a_wheel_and_from_disk(path):
    assert streamed(path.read_bytes()) == library.from_disk("k.so", path)


@given(st.booleans(), st.sampled_from("<>"), st.booleans(), st.integers(1, 700))
def test_any_layout_in_chunks_of_any_size(wide, order, strings_last, step):
    content = elf(
        CODE, needed=["liba.so.1", "libb.so"], soname="libk.so.2", wide=wide, order=order, strings_last=strings_last
    )
    found = streamed(content, step)
    reference = ELFFile(io.BytesIO(content)).get_section_by_name(".dynamic")
    assert found.needed == tuple(tag.needed for tag in reference.iter_tags("DT_NEEDED")) == ("liba.so.1", "libb.so")
    assert {target.name for group in found.code for target in group.targets} == {
        "sm_80",
        "compute_90",
        "gfx942",
        "gfx90a",
    }


@st.composite
def damaged(draw, seeds):
    content = bytearray(draw(st.sampled_from(seeds)))
    values = st.sampled_from([b"\0", b"\xff", b"\xff" * 4, b"\xff" * 8, bytes(8), b"\x7f" * 8]) | st.binary(
        min_size=1, max_size=4
    )
    for at, value in draw(st.lists(st.tuples(st.integers(0, len(content) - 1), values), min_size=1, max_size=8)):
        content[at : at + len(value)] = value
    return bytes(content[: draw(st.none() | st.integers(0, len(content)))])


@settings(max_examples=600)
@given(damaged(SEEDS))
def test_a_damaged_library_is_read_or_marked(tmp_path, content):
    (tmp_path / "k.so").write_bytes(content)
    for found in (streamed(content), library.from_disk("k.so", tmp_path / "k.so")):
        assert found.complete or found.damage


def refused_or(read):
    try:
        return read()
    except Unreadable as error:
        return str(error)


@settings(max_examples=500)
@given(
    damaged(
        [packages.wheel("a", files={"a/k.so": SEEDS[0]})[1], packages.zipped({"k.so": SEEDS[0]}, zipfile.ZIP_STORED)]
    )
)
def test_a_damaged_zip_is_read_or_refused(content):
    assert refused_or(lambda: wheel.read(Zip(MemoryFile("a.whl", content)), None, lambda size: None))


@pytest.mark.parametrize("legacy", [False, True])
@given(data=st.data())
def test_a_damaged_conda_package_is_read_or_refused(legacy, data):
    name, sound = packages.conda_package(packages.record("a"), {"lib/k.so": SEEDS[0]}, legacy=legacy)
    file = MemoryFile(name, data.draw(damaged([sound])))
    assert refused_or(lambda: conda_package.read(file))


def test_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)  # So that zipfile writes the large format for small files.
    content = packages.zipped({"pad": "x" * 99, "k.so": SEEDS[0]})
    assert b"PK\x06\x06" in content
    assert wheel.read(Zip(MemoryFile("a.whl", content)), None, lambda size: None).libraries[0].needed == ("libx.so.1",)


def with_size(content, size):
    at = content.index(b"PK\x01\x02") + 24
    return content[:at] + struct.pack("<I", size) + content[at + 4 :]


SOUND = packages.wheel("a", "1", packages.LINUX, files={"a/k.so": SEEDS[0] + bytes(100_000)})
LYING_FATBIN = fatbin("sm_80")[:8] + struct.pack("<Q", 1 << 60) + fatbin("sm_80")[16:]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SOUND[1][:-30], "cut short"),
        (with_size(SOUND[1], 50_000), "larger than its header says"),
        (with_size(SOUND[1], 4_000_000_000), "zip bomb"),
        (packages.wheel("a", "1", files={"a/k.so": elf(LYING_FATBIN)})[1], "past the end"),
        (packages.wheel("a", "1", files={"a/k.so": SEEDS[0][:300]})[1], "past the end"),
    ],
    ids=["cut", "understated", "bomb", "lying fatbin", "cut library"],
)
def test_a_hostile_wheel_ends_in_a_finding(check, tmp_path, content, words):
    run = check(packages.save(tmp_path, (SOUND[0], content)))
    assert run.outcome == (4, {"unreadable"})
    assert words in run.finding("unreadable")["message"]
