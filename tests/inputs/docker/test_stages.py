"""Several stages, and what is copied between them."""

import pytest

from gpucheck.model.systems.image import ROOT_HOME
from tests.inputs.docker.conftest import SLIM, installed, lines, said
from tests.support.packages import record, wheel

BUILDER = "FROM python:3.12-bookworm AS builder\n"
VENV = BUILDER + "RUN python -m venv /opt/venv && /opt/venv/bin/pip install app==1.0\n"
USER_BASE = f"{ROOT_HOME}/.local"
SITE = "/usr/local/lib/python3.12/site-packages"
TAKE_VENV = "COPY --from=builder /opt/venv /opt/venv\nENV PATH=/opt/venv/bin:$PATH\n"


def test_only_the_stages_that_reach_the_target_count(build):
    text = """
        ARG KIND=gpu
        FROM python:3.12-slim AS base
        ARG V=1.0
        RUN pip install lib==$V
        FROM base AS test
        RUN pip install absent
        FROM base AS gpu
        RUN pip install app==$V
        FROM ${KIND}
    """
    last = build(text)
    assert (last.exit, installed(last)) == (0, {"app": "1.0", "lib": "1.0"})
    assert installed(build(text, "--target", "BASE")) == {"lib": "1.0"}
    assert lines(build(text, "--build-arg", "KIND=test"), "not-found") == [6]
    assert "it has base, test and gpu" in build(text, "--target", "prod").err


@pytest.mark.parametrize(
    "text",
    [
        VENV + SLIM + TAKE_VENV,
        VENV + SLIM + 'COPY --from=0 /opt /srv\nCMD ["/srv/venv/bin/python", "main.py"]',
        VENV + SLIM + f"COPY --from=builder /opt/venv/lib/python3.12/site-packages {SITE}",
        VENV + "FROM scratch AS kept\nCOPY --from=builder /opt /opt\n" + SLIM + "COPY --from=kept /opt/venv /opt/venv",
        BUILDER + "RUN pip install app==1.0\n" + SLIM + f"COPY --from=builder {SITE}/ {SITE}/",
        BUILDER + "RUN pip install app==1.0\n" + SLIM + "COPY --from=builder /usr/local /usr/local",
        BUILDER + "RUN pip install app==1.0\nFROM debian:12\nCOPY --from=builder /usr/local /usr/local",
        BUILDER + "RUN pip install app==1.0\nFROM scratch\nCOPY --from=builder / /",
        BUILDER + "RUN pip install --user app==1.0\n" + SLIM + f"COPY --from=builder {USER_BASE} /home/ada/.local",
        BUILDER + "RUN pip install --prefix /out app==1.0\n" + SLIM + "COPY --from=builder /out /usr/local",
        BUILDER + "RUN pip install -t /out app==1.0\n" + SLIM + "COPY --from=builder /out /deps\nENV PYTHONPATH=/deps",
        BUILDER + "RUN echo app==1.0 > /r.txt\n" + SLIM + "COPY --from=builder /*.txt /d/\nRUN pip install -r /d/r.txt",
        BUILDER + "RUN echo app==1.0 > /r.txt\n" + SLIM + "RUN --mount=from=builder,target=/b pip install -r /b/r.txt",
        "FROM debian:12\nCOPY --from=python:3.12-slim-bookworm /usr/local /usr/local\nRUN pip install app==1.0",
        SLIM + "COPY --from=ghcr.io/astral-sh/uv:0.9 /uv /uvx /bin/\nRUN uv pip install --system app==1.0",
    ],
)
def test_packages_reach_the_final_image(build, text):
    run = build(text)
    assert (run.exit, installed(run), run.codes("warning")) == (0, {"app": "1.0"}, set())
    assert run.result["machine"]["python"]["version"].startswith("3.12")


def test_copied_packages_join_those_that_are_there(build):
    text = BUILDER + "RUN pip install app==1.0\n" + SLIM + f"RUN pip install app lib\nCOPY --from=builder {SITE} {SITE}"
    assert installed(build(text + "\nRUN pip install app tool")) == {"app": "1.0", "lib": "2.0", "tool": "2.0"}


def test_what_stays_in_the_builder_is_not_judged_but_has_to_install(build):
    text = BUILDER + "RUN pip install {}\n" + SLIM + "COPY --from=builder /out.bin /\nRUN pip install app"
    assert installed(build(text.format("tool"))) == {"app": "2.0"}
    assert lines(build(text.format("absent")), "not-found") == [2]


