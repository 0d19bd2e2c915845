"""Whether a wheel fits, with `packaging` as the reference."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging import tags

from gpucheck.machine import values
from gpucheck.model.artifact import Artifact
from gpucheck.model.machine import Machine
from gpucheck.pypi.filenames import parse_filename
from gpucheck.rules.compatibility import wheel

PYTHONS = ["2.7", "3.5", "3.8", "3.12", "3.13t", "3.15", "3.15t", "pypy3.10"]


PLATFORMS = {
    "manylinux_2_17_x86_64": ["linux_x86_64", "manylinux2014_x86_64", "manylinux2010_x86_64", "manylinux1_x86_64"]
    + [f"manylinux_2_{minor}_x86_64" for minor in range(5, 18)],
    "manylinux_2_28_aarch64": ["linux_aarch64", "manylinux2014_aarch64"]
    + [f"manylinux_2_{m}_aarch64" for m in range(17, 29)],
    "musllinux_1_1_x86_64": ["linux_x86_64", "musllinux_1_1_x86_64", "musllinux_1_0_x86_64"],
    "macosx_13_0_arm64": list(tags.mac_platforms((13, 0), "arm64")),
    "macosx_10_15_x86_64": list(tags.mac_platforms((10, 15), "x86_64")),
    "win_amd64": ["win_amd64"],
    "win32": ["win32"],
}


INTERPRETERS = [
    "py2",
    "py3",
    "py35",
    "py313",
    "cp27",
    "cp35",
    "cp38",
    "cp312",
    "cp313",
    "cp315",
    "pp310",
    "pp3",
    "jy27",
]


ABIS = [
    "none",
    "abi3",
    "abi3t",
    "cp27m",
    "cp27mu",
    "cp35m",
    "cp38",
    "cp312",
    "cp313",
    "cp313t",
    "cp315t",
    "pypy310_pp73",
]


WHEEL_PLATFORMS = [
    *("any", "linux_x86_64", "linux_armv7l", "manylinux1_x86_64", "manylinux1_aarch64", "manylinux2014_aarch64"),
    *("manylinux_2_28_x86_64", "manylinux_2_31_aarch64", "musllinux_1_2_x86_64", "musllinux_1_1_x86_64", "win32"),
    *(
        "win_amd64",
        "win_arm64",
        "macosx_10_9_universal2",
        "macosx_10_9_intel",
        "macosx_11_3_arm64",
        "macosx_14_0_arm64",
    ),
    *("macosx_11_0_arm64", "freebsd_13_0_amd64", "nonsense"),
]


def tag_set(choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=4, unique=True).map(
        lambda parts: ".".join(sorted(parts))
    )


@pytest.mark.parametrize("python_text", PYTHONS)
@given(st.sampled_from(list(PLATFORMS)), tag_set(INTERPRETERS), tag_set(ABIS), tag_set(WHEEL_PLATFORMS))
def test_a_wheel_fits_exactly_when_packaging_says_so(python_text, platform_text, interpreters, abis, platforms):
    platform = values.platform(platform_text)
    python = values.python(python_text, platform)
    version, listed, digits = python.version, PLATFORMS[platform_text], "".join(map(str, python.version))
    if python.implementation == "cpython":
        supported = {
            *tags.cpython_tags(version, [python.abi], listed),
            *tags.compatible_tags(version, f"cp{digits}", listed),
        }
    else:
        supported = {
            *tags.generic_tags(f"pp{digits}", [python.abi], listed),
            *tags.compatible_tags(version, "pp3", listed),
        }
    name = parse_filename(f"a-1-{interpreters}-{abis}-{platforms}.whl")
    mismatches = wheel.mismatches(Artifact(name=name), Machine(python=python, platform=platform))
    assert (not mismatches) == bool(name.tags & supported)
    assert all(mismatch.needs and mismatch.has for mismatch in mismatches)
