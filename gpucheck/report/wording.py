"""The phrases that the text, Markdown and GitHub reports share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.location import Location
from gpucheck.model.machine import Machine
from gpucheck.model.package import Package
from gpucheck.model.report import Fix, Report, Result
from gpucheck.report import prominence
from gpucheck.text import counted, listed, size_text

VERDICT_MARKS = {Verdict.COMPATIBLE: "✓", Verdict.INCOMPATIBLE: "✗", Verdict.NEEDS_BUILD: "!", Verdict.UNKNOWN: "?"}
SEVERITY_MARKS = {Severity.ERROR: "✗", Severity.WARNING: "!", Severity.NOTE: "·"}
_NO_FIX = {
    "offline": ": this run is offline, so it had only the releases in the cache",
    "releases": " among the releases that it tried",
    "other": "",
}


def headline(result: Result) -> str:
    """The verdict, and whether it is a pass that runs on the CPU."""
    if result.passes and has_known_errors(result):
        return "no new errors"
    if leaves_gpu_unused(result):
        return f"{result.verdict}, but the GPU goes unused"
    return f"{result.verdict}, CPU only" if is_cpu_only(result) else str(result.verdict)


def mark(result: Result) -> str:
    return "!" if leaves_gpu_unused(result) else VERDICT_MARKS[result.verdict]


def is_cpu_only(result: Result) -> bool:
    """Whether it passes, and its main GPU package runs on the CPU, with no other that surely uses the GPU."""
    if not (result.passes and result.cpu_only) or result.gpu_use == "yes":
        return False
    idle = packages_on_cpu(result)
    return result.gpu_use == "no" or all(main.name in idle for main in prominence.gpu_packages(result)[:1])


def packages_on_cpu(result: Result) -> set[str]:
    return {name for one in result.findings if one.code is Code.CPU_ONLY for name in one.packages}


def leaves_gpu_unused(result: Result) -> bool:
    """Whether it runs on the CPU of a machine that has a GPU worth using."""
    has_gpu = bool(result.machine.cards or result.machine.gpus_of("apple"))
    return has_gpu and is_cpu_only(result) and not has_known_errors(result)


def has_known_errors(result: Result) -> bool:
    return any(one.new is False and one.severity is Severity.ERROR and not one.ignored for one in result.findings)


def overall(report: Report) -> str:
    """The verdict of several results."""
    is_excused = report.verdict is Verdict.COMPATIBLE and any(map(has_known_errors, report.results))
    return "no new errors" if is_excused else str(report.verdict)


def standing(finding: Finding) -> str:
    """`ignored`, `known` or `new`; empty for a finding that counts as usual."""
    if finding.ignored:
        return "ignored"
    if finding.new is None or finding.severity is Severity.NOTE:
        return ""
    return "new" if finding.new else "known"


def shown_place(location: Location | None) -> Location | None:
    """A pasted line is in no file."""
    return None if location and location.file.startswith("<command") else location


def extent(result: Result) -> str:
    """How large the install is: `12 packages, 3 already installed, 2.1 GB to download`."""
    packages = [package for package in result.packages if package.fits]
    if not packages:
        return ""
    parts = [counted(len(packages), "package")]
    if installed := sum(package.installed for package in packages):
        parts.append("installed" if installed == len(packages) else f"{installed} already installed")
    if download := _download_size(packages):
        parts.append(f"{download} to download")
    return ", ".join(parts)


def _download_size(packages: list[Package]) -> str | None:
    sizes = [p.artifact.size for p in packages if p.artifact and not p.installed and not p.artifact.is_local]
    if not any(sizes):
        return None
    total = size_text(sum(filter(None, sizes)))
    return total if all(sizes) else f"at least {total}"


def gpus_text(machine: Machine) -> str:
    """The GPUs, with equal ones counted."""
    if not machine.gpus:
        return "GPU unknown" if machine.gpus is None else "no GPU"
    labels = Counter(gpu.label + (", driver not working" if gpu.problem else "") for gpu in machine.gpus)
    return ", ".join(f"{count}× {label}" if count > 1 else label for label, count in labels.items())


def driver_text(machine: Machine) -> str:
    """`driver 580.65, CUDA 13.0`, as far as they are known."""
    if machine.cuda_of_driver:
        lifted = f"CUDA {machine.cuda_of_driver}, {machine.cuda} with cuda-compat"
        return _joined(machine.driver and f"driver {machine.driver}", lifted)
    return _joined(machine.driver and f"driver {machine.driver}", machine.cuda and f"CUDA {machine.cuda}")


def machine_text(result: Result) -> str:
    """The whole machine on one line."""
    return f"{system_text(result)} · {gpu_text(result.machine)}"


def system_text(result: Result) -> str:
    """The Python and the platform."""
    machine, python = result.machine, result.install.get("python")
    is_brought = python is not None and python.ecosystem == "conda" and not python.installed
    label = f"{machine.python.label} (comes with the install)" if is_brought else machine.python.label
    platform = marked(machine.platform.label, machine, "platform", "os", "cpu")
    in_image = f" in {machine.image}" if machine.image else ""
    return f"{marked(label, machine, 'python')} · {platform}{in_image}"


def gpu_text(machine: Machine) -> str:
    """The GPUs with their driver."""
    return _joined(gpus_text(machine), driver_text(machine), machine.rocm and f"ROCm {machine.rocm}")


def platform_text(result: Result) -> str:
    """What `--supports` holds fixed: the machine without its GPU, and the cell of a matrix."""
    machine, cell = result.machine, " ".join(f"{key}={value}" for key, value in result.cell.items())
    name = " ".join(filter(None, (machine.name, cell)))
    text = " · ".join(filter(None, (system_text(result), machine.rocm and f"ROCm {machine.rocm}")))
    return f"{name}: {text}" if name else text


def marked(text: str, machine: Machine, *parts: str) -> str:
    """The text, with "(assumed)" after it if nothing told these parts of the machine."""
    if guessed := [part for part in parts if part in machine.assumed]:
        return f"{text} (CPU assumed)" if guessed == ["cpu"] else f"{text} (assumed)"
    return text


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def name_of(result: Result) -> str:
    cell = " ".join(f"{key}={value}" for key, value in result.cell.items())
    return " ".join(filter(None, (result.machine.name, cell))) or "machine"


def label_of(finding: Finding, result: Result) -> str:
    """The finding's package, with its version."""
    package = result.install.get(finding.package or "")
    return package.label if package else finding.package or ""


