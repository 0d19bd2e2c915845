"""The fixes that keep the package at fault, and take the NumPy, torch or other companion that it works with."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from gpucheck.binary import known_torch
from gpucheck.data.packages import pytorch_index
from gpucheck.fixes import versions
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Proposal, VendorIndex, changed, edits_between
from gpucheck.fixes.refusals import Refusals
from gpucheck.model.companion_needs import Companion, NumpyAbi, TorchRelease
from gpucheck.model.finding import Code
from gpucheck.model.need import of_kind
from gpucheck.model.package import Package
from gpucheck.model.requirements import UserRequirement
from gpucheck.model.symbols import Symbol, is_torch_symbol, undefined_among
from gpucheck.text import listed
from gpucheck.values import Release

_MAX_TORCHS = 3  # series that are tried, of those that have an extension's symbols


def limit_companions(case: Case) -> Iterator[Proposal]:
    limits: dict[str, str] = {}
    at_fault = case.packages_of(case.having(Code.NUMPY_ABI, Code.CONFLICT, Code.UNDEFINED_SYMBOL))
    served = []
    for package in at_fault:
        for name, specifier in _limits(package, case):
            limits[name] = ",".join(sorted({specifier, limits.get(name, specifier)}))
            served.append(package.label)
    if not limits or any(case.install[name].ecosystem != "pypi" for name in limits):
        return
    summary = f"Take {listed(name + limits[name] for name in limits)}, which {listed(served, 3)} "
    summary += "works with." if len(set(served)) == 1 else "work with."
    if proposal := case.propose("version", summary, with_versions(case, limits)):
        yield proposal


def torch_for_extensions(case: Case) -> Iterator[Proposal]:
    """An extension that names no torch still shows, by its symbols, which releases it loads with."""
    extensions = [one for one in case.packages_of(case.having(Code.TORCH_ABI)) if one.name != "torch"]
    torch = case.install.get("torch")
    if not extensions or torch is None or torch.ecosystem != "pypi":
        return
    for series in _fitting_series(extensions, case)[:_MAX_TORCHS]:
        kept = {package.name: f"=={package.version}" for package in extensions if not package.installed}
        for requirements in (with_versions(case, kept | {"torch": ""}), _all_loosened(case, kept)):
            if proposal := versions.newest_that_passes(case, requirements, Refusals(case, torch=series)):
                labels = listed(package.label for package in extensions)
                if all(proposal.versions.get(one.name, one.version) == one.version for one in extensions):
                    yield proposal._replace(
                        summary=f"Take torch {proposal.versions['torch']}, which {labels} loads with."
                    )
                    return


def extensions_from_torchs_index(case: Case) -> Iterator[Proposal]:
    """A torch from PyTorch's index, such as its CPU build, needs the torchvision from there too."""
    torch, index = case.install.get("torch"), pytorch_index()
    label = torch.local_label if torch else ""
    if not torch or label not in ("cpu", *index["builds"].get(str(torch.release.series), ())):
        return
    faults = case.having(Code.MIXED_CUDA, Code.MISSING_LIBRARY)
    extensions = [p for p in case.packages_of(faults) if p.name in index["packages"] and not p.local_label]
    if not extensions or len(faults) < len(case.faults):
        return
    pins = {package.name: f"=={package.version}+{label}" for package in extensions}
    edits = edits_between(case.requirements, with_versions(case, pins), ())
    vendor = VendorIndex(label, tuple(pins), torch.release.series)
    summary = f"Take the {label} build of {listed(pins)} from PyTorch's index, to go with torch {torch.version}."
    yield Proposal("index", summary, Change(edits, vendor_index=vendor), "gpucheck has not read that index.")


def _limits(package: Package, case: Case) -> Iterator[tuple[str, str]]:
    for numpy in of_kind(package.needs, NumpyAbi):
        if "numpy" in case.install and not numpy.accepts(case.install["numpy"].release):
            yield "numpy", f"<{numpy.major + 1}"
    for need in of_kind(package.needs, Companion):
        if need.name in case.install and not need.accepts(case.install[need.name].version):
            yield need.name, str(need.releases)


def with_versions(case: Case, specifiers: dict[str, str]) -> list[UserRequirement]:
    """Return the user's requirements with these specifiers, in place of their own or beside them."""
    own = [
        changed(one, specifier=specifiers[one.name]) if one.name in specifiers and _may_change(one) else one
        for one in case.requirements
    ]
    named = {one.name for one in own if not one.of_folder}
    return [*own, *(UserRequirement(Requirement(name + specifiers[name])) for name in specifiers if name not in named)]


def _may_change(requirement: UserRequirement) -> bool:
    return not (requirement.of_folder or requirement.requirement.url)


def _all_loosened(case: Case, kept: dict[str, str]) -> list[UserRequirement]:
    """Without the pins on what goes with torch, such as torchvision."""
    with_torch = [name for name, package in case.install.items() if package.depends_on("torch")]
    named = {one.name for one in case.requirements}
    return with_versions(case, {name: "" for name in with_torch if name in named} | kept | {"torch": ""})


def _fitting_series(extensions: list[Package], case: Case) -> list[Release]:
    """The recorded series of torch that define all that the extensions need: those they name, then the newest."""
    needed = [choices for package in extensions if (choices := _symbols_of_failing_parts(package))]
    cpu = case.machine.platform.arch
    newest = {Release.parse(v).series: v for v in sorted(_recorded_versions(cpu), key=Release.parse)}
    named = [release for p in extensions for need in of_kind(p.needs, TorchRelease) for release in need.readings]
    fitting = []
    for series in sorted(newest, key=lambda series: (series in named, series), reverse=True) if needed else ():
        exports = [library.exports for library in known_torch.libraries(newest[series], cpu) or ()]
        if all(any(not undefined_among(symbols, exports) for symbols in choices) for choices in needed):
            fitting.append(series)
    return fitting


def _recorded_versions(cpu: str) -> list[str]:
    return [version for version, its_cpu in known_torch.builds() if its_cpu == cpu and "+" not in version]


def _symbols_of_failing_parts(package: Package) -> list[list[Symbol]]:
    """What each library at fault takes from torch. One has to load, where a wheel holds one for each FFmpeg."""
    libraries = package.contents.libraries if package.contents else ()
    undefined = package.loading.undefined if package.loading else ()
    failing = {symbol.needed_by for symbol in undefined if symbol.is_torchs}
    own = [library.exports for library in libraries]
    imports = (library.imports or () for library in libraries if library.path in failing)
    return [undefined_among([one for one in symbols if is_torch_symbol(one.name)], own) for symbols in imports]
