"""The fix that adds the wheels or extras that hold a missing library."""

from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement

from gpucheck.fixes.case import Case, changed
from gpucheck.fixes.commands import pip_fix
from gpucheck.model.cause import MissingLibraries
from gpucheck.model.finding import Code
from gpucheck.model.report import Fix
from gpucheck.model.requirements import UserRequirement
from gpucheck.rules import loading
from gpucheck.rules.run import best_build
from gpucheck.text import listed


def add_suppliers(case: Case) -> Iterator[Fix]:
    suppliers = list(dict.fromkeys(_suppliers(case)))
    if not suppliers or case.request.no_deps:
        return
    requirements = list(case.requirements)
    for supplier in suppliers:
        requirements = _with(Requirement(supplier), requirements)
    trial = case.trial(requirements)
    # What is left may be optional parts, which an extra does not claim to serve.
    lacks_more = any(isinstance(f.cause, MissingLibraries) and f.cause.required for f in trial.findings)
    if trial.passes and not lacks_more:
        summary = f"Add {listed(suppliers)}, for the missing libraries."
        if any(supplier.startswith(("nvidia-", "cutensor")) for supplier in suppliers):
            summary += " Unless the package looks in such wheels, put their lib folders on the loader path."
        yield pip_fix(case, "extra", summary, requirements, checked=True)


def _suppliers(case: Case) -> Iterator[str]:
    for package in case.packages_of(case.having(Code.MISSING_LIBRARY)):
        build, _ = best_build(package, case.install, case.machine)
        yield from loading.suppliers(build)


def _with(supplier: Requirement, requirements: Sequence[UserRequirement]) -> list[UserRequirement]:
    """An extra goes on the user's own requirement for that package."""
    own = next((one for one in requirements if one.name == supplier.name), None)
    if own is None:
        return [*requirements, UserRequirement(supplier)]
    extended = changed(own, extras=own.requirement.extras | supplier.extras)
    extended.requirement.url = own.requirement.url
    return [extended if one is own else one for one in requirements]
