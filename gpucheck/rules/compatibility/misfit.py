"""Words the faults of a file that does not fit, and the state of one that would be built from source."""

from collections.abc import Iterable, Iterator, Sequence

from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.rules.compatibility import wheel
from gpucheck.rules.compatibility.wheel import Fault
from gpucheck.text import listed, numbers

_LEGACY = {
    Kind.EGG: "It is an egg, which pip cannot install, and easy_install is gone.",
    Kind.DUMB: "It is a bdist_dumb archive: a copy of installed files, and no sdist. pip cannot install it.",
    Kind.VARIANT: "It is a wheel variant, which pip does not choose.",
}


def findings(
    nearest: Artifact, faults: Iterable[Fault], siblings: Sequence[Artifact], machine: Machine
) -> Iterator[Finding]:
    """`siblings` are the files of the same release, which show what else there is."""
    for fault in faults:
        needs = fault.needs
        if fault.code is Code.LEGACY_FORMAT:
            message = _LEGACY.get(
                nearest.name.kind, f"Its format, {nearest.name.kind}, is one that pip cannot install."
            )
        else:
            # Files that fail in this way alone show every value that would do.
            others = (wheel.faults(sibling, machine) for sibling in siblings)
            alike = [found[0].needs for found in others if len(found) == 1 and found[0].code is fault.code]
            if fault.code is Code.PYTHON_VERSION and len(alike) > 1:
                versions = sorted({text.removeprefix("Python ") for text in alike}, key=numbers)
                needs = f"Python {listed(versions, limit=8, last='or')}"
            elif fault.code in (Code.OS, Code.CPU_ARCH):
                needs = listed([needs, *alike], last="or")
            message = f"It is built for {needs}, and the machine has {fault.has}."
        yield Finding(code=fault.code, package=nearest.name.project, message=message, evidence=(nearest.name.text,))


def chosen_file(artifact: Artifact) -> Iterator[Finding]:
    """What is amiss with a file that the installer does take."""

    def warning(code: Code, message: str) -> Finding:
        name = artifact.name
        return Finding(
            code=code, severity=Severity.WARNING, package=name.project, message=message, evidence=(name.text,)
        )

    if artifact.name.kind is Kind.EGG:
        yield warning(Code.LEGACY_FORMAT, "It is an egg: pip cannot install it, but easy_install on this Python can.")
    if artifact.yanked is not None:
        yield warning(Code.YANKED, f"This release is yanked{f': {artifact.yanked[:200]}' if artifact.yanked else ''}.")
