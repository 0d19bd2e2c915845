"""Reads the output of torch's `collect_env`, and of vLLM's, which grew out of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gpucheck.machine import values
from gpucheck.machine.reports import package_lists
from gpucheck.machine.reports.cards import driver_in, lists_of_cards
from gpucheck.machine.reports.told import Told
from gpucheck.model.machine import Gpu, Os
from gpucheck.model.platforms import canonical_arch
from gpucheck.text import numbers

# "CUDA runtime version" is nvcc's, and "HIP runtime version" is that of torch's own copy. Like some other keys,
# they only mark where the value before them ends.
_KEY = re.compile(
    r"\b(PyTorch version|Is debug build|(?:CUDA|ROCM|XPU) used to build PyTorch|(?<!Host )OS"
    r"|Python (?:version|platform)|(?:GCC|Clang|CMake|Libc|cuDNN|Nvidia driver|(?:CUDA|HIP|MIOpen) runtime) version"
    r"|Is (?:CUDA|XPU|XNNPACK) available|CUDA_MODULE_LOADING set to|GPU models and configuration"
    r"|Versions of relevant libraries|(?:ROCM|vLLM) Version) ?:"
)
_FEWEST_KEYS = 3  # Fewer are words of the reporter's.
_CPU = r"x86_64|aarch64|arm64|ppc64le|s390x|riscv64|armv7l|i686|loongarch64"
_LINUX = r"linux|ubuntu|debian|centos|red hat|rhel|fedora|suse|pop!_os|mariner|gentoo|nixos|euler|kylin"
Fields = Mapping[str, str]


def read(text: str) -> Iterator[Told]:
    """Yield what each report in the text tells."""
    for start, end, fields in _reports(text):
        told = _told(start, text[start:end], fields)
        if told.gpus or told.driver or (len(fields) >= _FEWEST_KEYS and (told.python or told.os or told.packages)):
            yield told


def _reports(text: str) -> Iterator[tuple[int, int, Fields]]:
    """Yield where each report begins and ends, with its fields. The next begins where a key comes again."""
    keys = list(_KEY.finditer(text))
    start, fields = 0, dict[str, str]()
    for key, end in zip(keys, [*(key.start() for key in keys[1:]), len(text)], strict=False):
        if fields and (key[1] in fields or (key[1] == "PyTorch version" and _is_torchs_first_line(text, end))):
            yield start, key.start(), fields
            fields = {}
        start = start if fields else key.start()
        fields[key[1]] = text[key.end() : end].partition("\n")[0].strip()
    if fields:
        yield start, len(text), fields


def _is_torchs_first_line(text: str, end: int) -> bool:
    """torch's report begins with its version and has the OS four lines on. vLLM's has the OS first."""
    following = [key[1] for key in _KEY.finditer(text, end, end + 300)][:4]
    return "OS" in following


def _told(position: int, text: str, fields: Fields) -> Told:
    python, os = _python(fields.get("Python version", "")), _os(fields)
    platform = fields.get("Python platform", "")
    packages, remarks = package_lists.read(text, fields, is_mac=os == "macos")
    runtime = package_lists.torchs_runtime(fields)
    is_available = fields.get("Is CUDA available", "")
    if runtime.startswith(("cuda", "rocm")) and is_available in ("False", "No"):
        remarks += ("The report says that its torch cannot use a GPU.",)
    gpus = _gpus(text, fields.get("GPU models and configuration", ""))
    has_started = is_available in ("True", "Yes")  # The script then initialises the GPU, and dies if that fails.
    if gpus is None and has_started and runtime.startswith(("cuda", "rocm")):
        gpus = (Gpu(vendor="nvidia" if runtime.startswith("cuda") else "amd"),)
    rocm = re.match(r"[1-9]\d?\.\d+", fields.get("ROCM Version", ""))  # of the system's hipcc
    toolkit = re.match(r"\d+\.", fields.get("CUDA runtime version", ""))
    has_its_toolkit = toolkit and runtime.startswith(f"cuda{toolkit[0]}")
    return Told(
        position,
        python=python,
        os=os,
        cpu=_cpu(text, fields, os),
        os_version=_glibc(fields, python) if os == "linux" else _macos(fields),
        wsl="microsoft" in platform.lower() or None,
        gpus=gpus,
        driver=_driver(text, fields, os, gpus or ()),
        started_cuda=runtime.removeprefix("cuda") if has_started and has_its_toolkit else None,
        rocm=rocm[0] if rocm else None,
        packages=packages,
        remarks=remarks,
    )


def _driver(text: str, fields: Fields, os: Os | None, gpus: Sequence[Gpu]) -> str | None:
    platform = fields.get("Python platform", "")
    if "tegra" in platform and not any(gpu.arch for gpu in gpus):
        return None  # A Jetson's driver has numbers of its own, which would be taken for a desktop's.
    driver = driver_in(fields.get("Nvidia driver version", ""))
    if driver and os == "linux" and "microsoft" not in platform and re.search(r"version ?: \d{3}\.[12]\d\Z", text):
        return driver.partition(".")[0]  # 525.10 at the very end is what a cut leaves of 525.105.17.
    return driver


def _python(value: str) -> str | None:
    match = re.match(r"(2\.7|3\.(?:[4-9]|[12]\d))(\.\d{1,2})?(?!\d)", value)
    if match is None:
        return None
    if "PyPy" in value:
        return f"pypy{match[0]}"
    return f"{match[0]}t" if "free-threading" in value and numbers(match[1]) >= (3, 13) else match[0]


def _os(fields: Fields) -> Os | None:
    patterns: dict[Os, str] = {"linux": _LINUX, "windows": r"windows|msc v\.", "macos": r"mac ?os|darwin"}
    for value in (fields.get(key, "").lower() for key in ("Python platform", "OS")):
        if found := [os for os, pattern in patterns.items() if re.search(pattern, value)]:
            return found[0]
    if "MSC v." in fields.get("Python version", ""):
        return "windows"
    is_linux = fields.get("Libc version", "").startswith("glibc") or re.search(rf"\(({_CPU})\)", fields.get("OS", ""))
    return "linux" if is_linux else None


def _cpu(text: str, fields: Fields, os: Os | None) -> str | None:
    """The CPU that Python is built for. lscpu's label for it is in the reporter's language."""
    python = fields.get("Python version", "")
    if built_for := re.search(r"bit \((AMD64|ARM64|Intel)\)", python):
        return "i686" if built_for[1] == "Intel" else canonical_arch(built_for[1])
    named = re.search(_CPU, f"{fields.get('Python platform', '').partition('-with-')[0][-30:]} {fields.get('OS', '')}")
    of_lscpu = re.findall(rf"^[^:\n]{{1,30}}: ?({_CPU})$", text, re.MULTILINE)
    cpu = canonical_arch(named[0] if named else next(iter(of_lscpu), ""))
    if "32-bit runtime" in python:
        return {"aarch64": "armv7l", "x86_64": "i686"}.get(cpu, cpu) or ("i686" if os == "windows" else None)
    return cpu or None


def _glibc(fields: Fields, python: str | None) -> tuple[int, ...] | None:
    """Older Pythons give the glibc that they were built for, and not the one that they run on."""
    version = numbers(python.removeprefix("pypy").rstrip("t")) if python else (3, 8)
    for key, right_from in (("Libc version", (3, 8)), ("Python platform", (3, 9))):
        if version >= right_from and (match := re.search(r"glibc-?(2\.\d\d)\b", fields.get(key, ""))):
            return numbers(match[1])
    return None


def _macos(fields: Fields) -> tuple[int, ...] | None:
    match = re.search(r"(?:macOS|Mac OSX) (\d\d)\.(\d{1,2})", fields.get("OS", ""))
    return (int(match[1]), int(match[2])) if match else None


def _gpus(text: str, value: str) -> tuple[Gpu, ...] | None:
    """A ROCm build names its first card and that card's target. Other builds copy `nvidia-smi -L`."""
    if target := re.search(r"\((gfx[0-9a-f]{3,4})[:)]", value):
        with suppress(ValueError):
            return (replace(values.gpu(target[1]), name=value[: target.start()].strip()[:80] or None),)
    if listed := next(lists_of_cards(text), None):
        return listed[1]
    with suppress(ValueError):
        return (values.gpu(value.removesuffix("NoGCNArchNameOnOldPyTorch")[:80]),) if value[:1].isalpha() else None
    return None
