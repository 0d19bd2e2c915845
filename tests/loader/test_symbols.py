"""Symbols, and the NumPy that a module is built for."""

import random
import sys

import pytest

from gpucheck.binary import known_torch
from gpucheck.model.symbols import Symbol
from tests.support.native import elf
from tests.support.packages import wheel

SET_DEVICE, SET_DEVICE_LATER = "_ZN3c104cuda9SetDeviceEa", "_ZN3c104cuda9SetDeviceEab"
NUMPY_1 = 'const char *names[] = {"numpy.core._multiarray_umath", "_ARRAY_API"};'
NUMPY_2 = NUMPY_1 + 'const char *newer = "numpy._core._multiarray_umath";'


def provider(shop, version="1.0", **more):
    library = shop.library("libb.so.1", **more)
    return library, shop.wheel("b", {"b/libb.so.1": library}, version)


@pytest.mark.parametrize(("defines", "works"), [(["b_new"], True), (["b_old"], False)])
def test_a_symbol_of_another_package(shop, defines, works):
    built_against, _ = provider(shop, defines=["b_new"])
    a = shop.extension("a", links=[built_against], calls=["b_new"], rpath="$ORIGIN/../b", requires=["b"])
    run, error = shop.agree("import a", a, dependencies=[provider(shop, defines=defines)[1]])
    assert (not error) == works
    if error:
        message = run.finding("undefined-symbol")["message"]
        assert "undefined symbol: b_new" in error
        assert all(part in message for part in ("a/_core.so", "undefined symbol: b_new", "b/libb.so.1 of b 1.0"))


@pytest.mark.parametrize(
    ("versions", "said"),
    [
        ("B_1 { b_one; }; B_2 { b_two; } B_1;", ""),
        ("B_1 { b_one; b_two; };", "version `B_2' not found"),
        ("B_1 { b_one; b_two; }; B_2 { } B_1;", "undefined symbol: b_two, version B_2"),
    ],
)
def test_the_version_of_a_symbol(shop, versions, said):
    both = ["b_one", "b_two"]
    built_against, _ = provider(shop, defines=both, versions="B_1 { b_one; }; B_2 { b_two; } B_1;")
    a = shop.extension("a", links=[built_against], calls=both, rpath="$ORIGIN/../b", requires=["b"])
    run, error = shop.agree("import a", a, dependencies=[provider(shop, defines=both, versions=versions)[1]])
    assert said in error and bool(said) == bool(error)
    assert not said or said in run.finding("undefined-symbol")["message"]


def test_weak_symbols_and_those_of_the_interpreter_and_libm_are_no_fault(shop):
    source = """
    #include <math.h>
    __attribute__((weak)) int maybe(void);
    double use(double x) { return (maybe ? maybe() : 0) + erf(x) + PyLong_AsLong(NULL); }
    """
    assert not shop.agree("import a", shop.extension("a", source=source))[1]


def test_a_symbol_may_come_from_any_library_that_was_loaded_globally(shop):
    python = """
import ctypes, os
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libhost.so"), ctypes.RTLD_GLOBAL)
from . import _core
"""
    files = {"a/libhost.so": shop.library("libhost.so", defines=["of_the_host"])}
    assert not shop.agree("import a", shop.extension("a", python=python, calls=["of_the_host"], files=files))[1]


def test_the_symbols_of_a_missing_library_are_no_second_fault(shop):
    built_against, _ = provider(shop, defines=["b_new"])
    run, _ = shop.agree("import a", shop.extension("a", links=[built_against], calls=["b_new"]))
    assert run.codes() == {"missing-library"}


def torch(shop, version, *defines):
    c10 = shop.library("libc10.so", defines=defines)
    return c10, shop.extension(
        "torch", version=version, links=[c10], rpath="$ORIGIN/lib", files={"torch/lib/libc10.so": c10}
    )


def extension_of_torch(shop, **more):
    c10, _ = torch(shop, "2.7.1", SET_DEVICE)
    return shop.extension("ext", python="import torch\nfrom . import _core", links=[c10], calls=[SET_DEVICE], **more)


@pytest.mark.parametrize(("defines", "works"), [(SET_DEVICE, True), (SET_DEVICE_LATER, False)])
def test_an_extension_beside_an_installed_torch_that_it_does_not_require(shop, defines, works):
    shop.install(torch(shop, "2.8.0", defines)[1])
    run, error = shop.agree("import ext", extension_of_torch(shop))
    assert (not error, run.versions) == (works, {"ext": "1.0", "torch": "2.8.0"})
    assert works or "c10::cuda::SetDevice" in run.finding("torch-abi")["message"]


