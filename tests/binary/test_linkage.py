"""Libraries that gcc builds read as pyelftools reads them, and bind as the real loader binds them."""

import subprocess
import sys
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucheck.binary import library
from gpucheck.binary.library import Reading
from gpucheck.model.symbols import Exports, Symbol, VersionNeed
from tests.binary.test_readers import damaged, streamed
from tests.support.native import compiled, elf, patchelf

LINKERS = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,--hash-style=both", "-Wl,--hash-style=sysv"]
USER = """
#include <stdio.h>
int versioned(void), plain(void), PyList_New(void), optional(void) __attribute__((weak));
const char padding[300000] = {1};
int PyInit_user(void) { return puts("") + versioned() + plain() + optional() + PyList_New(); }
"""


def with_versions(path, source, script):
    path.parent.mkdir(exist_ok=True)
    (path.parent / "versions").write_text(script)
    return compiled(path, source, f"-Wl,--version-script={path.parent / 'versions'},-soname,{path.name}")


def user(folder, *options, name="user.so"):
    """A module that needs one library with versions and one without."""
    # As in libsndfile, the version looks like the name of a file.
    first = with_versions(folder / "libv.so.1", "int versioned(void) { return 1; }", "libv.so.1.0 { global: *; };")
    second = compiled(folder / "libp.so", "int plain(void) { return 1; }", "-Wl,-soname,libp.so")
    return compiled(folder / name, USER, second, first, "-Wl,-rpath,$ORIGIN/../lib:/opt/x", *options)


def head(path):
    """What is read of it without its dynamic table."""
    content = path.read_bytes()
    chunks = (content[at : at + 1000] for at in range(0, 200_000, 1000))
    return Reading(path.name, len(content)).until(chunks, Reading.has_passed_head).library()


def tags(path, name):
    with path.open("rb") as file:
        dynamic = ELFFile(file).get_section_by_name(".dynamic")
        return tuple(getattr(tag, name) for tag in dynamic.iter_tags(f"DT_{name.upper()}"))


@pytest.mark.parametrize("linker", LINKERS)
def test_every_field_from_disk_and_from_a_stream(tmp_path, linker):
    path = user(tmp_path, linker, "-Wl,--enable-new-dtags,-z,now")
    found = library.from_disk("k.so", path)
    assert found == streamed(path.read_bytes())
    assert (found.needed, found.runpath, found.rpath) == (tags(path, "needed"), ("$ORIGIN/../lib", "/opt/x"), ())
    assert set(found.imports) == {Symbol("plain"), Symbol("versioned", "libv.so.1.0", "libv.so.1")}
    assert VersionNeed("libv.so.1", "libv.so.1.0") in found.version_needs
    assert (found.is_module, found.is_library, found.from_head) == (True, True, False)
    assert found.exports.defines(Symbol("PyInit_user"))
    assert not found.exports.defines(Symbol("plain"))
    assert library.from_disk("v", tmp_path / "libv.so.1").defined_versions == ("libv.so.1.0",)


def test_the_older_kind_of_run_path(tmp_path):
    found = library.from_disk("k.so", user(tmp_path, "-Wl,--disable-new-dtags"))
    assert (found.rpath, found.runpath) == (("$ORIGIN/../lib", "/opt/x"), ())


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("soname", [(), ("-Wl,-soname,libu.so.3",)])
def test_the_head_tells_what_the_dynamic_table_does(tmp_path, linker, soname):
    path = user(tmp_path, linker, "-lm", *soname, name="libu.so.3.1")
    whole, found = library.from_disk(path.name, path), head(path)
    assert sorted(found.needed) == sorted(tags(path, "needed"))
    same = {"needed": found.needed, "rpath": whole.search_paths, "runpath": ()}
    assert found.soname in (whole.soname, whole.soname or path.name)
    assert found == replace(whole, from_head=True, complete=False, soname=found.soname, **same)


def test_a_soname_unlike_the_file_is_not_taken_for_a_need(tmp_path):
    found = head(user(tmp_path, "-Wl,-soname,libother.so"))
    assert (found.linked, found.needed, len(found.imports)) == (False, (), 2)


@pytest.mark.parametrize(
    "change",
    [
        ("--replace-needed", "libp.so", "libp-0a1b2c3d.so"),
        ("--add-needed", "libextra.so.1"),
        ("--set-rpath", "$ORIGIN/../a.libs:" + "/long" * 5000),
    ],
    ids=lambda change: change[0],
)
@pytest.mark.parametrize("keeps_old_strings", [False, True])
def test_a_rewritten_library_is_unknown_until_its_end(tmp_path, change, keeps_old_strings):
    path = user(tmp_path)
    before = path.read_bytes()
    with path.open("rb") as file:
        strings = ELFFile(file).get_section_by_name(".dynstr").header
    content = bytearray(patchelf(path, *change).read_bytes())
    if keeps_old_strings:
        place = slice(strings.sh_offset, strings.sh_offset + strings.sh_size)
        content[place] = before[place]
        path.write_bytes(content)
    assert (head(path).linked, head(path).imports) == (False, None)
    found = streamed(bytes(content))
    assert (found.needed, ":".join(found.search_paths)) == (tags(path, "needed"), tags(path, "runpath")[0])
    assert found == library.from_disk("k.so", path)


