"""Works out the packages, libraries and tools of a system, from its image and the lines of apt, apk and dnf."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from gpucheck.data import distributions, system_packages
from gpucheck.data.distributions import Distribution, Manager
from gpucheck.data.system_packages import Described
from gpucheck.model.systems.debian_system import DebianSystem
from gpucheck.model.systems.image import Image
from gpucheck.model.systems.system import SystemPackages
from gpucheck.values import Soname

_LIKE_ANY_APT_SYSTEM = (11, 12, 13)
_VERSIONED_PYTHON = re.compile(r"(lib)?python3\.\d+")


class Contents(NamedTuple):
    """What a system holds."""

    packages: frozenset[str]
    libraries: frozenset[str]
    doubtful: frozenset[str]  # stems
    unknown_packages: tuple[str, ...]  # These may bring anything.
    is_open: bool  # A known package brings libraries that are not listed.


@lru_cache(maxsize=64)
def contents(image: Image | None, changes: tuple[SystemPackages, ...]) -> Contents:
    """Without an image, only what the changes bring."""
    distribution = image.distribution if image else None
    managers = [one.manager for one in (distribution, *changes) if one is not None]
    is_sure = image is not None and not image.is_distribution_assumed
    state = _Packages(distribution if is_sure else None, managers[0] if managers else "dnf")
    state.install(image.packages if image else (), recommends=False)
    for change in changes:
        if change.removes:
            state.remove(change.names)
        else:
            state.install(change.names, recommends=change.recommends)
        if change.removes_unused:
            state.remove_unused()
    return state.contents()


class _Packages:
    """A system whose own packages are not recorded is followed on the Debian releases that it is like."""

    def __init__(self, distribution: Distribution | None, manager: Manager) -> None:
        self._distribution = distribution
        self._manager = manager
        like = distribution.like if distribution else _LIKE_ANY_APT_SYSTEM
        self._systems = [DebianSystem(distributions.debian(number)) for number in like if manager == "apt"]
        self._described: dict[str, Described] = {}
        self._unknown: dict[str, None] = {}

    def install(self, names: Iterable[str], *, recommends: bool) -> None:
        successors = self._distribution.dropped if self._distribution else {}  # Such a line is reported by itself.
        pending, recorded = list(dict.fromkeys(successors.get(name, name) for name in names)), []
        for name in pending:  # It grows as the walk goes on.
            if name in self._described:
                continue
            is_recorded = any(system.release.real_name(name) for system in self._systems)
            row = system_packages.described(name, self._manager)
            if row and not (is_recorded and self._is_recorded_alike(name)):
                self._described[name] = row
                pending += row.needs
            elif is_recorded:
                recorded.append(name)
            else:
                self._unknown[name] = None
        for system in self._systems:
            system.install(recorded, recommends=recommends)

    def remove(self, patterns: Sequence[str]) -> None:
        for system in self._systems:
            system.remove(patterns)
        for name in [name for name in self._described if any(fnmatchcase(name, pattern) for pattern in patterns)]:
            del self._described[name]

    def remove_unused(self) -> None:
        for system in self._systems:
            system.remove_unused()

    def contents(self) -> Contents:
        packages, libraries, doubtful = self._of_debian()
        rows = self._described.values()
        return Contents(
            packages=frozenset({*packages, *self._described}),
            libraries=frozenset({*libraries, *(library for row in rows for library in row.libraries)}),
            doubtful=frozenset({*doubtful, *(stem for row in rows for stem in row.maybe)}),
            unknown_packages=tuple(self._unknown),
            is_open=any(row.is_open for row in rows),
        )

    def _is_recorded_alike(self, name: str) -> bool:
        """`python3.11` is Debian 12's own Python. Elsewhere it is another one, which that table does not describe."""
        return len(self._systems) == 1 or not _VERSIONED_PYTHON.match(name)

    def _of_debian(self) -> tuple[set[str], set[str], set[str]]:
        """The packages, the libraries that are surely there, and the stems of those that may be."""
        if not self._systems:
            return set(), set(), set()
        packages = set.union(*(system.installed for system in self._systems))
        each = [system.libraries for system in self._systems]
        sure = {name for name in set.intersection(*each) if not name.endswith("?")}
        doubtful = {_stem(name) for name in set.union(*each) - sure}
        if len(each) == 1:
            return packages, sure, doubtful
        in_all = set.intersection(*({_stem(name) for name in libraries} for libraries in each))
        settled = {name for name in self._own_sonames() if _stem(name) in in_all}
        doubtful -= set(map(_stem, settled))
        # Each release has a Python and a gcc of its own.
        packages = {name for name in packages if not re.match(r"(lib)?python3\.\d|(gcc|g\+\+)-\d", name)}
        python = self._distribution.python if self._distribution else None
        if python and any(stem.startswith("libpython3") for stem in doubtful):
            doubtful = {stem for stem in doubtful if not stem.startswith("libpython3")}
            settled |= {f"libpython{python}.so.1.0", f"libpython{python}m.so.1.0"}
        return packages, sure | settled, doubtful

    def _own_sonames(self) -> list[str]:
        distribution = self._distribution
        if distribution is None:
            return []
        ffmpeg = system_packages.ffmpeg_sonames(distribution.ffmpeg) if distribution.ffmpeg else []
        return [*distribution.sonames, *ffmpeg]


def _stem(library: str) -> str:
    return Soname.parse(library.removesuffix("?")).stem
