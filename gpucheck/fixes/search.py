"""Looks for what would work, the least disruptive first, within a bound on requests and bytes."""

import logging
from itertools import islice

from gpucheck.errors import GpucheckError
from gpucheck.evaluate import Evaluator
from gpucheck.fixes import conda_pins, missing_libraries, other_machine, siblings, vendor_index, versions
from gpucheck.fixes.case import Case
from gpucheck.model.finding import Verdict
from gpucheck.model.plan import (
    Plan,
)
from gpucheck.model.report import Fix, Result

MAX_FIXES = 3
MAX_REQUESTS = 500
MAX_BYTES = 128 * 10**6
log = logging.getLogger("gpucheck")
_KINDS = (
    versions.other_versions,
    siblings.sibling_builds,
    missing_libraries.add_suppliers,
    conda_pins.conda_pins,
    vendor_index.pytorch_build,
    other_machine.newer_driver,
    other_machine.other_python,
)


def fixes_for(evaluator: Evaluator, plan: Plan, result: Result, *, may_fetch: bool) -> tuple[Fix, ...]:
    case = Case(evaluator, plan, result)
    if not case.faults or result.verdict is Verdict.UNKNOWN:
        return ()
    found: list[Fix] = []
    with evaluator.context.client.limited(requests=MAX_REQUESTS if may_fetch else 0, size=MAX_BYTES):
        for kind in _KINDS:
            if len(found) < MAX_FIXES:
                try:
                    found += islice(kind(case), 1)
                except Exception as error:  # The verdict stands, whatever becomes of the advice.
                    log.info("A search for fixes stopped: %s", error, exc_info=not isinstance(error, GpucheckError))
    return tuple(found)
