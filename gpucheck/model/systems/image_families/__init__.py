"""Tells what an image holds from its name, by the recipes of the families that GPU projects start from."""

from collections.abc import Callable
from dataclasses import replace

from gpucheck.model.systems.image import Image
from gpucheck.model.systems.image_families import conda, gpu, plain
from gpucheck.model.systems.image_reference import Reference, arch_of_platform

# Each returns None for a tag that it cannot read.
_FAMILIES: dict[str, Callable[[Reference], Image | None]] = {
    "python": plain.python,
    "ubuntu": plain.distribution,
    "debian": plain.distribution,
    "alpine": plain.distribution,
    "rhel": plain.distribution,
    "buildpack-deps": plain.buildpack_deps,
    "scratch": plain.scratch,
    "uv": plain.uv,
    "cuda": gpu.cuda,
    "pytorch": gpu.pytorch,
    "ngc": gpu.ngc,
    "rocm": gpu.rocm,
    "miniconda": conda.with_base_environment,
    "miniforge": conda.with_base_environment,
    "micromamba": conda.micromamba,
}


def describe(text: str, platform: str | None = None) -> Image:
    """`platform` is that of `FROM --platform`."""
    reference = Reference.parse(text)
    family = reference.family
    # A digest alone does not say which release it is.
    is_told = family is not None and (reference.tag or not reference.has_digest)
    known = _FAMILIES[family](reference) if family and is_told else None
    image = replace(known, family=family) if known else plain.unknown(reference)
    if known and image.distribution and "minimal" not in text:
        image = replace(image, packages=(*image.distribution.base, *image.packages))
    return replace(image, reference=text, arch=arch_of_platform(platform) or reference.arch)
