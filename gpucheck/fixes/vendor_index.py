"""Points to the build of torch on PyTorch's own index that suits the machine. That index is never contacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from gpucheck.data.packages import pytorch_index
from gpucheck.evidence.needs import needs_of
from gpucheck.fixes.case import Case, changed, name_of
from gpucheck.model.finding import GPU_CODES, Code, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import Need, NeedKind, backend, of_kind
from gpucheck.model.package import Package
from gpucheck.model.report import Fix
from gpucheck.model.requirements import UserRequirement
from gpucheck.rules.mixing import agree, gpu_builds
from gpucheck.rules.run import best_build
from gpucheck.text import dotted, numbers


def pytorch_build(case: Case) -> Iterator[Fix]:
    torch, machine = case.install.get("torch"), case.machine
    faults = case.having(*GPU_CODES - {Code.DRIVER_BROKEN}, Code.CPU_ONLY)
    if (
        torch is None
        or not any("torch" in (f.package, *f.also) for f in faults)
        or machine.platform.os not in ("linux", "windows")
    ):
        return
    # A lock file's or an environment's fix covers only what is at fault, so there this one can stand alone.
    if not case.is_partial and any(f.blocks and "torch" not in (f.package, *f.also) for f in case.faults):
        return
    release = dotted(numbers(torch.version)[:2])
    minor, build = _choice(case, release)
    if minor is None or torch.version.endswith(f"+{build}"):
        return
    family = pytorch_index()["packages"]

    def moved(entry: UserRequirement) -> UserRequirement:
        name = name_of(entry)
        if name not in family or name not in case.install:
            return entry
        if minor == release:
            return changed(entry, specifier=f"=={case.install[name].version.partition('+')[0]}+{build}")
        return changed(entry, specifier=f"=={minor}.*" if name == "torch" else "")

    entries = [e for e in case.entries if not name_of(e).startswith(("nvidia-", "cuda-"))]
    entries = [entry for entry in entries if name_of(entry) in family or not case.is_partial]
    entries += [] if "torch" in map(name_of, entries) else [UserRequirement(Requirement("torch"))]
    # That index lacks most other packages; beside the usual one, a local version outranks the bare release.
    option = "--index-url" if all(name_of(entry) in family for entry in entries) else "--extra-index-url"
    what = "the CPU build, which is far smaller," if build == "cpu" else f"the {build} build of torch {minor}"
    index = (option, f"{pytorch_index()['url']}/{build}")
    yield case.pip_fix(
        "index", f"Take {what} from PyTorch's index.", list(map(moved, entries)), checked=False, index=index
    )


def _choice(case: Case, release: str) -> tuple[str, str] | tuple[None, None]:
    """The release of torch and its build: this release, else the nearest older one, else the nearest newer."""
    machine, facts = case.machine, pytorch_index()
    # Extensions that do not come from that index stay as they are, so torch has to suit them.
    others = (p for p in case.result.packages if p.depends_on("torch") and p.name not in facts["packages"])
    bound = [own[0] for own in map(gpu_builds, others) if len(own) == 1 and own[0].is_firm and not case.is_partial]
    older = [minor for minor in facts["builds"] if numbers(minor) <= numbers(release)]
    for minor in [*older, *(minor for minor in reversed(facts["builds"]) if minor not in older)]:
        for build in facts["builds"][minor]:
            if _suits(minor, build, machine, bound):
                return minor, build
    has_card = any(gpu.vendor in ("nvidia", "amd") and not gpu.integrated for gpu in machine.gpus or ())
    return (None, None) if has_card or bound or case.evaluator.request.require_gpu else (release, "cpu")


def _suits(minor: str, build: str, machine: Machine, extensions: Sequence[Need]) -> bool:
    package = Package(name="torch", version=f"{minor}.0+{build}")
    needs = needs_of(package, machine.platform, {})
    built_for = backend(needs)
    if built_for is None or machine.gpus is None or not all(agree(built_for, other) for other in extensions):
        return False
    if built_for.kind is NeedKind.ROCM and (machine.platform.os, machine.platform.arch) != ("linux", "x86_64"):
        return False
    # An unconfirmed list of targets is good enough for advice that is marked unchecked.
    findings = best_build(replace(package, needs=tuple(map(_without_ptx, needs))), {}, machine)[1]
    return bool(of_kind(needs, NeedKind.GPU_CODE)) and all(finding.severity is Severity.NOTE for finding in findings)


def _without_ptx(need: Need) -> Need:
    """Compiling all of torch at its first use is nothing to recommend."""
    groups = (group._replace(targets=tuple(t for t in group.targets if not t.is_ptx)) for group in need.code)
    return replace(need, code=tuple(groups))
