"""The images of Miniconda, Anaconda, Miniforge and micromamba."""

import re
from dataclasses import replace

from gpucheck.data import distributions
from gpucheck.data.tables import table
from gpucheck.model.systems.image import Image, ImagePython
from gpucheck.model.systems.image_families import gpu
from gpucheck.model.systems.image_families.plain import PATH
from gpucheck.model.systems.image_reference import Reference

PREFIX = "/opt/conda"


def with_base_environment(reference: Reference) -> Image | None:
    if "alpine" in reference.tag:  # It has a glibc beside musl.
        return None
    facts = table("images")[reference.family or ""]
    return Image(
        reference="",
        distribution_name=facts["distribution"],
        is_distribution_assumed=True,
        python=ImagePython(facts["python"], PREFIX, "conda", is_assumed=True, channel=facts["channel"]),
        packages=tuple(facts["packages"]),
        doubtful_libraries=tuple(table("images")["conda"]["libraries"]),
        has_other_contents=reference.last_name == "anaconda3",
        variables=(("PATH", f"{PREFIX}/bin:{PATH}"), ("CONDA_DIR", PREFIX), ("LANG", "C.UTF-8")),
    )


def micromamba(reference: Reference) -> Image | None:
    """Its base environment is empty. Its entry point and its shell activate that."""
    if "alpine" in reference.tag:
        return None
    facts, named = table("images")["micromamba"], distributions.spelled_in(reference.tag)
    image = Image(
        reference="",
        distribution_name=named.name if named else facts["distribution"],
        is_distribution_assumed=named is None,
        packages=tuple(facts["packages"]),
        variables=(("PATH", PATH),),
    )
    if toolkit := re.search(r"cuda-?(\d+\.\d+(\.\d+)?)", reference.tag):
        image = gpu.with_toolkit(image, toolkit[1], "base")
    variables = dict(image.variables)
    variables |= {"PATH": f"{PREFIX}/bin:{variables['PATH']}", "MAMBA_ROOT_PREFIX": PREFIX, "CONDA_PREFIX": PREFIX}
    variables |= {"MAMBA_USER": "mambauser", "ENV_NAME": "base"}
    return replace(
        image,
        variables=tuple(variables.items()),
        unknown_variables=(*image.unknown_variables, "MAMBA_USER_ID", "MAMBA_USER_GID", "MAMBA_EXE"),
        folder="/tmp",
    )