@pytest.mark.parametrize(
    ("final", "words"),
    [
        (
            "FROM python:3.11-slim\n" + TAKE_VENV,
            "installed for Python 3.12, and are copied to a stage with Python 3.11",
        ),
        ("FROM ubuntu:24.04\n" + TAKE_VENV + "RUN apt-get install -y python3", "only a link to /usr/local/bin/python"),
        (f"FROM python:3.11-slim\nCOPY --from=builder /opt/venv/lib/python3.12/site-packages {SITE}", "Python 3.11"),
    ],
)
def test_packages_on_another_python_fail_at_the_copy(build, final, words):
    run = build(VENV + final)
    assert (run.outcome, lines(run, "python-version")) == ((1, {"python-version"}), [4])
    assert words in said(run)


def test_the_python_of_a_copied_environment_may_come_after_it(build):
    python = "RUN apt-get update && apt-get install -y python3 python3-venv\n"
    made = (
        "FROM ubuntu:24.04 AS builder\n" + python + "RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install app\n"
    )
    assert build(made + "FROM ubuntu:24.04\n" + TAKE_VENV + python).outcome == (0, set())
    assert build(made + "FROM ubuntu:22.04\n" + TAKE_VENV + python).outcome == (1, {"python-version"})


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ('CMD ["/a/bin/python", "main.py"]', "app"),
        ('ENTRYPOINT ["/b/bin/python"]\nCMD ["main.py"]', "lib"),
        ("CMD . /a/bin/activate && python main.py", "app"),
        ("ENV PATH=/a/bin:$PATH", "app"),
    ],
)
def test_the_verdict_is_on_the_environment_that_the_image_starts(build, start, name):
    packages = {"a": "app", "b": "lib", "c": "tool"}
    made = "".join(f"RUN python -m venv /{key} && /{key}/bin/pip install {one}\n" for key, one in packages.items())
    assert installed(build(SLIM + made + start)) == {name: "2.0"}


def test_a_folder_of_another_release_than_the_builders_is_not_there(build):
    old = SITE.replace("3.12", "3.11")
    run = build(BUILDER + "RUN pip install app\n" + SLIM + f"COPY --from=builder {old} {old}")
    assert (run.outcome, lines(run, "python-version")) == ((1, {"python-version"}), [4])


@pytest.mark.parametrize(
    "text",
    [
        VENV + "FROM python:3.11-slim\nCOPY --from=builder /opt /opt\nRUN pip install app",
        BUILDER + "RUN pip install tool\nFROM python:3.11-slim\nCOPY --from=builder /usr/local/lib /usr/local/lib\n"
        "RUN pip install app",
    ],
)
def test_packages_that_only_come_along_with_a_folder_do_not_fail_the_image(build, text):
    run = build(text)
    assert (run.exit, installed(run), run.codes("warning")) == (0, {"app": "2.0"}, {"python-version"})


def test_packages_where_no_python_looks_are_not_taken_as_installed(build):
    final = "FROM ubuntu:24.04\nRUN apt-get install -y python3\n"
    run = build(BUILDER + "RUN pip install app\n" + final + f"COPY --from=builder {SITE} {SITE}")
    assert (run.exit, installed(run)) == (4, {})


def test_onbuild_runs_in_the_next_stage_alone_and_a_name_can_be_used_again(build):
    text = "FROM python:3.12 AS a\nRUN pip install app\nONBUILD RUN pip install lib\n"
    assert installed(build(text)) == {"app": "2.0"}
    assert installed(build(text + "FROM a AS a\nRUN pip install lib==1.0\nFROM a")) == {"app": "2.0", "lib": "1.0"}
    assert installed(build(text + "FROM a")) == {"app": "2.0", "lib": "2.0"}


@pytest.mark.parametrize("final", [SLIM, "FROM ubuntu:24.04\n"])
def test_a_final_image_that_no_install_reaches_does_not_pass(build, final):
    run = build(VENV + final + "COPY --from=builder /packed /venv")
    assert run.exit == 4
    assert "final image" in said(run)


def test_a_stage_that_is_only_mounted_does_not_make_the_final_image_pass(build):
    assert build(VENV + SLIM + "RUN --mount=from=builder,target=/b true").exit != 0


