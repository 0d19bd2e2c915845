"""Whether conda records fit a machine's platform, Python and virtual packages."""

from collections.abc import Iterable, Iterator

from gpucheck.conda import specs
from gpucheck.data.packages import is_runtime
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import OS_NAMES, Machine, Python
from gpucheck.model.package import Dependency, Package
from gpucheck.model.platforms import conda_subdir, parse_platform
from gpucheck.rules.compatibility.wheel import Fault
from gpucheck.text import dotted, numbers

_SYSTEMS = {
    "__linux": ("linux",),
    "__glibc": ("linux",),
    "__osx": ("macos",),
    "__win": ("windows",),
    "__unix": ("linux", "macos"),
}
_MAX_PATCH = 30


def faults(package: Package, machine: Machine, *, with_python: bool = True) -> list[Fault]:
    found = list(_subdir_faults(package, machine))
    is_foreign = any(fault.code is Code.OS for fault in found)
    for dependency in package.requires + package.constrains:
        if dependency.name in _SYSTEMS and not is_foreign:
            found += _system_faults(dependency, machine, is_required=dependency in package.requires)
        elif dependency.name in ("__cuda", "__cuda_arch"):
            found += _gpu_faults(package, dependency, machine)
        elif dependency.name in ("python", "python_abi") and with_python:
            found += _python_faults(dependency, machine.python)
    if package.name == "python" and with_python and numbers(package.version)[:2] != machine.python.version[:2]:
        found.append(Fault(Code.PYTHON_VERSION, f"Python {package.version}", dotted(machine.python.version)))
    if machine.platform.libc == "musl" and package.artifact and package.artifact.name.platform and not is_foreign:
        found.append(Fault(Code.LIBC, "glibc", "musl"))
    first_of_each = {fault.code: fault for fault in reversed(found)}
    if Code.PYTHON_VERSION in first_of_each:
        first_of_each.pop(Code.PYTHON_ABI, None)
    return list(first_of_each.values())[::-1]


def findings(package: Package, found: Iterable[Fault]) -> Iterator[Finding]:
    for fault in found:
        yield Finding(
            code=fault.code,
            package=package.name,
            message=f"It is built for {fault.needs}, and the machine has {fault.has}.",
            evidence=(package.artifact.name.text,) if package.artifact else (),
            cause="the machine",
        )


def _subdir_faults(package: Package, machine: Machine) -> Iterator[Fault]:
    subdir = package.artifact.name.platform if package.artifact else None
    own = conda_subdir(machine.platform)
    built = parse_platform(subdir or "")
    if subdir in (None, own):
        return
    if built is None or built.os != machine.platform.os:
        yield Fault(Code.OS, subdir or "", own)
    if built and built.arch != machine.platform.arch:
        yield Fault(Code.CPU_ARCH, subdir or "", own)


def _system_faults(dependency: Dependency, machine: Machine, *, is_required: bool) -> Iterator[Fault]:
    platform, name = machine.platform, dependency.name
    if platform.os not in _SYSTEMS[name]:
        if is_required:
            yield Fault(Code.OS, OS_NAMES[_SYSTEMS[name][0]], OS_NAMES[platform.os])
        return
    has = {
        "__glibc": platform.version if platform.libc == "glibc" else None,
        "__osx": platform.version,
        "__linux": numbers(machine.markers.get("platform_release", "")),
    }.get(name)
    if has and not specs.allows(name, dependency.specifier, dotted(has)):
        label = {"__glibc": "glibc", "__osx": "macOS", "__linux": "Linux"}[name]
        needs = dependency.specifier.partition(",")[0]
        yield Fault(Code.LIBC if name == "__glibc" else Code.OS, f"{label} {needs}", f"{label} {dotted(has)}")


def _gpu_faults(package: Package, dependency: Dependency, machine: Machine) -> Iterator[Fault]:
    """Where the solver refuses a record and the shared rules would not object."""
    cards = machine.capabilities
    lowest = dependency.admitted.lowest
    if machine.gpus is not None and not machine.gpus_of("nvidia") and not machine.cuda:
        if dependency in package.requires and is_runtime(package.name, "conda"):
            yield Fault(Code.NO_GPU, "an NVIDIA driver (__cuda)", "no NVIDIA GPU")
    elif dependency.name == "__cuda" and machine.cuda and numbers(machine.cuda) >= lowest[:2]:
        if not specs.allows(dependency.name, dependency.specifier, machine.cuda):
            yield Fault(Code.CONFLICT, f"a driver with CUDA {dependency.specifier}", f"CUDA {machine.cuda}")
    elif dependency.name == "__cuda_arch" and cards and divmod(cards[-1], 10) >= lowest[:2]:
        if not specs.allows(dependency.name, dependency.specifier, weakest := dotted(divmod(cards[0], 10))):
            yield Fault(Code.GPU_ARCH, f"compute capability {dependency.specifier}", f"a GPU of {weakest}")


def _python_faults(dependency: Dependency, python: Python) -> Iterator[Fault]:
    minor, part = dotted(python.version[:2]), dependency.specifier.partition(" ")[0]
    # conda brings its own interpreter, so any patch release of the minor will do.
    versions = (minor, *(f"{minor}.{patch}" for patch in range(_MAX_PATCH)))
    if not any(specs.allows(dependency.name, dependency.specifier, version) for version in versions):
        yield Fault(Code.PYTHON_VERSION, f"Python {dotted(dependency.admitted.series) or part}", minor)
    elif dependency.name == "python_abi" and "cp" in (build := dependency.specifier.partition(" ")[2]):
        if python.implementation != "cpython" or build.endswith("t") != python.free_threaded:
            yield Fault(Code.PYTHON_ABI, f"the ABI {build.lstrip('*_')}", python.label)
