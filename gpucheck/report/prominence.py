"""The order in which a report tells things: the gravest first, then what is nearest to the user."""

from collections.abc import Iterable
from dataclasses import replace

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Verdict
from gpucheck.model.need import backend
from gpucheck.model.package import Package
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.binaries import BinariesOffline, InspectionOff
from gpucheck.model.report import Result

_MAIN_FRAMEWORKS = ("torch", "pytorch")
_VERDICTS = list(Verdict)


def findings(result: Result) -> list[Finding]:
    """The result's findings in the order to tell them, each under its most prominent package."""
    named = (_under_most_prominent(finding, result) for finding in result.findings)
    return _with_gpu_before_driver(sorted(named, key=lambda finding: _finding_rank(finding, result)))


def gpu_packages(result: Result) -> list[Package]:
    """The packages that are built for a GPU, or have other builds that are."""
    found = (package for package in result.packages if backend(package.needs) and not package.is_runtime)
    return sorted(found, key=lambda package: (*_package_rank(package.name, result), len(package.chain), package.name))


def is_prominent(name: str, result: Result) -> bool:
    """Whether it is the main framework, or the user or the user's project asks for it."""
    package = result.install.get(name)
    return package is None or package.requested or name in _MAIN_FRAMEWORKS or not via(package.chain, result)


def via(chain: tuple[str, ...], result: Result) -> tuple[str, ...]:
    """The packages between what the user wrote and the end of a chain."""
    if len(chain) < 2:
        return ()
    first, last = result.install.get(chain[0]), result.install.get(chain[-1])
    # In an environment or a lock with no root, a chain starts at any package that nothing else requires.
    if first and last and last.name in _MAIN_FRAMEWORKS and (first.installed or not first.requested):
        return ()
    return chain[1:-1] if first and first.is_project else chain[:-1]


def _package_rank(name: str, result: Result) -> tuple[bool, bool, bool]:
    package = result.install.get(name)
    is_incidental = package is not None and (package.is_runtime or package.is_project)
    return is_incidental, not is_prominent(name, result), name not in _MAIN_FRAMEWORKS


def _finding_rank(finding: Finding, result: Result) -> tuple[int, ...]:
    gravity = finding.is_excused, -_VERDICTS.index(finding.verdict), finding.severity.rank
    # Where the installer stops, the user meets that first.
    if finding.blocks and (finding.package is None or isinstance(finding.cause, Failure)):
        return gravity
    return *gravity, *(_package_rank(finding.package, result) if finding.package else (False, False, True))


def _with_gpu_before_driver(ranked: list[Finding]) -> list[Finding]:
    """No newer driver helps a build that has no code for the GPU, so the driver is not the first thing to hear of."""
    codes = [finding.code for finding in ranked if finding.verdict is Verdict.INCOMPATIBLE]  # These come first.
    if Code.GPU_ARCH in codes and Code.DRIVER_TOO_OLD in codes:
        arch, driver = codes.index(Code.GPU_ARCH), codes.index(Code.DRIVER_TOO_OLD)
        ranked.insert(min(arch, driver), ranked.pop(arch))
    return ranked


def _under_most_prominent(finding: Finding, result: Result) -> Finding:
    if not (finding.package and finding.also):
        return finding
    first, *others = _by_rank(finding.packages, result)
    package = result.install.get(first)
    if first == finding.package or package is None or not _holds_for_each(finding):
        return replace(finding, also=tuple(_by_rank(finding.also, result)))
    return replace(
        finding, package=first, also=tuple(others), chain=package.chain, location=package.location, evidence=()
    )


def _by_rank(names: Iterable[str], result: Result) -> list[str]:
    return sorted(names, key=lambda name: _package_rank(name, result))


def _holds_for_each(finding: Finding) -> bool:
    """Whether the message says nothing that is true of its own package alone."""
    return finding.cause == Cause(Topic.UNUSED_GPU) or isinstance(finding.cause, BinariesOffline | InspectionOff)
