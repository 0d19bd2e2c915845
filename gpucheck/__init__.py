"""Will a package install and run on that machine, GPU included?

>>> report = gpucheck.check("torch", gpu="V100", cuda="13.0")
>>> report.verdict, report.exit_code
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpucheck.version import __version__

if TYPE_CHECKING:
    from gpucheck.api import check, describe_machine, to_json
    from gpucheck.errors import InputError
    from gpucheck.model.finding import Finding, Verdict
    from gpucheck.model.machine import Machine
    from gpucheck.model.report import Fix, Report, Result

__all__ = [
    "Finding",
    "Fix",
    "InputError",
    "Machine",
    "Report",
    "Result",
    "Verdict",
    "__version__",
    "check",
    "describe_machine",
    "to_json",
]
_MODULES = {
    "Finding": "model.finding",
    "Fix": "model.report",
    "InputError": "errors",
    "Machine": "model.machine",
    "Report": "model.report",
    "Result": "model.report",
    "Verdict": "model.finding",
    "check": "api",
    "describe_machine": "api",
    "to_json": "api",
}


def __getattr__(name: str) -> Any:
    """A public name, imported on first use so that the command starts without it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'gpucheck' has no attribute {name!r}")
    return getattr(import_module(f"gpucheck.{_MODULES[name]}"), name)
