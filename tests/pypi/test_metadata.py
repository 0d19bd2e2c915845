"""Requirements in metadata, with the real pip and `packaging` as the references."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from gpucheck.machine import values
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.pypi import metadata
from tests.support.packages import save, sdist, wheel

UNBALANCED = 'b; python_version >= "3") or (os_name == "nt" and extra == "x"'
INVALID = [UNBALANCED, 'b; (os_name == "nt" and extra == "x"', 'b; os_name == "nt")', "b >= 1.0.*.x ;;", "b>=1.*"]
# A build backend that needs nothing, and gives the sdist's own metadata.
BACKEND = """
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    pathlib.Path(folder, "a.dist-info").mkdir()
    pathlib.Path(folder, "a.dist-info/METADATA").write_bytes(pathlib.Path("PKG-INFO").read_bytes())
    return "a.dist-info"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def buildable_sdist(name, version, requires=()):
    return sdist(name, version, requires=requires, files={"pyproject.toml": PYPROJECT, "backend.py": BACKEND})


def pip_installs(*arguments, python=sys.executable):
    """Return the versions that pip would install, or None if it stops."""
    options = ["--dry-run", "-q", "--disable-pip-version-check", "--no-cache-dir", "--report", "-"]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", *options, *arguments], capture_output=True
    )
    if done.returncode:
        return None
    return {item["metadata"]["name"]: item["metadata"]["version"] for item in json.loads(done.stdout)["install"]}


@pytest.mark.parametrize("build", [wheel, buildable_sdist])
def test_pip_passes_over_the_release_and_so_does_gpucheck(server, check, build):
    server.add(wheel("a", "1"), build("a", "2", requires=[UNBALANCED]), wheel("b"))
    assert check("a").versions == pip_installs("a") == {"a": "1"}
    assert pip_installs("a==2") is None
    assert check("a==2").outcome == (4, {"unreadable"})


@pytest.mark.parametrize("build", [wheel, buildable_sdist])
@pytest.mark.parametrize("invalid", INVALID)
def test_each_kind_of_invalid_requirement(server, check, tmp_path, build, invalid):
    built = build("a", "2", requires=[invalid])
    server.add(wheel("a", "1"), built, wheel("b"))
    for target in ("a", "a[x]"):
        run = check(target)
        assert (run.exit, run.versions) == (0, {"a": "1"})
        assert "is no valid requirement" in run.finding("older-release")["message"]
    for arguments in (["a==2"], ["a==2", "--no-deps"], [save(tmp_path, built)]):
        assert check(*arguments).outcome == (4, {"unreadable"})


def test_brackets_that_an_extras_marker_would_balance_are_invalid_too(server, check):
    requirement = """'b; os_name == "nt") or (os_name == "posix"'"""
    pyproject = f'[project]\nname = "a"\n[project.optional-dependencies]\nx = [{requirement}]\n'
    server.add(sdist("a", spec="2.1", files={"pyproject.toml": pyproject}), wheel("b"))
    assert check("a[x]").outcome == (4, {"unreadable"})


def test_pip_stops_at_an_installed_package_that_it_would_keep(server, check):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    with zipfile.ZipFile(io.BytesIO(wheel("a", "2", requires=[UNBALANCED])[1])) as archive:
        archive.extractall(next(Path("env").glob("**/site-packages")))
    server.add(wheel("a", "3"), wheel("b"), wheel("app", requires=["a"]))
    for arguments, stops in ((["app"], True), (["a", "--no-deps"], False), (["a==3"], False)):
        assert (pip_installs(*arguments, python="env") is None) == stops
        run = check(*arguments, "--python", "env", local=True)
        assert run.outcome == ((4, {"unreadable"}) if stops else (0, set()))
    as_it_is = check("--installed", "a[x]", "--python", "env", local=True)
    assert (as_it_is.exit, as_it_is.codes("warning")) == (0, {"unreadable"})


COMPARISONS = st.sampled_from(
    ['extra == "x"', "extra=='Y_z'", 'extra != "x"', '"x" == extra', 'os_name == "posix"', 'os_name == "nt"']
)
MARKERS = st.recursive(
    COMPARISONS,
    lambda inner: st.builds(str.format, st.sampled_from(["{} and {}", "{} or {}", "({} or {})", "({})"]), inner, inner),
    max_leaves=6,
)


@given(MARKERS, st.sets(st.sampled_from(["x", "y-z", "other"])))
def test_skipping_unasked_extras_never_changes_what_applies(marker, extras):
    platform = values.platform("manylinux_2_35_x86_64")
    markers = Markers(Machine(python=values.python("3.12", platform), platform=platform))
    parsed = Requirement(f"a; {marker}")
    applies = any(parsed.marker.evaluate({"os_name": "posix", "extra": extra}) for extra in ("", *extras))
    assert metadata.active([f"a; {marker}"], extras, markers) == ([parsed] if applies else [])
