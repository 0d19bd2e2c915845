"""What the name of a file says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from gpucheck.model.artifact import Kind
from gpucheck.pypi.filenames import parse_filename, parse_version, version_text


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
KINDS = {
    ".whl": {Kind.WHEEL, Kind.VARIANT},
    ".egg": {Kind.EGG},
    ".tar.gz": {Kind.SDIST, Kind.DUMB},
    ".exe": {Kind.WININST},
    ".rpm": {Kind.RPM},
    ".msi": {Kind.MSI},
    ".dmg": {Kind.DMG},
}
PROJECTS = st.from_regex(r"[A-Za-z][A-Za-z0-9]{0,4}(_[A-Za-z0-9]{1,4}){0,2}", fullmatch=True)
VERSIONS = st.from_regex(r"([1-9]!)?[0-9]{1,4}(\.[0-9]{1,2}){0,3}(rc1|\.post2|\.dev3)?(\+cu128)?", fullmatch=True)
TAGS = st.sampled_from(["py2.py3-none-any", "cp312-abi3-manylinux1_x86_64.manylinux_2_5_x86_64", "cp39-cp39-win32"])


@given(PROJECTS, VERSIONS, st.sampled_from(["", "-1", "-20x"]), TAGS)
def test_a_standard_wheel_is_read_as_packaging_reads_it(project, version, build, wheel_tags):
    text = f"{project}-{version}{build}-{wheel_tags}.whl"
    name = parse_filename(text)
    assert (name.project, name.version, name.build, name.tags) == parse_wheel_filename(text)
    assert (name.kind, parse_version(version_text(text, name.project))) == (Kind.WHEEL, name.version)


@given(PROJECTS, VERSIONS, st.sampled_from([".tar.gz", ".zip"]))
def test_a_standard_sdist_is_read_as_packaging_reads_it(project, version, suffix):
    text = f"{project}-{version}{suffix}"
    for known_project in (None, canonicalize_name(project)):
        name = parse_filename(text, known_project)
        assert (name.project, name.version) == parse_sdist_filename(text)
        assert (name.kind, name.platforms) == (Kind.SDIST, frozenset())


@given(PROJECTS, VERSIONS, st.sampled_from([(2, 7), (3, 10)]), st.sampled_from(["linux-armv7l", "win-amd64"]))
def test_an_egg_gives_back_what_it_was_named_from(project, version, python, platform):
    name = parse_filename(f"{project}-{version}-py{python[0]}.{python[1]}-{platform}.egg", canonicalize_name(project))
    assert (name.kind, name.project, name.version) == (Kind.EGG, canonicalize_name(project), Version(version))
    assert (name.python, name.platforms) == (python, {platform.replace("-", "_")})


@given(st.lists(PIECES, max_size=14), st.sampled_from(list(KINDS)))
def test_whatever_follows_a_release_keeps_its_project_and_kind(pieces, suffix):
    ending = {".whl": "-py3-none-any.whl", ".rpm": "-1.noarch.rpm"}.get(suffix, suffix)
    noise = "".join(pieces).replace("-", "_") if suffix == ".whl" else "".join(pieces)
    name = parse_filename(f"a-1{noise}{ending}", "a")
    assert (name.project, bool(name.tags)) == ("a", suffix == ".whl")
    assert name.kind in KINDS[suffix]


@given(
    st.lists(PIECES.filter(lambda piece: not any(map(str.isdigit, piece))), max_size=14), st.sampled_from(list(KINDS))
)
def test_a_name_without_a_digit_has_no_version(pieces, suffix):
    name = parse_filename("".join(pieces) + suffix, "a")
    assert getattr(name, "version", None) is None


@pytest.mark.parametrize(
    "text", ["a-1.0.txt", "a-1.0.whl.metadata", "a-1.0-py3-none.whl", "a.zip", "a" * 600 + "-1.zip"]
)
def test_what_is_no_distribution_is_declined(text):
    assert parse_filename(text, "a") is None
