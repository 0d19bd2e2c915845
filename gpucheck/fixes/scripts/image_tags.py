"""Other tags of an image's family, the nearest first. Each function keeps the registry, and drops a digest."""

import re
from collections.abc import Iterator

from gpucheck.data import distributions
from gpucheck.data.distributions import Distribution
from gpucheck.data.packages import pytorch_index
from gpucheck.data.tables import table
from gpucheck.model.systems.image import Image
from gpucheck.model.systems.image_families.gpu import CUDA_TAG, FLAVOURS, PYTORCH_TAG
from gpucheck.model.systems.image_reference import Reference
from gpucheck.text import dotted, numbers

_OLDEST_PYTHON = 8


def with_other_python(image: Image) -> list[str]:
    """Where Python comes from apt, that takes another release of the distribution."""
    if image.python is None:
        return with_other_distribution(image)
    tag = re.sub(r"alpine[\d.]+", "alpine", Reference.parse(image.reference).tag)
    own = numbers(image.python.version)[1]
    pattern = {"python": r"^(\d[\d.]*|latest|(?=$))|^", "uv": r"(?<=python)[\d.]+"}.get(image.family or "")
    if pattern is None:
        return []
    newest = numbers(table("images")["newest"]["python"])[1]
    minors = sorted(set(range(_OLDEST_PYTHON, newest + 1)) - {own}, key=lambda minor: (abs(minor - own), -minor))
    # Where the tag had no version, as `slim` has none, a dash has to follow the new one.
    tags = [re.sub(r"^(3\.\d+)(?=[a-z])", r"\1-", re.sub(pattern, f"3.{minor}", tag, count=1)) for minor in minors]
    return [_named(image, one) for one in tags if _has_suite(one)]


def with_other_distribution(image: Image) -> list[str]:
    """The later releases, then the earlier ones. For Alpine, the same image on Debian."""
    own, tag = image.distribution, Reference.parse(image.reference).tag
    if own is None:
        return []
    if own.manager == "apk":
        slim = {"python": "slim", "uv": "trixie-slim"}.get(image.family or "")
        return [_named(image, re.sub(r"alpine[\d.]*", slim, tag))] if slim else []
    kin = [one for one in distributions.known() if one.name.split()[0] == own.name.split()[0] and one.like]
    kin = [one for one in kin if one.name != own.name and not one.is_roughly_known]
    kin.sort(key=lambda one: (numbers(one.libc) < numbers(own.libc), abs(numbers(one.libc)[1] - numbers(own.libc)[1])))
    return [_named(image, found) for other in kin if (found := _on_distribution(image, tag, other))]


def with_other_cuda(image: Image) -> list[str]:
    """The older releases of CUDA from the newest down, then the newer ones."""
    tag = Reference.parse(image.reference).tag
    tags: dict[tuple[int, ...], str]
    if image.family == "pytorch" and (parts := PYTORCH_TAG.fullmatch(tag)):
        own, releases = numbers(parts["cuda"]), _cudas_of_torch(dotted(numbers(parts["torch"])[:2]))
        tags = {release: tag.replace(f"cuda{parts['cuda']}", f"cuda{dotted(release)}") for release in releases}
    elif image.family == "cuda" and (parts := CUDA_TAG.fullmatch(tag)):
        own = numbers(parts["cuda"])[:2]
        rows = table("images")["cuda"]["tags"]
        found = {
            numbers(one)[:2]: _cuda_tag(one, bool(parts["cudnn"]), parts["flavour"], parts["system"]) for one in rows
        }
        tags = {release: one for release, one in found.items() if one}
    else:
        return []
    older, newer = sorted((one for one in tags if one < own), reverse=True), sorted(one for one in tags if one > own)
    return [_named(image, tags[release]) for release in (*older, *newer)]


