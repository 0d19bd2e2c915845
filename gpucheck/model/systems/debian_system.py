"""Installs and removes packages as apt does, on the recorded packages of one Debian release."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from gpucheck.data.distributions import DebianRelease


class DebianSystem:
    """The installed packages. It begins with those that every system has."""

    def __init__(self, release: DebianRelease) -> None:
        self.release = release
        self.installed: set[str] = set()
        self._asked_for: set[str] = set()
        self.install(release.base, recommends=False)

    def install(self, names: Iterable[str], *, recommends: bool) -> None:
        """A name that the release lacks is passed over. Of alternatives, apt takes the first, unless it has one."""
        wanted = list(filter(None, map(self.release.real_name, names)))
        self._asked_for.update(wanted)
        fresh = [name for name in wanted if name not in self.installed]
        self.installed.update(fresh)
        pending = [group for name in reversed(fresh) for group in self._groups(name, recommends)]
        while pending:
            group = pending.pop()
            if self.installed.isdisjoint(group):
                self.installed.add(group[0])
                pending += self._groups(group[0], recommends)

    def remove(self, patterns: Iterable[str]) -> None:
        """What depends on a package goes with it."""
        real = [self.release.real_name(pattern) or pattern for pattern in patterns]
        gone = {name for name in self.installed if any(fnmatchcase(name, pattern) for pattern in real)}
        while gone:
            self.installed -= gone
            gone = {name for name in self.installed if any(map(self.installed.isdisjoint, self.release[name].depends))}
        self._asked_for &= self.installed

    def remove_unused(self) -> None:
        kept, pending = set(self._asked_for), list(self._asked_for)
        while pending:
            needed = {name for group in self._groups(pending.pop(), recommends=True) for name in group}
            pending += (needed & self.installed) - kept
            kept.update(pending)
        self.installed = kept

    @property
    def libraries(self) -> set[str]:
        return {library for name in self.installed for library in self.release[name].libraries}

    def _groups(self, name: str, recommends: bool) -> list[tuple[str, ...]]:
        """The dependencies of a package, the first one last."""
        package = self.release[name]
        return list(reversed(package.depends + (package.recommends if recommends else ())))