def via_text(finding: Finding, result: Result) -> str:
    """`via app → vllm`, for a package that the user did not ask for."""
    between = prominence.via(finding.chain, result)
    return f"via {' → '.join(between)}" if between else ""


def subject_of(finding: Finding, result: Result) -> str:
    """What a finding is about: `torch 2.14.1 (via app → vllm)`."""
    label, via = label_of(finding, result), via_text(finding, result)
    return f"{label} ({via})" if via else label


def detail(finding: Finding) -> str:
    """A finding's message and evidence."""
    parts = [finding.message]
    if finding.evidence:
        parts.append(f"Evidence: {listed(finding.evidence, 2)}.")
    if finding.also:
        parts.append(same_goes_for(finding.also))
    return " ".join(parts)


def same_goes_for(names: Sequence[str]) -> str:
    if len(names) > 3:
        return f"The same goes for {names[0]} and {counted(len(names) - 1, 'other package')}."
    return f"The same goes for {listed(names)}."


def fix_label(fix: Fix) -> str:
    if fix.checked:
        return "Fix, checked"
    return "Fix, not checked" if fix.command or fix.edits else "Fix"


def best_fixes(fixes: Sequence[Fix]) -> list[Fix]:
    """The best fix. Where that was not checked, the best that was follows it."""
    checked = [fix for fix in fixes if fix.checked]
    return list(dict.fromkeys([*fixes[:1], *checked[:1]]))


def fix_commands(fix: Fix) -> list[tuple[str, str]]:
    """A fix's commands, each after what it is for. One that was checked needs no second check."""
    changes_machine = fix.kind in ("driver", "system", "environment")
    commands = {
        "To apply it": fix.command if changes_machine else None,
        "To install": None if changes_machine else fix.command,
        check_purpose(fix): None if fix.checked else fix.check_command,
    }
    return [(purpose, command) for purpose, command in commands.items() if command]


def check_purpose(fix: Fix) -> str:
    """The user's own command checks a change to the system or to a variable, once that is made."""
    is_own_command = fix.kind in ("system", "environment") and not fix.options
    return "To check it afterwards" if is_own_command else "To check it, without installing"


def no_fix(*results: Result) -> str:
    """Says that a search has found nothing, and of several machines, for which. Empty if there is nothing to say."""
    unmended = [result for result in results if result.no_fix]
    if not unmended:
        return ""
    machines = f" for {listed(map(name_of, unmended), 3)}" if len(results) > 1 else ""
    return f"The search for a fix found none{machines}{_NO_FIX[unmended[0].no_fix]}."


def fleet_fixes(report: Report) -> list[Fix]:
    """The fixes for several machines, each saying which of them it is for."""
    served = [(fix, "every machine") for fix in report.fixes]
    served += ((group.fix, listed(group.machines, 3)) for group in report.fix_groups)
    return [replace(fix, summary=f"For {machines}. {fix.summary}") for fix, machines in served]


def reason(result: Result) -> str:
    """The codes and packages behind a verdict, for a machine's row in a fleet's table."""
    deciding = [finding for finding in result.findings if finding.needs_attention and finding.verdict is result.verdict]
    reasons = [f"{finding.code} ({finding.package})" if finding.package else finding.code for finding in deciding]
    if not reasons and has_known_errors(result):
        known = (one for one in result.findings if one.new is False and one.severity is Severity.ERROR)
        return f"known: {', '.join(dict.fromkeys(finding.code for finding in known))}"
    if result.gpu_use == "unknown" and result.verdict is not Verdict.INCOMPATIBLE:
        reasons.append(left_open(result))
    return ", ".join(dict.fromkeys(reasons))


def left_open(result: Result) -> str:
    """What keeps a result from saying that the GPU is used."""
    return "driver not checked" if lacks_driver_alone(result) else "GPU not checked"


def lacks_driver_alone(result: Result) -> bool:
    cards = result.machine.gpus_of("nvidia")
    return bool(cards) and all(gpu.arch for gpu in cards) and not result.machine.is_driver_known
