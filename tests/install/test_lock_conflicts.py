"""Lock files and requirements that are checked together are one install."""

import hashlib
import json

import pytest

from tests.support.packages import LINUX, cuda_runtime, record, save, wheel

ELSEWHERE = "https://example.org/files"


@pytest.fixture(autouse=True)
def index_of_uv(server, monkeypatch):
    """Beside a uv.lock, it is uv's configuration that names the index."""
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.index)


def address(server, built):
    return f"{server.url}/files/{built[0]}"


def digest(built):
    return hashlib.sha256(built[1]).hexdigest()


def release(built):
    return built[0].split("-")[:2]


def pylock(built, url):
    name, version = release(built)
    return f"""lock-version = "1.0"
created-by = "test"
[[packages]]
name = "{name}"
version = "{version}"
wheels = [{{url = "{url}", hashes = {{sha256 = "{digest(built)}"}}}}]
"""


def uv_lock(built, url):
    name, version = release(built)
    return f"""version = 1
[[package]]
name = "project"
version = "0"
source = {{virtual = "."}}
dependencies = [{{name = "{name}"}}]
[[package]]
name = "{name}"
version = "{version}"
source = {{registry = "https://example.org/simple"}}
wheels = [{{url = "{url}", hash = "sha256:{digest(built)}"}}]
"""


def poetry_lock(built, url):
    name, version = release(built)
    return f"""[[package]]
name = "{name}"
version = "{version}"
optional = false
python-versions = "*"
groups = ["main"]
files = [{{file = "{built[0]}", hash = "sha256:{digest(built)}"}}]
[metadata]
lock-version = "2.1"
python-versions = "*"
"""


def pdm_lock(built, url):
    name, version = release(built)
    return f"""[metadata]
lock_version = "4.5.0"
groups = ["default"]
[[package]]
name = "{name}"
version = "{version}"
groups = ["default"]
files = [{{url = "{url}", hash = "sha256:{digest(built)}"}}]
"""


def pipfile_lock(built, url):
    name, version = release(built)
    locked = {"version": f"=={version}", "hashes": [f"sha256:{digest(built)}"]}
    return json.dumps({"_meta": {"pipfile-spec": 6}, "default": {name: locked}})


def explicit(name, version, build="0"):
    return f"# platform: linux-64\n@EXPLICIT\nhttps://conda.example.org/ch/linux-64/{name}-{version}-{build}.conda\n"


FORMATS = {
    "pylock.toml": pylock,
    "uv.lock": uv_lock,
    "poetry.lock": poetry_lock,
    "pdm.lock": pdm_lock,
    "Pipfile.lock": pipfile_lock,
    "explicit.txt": lambda built, url: explicit(*release(built)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_no_requirement_replaces_a_locked_package(server, check, write, tmp_path, name):
    old, new = wheel("lib", "1.0"), wheel("lib", "2.0")
    server.add(old, new, wheel("needs-new", requires=["lib>=2"]), wheel("takes-any", requires=["lib"]))
    lock = write(name, FORMATS[name](old, address(server, old)))
    limits = write("c.txt", "lib>=2\n")
    for more in (["lib==2.0"], ["needs-new"], [save(tmp_path, new)], ["lib", "--constraint", limits]):
        run = check(lock, *more)
        assert (run.outcome, run.versions["lib"]) == ((1, {"conflict"}), "1.0"), more
        assert run.finding("conflict")["message"].startswith(name)
        assert "locks lib 1.0" in run.finding("conflict")["message"]
    assert "needs-new 1.0 requires lib>=2" in check(lock, "needs-new").finding("conflict")["message"]
    for more in (["lib==1.0"], ["takes-any"], ["lib", "--upgrade"]):
        run = check(lock, *more)
        assert (run.exit, run.versions["lib"]) == (0, "1.0"), more


def test_a_lock_holds_a_requirement_back_as_a_pin_would(server, check, write):
    old = wheel("lib", "1.0")
    server.add(old, wheel("lib", "2.0"), wheel("app", "1", requires=["lib"]), wheel("app", "2", requires=["lib>=2"]))
    run = check(write("pylock.toml", pylock(old, address(server, old))), "app")
    assert (run.exit, run.versions, run.codes("warning")) == (0, {"lib": "1.0", "app": "1"}, {"older-release"})


def test_a_conda_spec_has_to_agree_with_a_conda_lock(server, check, write):
    channel = server.channel("ch", [record("lib", "1.0"), record("lib", "2.0")])
    lock = write("explicit.txt", explicit("lib", "1.0"))
    assert check(lock, "-c", channel, "lib=2.0").outcome == (1, {"conflict"})
    assert check(lock, "-c", channel, "lib").versions == {"lib": "1.0"}


def test_a_pip_section_may_replace_a_conda_package(server, check, write):
    server.add(wheel("lib", "2.0"))
    channel = server.channel("ch", [record("lib", "1.0"), record("python", "3.12.1")])
    text = f"channels: [{channel}]\ndependencies:\n- python\n- lib\n- pip:\n  - lib==2.0\n"
    run = check(write("environment.yml", text))
    assert (run.exit, run.files["lib"]) == (0, "lib-2.0-py3-none-any.whl")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (wheel("torch", "2.9.1+cpu", LINUX), "locks 2.9.1."),
        (wheel("torch", "2.9.1", "cp312-cp312-manylinux2014_x86_64"), "another build of 2.9.1"),
        (wheel("torch", "2.9.1", LINUX), "from another source"),
    ],
    ids=["version", "file", "content"],
)
def test_two_locks_with_different_builds_conflict_in_either_order(server, other_server, check, write, other, words):
    with_cuda = wheel("torch", "2.9.1", LINUX, requires=[cuda_runtime(13)[1]])
    server.add(with_cuda)
    other_server.add(other)
    first = write("pylock.a.toml", pylock(with_cuda, address(server, with_cuda)))
    second = write("pylock.b.toml", pylock(other, address(other_server, other)))
    machine = ("--gpu", "T4", "--cuda", "12.4", "--no-fixes")
    run = check(first, second, *machine)
    assert run.exit == 1
    assert words in run.finding("conflict")["message"]
    assert check(second, first, *machine).result == run.result


def test_two_conda_locks_with_different_builds_conflict_in_either_order(check, write):
    cpu, cuda = (write(f"{build}.txt", explicit("pytorch", "2.9.1", build)) for build in ("cpu_0", "cuda129_0"))
    run = check(cpu, cuda, "--offline")
    assert run.outcome == (1, {"conflict"})
    assert check(cuda, cpu, "--offline").result == run.result


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"])
def test_the_same_file_from_a_mirror_is_no_conflict(server, check, write, name):
    built = wheel("lib")
    server.add(built)
    mirrored = write("pylock.toml", pylock(built, f"{ELSEWHERE}/{built[0]}"))
    assert check(mirrored, write(name, FORMATS[name](built, address(server, built)))).outcome == (0, set())
