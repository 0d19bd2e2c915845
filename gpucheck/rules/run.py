"""Runs every rule over an install."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gpucheck.data.packages import is_runtime
from gpucheck.model.finding import GPU_CODES, LOADING_CODES, Code, Finding, Severity, not_checked
from gpucheck.model.machine import Machine
from gpucheck.model.need import NeedKind, Source, backend, builds
from gpucheck.model.package import Package, by_name, reachable
from gpucheck.model.platforms import parse_platform
from gpucheck.model.problems.base import Problem
from gpucheck.model.report import GpuUse, Result
from gpucheck.rules import architecture, driver, loading, mixing, presence, root_causes
from gpucheck.rules.build_on_machine import VENDORS, BuildOnMachine
from gpucheck.rules.gate import Gate
from gpucheck.text import dotted, numbers

RULES = (presence.check, driver.check_nvidia, driver.check_rocm, architecture.check, loading.check)


def judge(packages: Sequence[Package], problems: Sequence[Problem | Finding], machine: Machine, gate: Gate) -> Result:
    """`packages` have their chains and needs; `problems` are those of choosing and reading them."""
    install = by_name(packages)
    judged = [best_build(package, install, machine) for package in packages if package.needs or package.contents]
    found = [*explained(problems, machine), *(finding for _, findings in judged for finding in findings)]
    found += mixing.check(install, machine.platform)
    found += _unknown_libc(packages, machine)
    subjects = [subject for subject, _ in judged if subject.built_for and not subject.is_runtime]
    gpu_use = _gpu_use(subjects, found, machine)
    if gate.require_gpu:
        found += _gpu_required(subjects, found, machine, gpu_use)
    gated = [gate.applied_to(root_causes.located(finding, install), install) for finding in found]
    return Result(machine=machine, packages=tuple(packages), findings=_folded(gated, install), gpu_use=gpu_use)


def explained(problems: Sequence[Problem | Finding], machine: Machine) -> list[Finding]:
    if not problems:
        return []
    from gpucheck.rules.problems import explain  # Most runs that pass have nothing to word.

    return [f for p in problems for f in ([p] if isinstance(p, Finding) else explain(p, machine))]


def _folded(findings: list[Finding], install: Mapping[str, Package]) -> tuple[Finding, ...]:
    """Ignoring the finding that a report shows also ignores what follows from it: its runtime and dependents."""
    shown = root_causes.folded((replace(finding, ignored=False) for finding in findings), install)
    ignored = {(finding.code, finding.package) for finding in findings if finding.ignored}
    if not ignored:
        return tuple(shown)
    ignored |= {
        (finding.code, name)
        for finding in shown
        if (finding.code, finding.package) in ignored
        for name in finding.also
        if name in install
        and (is_runtime(name, install[name].ecosystem) or finding.package in reachable(name, install))
    }
    marked = (replace(finding, ignored=(finding.code, finding.package) in ignored) for finding in findings)
    return tuple(root_causes.folded(marked, install))


def best_build(
    package: Package, install: Mapping[str, Package], machine: Machine
) -> tuple[BuildOnMachine, list[Finding]]:
    """A wheel that holds alternatives needs only one of them to work."""
    subjects = [BuildOnMachine(package, needs, install, machine) for needs in builds(package.needs)]
    if len(subjects) > 1:
        vendors = {gpu.vendor for gpu in machine.gpus or ()}
        subjects = (
            [s for s in subjects if s.built_for and VENDORS.get(s.built_for.kind) in vendors]
            or [s for s in subjects if s.built_for and s.built_for.kind is not NeedKind.XPU]
            or subjects
        )
        torch = backend(install["torch"].needs) if package.depends_on("torch") and "torch" in install else None
        subjects = [
            s
            for s in subjects
            if torch
            and s.built_for
            and (s.built_for.kind, numbers(s.built_for.value)[:1]) == (torch.kind, numbers(torch.value)[:1])
        ] or subjects
    judged = [(subject, _findings(subject)) for subject in subjects]
    return min(judged, key=lambda pair: [sum(f.severity is severity for f in pair[1]) for severity in Severity])


def _findings(subject: BuildOnMachine) -> list[Finding]:
    found = [finding for rule in RULES for finding in rule(subject)]
    if any(finding.code is Code.DRIVER_TOO_OLD for finding in found):
        return [finding for finding in found if finding.code is not Code.PTX_TOO_NEW]
    return found


def _unknown_libc(packages: Sequence[Package], machine: Machine) -> Iterator[Finding]:
    if machine.platform.os != "linux" or machine.platform.libc:
        return
    floors = []
    for package in packages:
        tagged = map(parse_platform, package.artifact.name.platforms if package.artifact and package.fits else ())
        floors.append(min(((p.libc, p.version) for p in tagged if p and p.libc and p.version), default=None))
        glibc = (d.admitted.lowest for d in package.requires if d.name == "__glibc")
        floors += [("glibc", version) for version in glibc if version]
    if highest := max(filter(None, floors), default=None):
        yield not_checked(
            f"The machine's libc is not known; the install needs {highest[0]} {dotted(highest[1])} or newer."
        )


def _gpu_use(subjects: Sequence[BuildOnMachine], found: Sequence[Finding], machine: Machine) -> GpuUse:
    on_gpu = [subject for subject in subjects if subject.built_for and subject.built_for.kind is not NeedKind.CPU]
    stoppers = GPU_CODES | LOADING_CODES
    if any(finding.code in stoppers and finding.blocks for finding in found):
        return "no"
    idle = {finding.package for finding in found if finding.code is Code.CPU_ONLY}
    working = [subject for subject in on_gpu if subject.package.name not in idle and subject.package.fits]
    if not working:
        is_incomplete = any(finding.code in (Code.UNREACHABLE, Code.UNREADABLE) for finding in found)
        return "unknown" if is_incomplete and not subjects else "no"
    return "yes" if any(_is_sure(subject) for subject in working) else "unknown"


def _is_sure(subject: BuildOnMachine) -> bool:
    built_for, machine = subject.built_for, subject.machine
    if built_for is None or built_for.source is Source.HINT or not subject.gpus:
        return False
    has_driver = built_for.kind is not NeedKind.CUDA or driver.is_driver_known(machine)
    return built_for.kind is NeedKind.METAL or (has_driver and any(gpu.arch for gpu in subject.gpus))


def _gpu_required(
    subjects: Sequence[BuildOnMachine], found: Sequence[Finding], machine: Machine, gpu_use: GpuUse
) -> Iterator[Finding]:
    cards = [gpu for gpu in machine.gpus or () if gpu.vendor in ("nvidia", "amd")]
    lacks_driver = any(gpu.vendor == "nvidia" for gpu in cards) and not driver.is_driver_known(machine)
    is_unknown = machine.gpus is None or lacks_driver or any(gpu.arch is None for gpu in cards)
    is_intel = any(subject.built_for and subject.built_for.kind is NeedKind.XPU for subject in subjects)
    if (is_unknown and gpu_use != "yes") or is_intel:
        message = "--require-gpu needs the architecture and driver of the GPU, as from --gpu sm_86 --driver 580."
        yield Finding(code=Code.NOT_CHECKED, message=message)
    elif not subjects:
        yield not_checked("Nothing in the install shows a sign of GPU code; --inspect full reads every binary.")
    elif gpu_use == "no" and all(finding.code is not Code.CPU_ONLY for finding in found):
        for subject in subjects:
            if subject.built_for and subject.built_for.kind is NeedKind.CPU:
                yield subject.finding(Code.CPU_ONLY, "This is a CPU build, and a GPU is required.", subject.built_for)
