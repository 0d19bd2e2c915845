"""Runs every rule over an install."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from gpucheck.model.facts import Facts
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.need import Backend, Runtime, backend, builds
from gpucheck.model.package import Package, by_name
from gpucheck.model.problems.base import Problem
from gpucheck.model.report import Result
from gpucheck.rules import (
    bystanders,
    companions,
    doubts,
    driver,
    gpu_use,
    kernel_fit,
    libc,
    loading,
    mixing,
    presence,
    rocm,
    root_causes,
    torch_extensions,
)
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.rules.gate import Gate

Rule = Callable[[BuildOnMachine], Iterable[Finding]]
# What another package can change. These are also asked of an installed package that the install may break.
ENVIRONMENT_RULES: tuple[Rule, ...] = (loading.check, companions.check_numpy, companions.check)
RULES: tuple[Rule, ...] = (
    presence.check,
    driver.check,
    rocm.check,
    kernel_fit.check,
    loading.damaged_libraries,
    libc.check,
    *ENVIRONMENT_RULES,
)


def judge(facts: Facts, machine: Machine, gate: Gate) -> Result:
    environment = by_name((*facts.bystanders, *facts.packages))
    judged = [best_build(p, environment, machine) for p in facts.packages if p.needs or p.contents]
    found = [finding for one in facts.problems for finding in explained([one], facts.met_on.get(one, machine))]
    found += (finding for _, findings in judged for finding in findings)
    found += _across_packages(facts.packages, environment, machine)
    found += bystanders.newly_broken(facts, environment, partial(_of_bystander, machine=machine))
    found += libc.unknown_libc(facts.packages, machine)
    found = libc.beside_assumed_image(found, machine) if machine.image else found
    with_backend = [build for build, _ in judged if build.built_for and not build.is_runtime]
    use = gpu_use.gpu_use(with_backend, found)
    if gate.require_gpu:
        found += list(gpu_use.when_required(with_backend, found, machine, use))
    packages = _reported_packages(facts, found)
    install = by_name(packages)
    gated = [gate.applied_to(finding, install) for finding in root_causes.located(found, install)]
    gated = doubts.beside_faults(gated, facts.problems, install)
    findings = tuple(map(_held_once, _folded(gated, install)))
    return Result(machine=machine, packages=packages, findings=findings, gpu_use=use)


@lru_cache(maxsize=4096)
def _held_once(finding: Finding) -> Finding:
    """Return the first copy of a finding. Most come up on many machines of a fleet, and in many trials of a fix."""
    return finding


def _reported_packages(facts: Facts, findings: Sequence[Finding]) -> tuple[Package, ...]:
    """The packages of the install, and those bystanders that are at fault or left over."""
    at_fault = {finding.package for finding in findings}
    shown = (replace(p, chain=(p.name,)) for p in facts.bystanders if p.name in at_fault or p.is_left_over)
    added = [replace(p, needs=()) if p.is_left_over else p for p in shown]
    return (*facts.packages, *added) if added else facts.packages  # Without a copy, machines share them.


def _folded(findings: list[Finding], install: Mapping[str, Package]) -> tuple[Finding, ...]:
    if not any(package.origin for package in install.values()):
        return root_causes.folded(findings, install)
    from gpucheck.rules import history  # Most runs are about one command.

    folded = root_causes.folded(history.beside_unfollowed(findings, install), install)
    return history.with_replacements(folded, install)


def explained(problems: Sequence[Problem], machine: Machine) -> list[Finding]:
    if not problems:
        return []
    from gpucheck.rules.problems import explain  # Most runs that pass have nothing to word.

    return [finding for problem in problems for finding in explain(problem, machine)]


def best_build(
    package: Package, install: Mapping[str, Package], machine: Machine
) -> tuple[BuildOnMachine, list[Finding]]:
    """The build of a package that fares best, with its findings. Of a wheel's alternatives, one has to work."""
    candidates = [BuildOnMachine(package, needs, install, machine) for needs in builds(package.needs)]
    if len(candidates) > 1:
        candidates = _for_its_torch(_for_the_gpu(candidates, machine), package, install)
    judged = [(build, _findings(build)) for build in candidates]
    return min(judged, key=lambda pair: [sum(f.severity is severity for f in pair[1]) for severity in Severity])


def _for_the_gpu(candidates: list[BuildOnMachine], machine: Machine) -> list[BuildOnMachine]:
    vendors = {gpu.vendor for gpu in machine.gpus or ()}
    for_vendor = [build for build in candidates if build.built_for and build.built_for.runtime.vendor in vendors]
    checkable = [build for build in candidates if build.built_for and build.built_for.runtime is not Runtime.XPU]
    return for_vendor or checkable or candidates


def _for_its_torch(
    candidates: list[BuildOnMachine], package: Package, install: Mapping[str, Package]
) -> list[BuildOnMachine]:
    """An extension of torch loads the alternative for torch's own runtime."""

    def major(need: Backend | None) -> tuple[Runtime, int | None] | None:
        return (need.runtime, need.version.major) if need else None

    torch = backend(install["torch"].needs) if package.depends_on("torch") and "torch" in install else None
    return [build for build in candidates if torch and major(build.built_for) == major(torch)] or candidates


def _findings(build: BuildOnMachine) -> list[Finding]:
    found = [finding for rule in RULES for finding in rule(build)]
    if any(finding.code is Code.DRIVER_TOO_OLD for finding in found):
        return [finding for finding in found if finding.code is not Code.PTX_TOO_NEW]
    return found


def _across_packages(
    packages: Sequence[Package], environment: Mapping[str, Package], machine: Machine
) -> list[Finding]:
    install = by_name(packages)
    clashes = list(mixing.same_files(install, environment))
    clashes += (finding for p in packages for finding in torch_extensions.check(p, environment, machine.platform))
    found = [*clashes, *mixing.cpu_beside_gpu_build(install, environment, machine)]
    if all(finding.code is not Code.MIXED_CUDA for finding in clashes):
        found += mixing.several_majors(install)
    return found


def _of_bystander(package: Package, environment: Mapping[str, Package], machine: Machine) -> list[Finding]:
    build, _ = best_build(package, environment, machine)
    found = [finding for rule in ENVIRONMENT_RULES for finding in rule(build)]
    return [*found, *torch_extensions.check(package, environment, machine.platform)]