def test_the_symbols_overrule_a_pin(shop):
    shop.install(torch(shop, "2.8.0", SET_DEVICE)[1])
    run, error = shop.agree("import ext", extension_of_torch(shop, requires=["torch==2.7.1"]), options=["--no-deps"])
    assert not error
    assert "torch-abi" in run.codes("warning")


def test_the_recorded_exports_of_torch_tell_its_releases_apart():
    def defines(version):
        return any(
            one.exports and one.exports.defines(Symbol(SET_DEVICE)) for one in known_torch.libraries(version, "x86_64")
        )

    assert (defines("2.7.1"), defines("2.8.0")) == (True, False)


@pytest.mark.parametrize(
    ("calls", "errors"),
    [("_ZN3c1014DeviceTypeNameB5cxx11ENS_10DeviceTypeEb", {"torch-abi"}), ("_ZN2at6unreadEv", set())],
)
def test_an_unlisted_torch_is_judged_by_its_libc10(shop, calls, errors):
    c10 = shop.library("libc10.so")
    # Its tables lie past the allowance, as those of the real one do.
    cpu = elf(strings_last=True, padding=random.Random(0).randbytes(1 << 20) * 34)
    shop.server.add(shop.wheel("torch", {"torch/lib/libc10.so": c10, "torch/lib/libtorch_cpu.so": cpu}, "2.99"))
    shop.server.add(shop.extension("ext", links=[c10], calls=[calls], requires=["torch"]))
    run = shop.verdict("ext")
    assert run.codes() == errors
    assert errors or any("only the symbols of libc10" in note["message"] for note in run.findings("not-checked"))


def test_no_tick_for_symbols_that_were_not_compared(shop, command):
    c10 = shop.library("libc10.so")
    cpu = elf(strings_last=True, padding=random.Random(0).randbytes(1 << 20) * 34)
    shop.server.add(shop.wheel("torch", {"torch/lib/libc10.so": c10, "torch/lib/libtorch_cpu.so": cpu}, "2.99"))
    shop.server.add(
        shop.extension("ext", links=[c10], calls=["_ZN2at6unreadEv"], requires=["torch"], version="1+cu130")
    )
    report = command("ext", "--python", shop.python, "--gpu", "H100", "--no-fixes", "-v").out
    assert "? Libraries those that it links" in " ".join(report.split())


@pytest.mark.parametrize(
    ("marks", "numpy", "errors"), [(NUMPY_1, "2.4", {"numpy-abi"}), (NUMPY_1, "1.26", set()), (NUMPY_2, "2.4", set())]
)
def test_a_module_for_numpy_1(shop, marks, numpy, errors):
    """The real NumPy is too large for a test; `benchmarks.imports` has such pairs."""
    built = shop.extension("a", source=marks, requires=["numpy"])
    shop.server.add(built, wheel("numpy", numpy), wheel("app", requires=["a"]))
    assert shop.verdict("a").codes() == shop.verdict("app").codes() == errors
    shop.install(built, wheel("numpy", numpy))
    assert shop.verdict("--installed").codes() == errors


def test_a_numpy_1_module_with_a_build_for_each_cpu_and_no_word_of_numpy(shop):
    modules = {f"a/{name}.so": shop.module(name, source=NUMPY_1) for name in ("_index", "_index_avx2")}
    shop.server.add(shop.wheel("a", modules), wheel("numpy", "2.4"))
    assert shop.verdict("a", "numpy").codes() == {"numpy-abi"}


def test_lazy_binding_puts_off_an_undefined_function(shop):
    python = "import os, sys\nsys.setdlopenflags(os.RTLD_LAZY)\nfrom . import _core"
    assert not shop.agree("import a", shop.extension("a", python=python, calls=["never_called"]))[1]


def test_pips_numpy_2_under_a_module_from_conda(shop, write):
    module = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages/a/_core.so"
    write(f"env/{module}", shop.module("_core", source=NUMPY_1).read_bytes())
    record = {"name": "a", "version": "1", "build": "0", "depends": ["numpy >=1.21,<2.0a0"], "files": [module]}
    write("env/conda-meta/a-1-0.json", record)
    shop.install(wheel("numpy", "1.26"))
    shop.server.add(wheel("numpy", "2.4"))
    assert shop.verdict("--installed").exit == 0
    assert shop.verdict("numpy==2.4").finding("numpy-abi")["package"] == "a"
