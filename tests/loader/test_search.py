"""Where the loader looks for a library."""

import shutil
from pathlib import Path

import pytest

from tests.loader.conftest import TAG

OWN_FOLDER = "$ORIGIN/lib"


def test_a_library_that_nothing_has(shop):
    run, error = shop.agree("import a", shop.extension("a", links=[shop.library("libssl.so.1.0.0")]))
    finding = run.finding("missing-library")
    assert "libssl.so.1.0.0: cannot open shared object file" in error
    assert "libssl.so.1.0.0: cannot open shared object file" in finding["message"]
    assert finding["evidence"] == ["a/_core.so"]


@pytest.mark.parametrize(
    ("path", "works"), [({"rpath": OWN_FOLDER}, True), ({"runpath": "${ORIGIN}/lib"}, True), ({}, False)]
)
def test_a_library_of_its_own_takes_a_run_path(shop, path, works):
    inner = shop.library("libinner.so.1")
    _, error = shop.agree("import a", shop.extension("a", links=[inner], files={"a/lib/libinner.so.1": inner}, **path))
    assert (not error) == works


@pytest.mark.parametrize(("kind", "works"), [("rpath", True), ("runpath", False)])
def test_only_an_rpath_serves_the_libraries_below(shop, kind, works):
    deep = shop.library("libdeep.so")
    middle = shop.library("libmiddle.so", links=[deep])
    files = {"a/lib/libmiddle.so": middle, "a/lib/libdeep.so": deep}
    _, error = shop.agree("import a", shop.extension("a", links=[middle], files=files, **{kind: OWN_FOLDER}))
    assert (not error) == works


def test_what_is_already_loaded_needs_no_path(shop):
    deep = shop.library("libdeep.so")
    middle = shop.library("libmiddle.so", links=[deep])
    files = {"a/lib/libmiddle.so": middle, "a/lib/libdeep.so": deep}
    assert not shop.agree("import a", shop.extension("a", links=[middle, deep], files=files, runpath=OWN_FOLDER))[1]


def test_ld_library_path_supplies_a_library(shop, monkeypatch):
    outside = shop.library("liboutside.so.3", defines=["outside"])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(outside.parent.absolute()))
    assert not shop.agree("import a", shop.extension("a", links=[outside], calls=["outside"]))[1]


