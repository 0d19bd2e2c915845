"""The user's say in what fails: `--strict`, `--require-gpu` and `--ignore`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.package import Package, reachable
from gpucheck.model.request import Request
from gpucheck.text import clip


class Gate(NamedTuple):
    """Applied to each finding after the rules."""

    strict: bool = False
    require_gpu: bool = False
    ignored: frozenset[tuple[Code, str | None]] = frozenset()

    @classmethod
    def of(cls, request: Request) -> "Gate":
        rules = (rule.strip() for text in request.ignore for rule in text.split(","))
        return cls(strict=request.strict, require_gpu=request.require_gpu, ignored=frozenset(map(_ignore_rule, rules)))

    def applied_to(self, finding: Finding, install: Mapping[str, Package]) -> Finding:
        is_left_out = isinstance(finding.cause, Cause) and finding.cause.topic is Topic.GPU_LEFT_OUT
        is_raised = self.strict or (self.require_gpu and (finding.code is Code.CPU_ONLY or is_left_out))
        if is_raised and finding.severity is Severity.WARNING:
            finding = replace(finding, severity=Severity.ERROR)
        if not self.ignored:
            return finding
        names = (None, *map(canonicalize_name, finding.chain))
        # The chain is the shortest way to the package; any other way to it counts too.
        is_ignored = any(
            code is finding.code and (name in names or finding.package in reachable(name or "", install))
            for code, name in self.ignored
        )
        return replace(finding, ignored=True) if is_ignored else finding


def _ignore_rule(text: str) -> tuple[Code, str | None]:
    code, colon, package = text.lower().partition(":")
    if code not in list(Code):
        raise InputError(f"--ignore {clip(text, 60)}: no such finding code; the codes are {', '.join(Code)}")
    if code == Code.UNREACHABLE:
        raise InputError("--ignore unreachable: an outage cannot be ignored, since it leaves nothing checked")
    if colon and not package.strip():
        raise InputError(f"--ignore {text}: a package name has to follow the colon")
    return Code(code), canonicalize_name(package.strip()) or None