def with_later_torch(image: Image) -> Iterator[str]:
    """The later releases of pytorch/pytorch, each with its newest CUDA."""
    parts = PYTORCH_TAG.fullmatch(Reference.parse(image.reference).tag) if image.family == "pytorch" else None
    for series in sorted(pytorch_index()["builds"], key=numbers):
        if parts and numbers(series) > numbers(parts["torch"])[:2] and (releases := _cudas_of_torch(series)):
            cudnn = 9 if numbers(series) >= numbers(table("images")["pytorch"]["cudnn_9_from"]) else 8
            yield _named(image, f"{series}.0-cuda{dotted(max(releases))}-cudnn{cudnn}-{parts['flavour']}")


def _cudas_of_torch(series: str) -> list[tuple[int, ...]]:
    builds = pytorch_index()["builds"].get(series, ())
    return [(int(build[2:4]), int(build[4:])) for build in builds if re.fullmatch(r"cu\d{3}", build)]


def with_more(image: Image) -> list[str]:
    """The flavours that hold more: `runtime` for `base`, cuDNN, and `devel`."""
    tag = Reference.parse(image.reference).tag
    if image.family == "pytorch" and tag.endswith("-runtime"):
        return [_named(image, tag.removesuffix("runtime") + "devel")]
    parts = CUDA_TAG.fullmatch(tag) if image.family == "cuda" else None
    return [_named(image, one) for one in _fuller(parts) if one != tag] if parts else []


def _fuller(parts: re.Match[str]) -> Iterator[str]:
    for flavour in FLAVOURS[max(FLAVOURS.index(parts["flavour"]), 1) :]:
        yield parts.string.replace(parts["flavour"], flavour)
        if not parts["cudnn"] and (tag := _cuda_tag(parts["cuda"], True, flavour, parts["system"])):
            yield tag


def _cuda_tag(release: str, has_cudnn: bool, flavour: str, system: str) -> str | None:
    """Return the tag of that minor's last release, if NVIDIA has built it for the system."""
    for last, row in table("images")["cuda"]["tags"].items():
        is_built = system.removeprefix("ubuntu") in row["ubuntu"] or system in ("ubi8", "rockylinux8")
        is_built |= system in ("ubi9", "rockylinux9") and numbers(last) >= (12,)
        if numbers(last)[:2] == numbers(release)[:2] and is_built:
            return "-".join((last, *([row["cudnn"]] if has_cudnn else ()), flavour, system))
    return None


def _on_distribution(image: Image, tag: str, other: Distribution) -> str | None:
    release, slim = other.name.split()[1], "-slim" if "slim" in tag else ""
    if image.family == "cuda" and (parts := CUDA_TAG.fullmatch(tag)):
        # Where this CUDA was not built for it, the next one of the same major may have been.
        major, minor = numbers(parts["cuda"])[:2]
        cudnn, flavour = bool(parts["cudnn"]), parts["flavour"]
        tags = (_cuda_tag(f"{major}.{later}", cudnn, flavour, f"ubuntu{release}") for later in range(minor, 10))
        return next(filter(None, tags), None)
    if image.family == "python" and image.python:
        found = f"{dotted(numbers(image.python.version)[:2])}{slim}-{other.codename}"
        return found if _has_suite(found) else None
    return {"ubuntu": release, "debian": f"{other.codename}{slim}"}.get(image.family or "")


def _has_suite(tag: str) -> bool:
    """Whether that Python was built on the Debian which the tag names. Only the two newest get each release."""
    version, suite = re.search(r"3\.\d+(?=-|$)", tag.rpartition("python")[2]), distributions.spelled_in(tag)
    firsts = table("images")["python"]["first_on"].get(suite.name) if suite else None
    if version is None or firsts is None:
        return version is not None and (suite is None or suite.manager == "apk")
    oldest, newest = (numbers(one)[1] for one in (firsts[0], firsts[-1]))
    return oldest <= numbers(version[0])[1] <= newest + 3


def _named(image: Image, tag: str) -> str:
    return f"{Reference.parse(image.reference).name}:{tag}"
