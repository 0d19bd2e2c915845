"""Which releases a specifier admits. `packaging` answers for pip's specifiers, and rattler for conda's."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from gpucheck.text import dotted, numbers
from gpucheck.values import UNKNOWN_RELEASE, Release

if TYPE_CHECKING:
    import rattler

_BEYOND_ANY = 10**9


class Admitted(NamedTuple):
    """What the versions that a specifier admits have in common."""

    lowest: Release = UNKNOWN_RELEASE  # empty where there is no lower bound
    series: Release = UNKNOWN_RELEASE  # as much of major.minor as they share: 12.8 for `==12.8.*`, 12 for `~=12.1`


@lru_cache(maxsize=4096)
def admitted_by_pip(specifier: str) -> Admitted:
    try:
        clauses = SpecifierSet(specifier, prereleases=True)
    except InvalidSpecifier:
        return Admitted()
    return _probed((clause.version.removesuffix(".*").removeprefix("v") for clause in clauses), clauses.contains)


@lru_cache(maxsize=4096)
def admitted_by_conda(specifier: str) -> Admitted:
    """`specifier` is what follows the name in a match spec, and may end with a build string."""
    spec = _conda_spec(specifier)
    named = re.findall(r"\d\w*(?:[.+]\w+)*", str(spec))
    return _probed(named, lambda version: conda_admits(specifier, version)) if spec is not None else Admitted()


@lru_cache(maxsize=4096)
def conda_admits(specifier: str, version: str) -> bool:
    """Whether a specifier admits a version, whatever it says of the build. False if either cannot be read."""
    import rattler
    from rattler.exceptions import InvalidVersionError

    spec = _conda_spec(specifier)
    try:
        return spec is not None and spec.matches(rattler.Version(version))
    except InvalidVersionError:
        return False


@lru_cache(maxsize=4096)
def _conda_spec(specifier: str) -> "rattler.VersionSpec | None":
    import rattler
    from rattler import exceptions

    try:
        return rattler.VersionSpec(rattler.MatchSpec(f"name {specifier}").version or "*")
    except (exceptions.InvalidMatchSpecError, exceptions.InvalidVersionSpecError):
        return None


def _probed(named: Iterable[str], admits: Callable[[str], bool]) -> Admitted:
    """A specifier changes its answer only at the versions that it names, so asking at and after each is enough."""
    if admits("0"):
        return Admitted()
    probes: dict[str, tuple[int, ...]] = {str(_BEYOND_ANY): (_BEYOND_ANY,)}
    for version in named:
        if release := numbers(version):
            just_after = dotted((*release, 0, 0, 1))
            probes |= {version: release, just_after: release}
            probes |= {dotted(successor): successor for successor in _successors(release)}
    admitted = sorted(release for version, release in probes.items() if admits(version))
    if not admitted:
        return Admitted()
    first, last = (*admitted[0], 0)[:2], (*admitted[-1], 0)[:2]
    series = next(first[:length] for length in (2, 1, 0) if first[:length] == last[:length])
    return Admitted(Release(admitted[0]), Release(series))


def _successors(release: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    """The next major, the next minor, and so on."""
    padded = (*release, 0)
    return ((*padded[:place], padded[place] + 1) for place in range(len(padded)))
