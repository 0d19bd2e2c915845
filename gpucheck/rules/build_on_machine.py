"""What a rule is asked about: one build of one package, within its install, on one machine."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpucheck.data import packages as tables
from gpucheck.model.finding import Code, Finding, Severity, error_if
from gpucheck.model.machine import Gpu, Machine, Vendor
from gpucheck.model.need import Need, NeedKind, Source, backend, of_kind
from gpucheck.model.package import Package

VENDORS: dict[NeedKind, Vendor] = {NeedKind.CUDA: "nvidia", NeedKind.ROCM: "amd", NeedKind.METAL: "apple"}
RUNTIME_NAMES = {NeedKind.CUDA: "CUDA", NeedKind.ROCM: "ROCm", NeedKind.XPU: "Intel XPU", NeedKind.METAL: "Metal"}


class BuildOnMachine(NamedTuple):
    """`needs` are those of one of the package's alternative builds."""

    package: Package
    needs: Sequence[Need]
    install: Mapping[str, Package]
    machine: Machine

    @property
    def built_for(self) -> Need | None:
        return backend(self.needs)

    @property
    def is_runtime(self) -> bool:
        return tables.is_runtime(self.package.name, self.package.ecosystem)

    @property
    def known(self) -> tables.Known:
        return tables.known(self.package.name, self.package.ecosystem) or tables.Known()

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        """The working GPUs of the build's vendor."""
        vendor = VENDORS.get(self.built_for.kind) if self.built_for else None
        return tuple(gpu for gpu in self.machine.gpus_of(vendor) if not gpu.problem) if vendor else ()

    def need(self, kind: NeedKind) -> Need | None:
        return next(iter(of_kind(self.needs, kind)), None)

    def finding(self, code: Code, message: str, *because: Need, firm: bool = True, cause: str = "") -> Finding:
        """An error if every need behind it is firm; else a warning."""
        if code in (Code.GPU_ARCH, Code.DRIVER_TOO_OLD) and not all(need.is_firm for need in because):
            message += " The evidence is too weak for an error."
        return Finding(
            code=code,
            severity=error_if(firm and all(need.is_firm for need in because)),
            package=self.package.name,
            message=message,
            evidence=tuple(dict.fromkeys(map(evidence_text, because))),
            cause=cause or code,
        )

    def note(self, message: str) -> Finding:
        return Finding(
            code=Code.NOT_CHECKED, severity=Severity.NOTE, package=self.package.name, message=message, cause=message
        )


def evidence_text(need: Need) -> str:
    qualifier = "a sample" if need.sampled else "a hint" if need.source is Source.HINT else ""
    qualifier = qualifier or ("unconfirmed" if not need.confirmed and need.source is Source.TABLE else "")
    return f"{need.evidence} ({qualifier})" if qualifier else need.evidence


def runtime_text(need: Need) -> str:
    return f"{RUNTIME_NAMES.get(need.kind, 'CPU')} {need.value}".strip()
