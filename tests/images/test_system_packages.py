import pytest

from gpucheck.data import distributions
from gpucheck.data.tables import table
from gpucheck.model.systems.image_families import describe
from gpucheck.model.systems.system_contents import contents
from tests.images.conftest import linking

SLIM, UBUNTU = "python:3.12-slim-bookworm", "ubuntu:22.04"
GL, GOMP = "libGL.so.1", "libgomp.so.1"


@pytest.mark.parametrize(
    ("library", "image", "line", "is_found"),
    [
        (GL, SLIM, "apt-get install -y git curl wget ca-certificates build-essential vim", False),
        (GL, SLIM, "apt-get install -y --no-install-recommends ffmpeg", True),
        (GL, SLIM, "apt -o Dpkg::Use-Pty=0 -qq install -t bookworm libgl1:amd64=1.6.0-1", True),
        (GL, SLIM, "apt-get install --download-only libgl1", False),
        (GL, SLIM, "apt-get install -y some-vendors-sdk", None),
        (GL, SLIM, "apt-get install -y some-vendors-sdk libgl1", True),
        (GL, SLIM, "apt-get install -y $(curl example.org/list)", None),
        (GL, SLIM, "apt-get build-dep -y mesa", None),
        (GL, SLIM, "dpkg -i /tmp/cuda-keyring_1.1-1_all.deb", False),
        (GL, SLIM, "dpkg -i /tmp/viewer_1.0_amd64.deb", None),
        (GL, SLIM, "ldconfig /usr/local/cuda-12.4/compat/ && ldconfig", False),
        (GL, SLIM, "echo /opt/vendor/lib > /etc/ld.so.conf.d/vendor.conf && ldconfig", None),
        (GL, SLIM, "ln -s /opt/vendor/libGL.so.1.7 /usr/lib/libGL.so.1", None),
        ("libpython3.11.so.1.0", "debian:12", "apt-get install -y python3-dev", True),
        (GL, "python:3.12-bookworm", "true", False),
        ("libglib-2.0.so.0", "python:3.12-bookworm", "true", True),
        ("libglib-2.0.so.0", "python:3.12-slim-trixie", "apt-get install -y libglib2.0-0", True),
        ("libglib-2.0.so.0", "ubuntu:24.04", "apt-get install -y libglib2.0-0t64", True),
        (GOMP, UBUNTU, "apt-get install -y python3-pip", True),
        (GOMP, UBUNTU, "apt-get install -y --no-install-recommends python3-pip", False),
        (GOMP, UBUNTU, "apt-get install -y -o APT::Install-Recommends=false python3-pip", False),
        (GOMP, SLIM, "apt-get install -y gcc && apt-get purge -y gcc", True),
        (GOMP, SLIM, "apt-get install -y gcc && apt-get purge -y --auto-remove gcc", False),
        (GOMP, SLIM, "apt-get install -y gcc libgomp1 && apt-get remove -y gcc && apt-get autoremove", True),
        ("libavcodec.so.58", UBUNTU, "apt-get install -y ffmpeg", True),
        ("libavcodec.so.59", UBUNTU, "apt-get install -y ffmpeg", False),
        ("libavcodec.so.61", "debian:13", "apt-get install -y ffmpeg", True),
        ("libtiff.so.5", UBUNTU, "apt-get install -y libtiff-dev", None),
        ("libpython3.10.so.1.0", UBUNTU, "apt-get install -y python3-dev", True),
        ("libcudnn.so.8", UBUNTU, "apt-get install -y libcudnn8=8.9.7.29-1+cuda12.2", True),
        ("libcublas.so.12", SLIM, "apt-get install -y cuda-libraries-12-4", True),
        (GL, "rockylinux:9", "dnf install -y git gcc-c++ && dnf clean all", False),
        (GL, "rockylinux:9", "microdnf --setopt install_weak_deps=0 install -y mesa-libGL", True),
        ("libsndfile.so.1", "rockylinux:9", "yum install -y git", None),
        (GL, "python:3.12-alpine", "apk add --virtual .build build-base", False),
        (GL, "python:3.12-alpine", "apk add 'mesa-gl>22'", True),
        (GL, "example.org/team/base", "true", None),
        (GL, "example.org/team/base", "apt-get install -y libgl1", True),
    ],
)
def test_what_a_line_brings(finds, library, image, line, is_found):
    assert finds(library, image, line) is is_found


def test_an_unknown_package_is_named(build):
    done = build(SLIM, "apt-get install -y git some-vendors-sdk", "pip install plain")
    assert "some-vendors-sdk is not known" in done.finding("not-checked")["message"]


def test_a_package_that_the_release_has_dropped_stops_the_build(build):
    lines = ("apt-get install -y git \\\n libgl1-mesa-glx", "pip install plain")
    assert build(SLIM, *lines).exit == 0
    done = build("python:3.12-slim", *lines)
    assert done.outcome == (1, {"not-found"})
    assert "Install libgl1" in done.finding("not-found")["message"]
    assert build("python:3.12-slim", "apt-get install -y libgl1-mesa-glx || true", "pip install plain").exit == 0


def test_a_line_for_another_distribution_stops_the_build(build):
    assert build(SLIM, "apk add git", "pip install plain").outcome == (1, {"not-found"})
    either = "if command -v apk; then apk add git; else apt-get install -y git; fi"
    assert build(SLIM, either, "pip install plain").exit == 0


def test_a_python_that_the_release_lacks_is_a_warning(build):
    done = build(UBUNTU, "apt-get install -y python3.12-venv", "python3.12 -m venv /v && /v/bin/pip install plain")
    assert (done.exit, done.codes("warning")) == (0, {"not-found"})


def test_packages_add_to_the_machines_own_system(check, write, server):
    server.add(linking("viewer", GL, "libOpenCL.so.1"))
    host = {
        "schema": 1,
        "python": "3.12",
        "platform": "manylinux_2_39_x86_64",
        "gpus": [],
        "libraries": ["libOpenCL.so.1"],
    }
    options = ("--machine", write("host.json", host), "--no-fixes")
    assert check("sudo apt install -y git && pip install viewer", *options).outcome == (1, {"missing-library"})
    assert check("sudo apt install -y libgl1 && pip install viewer", *options).result["findings"] == []


@pytest.mark.parametrize(
    "reference",
    [
        "python:3.9-bullseye",
        "python:3.12-bookworm",
        "python:3.13",
        "nvidia/cuda:12.8.1-cudnn-devel-ubuntu24.04",
        "nvidia/cuda:11.8.0-cudnn8-devel-ubi8",
        "pytorch/pytorch:2.10.0-cuda12.8-cudnn9-devel",
        "continuumio/miniconda3",
        "condaforge/miniforge3",
    ],
)
def test_the_tables_know_the_packages_of_each_family(reference):
    assert contents(describe(reference), ()).unknown_packages == ()


def test_the_tables_know_each_package_that_a_finding_suggests():
    releases = [distributions.debian(number) for number in (11, 12, 13)]
    suggested = {name.partition(",")[0] for name in table("libraries")["system_packages"].values()}
    assert {name for name in suggested if not any(release.real_name(name) for release in releases)} == set()
