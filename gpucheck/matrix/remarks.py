"""Remarks on a matrix's values: the release that `torch=2.6` led to, or a Python that an image overruled."""

from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_name

from gpucheck.data.packages import pypi_name
from gpucheck.machine import values
from gpucheck.model.machine import Platform
from gpucheck.model.problems.resolution import NoReleaseMatches
from gpucheck.model.report import Result
from gpucheck.model.request import MATRIX_OPTIONS
from gpucheck.text import listed


def of_results(results: Sequence[Result]) -> tuple[str, ...]:
    return (*_overruled(results), *_releases(results))


def _releases(results: Sequence[Result]) -> Iterator[str]:
    """Yield the releases that the values of each package's key came to."""
    for key in (key for key in results[0].cell if key not in MATRIX_OPTIONS):
        name = pypi_name(canonicalize_name(key.partition("[")[0]))
        versions: dict[str, list[str]] = {}
        for result in results:
            # Where no release matches, another stands in, so that the rest of the install is checked.
            unmatched = {one.package for one in result.findings if isinstance(one.cause, NoReleaseMatches)}
            taken = (p for p in result.packages if p.fits and p.name not in unmatched)
            own = (p.version for p in taken if p.version and pypi_name(p.name) == name)
            versions.setdefault(result.cell[key], []).extend(own)
        came_to = {value: listed(own, 3, last="or") for value, own in versions.items()}
        if parts := [f"{value} is {own}" for value, own in came_to.items() if own not in ("", value)]:
            yield f"{key} {'; '.join(parts)}."


def _overruled(results: Sequence[Result]) -> Iterator[str]:
    """An image or a conda lock brings its own Python and system, so a cell may not be what its label says."""
    unused: dict[str, None] = {}
    for result in results:
        machine, python, platform = result.machine, result.cell.get("python", ""), result.cell.get("platform")
        if values.is_python_version(python) and values.python(python, machine.platform).abi != machine.python.abi:
            unused[f"python={python} (it is {machine.python.label})"] = None
        if platform and not _is_within(machine.platform, values.platform(platform)):
            unused[f"platform={platform} (it is {machine.platform.label})"] = None
    if unused:
        yield f"The inputs overrule {listed(unused, 4)}."


def _is_within(platform: Platform, asked: Platform) -> bool:
    return (platform.os, platform.arch) == (asked.os, asked.arch) and asked.version in (None, platform.version)
