"""What no file shows: libraries opened by name, and releases that have to go together."""

import random

import pytest

from tests.support.native import elf, fatbin
from tests.support.packages import LINUX, record, wheel

CODE = fatbin("sm_70", "sm_80", "sm_90")


@pytest.fixture
def on(check, write):
    """Checks on a machine that has these libraries."""

    def run(libraries, *targets, gpus=("A100",), **facts):
        facts |= {"platform": "manylinux_2_35_x86_64", "python": "3.12", "gpus": list(gpus), "libraries": libraries}
        return check(
            *targets, "--no-fixes", "--machine", write("node.json", facts | ({"cuda": "12.8"} if gpus else {}))
        )

    return run


def nvidia(part, version, *names):
    return wheel(f"nvidia-{part}-cu12", version, LINUX, files={f"nvidia/{part}/lib/{name}": elf() for name in names})


def test_ctranslate2_needs_cublas_where_there_is_a_gpu(server, on):
    server.add(wheel("ctranslate2", "4.9.4", LINUX, files={"ctranslate2/_ext.so": elf(CODE)}))
    server.add(nvidia("cublas", "12.8", "libcublas.so.12"))
    assert "libcublas.so.12" in on([], "ctranslate2").finding("missing-library")["message"]
    assert "LD_LIBRARY_PATH" in on([], "ctranslate2").finding("missing-library")["message"]
    assert [on(*case).exit for case in (([], "ctranslate2"), (["libcublas.so.12"], "ctranslate2"))] == [1, 0]
    assert on([], "ctranslate2", gpus=()).exit == 0
    assert "LD_LIBRARY_PATH" in on([], "ctranslate2", "nvidia-cublas-cu12").finding("missing-library")["message"]


def test_libraries_of_dependencies_that_are_left_out_get_no_tick(server, command):
    files = {"a/_core.so": elf(CODE, needed=["libcublas.so.12"])}
    server.add(wheel("a-cu12", "1", LINUX, files=files, requires=["nvidia-cublas-cu12"]))
    run = command("a-cu12", "--no-deps", "--gpu", "A100", "--python", "3.12", "-v")
    assert run.exit == 0
    assert "? Libraries" in run.out and "dependencies are assumed to be installed" in run.out


def test_the_bundled_front_library_of_cudnn_is_not_cudnn(server, on):
    files = {"ctranslate2/_ext.so": elf(CODE), "ctranslate2.libs/libcudnn-463fd6d5.so.8.9.7": elf()}
    server.add(wheel("ctranslate2", "4.4.0", LINUX, files=files), nvidia("cudnn", "9.1", "libcudnn_ops.so.9"))
    run = on(["libcublas.so.12"], "ctranslate2", "nvidia-cudnn-cu12")
    assert run.exit == 1
    assert "libcudnn_ops_infer.so.8" in run.finding("missing-library")["message"]


def test_cudnn_in_a_wheel_is_not_where_ctranslate2_looks(server, on):
    """OpenNMT/CTranslate2 1826."""
    cudnn = nvidia("cudnn", "9.1", "libcudnn_ops.so.9", "libcudnn_cnn.so.9")
    server.add(wheel("ctranslate2", "4.5.0", LINUX, files={"ctranslate2/_ext.so": elf(CODE)}), cudnn)
    run = on(["libcublas.so.12"], "ctranslate2", "nvidia-cudnn-cu12")
    assert run.exit == 1
    assert "Put nvidia/cudnn/lib on LD_LIBRARY_PATH" in run.finding("missing-library")["message"]


@pytest.mark.parametrize(
    ("release", "source", "errors", "warnings"),
    [
        ("4.9.4", "", set(), {"missing-library"}),  # It works in a program that imports torch first.
        ("4.6.2", "import torch", set(), set()),
        ("4.5.0", "import torch", {"missing-library"}, set()),  # torch loads only cuDNN's front library.
    ],
)
def test_ctranslate2_beside_the_libraries_of_torch(server, on, release, source, errors, warnings):
    server.add(nvidia("cublas", "12.6", "libcublas.so.12"))
    server.add(nvidia("cudnn", "9.5", "libcudnn.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9"))
    server.add(wheel("torch", "2.7.1", LINUX, requires=["nvidia-cublas-cu12==12.6", "nvidia-cudnn-cu12==9.5"]))
    files = {"ctranslate2/_ext.so": elf(CODE), "ctranslate2/__init__.py": source.encode()}
    server.add(wheel("ctranslate2", release, LINUX, files=files))
    run = on([], "ctranslate2", "torch")
    assert (run.codes(), run.codes("warning")) == (errors, warnings)
    assert ("import torch first" in run.out) == bool(warnings)


