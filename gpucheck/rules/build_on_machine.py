"""What a rule is asked about: one build of one package, within its install, on one machine."""

from collections.abc import Hashable, Mapping, Sequence

from gpucheck.data import packages as tables
from gpucheck.model.cause import Cause
from gpucheck.model.finding import Code, Finding, Severity, error_if
from gpucheck.model.loading import Holder
from gpucheck.model.machine import Gpu, Machine
from gpucheck.model.need import Backend, Need, OneKind, Runtime, Use, backend, best_of_kind, gpu_backends
from gpucheck.model.package import Package, reachable


class BuildOnMachine:
    """A package on a machine. Where the package holds alternative builds, `needs` are those of one."""

    def __init__(
        self, package: Package, needs: Sequence[Need], install: Mapping[str, Package], machine: Machine
    ) -> None:
        self.package = package
        self.needs = needs
        self.install = install
        self.machine = machine
        # Every rule asks for these two, in every cell of a matrix.
        self.built_for: Backend | None = backend(needs)
        vendor = self.built_for.runtime.vendor if self.built_for else None
        self.gpus: tuple[Gpu, ...] = machine.working_gpus_of(vendor) if vendor else ()  # those of the build's vendor

    @property
    def is_runtime(self) -> bool:
        return self.package.is_runtime

    @property
    def is_on_the_side(self) -> bool:
        """Whether it is pulled in by packages that may run without its GPU code."""
        if not (self.package.required_by and tables.in_group(self.package.name, "on_the_side")):
            return False
        # NVIDIA's own packages call it. One that is itself pulled in, as by vLLM, may never be used.
        wanted = (one for one in self.install.values() if one.name.startswith("nvidia-") and not one.required_by)
        return not any(self.package.name in reachable(one.name, self.install) for one in wanted)

    @property
    def is_left_over(self) -> bool:
        """Whether it is an installed runtime wheel that nothing uses, as after torch has moved to another CUDA."""
        package, built_for = self.package, self.built_for
        if not (package.installed and package.is_runtime and built_for and built_for.cuda) or package.requested:
            return False
        users = [one for one in self.install.values() if not one.is_runtime and backend(one.needs)]
        majors = {need.cuda.major for one in users for need in gpu_backends(one.needs)}
        is_pulled_in = any(package.name in reachable(one.name, self.install) for one in users)
        return bool(majors) and majors.isdisjoint({built_for.cuda.major, None}) and not is_pulled_in

    @property
    def known(self) -> tables.Known:
        return self.package.known or tables.Known()

    def need(self, kind: type[OneKind]) -> OneKind | None:
        return best_of_kind(self.needs, kind)

    @property
    def alternative(self) -> str | None:
        return next((need.alternative for need in self.needs if need.alternative), None)

    @property
    def uses_optional_parts(self) -> bool:
        """A part for a GPU is not loaded where there is none; a dependency's optional parts are its own affair."""
        if self.built_for is None or self.built_for.runtime is Runtime.CPU:
            return self.package.requested
        return self.machine.gpus is None or bool(self.gpus)

    def owner_of(self, holder: Holder) -> str:
        """The package that installs a library file, as a sentence names it."""
        package = self.install.get(holder.package or "")
        return package.label if package else "the system"

    def uses(self, need: Need) -> bool:
        return need.use is Use.ALWAYS or self.uses_optional_parts

    def finding(self, code: Code, cause: Hashable, message: str, *because: Need, certain: bool = True) -> Finding:
        """An error if it and every need behind it are certain; else a warning."""
        is_well_founded = all(need.is_certain for need in because)
        if code in (Code.GPU_ARCH, Code.DRIVER_TOO_OLD) and not is_well_founded:
            message += " This is not confirmed, so it is no error."
        if code in (Code.GPU_ARCH, Code.DRIVER_TOO_OLD) and certain and self.is_left_over:
            message, certain = f"{message} No installed GPU package uses it, so it may be left over.", False
        return Finding(
            code=code,
            severity=error_if(certain and is_well_founded),
            package=self.package.name,
            message=message,
            evidence=tuple(dict.fromkeys(need.qualified_evidence for need in because)),
            cause=cause,
        )

    def note(self, cause: Cause, message: str) -> Finding:
        return note(cause, message, self.package.name)


def note(cause: Cause, message: str, package: str | None = None) -> Finding:
    """A finding that says what was not checked."""
    return Finding(code=Code.NOT_CHECKED, severity=Severity.NOTE, package=package, message=message, cause=cause)


def would_fail(package: Package) -> str:
    """The start of a sentence that goes on to say how."""
    return "It would fail" if package.installed else "It would install, then fail"
