import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging import tags

from gpucheck.machine import values
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.model.machine import Machine
from gpucheck.pypi.filenames import parse_filename
from gpucheck.rules.compatibility import wheel
from gpucheck.rules.compatibility.tags import platform_tags, preferences


@pytest.mark.parametrize(
    ("text", "kind", "project", "version", "python", "platform"),
    [
        ("a_b-1.0-2x-py2.py3-none-any.whl", Kind.WHEEL, "a-b", "1.0", None, None),
        ("a-1.0+cu128-cp313-cp313t-linux_x86_64-cu128.whl", Kind.VARIANT, "a", "1.0+cu128", None, None),
        ("a-1.0-7-py3-none-any-null.whl", Kind.VARIANT, "a", "1.0", None, None),
        ("a_b-2.2.7-py2.7-macosx-10.3-fat.egg", Kind.EGG, "a-b", "2.2.7", (2, 7), "macosx_10_3_fat"),
        ("a-1.0_1-py3.4.egg", Kind.EGG, "a", "1.0.post1", (3, 4), None),
        ("a-b-1.1.0-1.linux-x86_64.tar.gz", Kind.DUMB, "a-b", "1.1.0.post1", None, "linux_x86_64"),
        ("a-0.2.win-amd64.zip", Kind.DUMB, "a", "0.2", None, "win_amd64"),
        ("a-0.2.linux-x86_64.exe", Kind.WININST, "a", "0.2", None, "win32"),
        ("a-0.3.1.win-amd64-py2.7.msi", Kind.MSI, "a", "0.3.1", (2, 7), "win_amd64"),
        ("a-0.6.pentium4-py2.7.msi", Kind.MSI, "a", "0.6", (2, 7), "win32"),
        ("a-0.1.1-1.fc9.noarch.rpm", Kind.RPM, "a", "0.1.1", None, None),
        ("a-linux-tools-2.0.tar.gz", Kind.SDIST, "a-linux-tools", "2.0", None, None),
        ("a-2-b-1.0-py2.7.tgz", Kind.SDIST, "a-2-b", "1.0", (2, 7), None),
    ],
)
def test_each_kind_of_name(text, kind, project, version, python, platform):
    for known_project in (None, project):
        name = parse_filename(text, known_project)
        assert (name.kind, name.project, str(name.version), name.python, name.platform) == (
            kind,
            project,
            version,
            python,
            platform,
        )


PIECES = st.sampled_from(["a", "1", "1.0", "-", ".", "_", "py2.7", "linux", "win32", "none", "any", "+", " ", "²", "٣"])


@given(st.lists(PIECES, max_size=14), st.sampled_from([".whl", ".egg", ".tar.gz", ".exe", ".rpm", ".msi", ".dmg"]))
def test_any_name_is_parsed_or_declined(pieces, suffix):
    text = "".join(pieces) + suffix
    name = parse_filename(text, "a")
    assert name is None or name.text == text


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
    faults = wheel.faults(Artifact(name=name), Machine(python=python, platform=platform))
    assert (not faults) == bool(name.tags & supported)
    assert all(fault.needs and fault.has for fault in faults)


def test_this_interpreter_ranks_tags_as_packaging_does():
    from gpucheck.machine.interpreter import find

    here = find()
    assert set(platform_tags(here.platform)) == set(tags.platform_tags())
    assert set(preferences(here.python, here.platform)) == set(tags.sys_tags())
