"""What a new user has to be told: the cause that matters, where it holds, and a way on from each dead end."""

import pytest

from gpucheck.report import sentences
from tests.fixes.releases import fleet_of, kernels, machine
from tests.report.test_opening import H100, SYSTEM, T4, uv_lock, words
from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, save, torch_releases, wheel

V100 = (*SYSTEM, "--gpu", "V100", "--driver", "550")
NONE_FOUND = "The search for a fix found none"


@pytest.fixture
def text(command):
    return lambda *arguments: words(command(*arguments).out)


def test_missing_gpu_code_comes_before_a_driver_that_would_not_help(server, text, write):
    server.add(*torch_releases())
    fleet = fleet_of(write, old=machine("V100", "12.4"), new=machine("H100", "13.0"))
    for report in (text("torch", *V100), text("torch", *fleet)):
        assert report.index("[gpu-arch]") < report.index("Fix") < report.index("[driver-too-old]")
        assert "Upgrade" not in report


def test_a_fleets_headline_names_the_machines_that_it_is_true_of(server, text, write):
    server.add(kernels("a", "1", "sm_90"))
    v100, a100, h100 = map(machine, ("V100", "A100", "H100"))
    mixed = text("a", *fleet_of(write, a1=a100, a2=a100, h=h100, v=v100))
    assert mixed.startswith("✗ incompatible on 3 of 4 machines: on a1 and a2, a 1 has code for sm_90, and none for")
    assert f"{NONE_FOUND} for a1, a2 and v" in mixed
    assert text("a", *fleet_of(write, "alike", x=v100, y=v100)).startswith("✗ incompatible on 2 of 2 machines: a 1 has")


def test_a_search_that_finds_nothing_says_so(server, text, write):
    server.add(kernels("a", "1", "sm_90"))
    assert f"{NONE_FOUND} among the releases that it tried." in text("a", *T4)
    assert NONE_FOUND in text("a", *T4, "--format", "markdown")
    assert NONE_FOUND not in text("a", *T4, "--no-fixes") + text("a", *H100)
    lock = uv_lock(write, ["b"], [("b", "1", "cp312-cp312-win_amd64", [])])
    assert f"{NONE_FOUND}: this run is offline" in text(lock, "--offline", *T4)


def test_a_helper_on_the_cpu_can_be_waived(command, text, write):
    pure = "py3-none-any"
    packages = [("helper", "1", pure, ["jax"]), ("jax", "0.7.1", pure, []), ("torch", "2.9.1+cu128", LINUX, [])]
    line = (uv_lock(write, ["helper", "torch"], packages), "--offline", "--require-gpu", *H100)
    assert "use the H100 (sm_90). If jax may stay on the CPU, add --ignore cpu-only:jax." in text(*line)
    assert (command(*line).exit, command(*line, "--ignore", "cpu-only:jax").exit) == (1, 0)


def test_condas_name_leads_to_pips(server, text):
    assert "That is conda's name for what pip calls torch." in text("pytorch", *T4)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["ImportError: libcudart.so.12: cannot open shared object file"], "`gpucheck --installed`"),
        (["/usr/lib/x.so: undefined symbol: f"], "`gpucheck --installed`"),
        (["libcublas.so.*[0-9] not found in the system path"], "`gpucheck --installed`"),
        (["RuntimeError:", "CUDA", "error"], "`gpucheck --installed`"),
        (["torch; os_name is not a marker"], "is not a valid requirement"),
        (["torch", "--driver", "12.2"], "use --cuda"),
        (["torch", "--cuda", "535.104"], "use --driver"),
    ],
)
def test_a_mistaken_argument_points_to_the_right_one(command, arguments, hint):
    run = command(*arguments)
    assert run.exit == 2 and hint in words(run.err)


@pytest.mark.parametrize(
    ("given", "lacking"),
    [(["--gpu", "T4"], "the version of the NVIDIA driver"), (["--driver", "580"], "the architecture of the GPU")],
)
def test_require_gpu_asks_only_for_what_is_lacking(server, text, given, lacking):
    server.add(*torch_releases())
    assert text("torch", *SYSTEM, *given, "--require-gpu").startswith(f"? unknown: --require-gpu needs {lacking},")


@pytest.mark.parametrize(
    ("message", "sentence"),
    [
        ("Optional parts of it need libx.so.", "Optional parts of lib 1 (via app) need libx.so."),
        ("Most of its kernels have no code.", "Most of lib 1's kernels have no code (via app)."),
        ("The ROCm release that it needs is not known.", "The ROCm release that lib 1 (via app) needs is not known."),
        ("ROCm 9.1 is not known; it needs ROCm 6.", "ROCm 9.1 is not known; lib 1 (via app) needs ROCm 6."),
        ("Every release that fits is yanked.", "For lib 1 (via app), every release that fits is yanked."),
    ],
)
def test_a_package_takes_the_place_of_its_pronoun(message, sentence):
    assert sentences.about("lib 1", "via app", message, runs_on=False) == sentence


def test_a_fall_back_names_its_package_once(server, text):
    server.add(wheel("lib", "1"), wheel("lib", "2", "cp313-cp313-manylinux2014_x86_64"))
    assert "! The installer would silently fall back to lib 1, since 2 does not fit." in text("lib", *T4)


def test_advice_comes_after_the_packages_that_share_a_fault(text):
    assert "The same goes for two. Run gpucheck once without --offline" in text("one", "two", "--offline", *T4)


def test_a_file_that_was_named_is_not_called_the_nearest(server, text, tmp_path):
    built = wheel("lib", tag="py3-none-win_amd64")
    server.add(built)
    assert "The file that comes nearest is lib-1.0-py3-none-win_amd64.whl." in text("lib", *T4)
    named = text(str(tmp_path / save(tmp_path, built)), *T4)
    assert "[os]" in named and "nearest" not in named


def test_a_doubtful_library_of_the_gpu_says_what_is_at_stake(server, text):
    module = elf(fatbin("sm_75"), needed=["libcublas.so.12"])
    server.add(wheel("lib", tag=LINUX, files={"lib/__init__.py": b"from . import _C\n", "lib/_C.so": module}))
    assert "Without it, the package fails or leaves the GPU unused." in text("lib", *T4)


def test_a_change_to_the_machine_says_why_it_is_not_checked(server, text, write):
    server.add(wheel("ctranslate2", "4.9.4", LINUX, files={"ctranslate2/_ext.so": elf(fatbin("sm_80"))}))
    server.add(wheel("nvidia-cublas-cu12", "12.8", LINUX, files={"nvidia/cublas/lib/libcublas.so.12": elf()}))
    report = text("ctranslate2", "--machine", write("node.json", machine("A100", libraries=[])))
    assert "Only a run on the changed machine can check this." in report and "$site/nvidia/cublas/lib" in report
