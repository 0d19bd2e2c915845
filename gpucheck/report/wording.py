"""The phrases that the text, Markdown and GitHub reports share."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.machine import Machine
from gpucheck.model.need import NeedKind, of_kind
from gpucheck.model.package import Package
from gpucheck.model.report import Fix, Result
from gpucheck.rules import driver, kernel_fit
from gpucheck.rules.build_on_machine import runtime_text
from gpucheck.rules.compatibility import wheel
from gpucheck.rules.run import best_build
from gpucheck.text import counted, dotted, listed, size_text

VERDICT_MARKS = {Verdict.COMPATIBLE: "✓", Verdict.INCOMPATIBLE: "✗", Verdict.NEEDS_BUILD: "!", Verdict.UNKNOWN: "?"}
SEVERITY_MARKS = {Severity.ERROR: "✗", Severity.WARNING: "!", Severity.NOTE: "·"}


class Row(NamedTuple):
    """One need beside what the machine has, and the findings that it stands for."""

    label: str
    needs: str
    has: str
    codes: tuple[Code, ...]
    is_known: bool = True


def headline(result: Result) -> str:
    is_idle = result.verdict is Verdict.COMPATIBLE and result.cpu_only and result.gpu_use != "yes"
    return f"{result.verdict}{', CPU only' if is_idle else ''}"


def extent(result: Result) -> str:
    packages = [package for package in result.packages if package.fits]
    fresh = [p.artifact for p in packages if p.artifact and not p.installed and not p.artifact.is_local]
    sizes = [artifact.size for artifact in fresh if artifact.size]
    installed = sum(package.installed for package in packages)
    parts = [counted(len(packages), "package")] if packages else []
    if installed:
        parts.append("installed" if installed == len(packages) else f"{installed} already installed")
    if sizes:
        parts.append(f"{'at least ' if len(sizes) < len(fresh) else ''}{size_text(sum(sizes))} to download")
    return ", ".join(parts)


def gpus_text(machine: Machine) -> str:
    if not machine.gpus:
        return "GPU unknown" if machine.gpus is None else "no GPU"
    labels = Counter(gpu.label + (", driver not working" if gpu.problem else "") for gpu in machine.gpus)
    return ", ".join(f"{count}× {label}" if count > 1 else label for label, count in labels.items())


def driver_text(machine: Machine) -> str:
    return ", ".join(
        filter(None, (machine.driver and f"driver {machine.driver}", machine.cuda and f"CUDA {machine.cuda}"))
    )


def machine_text(machine: Machine) -> str:
    def marked(text: str, *parts: str) -> str:
        return f"{text} (given)" if machine.given & set(parts) else text

    gpu = ", ".join(filter(None, (gpus_text(machine), driver_text(machine), machine.rocm and f"ROCm {machine.rocm}")))
    parts = (
        marked(machine.python.label, "python"),
        marked(machine.platform.label, "platform"),
        marked(gpu, "gpu", "driver", "rocm"),
    )
    return " · ".join(parts)


def subject_of(finding: Finding, result: Result) -> str:
    """`app → vllm → torch 2.14.1`."""
    package = result.install.get(finding.package or "")
    version = package.version if package else ""
    return f"{' → '.join(finding.chain)} {version}".strip()


def detail(finding: Finding, *, beside: str | None = None) -> str:
    """`beside` is evidence that the reader already has in sight."""
    parts = [finding.message]
    if evidence := [text for text in finding.evidence if text != beside]:
        parts.append(f"Evidence: {listed(evidence, 2)}.")
    if finding.also:
        parts.append(f"The same goes for {listed(finding.also, 2)}.")
    return " ".join(parts)


def fix_label(fix: Fix) -> str:
    return "Fix, checked" if fix.checked else "Fix, not checked" if fix.command else "Fix"


def reason(result: Result) -> str:
    """A machine's row in a fleet's table."""
    live = [finding for finding in result.findings if not finding.ignored and finding.severity is not Severity.NOTE]
    grave = [finding for finding in live if finding.verdict is result.verdict]
    reasons = [f"{f.code}{f' ({f.package})' if f.package else ''}" for f in grave]
    if result.gpu_use == "unknown" and result.verdict is not Verdict.INCOMPATIBLE:
        reasons.append("GPU not checked")
    return ", ".join(dict.fromkeys(reasons))


def rows(package: Package, result: Result) -> Iterator[Row]:
    machine, artifact = result.machine, package.artifact
    if artifact:
        python = wheel.describe_python(artifact)
        if package.ecosystem == "conda":
            python = next((d.specifier for d in package.requires if d.name == "python"), "") or "any"
            python = package.version if package.name == "python" else python
        has_abi = machine.python.label if machine.python.free_threaded else dotted(machine.python.version)
        yield Row("Python", python, has_abi, (Code.PYTHON_VERSION, Code.PYTHON_ABI))
        yield Row(
            "Platform",
            wheel.describe_platform(artifact.name),
            machine.platform.label,
            (Code.OS, Code.CPU_ARCH, Code.LIBC),
        )
    subject, _ = best_build(package, result.install, machine)
    built_for = subject.built_for
    if built_for is None:
        return
    if built_for.kind is NeedKind.CUDA and built_for.value and (subject.gpus or machine.gpus is None):
        floor = driver.driver_floor(built_for.value, machine)
        needs = f"CUDA {dotted(driver.lowest_cuda(built_for.value))}" + (f", driver {floor}+" if floor else "")
        yield Row(
            "Driver",
            needs,
            driver_text(machine) or "unknown",
            (Code.DRIVER_TOO_OLD, Code.PTX_TOO_NEW),
            bool(machine.cuda),
        )
    if built_for.kind is NeedKind.ROCM and not driver.brings_rocm(subject) and (subject.gpus or machine.rocm):
        yield Row("ROCm", runtime_text(built_for), machine.rocm or "unknown", (Code.ROCM_VERSION,), bool(machine.rocm))
    code = next(iter(of_kind(subject.needs, NeedKind.GPU_CODE)), None)
    needs = kernel_fit.summary(code.code) if code else f"built for {runtime_text(built_for)}"
    arches = ", ".join(dict.fromkeys(gpu.arch for gpu in subject.gpus if gpu.arch))
    is_known = bool(arches) or (machine.gpus is not None and built_for.kind in (NeedKind.CPU, NeedKind.METAL))
    yield Row(
        "GPU",
        needs,
        arches or gpus_text(machine),
        (Code.GPU_ARCH, Code.NO_GPU, Code.CPU_ONLY, Code.DRIVER_BROKEN),
        is_known,
    )