SUPPLIERS = {
    "plain": ("int f(void) { return 1; } int g(void) { return 1; }", "V1 { g; }; V2 {};"),
    "V1": ("int f(void) { return 1; }", "V1 { f; }; V2 {};"),
    "V2": ("int f(void) { return 1; }", "V1 {}; V2 { f; };"),
    "hidden V1": ('int g(void) { return 1; } __asm__(".symver g,f@V1");', "V1 {}; V2 {};"),
    "hidden V2": ('int g(void) { return 1; } __asm__(".symver g,f@V2");', "V1 {}; V2 {};"),
    "local": ("int f(void) { return 1; } int g(void) { return 1; }", "V1 { global: g; local: *; }; V2 {};"),
}


@pytest.mark.parametrize("linked_against", ["plain", "V1", "V2"])
@pytest.mark.parametrize("supplied", SUPPLIERS)
def test_a_symbol_is_defined_when_the_loader_binds_it(tmp_path, linked_against, supplied):
    supplier = with_versions(tmp_path / "libs.so", *SUPPLIERS[linked_against])
    path = compiled(tmp_path / "k.so", "int f(void); int k(void) { return f(); }", supplier, "-Wl,-rpath,$ORIGIN")
    with_versions(supplier, *SUPPLIERS[supplied])
    load = subprocess.run([sys.executable, "-Sc", f"import ctypes; ctypes.CDLL({str(path)!r})"], capture_output=True)
    (symbol,) = library.from_disk("k.so", path).imports
    assert library.from_disk("libs.so", supplier).exports.defines(symbol) == (load.returncode == 0)


def test_exports_written_by_hand_match_those_that_are_read(tmp_path):
    found = library.from_disk("s", with_versions(tmp_path / "libs.so", *SUPPLIERS["V2"])).exports
    assert set(Exports.of("f@@V2").hashes) <= set(found.hashes)


def test_a_library_that_exports_nothing_still_has_imports(tmp_path):
    source = "int f(void); int k(void) { return f(); }"
    path = with_versions(tmp_path / "k.so", source, "{ local: *; };")
    assert library.from_disk("k.so", path).imports == (Symbol("f"),)


def test_what_is_no_library(tmp_path):
    compiled(tmp_path / "k.so", "")
    subprocess.run(["gcc", "-pie", "-fPIE", "-xc", "-", "-o", tmp_path / "k.so"], input=b"int main() {}", check=True)
    gpu_object = elf()[:18] + (224).to_bytes(2, "little") + elf()[20:]
    for content in ((tmp_path / "k.so").read_bytes(), gpu_object, b"INPUT(libk.so.1)" * 9):
        assert not streamed(content).is_library
    assert streamed(elf()).cpu == "x86_64"


def test_names_as_large_as_tensorflows(tmp_path):
    names = [f"f{number}{'x' * 50_000}{number}" for number in range(2000)]
    (tmp_path / "names.s").write_text("".join(f".globl {name}\n.set {name}, 1\n" for name in names))
    path = user(tmp_path, tmp_path / "names.s", "-s", "-Wl,-z,noexecstack")
    for found in (streamed(path.read_bytes(), step=1 << 20), library.from_disk("k.so", path)):
        assert ("libp.so" in found.needed, found.exports.defines(Symbol(names[-1]))) == (True, True)


OLD_NUMPY = ["numpy.core._multiarray_umath", "module compiled against API version 0x%x but this version of numpy is"]
PYBIND11 = ["numpy.core.multiarray", "_ARRAY_API", "pybind11 numpy support requires numpy >= 1.7.0"]


def numpy_module(path, strings, *options):
    source = "".join(f'const char s{index}[] = "{text}";' for index, text in enumerate(strings))
    source += "extern int PyCapsule_Type; int PyCapsule_GetPointer(int);"
    return compiled(path, source + "int PyInit_k(void) { return PyCapsule_GetPointer(PyCapsule_Type); }", *options)


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        (OLD_NUMPY, (1, False)),
        (["numpy._core._multiarray_umath", OLD_NUMPY[0]], (2, False)),
        (PYBIND11, (None, True)),
        ([*PYBIND11, "numpy._core"], (None, False)),
        ([*OLD_NUMPY, *PYBIND11, "numpy._core"], (1, False)),
        (OLD_NUMPY[:1], (None, False)),
    ],
)
def test_which_numpy_it_was_built_for(tmp_path, strings, expected):
    path = numpy_module(tmp_path / "k.so", strings)
    for found in (library.from_disk("k.so", path), streamed(path.read_bytes(), step=7)):
        assert (found.numpy_abi, found.old_pybind11_numpy) == expected


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    """The tables of a real library, and the rest of it."""
    content = user(tmp_path_factory.mktemp("built")).read_bytes()
    return content[:2000], content[2000:]


@settings(max_examples=300)
@given(data=st.data())
def test_damaged_tables_are_read_or_marked(tmp_path, starts, data):
    path = tmp_path / "k.so"
    path.write_bytes(data.draw(damaged([starts[0]])) + starts[1])
    assert not head(path).complete
    for found in (streamed(path.read_bytes(), step=1 << 16), library.from_disk("k.so", path)):
        assert found.complete or found.damage
        assert found.exports is None or not found.exports.defines(Symbol("absent"))
