"""Whether a conda record fits a machine's platform, Python and virtual packages, and every reason why it does not."""

from collections.abc import Iterator

from gpucheck.model.machine import OS_NAMES, Machine, Python
from gpucheck.model.mismatch import Aspect, Mismatch
from gpucheck.model.package import Dependency, Package
from gpucheck.model.platforms import conda_subdir, parse_platform
from gpucheck.model.versions import conda_admits
from gpucheck.text import dotted, numbers

# The systems that have each virtual package.
_SYSTEMS = {
    "__linux": ("linux",),
    "__glibc": ("linux",),
    "__osx": ("macos",),
    "__win": ("windows",),
    "__unix": ("linux", "macos"),
}
_LABELS = {"__glibc": "glibc", "__osx": "macOS", "__linux": "Linux"}
_MAX_PATCH = 30


def mismatches(package: Package, machine: Machine, *, with_python: bool = True) -> list[Mismatch]:
    """Return how a record misses a machine: one mismatch for each aspect at most."""
    found = list(_all_mismatches(package, machine, with_python=with_python))
    first_of_each = {mismatch.aspect: mismatch for mismatch in reversed(found)}
    if Aspect.PYTHON_VERSION in first_of_each:
        first_of_each.pop(Aspect.PYTHON_ABI, None)
    return list(reversed(first_of_each.values()))


def lacks_nvidia(machine: Machine) -> bool:
    """Whether a machine is known to have no `__cuda`."""
    return machine.gpus is not None and not machine.gpus_of("nvidia") and not machine.cuda


def _all_mismatches(package: Package, machine: Machine, *, with_python: bool) -> Iterator[Mismatch]:
    subdir = package.artifact.name.platform if package.artifact else None
    of_subdir = list(_of_subdir(subdir, machine)) if subdir else []
    is_own_os = all(mismatch.aspect is not Aspect.OS for mismatch in of_subdir)
    yield from of_subdir
    for dependency in package.requires + package.constrains:
        yield from _of_dependency(package, dependency, machine, is_own_os=is_own_os, with_python=with_python)
    if with_python and package.name == "python" and package.release.series != machine.python.version[:2]:
        yield Mismatch(Aspect.PYTHON_VERSION, package.version, dotted(machine.python.version))
    if subdir and is_own_os and machine.platform.libc == "musl":
        yield Mismatch(Aspect.LIBC, "glibc", "musl")


def _of_subdir(subdir: str, machine: Machine) -> Iterator[Mismatch]:
    own, built = conda_subdir(machine.platform), parse_platform(subdir)
    if subdir == own:
        return
    if built is None or built.os != machine.platform.os:
        yield Mismatch(Aspect.OS, subdir, own)
    if built and built.arch != machine.platform.arch:
        yield Mismatch(Aspect.CPU, subdir, own)


def _of_dependency(
    package: Package, dependency: Dependency, machine: Machine, *, is_own_os: bool, with_python: bool
) -> Iterator[Mismatch]:
    is_required = dependency in package.requires  # A constraint binds only what is there.
    if dependency.name in _SYSTEMS and is_own_os:
        yield from _of_system(dependency, machine, is_required=is_required)
    elif dependency.name in ("python", "python_abi") and with_python:
        yield from _of_python(dependency, machine.python)
    elif dependency.name in ("__cuda", "__cuda_arch"):
        if not lacks_nvidia(machine):
            yield from _of_gpu(dependency, machine)
        elif is_required and package.is_runtime:  # The shared rules object to any other package that needs a GPU.
            yield Mismatch(Aspect.GPU, "an NVIDIA driver (__cuda)", "no NVIDIA GPU")


def _of_system(dependency: Dependency, machine: Machine, *, is_required: bool) -> Iterator[Mismatch]:
    platform, name = machine.platform, dependency.name
    if platform.os not in _SYSTEMS[name]:
        if is_required:
            yield Mismatch(Aspect.OS, OS_NAMES[_SYSTEMS[name][0]], OS_NAMES[platform.os])
        return
    version = {
        "__glibc": platform.version if platform.libc == "glibc" else None,
        "__osx": platform.version,
        "__linux": numbers(machine.markers.get("platform_release", "")),
    }.get(name)
    if version and not conda_admits(dependency.specifier, dotted(version)):
        label, first_clause = _LABELS[name], dependency.specifier.partition(",")[0]
        aspect = Aspect.LIBC if name == "__glibc" else Aspect.OS
        yield Mismatch(aspect, f"{label} {first_clause}", f"{label} {dotted(version)}")


def _of_gpu(dependency: Dependency, machine: Machine) -> Iterator[Mismatch]:
    """Yield what the solver refuses of a machine that meets the lower bound, which the shared rules see to."""
    specifier, lowest = dependency.specifier, dependency.admitted.lowest.series
    cards = [divmod(capability, 10) for capability in machine.capabilities]
    if dependency.name == "__cuda" and machine.cuda and machine.cuda_release >= lowest:
        if not conda_admits(specifier, machine.cuda):
            yield Mismatch(Aspect.DRIVER, f"a driver with CUDA {specifier}", f"CUDA {machine.cuda}")
    elif dependency.name == "__cuda_arch" and cards and cards[-1] >= lowest:
        if not conda_admits(specifier, weakest := dotted(cards[0])):
            yield Mismatch(Aspect.GPU_ARCH, f"compute capability {specifier}", f"a GPU of {weakest}")


def _of_python(dependency: Dependency, python: Python) -> Iterator[Mismatch]:
    minor = dotted(python.version[:2])
    version_part, _, build = dependency.specifier.partition(" ")
    # conda brings its own interpreter, so any patch release of the minor will do.
    versions = (minor, *(f"{minor}.{patch}" for patch in range(_MAX_PATCH)))
    if not any(conda_admits(dependency.specifier, version) for version in versions):
        yield Mismatch(Aspect.PYTHON_VERSION, str(dependency.admitted.series) or version_part, minor)
    elif dependency.name == "python_abi" and "cp" in build:
        if python.implementation != "cpython" or build.endswith("t") != python.free_threaded:
            yield Mismatch(Aspect.PYTHON_ABI, f"the ABI {build.lstrip('*_')}", python.label)