@pytest.mark.parametrize(("cudnn", "exit"), [("8.9.7", 0), ("9.0.0", 1)])
def test_jaxlib_opens_the_cudnn_of_its_label(server, on, cudnn, exit):
    server.add(wheel("jaxlib", "0.4.25+cuda12.cudnn89", LINUX), nvidia("cudnn", cudnn, f"libcudnn.so.{cudnn[0]}"))
    assert on([], "jaxlib", "nvidia-cudnn-cu12").exit == exit


@pytest.mark.parametrize(("plugin", "errors"), [("0.6.2", set()), ("0.6.1", {"conflict"})])
def test_the_plugin_of_jax_goes_with_one_jaxlib(server, on, plugin, errors):
    server.add(wheel("jaxlib", "0.6.2", LINUX), wheel("jax-cuda12-plugin", plugin, LINUX))
    assert on(["libcudnn.so.9", "libcublas.so.12"], "jaxlib", "jax-cuda12-plugin").codes() == errors
    assert "missing-library" in on(["libcublas.so.12"], "jaxlib", "jax-cuda12-plugin").codes()


def test_the_cuda_provider_of_onnxruntime_is_what_it_was_installed_for(server, on):
    files = {
        "onnxruntime/capi/onnxruntime_pybind11_state.so": elf(),
        "onnxruntime/capi/libonnxruntime_providers_cuda.so": elf(CODE, needed=["libcublasLt.so.11"]),
    }
    server.add(wheel("onnxruntime-gpu", "1.17.0", LINUX, files=files))
    assert on(["libcublasLt.so.12"], "onnxruntime-gpu").outcome == (1, {"missing-library"})
    assert on([], "onnxruntime-gpu", gpus=()).exit == 0


@pytest.mark.parametrize(
    ("torch", "numpy", "exit"), [("2.2.2", "2.0.0", 1), ("2.2.2", "1.26.4", 0), ("2.3.0", "2.0.0", 0)]
)
def test_torch_before_2_3_needs_numpy_1(server, check, torch, numpy, exit):
    server.add(wheel("torch", torch, "cp312-cp312-win_amd64"), wheel("numpy", numpy))
    run = check("torch", "numpy", "--platform", "win_amd64", "--gpu", "none", "--no-fixes")
    assert run.outcome == (exit, {"numpy-abi"} if exit else set())


@pytest.mark.parametrize(
    ("build", "mkl", "exit"),
    [
        ("py3.10_cuda11.8_cudnn8.7.0_0", "2024.1.0", 1),
        ("py3.10_cpu_0", "2024.0.0", 0),
        ("cpu_mkl_py310_0", "2024.1.0", 0),
    ],
)
def test_pytorchs_own_conda_build_needs_an_older_mkl(server, check, build, mkl, exit):
    channel = server.channel("ch", [record("pytorch", "2.0.1", build, depends=["mkl"]), record("mkl", mkl)])
    run = check("-c", channel, "pytorch", "--gpu", "A100", "--driver", "535", "--no-fixes")
    assert run.outcome == (exit, {"undefined-symbol"} if exit else set())


@pytest.mark.parametrize("targets", [["sm_100"], ["sm_100", "compute_120"]])
def test_modules_for_different_architectures_are_alternatives(server, check, targets):
    files = {"a/_hopper.so": elf(fatbin("sm_90a")), "a/_blackwell.so": elf(fatbin(*targets), padding=bytes(9000))}
    server.add(wheel("a-cu13", "1", LINUX, files=files))
    assert [check("a-cu13", "--gpu", gpu, "--no-fixes").exit for gpu in ("H200", "B200", "T4")] == [0, 0, 1]


def test_a_local_dependency_is_read_without_a_sign_of_gpu_code(check, write):
    for name, content in (
        wheel("app", requires=["plain"]),
        wheel("plain", "1", LINUX, files={"p/k.so": elf(fatbin("sm_90"))}),
    ):
        write(f"wheels/{name}", content)
    assert check("app", "--no-index", "-f", "wheels", "--gpu", "T4").outcome == (1, {"gpu-arch"})


