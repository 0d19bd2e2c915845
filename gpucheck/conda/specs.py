"""Match specs and versions, through the parts of rattler that start no runtime and so are safe in this process."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import rattler
from rattler import exceptions

from gpucheck.errors import InputError
from gpucheck.model.location import Location
from gpucheck.model.package import Package
from gpucheck.model.requirements import CondaRequirement
from gpucheck.model.versions import admitted_by_conda
from gpucheck.text import clip

_INVALID = (
    exceptions.InvalidMatchSpecError,
    exceptions.InvalidVersionError,
    exceptions.InvalidVersionSpecError,
    exceptions.InvalidPackageNameError,
    exceptions.PackageNameMatcherParseError,
    ValueError,
)


class Spec(NamedTuple):
    """One of the user's match specs."""

    name: str
    text: str  # without its channel
    channel: str | None
    location: Location | None


def parse(requirement: CondaRequirement) -> Spec:
    """Split the channel off a spec. Raises InputError for one that conda could not read."""
    channel, _, text = requirement.spec.strip().rpartition("::")
    if in_brackets := re.search(r"""channel=["']?([^,"'\]]+)["']?,? ?""", text):
        channel, text = in_brackets[1], text.replace(in_brackets[0], "").replace("[]", "")
    try:
        name = _match_spec(text).name.normalized
    except _INVALID as error:
        where = f"{requirement.location}: " if requirement.location else ""
        raise InputError(
            f"{where}{clip(requirement.spec, 80)!r} is not a valid conda spec ({clip(str(error), 100)})"
        ) from None
    return Spec(str(name), text, without_subdir(channel) or None, requirement.location)


def series_of(spec: Spec) -> tuple[int, ...]:
    """As much of major.minor as the versions that a spec admits share."""
    return tuple(admitted_by_conda(str(_match_spec(spec.text).version or "*")).series)


def without_subdir(channel: str) -> str:
    return re.sub(r"/(noarch|(linux|osx|win)-(32|64|arm\w+|aarch64|ppc64le|s390x))$", "", channel)


@lru_cache(maxsize=4096)
def _match_spec(text: str) -> rattler.MatchSpec:
    return rattler.MatchSpec(text)


def matches(spec: str, record: Mapping[str, Any]) -> bool:
    """Whether a spec matches a record. False where conda could not read either of them."""
    try:
        build = rattler.BuildString(str(record.get("build") or "0"))
        number = int(record.get("build_number") or 0)
        return _match_spec(spec).matches(
            rattler.PackageRecord(record["name"], str(record["version"]), build, number, "noarch")
        )
    except (*_INVALID, TypeError, OverflowError):
        return False


def matches_package(spec: str, package: Package) -> bool:
    return matches(spec, {"name": package.name, "version": package.version, "build": package.build})


def version_key(text: object) -> rattler.Version:
    try:
        return rattler.Version(str(text))
    except _INVALID:
        return rattler.Version("0")
