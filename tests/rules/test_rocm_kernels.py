"""ROCm's kernels outside a package's own libraries: rocBLAS's data files, and the wheels for each GPU."""

import io
import venv
import zipfile

import pytest

from tests.support.native import bundle, elf
from tests.support.packages import LINUX, wheel

CODE = ("gfx906", "gfx942", "gfx1100", "gfx1103")


def bundling(*data_files, version="2.13.0+rocm7.2"):
    files = {"torch/lib/libtorch_hip.so": elf(bundle(*CODE)), "torch/lib/librocblas.so": elf()}
    return wheel("torch", version, LINUX, files=files | {f"torch/lib/{name}": b"" for name in data_files})


def indexes(*targets):
    return [f"rocblas/library/TensileLibrary_lazy_{target}.dat" for target in targets]


OTHER_FILES = ("hipblaslt/library/TensileLibrary_lazy_gfx1103.dat", "rocblas/library/Kernels.so-000-gfx1103.hsaco")


@pytest.mark.parametrize(
    ("files", "gpu", "exit_code"),
    [
        (indexes("gfx942", "gfx1100"), "gfx1100", 0),
        (indexes("gfx942", "gfx1100"), "gfx906", 1),
        (indexes("gfx942", "gfx906"), "gfx906", 0),  # The listing overrules the table.
        (indexes("gfx942", "gfx1030"), "gfx1030", 1),  # It still needs torch's own code.
        ([*indexes("gfx1100"), *OTHER_FILES], "gfx1103", 1),
        (indexes("gfx11-generic"), "gfx1103", 0),
        (["rocblas/library/gfx1103/TensileLibrary_lazy_gfx1103.dat"], "gfx1103", 0),
        (["rocblas/library/TensileLibrary_gfx942.dat"], "gfx1100", 1),
        (["rocblas/library/TensileLibrary.dat", *indexes("gfx942")], "gfx1100", 0),
    ],
)
def test_a_gpu_needs_its_rocblas_file_as_well_as_code(server, check, files, gpu, exit_code):
    server.add(bundling(*files))
    for _ in ("cold", "warm"):
        assert check("torch", "--gpu", gpu, "--no-fixes").outcome == (exit_code, {"gpu-arch"} if exit_code else set())


def test_the_finding_names_the_error_and_a_second_card_makes_it_a_warning(server, check):
    server.add(bundling(*indexes("gfx942", "gfx1100")))
    assert "TensileLibrary.dat" in check("torch", "--gpu", "MI50", "--no-fixes").finding("gpu-arch")["message"]
    both = check("torch", "--gpu", "MI50,7900XTX", "--no-fixes")
    assert (both.exit, both.codes("warning")) == (0, {"gpu-arch"})


def test_an_installed_torch_is_judged_by_the_files_beside_its_rocblas(check, tmp_path):

    venv.create(tmp_path / "env", symlinks=True)
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    zipfile.ZipFile(io.BytesIO(bundling(*indexes("gfx942", "gfx906"))[1])).extractall(site)
    installed = ("--installed", "--python", tmp_path / "env", "--no-fixes", "--gpu")
    assert check(*installed, "gfx906", local=True).exit == 0
    assert check(*installed, "gfx1100", local=True).outcome == (1, {"gpu-arch"})


@pytest.mark.parametrize(
    ("version", "gpu", "exit_code"),
    [
        ("2.8.0+rocm6.3", "gfx906", 0),
        ("2.8.0+rocm6.4", "gfx906", 1),
        ("2.12.0+rocm7.2", "gfx900", 1),
        ("2.12.0+rocm7.2", "gfx1103", 1),
        ("2.12.0+rocm7.2", "gfx1151", 0),
        ("2.6.0+rocm6.2.4", "gfx1102", 1),
        ("2.7.0+rocm6.3", "gfx1201", 0),
        ("2.8.0+rocm6.4.1.git1234567", "gfx906", 0),  # Someone else's build only warns.
    ],
)
def test_without_a_listing_the_table_tells(server, check, version, gpu, exit_code):
    server.add(wheel("torch", version, LINUX))
    assert check("torch", "--gpu", gpu, "--no-fixes", "--inspect", "never").exit == exit_code


@pytest.fixture
def multi_arch(server):
    """AMD's index, where each GPU's kernels are an extra."""
    extras = [
        f'amd-torch-device-{name}; extra == "device-{target}"'
        for target in ("gfx1100", "gfx1151")
        for name in (target, "gfx11")
    ]
    server.add(wheel("torch", "2.13.0+rocm10.0.0", LINUX, requires=["rocm[libraries]==10.0.0", *extras]))
    server.add(wheel("rocm", "10.0.0", headers=["Provides-Extra: libraries"]), wheel("amd-torch-device-gfx11"))
    for target in ("gfx1100", "gfx1151"):
        server.add(
            wheel(f"amd-torch-device-{target}", requires=[f"rocm-sdk-device-{target}"]),
            wheel(f"rocm-sdk-device-{target}"),
        )


@pytest.mark.usefixtures("multi_arch")
@pytest.mark.parametrize(
    ("targets", "exit_code"),
    [
        ("torch", 1),
        ("torch[device-gfx1100]", 1),
        ("torch amd-torch-device-gfx11 rocm-sdk-device-gfx1151", 1),
        ("torch[device-gfx1151]", 0),
        ("torch amd-torch-device-gfx1151", 0),
    ],
)
def test_a_build_without_kernels_needs_the_wheel_for_the_gpu(check, targets, exit_code):
    run = check(*targets.split(), "--gpu", "gfx1151", "--no-fixes")
    assert run.exit == exit_code
    assert all("Install torch[device-gfx1151]" in finding["message"] for finding in run.findings("gpu-arch"))


def test_kernels_for_all_of_rocms_libraries_say_nothing_of_torchs_own(server, check):
    server.add(wheel("torch", "2.14.0+rocm7.14", LINUX, requires=["rocm[libraries,device-all]"]))
    devices = ['rocm-sdk-device-gfx1031; extra == "device-all"', 'rocm-sdk-libraries; extra == "libraries"']
    server.add(wheel("rocm", "7.14.0", requires=devices), wheel("rocm-sdk-device-gfx1031"), wheel("rocm-sdk-libraries"))
    for gpu in ("gfx1031", "gfx942"):
        run = check("torch", "--gpu", gpu, "--no-fixes")
        assert (run.exit, "supported AMD GPUs" in run.finding("not-checked")["message"]) == (0, True)


@pytest.mark.parametrize(("gpu", "exit_code"), [("gfx1100", 0), ("gfx1103", 0), ("gfx1151", 1), ("gfx1201", 1)])
def test_a_familys_libraries_serve_only_that_family(server, check, gpu, exit_code):
    server.add(wheel("torch", "2.10.0+rocm7.13.0a20260508", LINUX, requires=["rocm[libraries]"]))
    family = "rocm-sdk-libraries-gfx110X-all"
    server.add(wheel("rocm", "7.13.0", requires=[f'{family}; extra == "libraries"']), wheel(family.lower()))
    assert check("torch", "--gpu", gpu, "--no-fixes").exit == exit_code