def test_a_module_out_of_reach_needs_what_was_bundled_for_it(server, on):
    module = elf(strings_last=True, padding=random.Random(0).randbytes(1 << 20) * 34)
    bundled = elf(needed=["libGL.so.1"])
    server.add(wheel("cv", "1", LINUX, files={"cv/cv.abi3.so": module, "cv.libs/libQt5Gui-05affcd8.so.5": bundled}))
    assert on([], "cv").outcome == (1, {"missing-library"})
    assert on(["libGL.so.1"], "cv").exit == 0


def test_pure_python_that_opens_a_system_library(server, on):
    server.add(wheel("sounddevice"), wheel("app", requires=["sounddevice"]))
    message = on([], "sounddevice", other_libraries=[]).finding("missing-library")["message"]
    assert "PortAudio library not found" in message
    assert "libportaudio2" in message
    assert on([], "sounddevice", other_libraries=[]).exit == 1
    assert on([], "sounddevice", other_libraries=["libportaudio.so.2"]).result["findings"] == []
    assert on([], "sounddevice").exit == 0  # This file does not list such libraries.
    as_dependency = on([], "app", other_libraries=[])
    assert (as_dependency.exit, as_dependency.codes("warning")) == (0, {"missing-library"})


def test_a_package_can_stand_in_for_a_system_library(server, on):
    server.add(wheel("psycopg"), wheel("psycopg-binary"))
    assert on([], "psycopg", other_libraries=[]).exit == 1
    assert on([], "psycopg", "psycopg-binary", other_libraries=[]).result["findings"] == []


def test_a_machine_file_says_nothing_of_a_library_that_it_would_not_list(server, on):
    server.add(wheel("a", "1", LINUX, files={"a/_a.so": elf(needed=["libiomp5.so"])}))
    assert (on([], "a").exit, on([], "a", other_libraries=[]).exit) == (0, 1)


@pytest.mark.parametrize(("nvjitlink", "errors"), [("12.4.127", {"undefined-symbol"}), ("12.8.93", set())])
def test_cusparse_needs_the_nvjitlink_of_its_toolkit(server, on, nvjitlink, errors):
    server.add(nvidia("cusparse", "12.5.8.93", "libcusparse.so.12"), nvidia("nvjitlink", nvjitlink))
    assert on([], "nvidia-cusparse-cu12", "nvidia-nvjitlink-cu12").codes() == errors


@pytest.mark.parametrize(
    ("bnb", "triton", "exit"), [("0.44.1", "3.2.0", 1), ("0.44.1", "3.1.0", 0), ("0.45.1", "3.2.0", 0)]
)
def test_old_bitsandbytes_imports_what_triton_has_dropped(server, on, bnb, triton, exit):
    server.add(wheel("bitsandbytes", bnb), wheel("triton", triton))
    assert on([], "bitsandbytes", "triton").exit == exit


def test_what_a_core_out_of_reach_may_load_is_a_warning(server, on):
    core = elf(strings_last=True, padding=random.Random(0).randbytes(1 << 20) * 34)
    files = {"p/base/libcore.so": core, "p/libs/libcommon.so": elf(needed=["libgomp.so.1"]), "p/libs/libx.so": elf()}
    server.add(wheel("p", "1", LINUX, files=files))
    run = on([], "p")
    assert (run.exit, run.codes("warning")) == (0, {"missing-library"})
    assert "p/base/libcore.so" in run.finding("missing-library")["message"]


def test_a_core_out_of_reach_does_not_link_a_plug_in(server, on):
    core = elf(strings_last=True, padding=random.Random(0).randbytes(1 << 20) * 34)
    files = {"p/libcore.so": core, "p/qt/plugins/libqxcb.so": elf(needed=["libgomp.so.1"]), "p/libs/libx.so": elf()}
    server.add(wheel("p", "1", LINUX, files=files))
    run = on([], "p")
    assert (run.exit, run.codes("warning")) == (0, set())


def test_a_library_for_another_system_says_nothing(server, check):
    files = {"a/windows/gpu.dll": elf(fatbin("sm_90")), "a/linux/cpu.so": elf()}
    server.add(wheel("a-cu12", "1", LINUX, files=files))
    assert "gpu-arch" not in check("a-cu12", "--gpu", "T4", "--no-fixes").codes()


def test_the_video_decoder_that_vllm_pulls_in_does_not_fail_a_machine_without_a_gpu(server, on):
    server.add(wheel("app", requires=["pynvvideocodec"]), wheel("pynvvideocodec", "2.0.4", LINUX))
    assert on([], "app", gpus=()).exit == 0
