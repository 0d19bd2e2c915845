"""The rows of a package's table: each need beside what the machine has."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpucheck.graph import merged
from gpucheck.model.artifact import Artifact
from gpucheck.model.finding import Code
from gpucheck.model.loading import Loading
from gpucheck.model.machine import Machine
from gpucheck.model.need import Backend, GpuCode, Need, Runtime, Source
from gpucheck.model.package import Package
from gpucheck.model.report import Result
from gpucheck.report.wording import driver_text, gpus_text
from gpucheck.rules import rocm
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.compatibility.wording import describe_platform, describe_python
from gpucheck.rules.part_outcomes import Outcome, outcomes
from gpucheck.rules.run import best_build
from gpucheck.text import dotted, listed

_PYTHON_IN_BUILD = re.compile(r"py(\d)\.?(\d{1,2})(?!\d)")
_MAX_LIBRARIES = 6


class Row(NamedTuple):
    """One need beside what the machine has, and the findings that it stands for."""

    label: str
    needs: str
    has: str
    codes: tuple[Code, ...]
    is_checked: bool = True  # False where it rests on an assumption, or a fact of the machine is not known
    doubt: str = ""  # why it is not checked, as a sentence, where no finding says so


def rows(package: Package, result: Result) -> Iterator[Row]:
    found = _rows(package, result)
    return (row._replace(is_checked=False) for row in found) if package.may_differ else found


def _rows(package: Package, result: Result) -> Iterator[Row]:
    machine = result.machine
    if artifact := package.artifact:
        python, platform = _python(package, artifact, machine), _platform(package, artifact, machine)
        is_platform_assumed = machine.assumed - {"python"} and artifact.name.platforms
        yield python._replace(is_checked=False) if "python" in machine.assumed else python
        yield platform._replace(is_checked=False) if is_platform_assumed else platform
    build, _ = best_build(package, result.install, machine)
    if built_for := build.built_for:
        if built_for.cuda and (build.gpus or machine.gpus is None):
            yield _driver(built_for, machine)
        if built_for.runtime is Runtime.ROCM and not rocm.brings_rocm(build) and (build.gpus or machine.rocm):
            is_checked = bool(machine.rocm and built_for.version) and _is_stated(built_for)
            yield Row(
                "ROCm",
                _with_basis(built_for.label, built_for),
                machine.rocm or "unknown",
                (Code.ROCM_VERSION,),
                is_checked,
            )
        yield _gpu(build, built_for)
    elif package.contents and package.contents.unread_code and machine.gpus != ():
        yield Row("GPU", "its GPU code was not read", gpus_text(machine), (), is_checked=False)
    if package.loading and (found := outcomes(build)):
        has_dependencies = package.required_names <= build.install.keys()
        yield _libraries(found, package.loading, has_dependencies=has_dependencies)


def _python(package: Package, artifact: Artifact, machine: Machine) -> Row:
    has = machine.python.label if machine.python.free_threaded else dotted(machine.python.version)
    codes = (Code.PYTHON_VERSION, Code.PYTHON_ABI)
    if package.ecosystem == "pypi":
        return Row("Python", describe_python(artifact), has, codes)
    if package.name == "python":
        return Row("Python", package.version, has, codes)
    required = next((one for one in package.requires if one.name in ("python", "python_abi")), None)
    if required is None and (in_build := _PYTHON_IN_BUILD.search(package.build)):
        return Row("Python", f"{in_build[1]}.{in_build[2]}, going by its name", has, codes, is_checked=False)
    if required is None and not package.requires:  # An explicit lock file has addresses alone.
        return Row("Python", "not stated", has, codes, is_checked=False)
    return Row("Python", (required and required.specifier) or "any", has, codes)


def _platform(package: Package, artifact: Artifact, machine: Machine) -> Row:
    platform = machine.platform
    is_checked = not artifact.name.platforms or platform.os not in ("linux", "macos") or bool(platform.version)
    return Row(
        "Platform", describe_platform(artifact.name), platform.label, (Code.OS, Code.CPU_ARCH, Code.LIBC), is_checked
    )


def _driver(built_for: Backend, machine: Machine) -> Row:
    floor = built_for.oldest_driver(machine)
    needs = f"CUDA {built_for.oldest_cuda()}" + (f", driver {floor}+" if floor else "")
    codes = (Code.DRIVER_TOO_OLD, Code.DRIVER_MISMATCH, Code.PTX_TOO_NEW)
    is_checked = bool(machine.cuda) and _is_stated(built_for)
    return Row("Driver", _with_basis(needs, built_for), driver_text(machine) or "unknown", codes, is_checked)


def _gpu(build: BuildOnMachine, built_for: Backend) -> Row:
    machine, code = build.machine, build.need(GpuCode)
    arches = ", ".join(dict.fromkeys(gpu.arch for gpu in build.gpus if gpu.arch))
    has, codes = arches or gpus_text(machine), (Code.GPU_ARCH, Code.NO_GPU, Code.CPU_ONLY, Code.DRIVER_BROKEN)
    if code:
        is_checked = bool(arches) and code.is_certain and _is_stated(code)
        doubt = "" if not arches or (code.is_certain and _is_stated(code)) else _doubt_about(code)
        return Row("GPU", _with_basis(code.summary, code), has, codes, is_checked, doubt)
    needs = f"built for {built_for.label}"
    if built_for.is_cuda_or_rocm and build.gpus:
        basis = "compiled as it runs" if build.known.compiles else "its GPU code was not read"
        doubt = f"Its {'kernels are compiled as it runs' if build.known.compiles else 'GPU code was not read'}."
        return Row("GPU", f"{needs}; {basis}", has, codes, is_checked=False, doubt=doubt)
    return Row("GPU", needs, has, codes, machine.gpus is not None and built_for.runtime in (Runtime.CPU, Runtime.METAL))


def _libraries(found: Sequence[Outcome], loading: Loading, *, has_dependencies: bool) -> Row:
    """What the package cannot do without, and does not find in the environment."""
    required = [outcome for outcome in found if outcome.is_required]
    codes = (Code.MISSING_LIBRARY, Code.UNDEFINED_SYMBOL, Code.TORCH_ABI)
    if missing := [one.soname.name for one in merged(outcome.missing for outcome in required)]:
        return Row("Libraries", listed(missing, _MAX_LIBRARIES), "not found", codes)
    if doubtful := merged(outcome.doubtful for outcome in required):
        has = "only after import torch" if all(one.is_loaded_by_torch for one in doubtful) else "not known"
        names = listed([one.soname.name for one in doubtful], _MAX_LIBRARIES)
        return Row("Libraries", names, has, codes, is_checked=False)
    if unread := [outcome for outcome in found if not outcome.part.is_read]:
        files = listed((outcome.part.path for outcome in unread), 1)
        doubt = f"It was not checked for the libraries needed by {files}; --inspect full does that."
        return Row("Libraries", f"those of {files}", "not checked", codes, is_checked=False, doubt=doubt)
    if any(outcome.undefined for outcome in required):
        return Row("Libraries", "those that it links", "lack a symbol", codes)
    if all(outcome.part.is_opened_by_name for outcome in found):
        doubt = "It was checked only for the libraries that gpucheck's table lists."
        return Row("Libraries", "those in gpucheck's table", "found", codes, is_checked=False, doubt=doubt)
    if loading.calls_torch and not loading.are_torchs_exports_known:
        return Row("Libraries", "those that it links", "found; torch's symbols not compared", codes, is_checked=False)
    if not has_dependencies:
        has, doubt = "found, if its dependencies are there", "Its dependencies are assumed to be installed."
        return Row("Libraries", "those that it links", has, codes, is_checked=False, doubt=doubt)
    return Row("Libraries", "those that it links", "found", codes)


def _is_stated(need: Need) -> bool:
    """Whether the package itself shows it, as opposed to our table or a hint."""
    return need.source > Source.TABLE


def _doubt_about(code: GpuCode) -> str:
    if _is_stated(code):
        return "Its GPU code was read only in part."
    return "Its list of supported GPUs is from gpucheck's table, not from its files."


def _with_basis(text: str, need: Need) -> str:
    if _is_stated(need):
        return text if need.is_certain else f"{text}, in a part that was read"
    return f"{text}, by gpucheck's table" if need.source is Source.TABLE else f"{text}, by a hint"
