"""A report opens with the verdict and its cause, then the fix, and fits a screen."""

from dataclasses import replace

import pytest

import gpucheck
from gpucheck.report.as_text import parts
from gpucheck.report.as_text.layout import Layout
from tests.support.packages import LINUX, torch_releases, wheel

SYSTEM = ("--python", "3.12", "--platform", "manylinux_2_35_x86_64")
H100 = (*SYSTEM, "--gpu", "H100", "--driver", "580.65")
T4 = (*SYSTEM, "--gpu", "T4", "--driver", "535.104")


@pytest.fixture
def report(command, server):
    """The text, without the lines that hold a port or a generated file's size."""

    def run(*arguments):
        lines = command(*arguments).out.splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith(("From ", "Install ")))

    return run


def words(text):
    return " ".join(text.split())


def uv_lock(write, project_needs, packages):
    """A lock of a project, where each package is a name, a version and what it requires."""

    def needs(names):
        return "dependencies = [" + ", ".join(f'{{ name = "{name}" }}' for name in names) + "]\n"

    text = (
        f'version = 1\n[[package]]\nname = "mine"\nversion = "1"\nsource = {{ editable = "." }}\n{needs(project_needs)}'
    )
    for name, version, tag, requires in packages:
        url = f"https://example.org/{name}-{version}-{tag}.whl"
        text += f'[[package]]\nname = "{name}"\nversion = "{version}"\n{needs(requires)}'
        text += f'source = {{ registry = "https://example.org/simple" }}\nwheels = [{{ url = "{url}" }}]\n'
    return write("uv.lock", text)


def test_a_failure(server, report):
    server.add(*torch_releases())
    assert (
        report("torch", *T4)
        == """\
✗ incompatible: torch 2.14.1 needs CUDA 13 (driver 580 or newer), and driver
  535.104 has CUDA 12.2. [driver-too-old]
  It would install, then fail with "CUDA driver version is insufficient". The
  same goes for nvidia-cuda-runtime.

Fix, not checked: Take the cu126 build of torch 2.14 from PyTorch's index.
  gpucheck has not read that index.
    pip install torch==2.14.1+cu126 --index-url \\
      https://download.pytorch.org/whl/cu126

Fix, checked: Take torch 2.9.1, the newest that works here.
    pip install torch==2.9.1

Fix: Upgrade the NVIDIA driver to 580 or newer (CUDA 13.0).

? torch's list of supported GPUs is from gpucheck's table, not from its files.

Machine  CPython 3.12 · Linux x86_64, glibc 2.35
GPU      T4 (sm_75), driver 535.104, CUDA 12.2
-v shows everything, with the evidence and each package's needs.
"""
    )


def test_a_pass(server, report):
    server.add(*torch_releases())
    assert (
        report("torch", *H100)
        == """\
✓ compatible: torch 2.14.1 should be able to use the H100 (sm_90).

? torch's list of supported GPUs is from gpucheck's table, not from its files.

Machine  CPython 3.12 · Linux x86_64, glibc 2.35
GPU      H100 (sm_90), driver 580.65, CUDA 13.0
-v shows everything, with the evidence and each package's needs.
"""
    )


@pytest.mark.parametrize(
    ("version", "gpu", "opening"),
    [
        ("2.9.1+rocm6.4", "H100", "! compatible, but the GPU goes unused: torch 2.9.1+rocm6.4 is built for ROCm"),
        ("2.9.1+cpu", "H100", "! compatible, but the GPU goes unused: torch 2.9.1+cpu is a CPU build"),
        ("2.9.1+cu128", "MI300X", "! compatible, but the GPU goes unused: torch 2.9.1+cu128 is built for CUDA"),
        ("2.9.1+cu128", "none", "✓ compatible, CPU only: torch 2.9.1+cu128 is built for CUDA"),
    ],
)
def test_a_gpu_that_goes_unused_is_in_the_headline(server, command, version, gpu, opening):
    server.add(wheel("torch", version, LINUX))
    run = command("torch", *SYSTEM, "--gpu", gpu)
    assert run.exit == 0 and words(run.out).startswith(opening)
    markdown = command("torch", *SYSTEM, "--gpu", gpu, "--format", "markdown").out
    assert markdown.startswith(f"## gpucheck: {opening.partition(':')[0]}\n")


@pytest.mark.parametrize(
    ("torch", "machine", "opening"),
    [
        ("2.9.1+cu128", H100, "✓ compatible: torch 2.9.1+cu128 should be able to use the H100 (sm_90)."),
        ("2.9.1+cu128", H100[:-2], "✓ compatible: torch 2.9.1+cu128 installs, but the driver was not checked."),
        ("2.9.1+cpu", H100, "! compatible, but the GPU goes unused: torch 2.9.1+cpu (uv.lock:"),
    ],
)
def test_torch_comes_before_a_transitive_jax(command, write, torch, machine, opening):
    pure = "py3-none-any"
    packages = [("helper", "1", pure, ["jax"]), ("jax", "0.7.1", pure, []), ("torch", torch, LINUX, ["helper2"])]
    lock = uv_lock(write, ["helper", "torch"], [*packages, ("helper2", "1", pure, [])])
    text = words(command(lock, "--offline", *machine).out)
    assert text.startswith(opening) and "jax" in text
    assert "mine is source code in a folder, so only its dependencies were checked." in text


def test_hundreds_of_errors_fit_a_screen_and_are_counted(command, write):
    names = [f"p{number}" for number in range(300)]
    lock = uv_lock(write, names, [(name, "1", "cp312-cp312-win_amd64", []) for name in names])
    text = command(lock, "--offline", "--no-fixes", *H100).out
    assert len(text.splitlines()) <= 24
    assert "✗ 298 more errors: os (" in text
    assert command(lock, "--offline", "--no-fixes", "-v", *H100).out.count("[os]") == 300


def test_a_package_that_was_not_asked_for_says_what_brings_it(server, report):
    server.add(*torch_releases(), wheel("app", requires=["lib"]), wheel("lib", requires=["torch"]))
    assert words(report("app", *T4)).startswith("✗ incompatible: torch 2.14.1 (via app → lib) needs CUDA 13")


def test_a_lock_that_brings_its_python_is_not_told_of_the_machines(command, write):
    lock = write("explicit.txt", "@EXPLICIT\nhttps://conda.example.org/ch/linux-64/python-3.9.5-h1_0.conda\n")
    assert "Machine  CPython 3.9.5 (comes with the install) · " in command(lock, "--offline", *SYSTEM[2:]).out


def test_an_ignored_error_is_not_taken_for_a_working_gpu(server, report):
    server.add(*torch_releases())
    assert report("torch", *T4, "--ignore", "driver-too-old").startswith("✓ compatible: 1 error is ignored.\n")


@pytest.mark.parametrize(
    "options", [{"gpu": ["T4"], "driver": "535.104"}, {"matrix": ["driver=535,580"], "gpu": ["T4"]}]
)
def test_the_opening_does_not_depend_on_the_fixes(server, options):
    server.add(*torch_releases())
    fixed = gpucheck.check("torch", python="3.12", platform="manylinux_2_35_x86_64", **options)
    bare = replace(fixed, fixes=(), results=tuple(replace(result, fixes=()) for result in fixed.results))
    assert bare != fixed
    assert list(parts.opening(Layout(80), bare, verbose=False)) == list(parts.opening(Layout(80), fixed, verbose=False))