@pytest.mark.parametrize(("kind", "works"), [("rpath", True), ("runpath", False)])
def test_ld_library_path_comes_between_rpath_and_runpath(shop, monkeypatch, kind, works):
    new, old = shop.library("libx.so.1", defines=["x_new"]), shop.library("libx.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(old.parent.absolute()))
    built = shop.extension("a", links=[new], calls=["x_new"], files={"a/lib/libx.so.1": new}, **{kind: OWN_FOLDER})
    run, error = shop.agree("import a", built)
    assert (not error) == works
    assert works or str(old.absolute()) in run.finding("undefined-symbol")["message"]


def test_a_copy_that_auditwheel_renamed_is_another_library(shop):
    files = {"a.libs/libcudart-1a2b3c4d.so.11.0": shop.library("libcudart-1a2b3c4d.so.11.0")}
    built = shop.extension("a", links=[shop.library("libcudart.so.11.0")], rpath="$ORIGIN/../a.libs", files=files)
    assert shop.agree("import a", built)[0].codes() == {"missing-library"}


PRELOAD = """
import ctypes, os
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "../nvidia/cublas/lib/libcublas.so.11"))
from . import _core
"""


@pytest.mark.parametrize(
    ("how", "works"),
    [
        ({}, False),
        ({"runpath": "$ORIGIN/../nvidia/cublas/lib"}, True),
        ({"python": PRELOAD}, True),
        ({"python": "import torch\nfrom . import _core"}, True),
    ],
    ids=["by nothing", "by a run path", "by ctypes", "by torch"],
)
def test_nvidias_wheels_are_on_no_path(shop, how, works):
    cublas = shop.library("libcublas.so.11")
    runtime = shop.wheel("nvidia-cublas-cu11", {"nvidia/cublas/lib/libcublas.so.11": cublas}, "11.11")
    shop.install(
        runtime, shop.extension("torch", version="2.0.1", links=[cublas], rpath="$ORIGIN/../nvidia/cublas/lib")
    )
    run, error = shop.agree("import a", shop.extension("a", links=[cublas], requires=["nvidia-cublas-cu11"], **how))
    assert (not error) == works
    assert works or "nvidia/cublas/lib on LD_LIBRARY_PATH" in run.finding("missing-library")["message"]


def test_asking_the_system_for_a_library_does_not_find_it_in_nvidias_wheel(shop):
    cublas = shop.library("libcublas.so.11")
    runtime = shop.wheel("nvidia-cublas-cu11", {"nvidia/cublas/lib/libcublas.so.11": cublas}, "11.11")
    probe = "import ctypes\ndef version():\n    return ctypes.CDLL('libcublas.so')\nfrom . import _core"
    shop.install(runtime, shop.extension("a", links=[cublas], requires=["nvidia-cublas-cu11"], python=probe))
    assert "libcublas.so.11" in shop.outcome_of("import a")
    finding = shop.verdict("--installed").finding("missing-library")
    assert finding["severity"] == "warning" and "nvidia/cublas/lib" in finding["message"]


def test_a_dependency_supplies_a_library_to_those_that_import_it_first(shop):
    core = shop.library("libarrowlike.so.1")
    host = shop.extension("host", links=[core], rpath="$ORIGIN", files={"host/libarrowlike.so.1": core})
    built = shop.extension("a", python="import host\nfrom . import _core", links=[core], requires=["host"])
    assert not shop.agree("import a", built, dependencies=[host])[1]


@pytest.mark.parametrize(
    ("python", "works"),
    [
        ("from . import _big", True),
        ("from . import _big, _small", False),
        ("from ._inner import _big", False),
        ("from . import _big\ntry:\n    from . import _small\nexcept ImportError:\n    pass", True),
        ("from . import _big\ntry:\n    from . import _small\nexcept ImportError as e:\n    raise e", False),
        ("from . import _big\ndef later():\n    from . import _small", True),
    ],
)
def test_a_module_counts_if_the_import_depends_on_it(shop, python, works):
    files = {
        "a/__init__.py": python,
        "a/_inner.py": "from a import _big\nimport a._small",
        "a/_big.so": shop.module("_big", source="char filler[200000] = {1};"),
        "a/_small.so": shop.module("_small", links=[shop.library("libabsent.so.1")]),
    }
    assert (not shop.agree("import a", shop.wheel("a", files))[1]) == works


def test_a_speed_up_that_the_package_can_do_without(shop):
    python = "try:\n    from . import _core\nexcept ImportError:\n    _core = None"
    assert not shop.agree("import a", shop.extension("a", python=python, links=[shop.library("libabsent.so.1")]))[1]


TRY_EACH = """
import ctypes, os
for number in (7, 6):
    try:
        ctypes.CDLL(os.path.join(os.path.dirname(__file__), f"libcodec{number}.so"))
        break
    except OSError:
        pass
else:
    raise ImportError("no FFmpeg")
"""


@pytest.mark.parametrize("has_one", [True, False])
def test_one_of_a_family_of_builds_has_to_load(shop, monkeypatch, has_one):
    ffmpeg = {number: shop.library(f"libavlike.so.{number}") for number in (6, 7)}
    files = {f"a/libcodec{n}.so": shop.library(f"libcodec{n}.so", links=[ffmpeg[n]]) for n in ffmpeg}
    if has_one:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(ffmpeg[6].parent.absolute()))
    assert (not shop.agree("import a", shop.wheel("a", files | {"a/__init__.py": TRY_EACH}))[1]) == has_one