def test_the_python_that_uv_has_fetched_has_to_be_copied_too(build):
    made = (
        "FROM ubuntu:24.04 AS builder\nCOPY --from=ghcr.io/astral-sh/uv /uv /bin/\nENV UV_PYTHON_INSTALL_DIR=/python\n"
        "RUN uv venv --python 3.13 /opt/venv && uv pip install --python /opt/venv app\nFROM ubuntu:24.04\n"
    )
    assert build(made + TAKE_VENV).codes("warning") == {"python-version"}
    both = build(made + TAKE_VENV + "COPY --from=builder /python /python")
    assert (both.exit, both.codes("warning"), both.result["machine"]["python"]["version"]) == (0, set(), "3.13")


def test_a_conda_environment_brings_its_python(build, server):
    server.channel("forge", [record("python", "3.10.4"), record("pip", depends=["python"])])
    channel = server.index.rpartition("/simple")[0] + "/forge"
    run = build(f"""
        FROM condaforge/miniforge3 AS builder
        RUN conda create -y -n work --override-channels -c {channel} python pip
        SHELL ["conda", "run", "-n", "work", "/bin/bash", "-c"]
        RUN pip install app
        FROM ubuntu:24.04
        COPY --from=builder /opt/conda /opt/conda
        ENV PATH=/opt/conda/bin:$PATH
        RUN conda run -n work pip install lib
        ENTRYPOINT ["conda", "run", "--no-capture-output", "-n", "work", "python"]
    """)
    assert (run.exit, installed(run)) == (0, {"app": "2.0", "lib": "2.0"})
    assert run.result["machine"]["python"]["version"].startswith("3.10")


@pytest.mark.parametrize(
    ("final", "errors", "warnings"),
    [
        ("python:3.12-slim-bookworm", set(), set()),
        ("python:3.12-slim-bullseye", set(), {"libc"}),
        ("python:3.12-alpine3.21", {"libc"}, set()),
        ("--platform=linux/arm64 python:3.12-slim-bookworm", {"cpu-arch"}, set()),
    ],
)
def test_a_copied_wheel_has_to_fit_the_final_system(build, server, final, errors, warnings):
    server.add(wheel("native", "1.0", "cp312-cp312-manylinux_2_34_x86_64"))
    run = build(f"{BUILDER}RUN pip install native\nFROM {final}\nCOPY --from=builder {SITE} {SITE}")
    assert (run.codes(), run.codes("warning")) == (errors, warnings)


def test_the_users_folder_holds_only_what_was_installed_for_the_user(build):
    builder = BUILDER + "RUN pip install tool==1.0 && pip install --user app==1.0 tool\n"
    run = build(builder + SLIM + f"COPY --from=builder {USER_BASE} {USER_BASE}")
    assert (run.exit, installed(run), run.codes("warning")) == (0, {"app": "1.0"}, set())


@pytest.mark.parametrize(
    ("making", "taking"),
    [
        ("python -m build --wheel", "COPY --from=builder /src/dist/*.whl /w/\nRUN pip install /w/*.whl"),
        ("python -m build -o /out /src", "COPY --from=builder /out /w\nRUN pip install --find-links /w mine"),
        ("uv build --out-dir=/out", "RUN --mount=from=builder,source=/out,target=/w pip install /w/mine-1-py3.whl"),
        ("poetry build -f wheel", "COPY --from=builder /src/dist /w\nRUN pip install /w/mine-*.whl"),
        ("python setup.py sdist bdist_wheel", "COPY --from=builder /src/dist /w\nRUN pip install /w/*.whl"),
    ],
)
def test_the_wheel_that_a_stage_builds_stands_for_its_project(build, write, making, taking):
    write("pyproject.toml", '[project]\nname = "mine"\nversion = "1"\ndependencies = ["app==1.0"]\n')
    run = build(f"{BUILDER}WORKDIR /src\nCOPY . .\nRUN {making}\n{SLIM}{taking}")
    assert (run.exit, installed(run)) == (0, {"app": "1.0"})


def test_the_wheel_of_a_project_that_cannot_be_read_is_not_followed(build):
    run = build(f"{SLIM}RUN git clone https://example.org/a && cd a && python -m build && pip install dist/*.whl")
    assert run.exit == 4
