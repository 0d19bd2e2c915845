"""What a machine imposes on a solve: its virtual packages, and its Python."""

from gpucheck.data import cuda
from gpucheck.model.machine import Machine
from gpucheck.rules.compatibility.conda import lacks_nvidia
from gpucheck.text import dotted, numbers

# The version of each virtual package, and of `python`. None is a virtual package that the machine lacks, or any Python.
Limits = dict[str, str | None]
NEWEST = "99"  # newer than any that exists
NEWEST_GLIBC = "2.99"


def limits_of(machine: Machine, *, pin_python: bool) -> Limits:
    """Return the target machine's limits, never this host's. One that is unknown gets a value that fails nothing."""
    platform = machine.platform
    return {
        "python": dotted(machine.python.version[:2]) if pin_python else None,
        **_of_system(machine),
        "__archspec": "x86_64_v3" if platform.arch == "x86_64" else platform.cpu,
        **_of_gpu(machine),
    }


def _of_system(machine: Machine) -> Limits:
    platform = machine.platform
    version = dotted(platform.version or ())
    match platform.os:
        case "linux":
            kernel = dotted(numbers(machine.markers.get("platform_release", "")))
            glibc = version if platform.libc == "glibc" else None
            return {"__linux": kernel or NEWEST, "__glibc": glibc or NEWEST_GLIBC, "__unix": "0"}
        case "macos":
            return {"__osx": version or NEWEST, "__unix": "0"}
        case "windows":
            return {"__win": NEWEST}
    return {"__unix": "0"}


def _of_gpu(machine: Machine) -> Limits:
    if machine.platform.os == "macos" or lacks_nvidia(machine):
        return {"__cuda": None, "__cuda_arch": None}
    weakest = min(filter(None, machine.capabilities), default=None)
    if weakest is None:
        return {"__cuda": machine.cuda or NEWEST, "__cuda_arch": NEWEST}
    # Where the driver is not known, it is no newer than the last that supports the card.
    last_driver = cuda.last_driver(weakest)
    newest_cuda = cuda.reported_by(str(last_driver)) if last_driver else NEWEST
    return {"__cuda": machine.cuda or newest_cuda, "__cuda_arch": dotted(divmod(weakest, 10))}