def test_a_machine_whose_libraries_are_not_known_gets_the_list(shop, command):
    shop.server.add(shop.extension("a", links=[shop.library("libGL.so.1")]))
    run = command("a", "--python", shop.python, "--gpu", "none", "--strict", "-v")
    assert run.exit == 0
    assert ["?", "Libraries", "libGL.so.1", "not", "known"] in map(str.split, run.out.splitlines())


def test_a_saved_machine_knows_all_its_libraries(shop, command, check, monkeypatch):
    here, absent = shop.library("libhere.so.1"), shop.library("libabsent.so.1")
    shop.server.add(shop.extension("a", links=[here]), shop.extension("b", links=[absent]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(here.parent.absolute()))
    Path("node.json").write_text(command("--show-machine", "--format", "json").out)
    shutil.rmtree(here.parent)
    assert check("a", "--machine", "node.json", python=None).result["findings"] == []
    assert check("b", "--machine", "node.json", python=None).outcome == (1, {"missing-library"})


def test_the_lib_folder_of_a_venv_is_on_no_path(shop):
    helper = shop.library("libhelper.so.1")
    files = {"a-1.0.data/data/lib/libhelper.so.1": helper}
    assert shop.agree("import a", shop.extension("a", links=[helper], files=files))[1]


def test_libraries_for_the_lib_folder_are_not_loaded_on_their_own(shop):
    plugin = shop.library("liboffload.so", links=[shop.library("libabsent.so.1")])
    assert not shop.agree("pass", shop.wheel("openmp", {"openmp-1.0.data/data/lib/liboffload.so": plugin}))[1]


def test_a_version_that_starts_with_a_letter(shop):
    licence = shop.library("liblicence.so.x9.9")
    built = shop.extension("a", links=[licence], runpath="$ORIGIN", files={"a/liblicence.so.x9.9": licence})
    assert not shop.agree("import a", built)[1]


def test_wheels_of_libraries_alone_are_loaded_by_a_third(shop):
    kit = shop.library("libkit.so")
    holder = shop.wheel("kit", {"kit/libkit.so": kit})
    files = {"codes/__init__.py": "", "codes/libcodes.so": shop.library("libcodes.so", links=[kit])}
    load = "ctypes.CDLL(f'{codes.__path__[0]}/{path}') for path in ('../kit/libkit.so', 'libcodes.so')"
    built = shop.wheel("codes", files, requires=["kit"])
    assert not shop.agree(f"import codes, ctypes; [{load}]", built, dependencies=[holder])[1]


def test_an_import_whose_failure_is_suppressed(shop):
    python = "import contextlib\nwith contextlib.suppress(ImportError):\n    from . import _core"
    assert not shop.agree("import a", shop.extension("a", python=python, links=[shop.library("libabsent.so.1")]))[1]


def test_a_machine_file_does_not_know_an_absolute_run_path(shop, write):
    private = shop.library("libprivate.so.1")
    shop.server.add(shop.extension("a", links=[private], rpath=private.parent.absolute()))
    machine = {"platform": TAG.rpartition("-")[2], "python": "3.11", "libraries": [], "other_libraries": []}
    assert shop.check("a", "--machine", write("node.json", machine)).exit == 0


def test_the_fix_for_libraries_off_the_path_is_whole_and_its_check_hides_none(shop, server, command):
    parts = ("cublas", "curand", "cufft", "cusolver", "cusparse", "cudnn")
    libraries = {
        f"shelf/{part}/a/folder/of/quite/some/depth/lib{part}.so.12": shop.library(f"lib{part}.so.12") for part in parts
    }
    server.add(shop.wheel("shelf", libraries), shop.extension("a", links=list(libraries.values())))
    line = ("a", "shelf", "--python", shop.python, "--gpu", "T4", "--driver", "550")
    fix = shop.check(*line, local=True).fixes["environment"]
    assert "--gpu" not in fix["check_command"] and "--driver" not in fix["check_command"]
    assert len(fix["command"]) > 400 and "LD_LIBRARY_PATH=" in command(*line).out
