"""Environment markers for a target machine. Every key is supplied, so that none is filled from this host."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from gpucheck.model.machine import Machine, Python
from gpucheck.text import dotted

_SYSTEMS = {
    "linux": ("posix", "linux", "Linux"),
    "macos": ("posix", "darwin", "Darwin"),
    "windows": ("nt", "win32", "Windows"),
}
_OTHER_SYSTEMS = {"ios": "iOS", "android": "Android", "freebsd": "FreeBSD", "aix": "AIX"}


def environment(machine: Machine) -> dict[str, str]:
    """Return the value of each marker variable on a machine."""
    python, platform = machine.python, machine.platform
    family = platform.other_tag.partition("_")[0]
    other = (family, _OTHER_SYSTEMS[family]) if family in _OTHER_SYSTEMS else ("emscripten", "Emscripten")
    os_name, sys_platform, system = _SYSTEMS.get(platform.os, ("posix", *other))
    cpu = platform.cpu
    if platform.os == "windows":
        cpu = {"x86_64": "AMD64", "i686": "x86"}.get(cpu, cpu.upper())
    return {
        "implementation_name": python.implementation,
        "implementation_version": python.full_version,
        "os_name": os_name,
        "platform_machine": cpu,
        "platform_python_implementation": python.label.split()[0],
        "platform_release": _darwin_release(platform.version) if platform.os == "macos" else "",
        "platform_system": system,
        "platform_version": "",
        "python_full_version": python.full_version,
        "python_version": dotted(python.version[:2]),
        "sys_platform": "linux2" if sys_platform == "linux" and python.version < (3, 3) else sys_platform,
    } | dict(machine.markers)


def _darwin_release(macos: tuple[int, ...] | None) -> str:
    """Return the kernel's version. macOS went from 10.15 to 11, and from 15 to 26; the kernel counted on."""
    major, minor = macos or (26, 0)
    if major == 10:
        return f"{minor + 4}.0.0"
    return f"{major + 9 if major < 26 else major - 1}.0.0"


class Markers:
    """Evaluates markers on one machine."""

    def __init__(self, machine: Machine) -> None:
        self.environment = environment(machine)
        self._known: dict[tuple[str, frozenset[str]], bool] = {}

    def holds(self, marker: Marker | None, extra: str = "") -> bool:
        return marker is None or self._evaluate(marker, {"extra": extra})

    def holds_in_lock(self, marker: str | None, extras: Iterable[str] = ()) -> bool:
        """Evaluate a lock file's marker, in which `extra` tests a set. Raises ValueError for a malformed one."""
        if not marker:
            return True
        chosen = frozenset(extras)
        if (marker, chosen) not in self._known:  # A lock file repeats a few long markers hundreds of times.
            self._known[marker, chosen] = self._evaluate(parse_marker(marker), {"extra": chosen, "extras": chosen})
        return self._known[marker, chosen]

    def _evaluate(self, marker: Marker, more: Mapping[str, str | frozenset[str]]) -> bool:
        try:
            return marker.evaluate({**self.environment, **more})
        except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
            return False


@lru_cache(maxsize=4096)
def parse_marker(text: str) -> Marker:
    return Marker(text)


@lru_cache(maxsize=4096)
def python_satisfies(python: Python, requires: str | None, *, ignore_caps: bool = False) -> bool:
    """Say whether a Requires-Python admits a Python. An unreadable one restricts nothing, as in pip."""
    try:
        specifiers = SpecifierSet(requires or "")
    except InvalidSpecifier:
        return True
    binding = (s for s in specifiers if not (ignore_caps and s.operator in ("<", "<=")))
    return all(specifier.contains(python.full_version, prereleases=True) for specifier in binding)
