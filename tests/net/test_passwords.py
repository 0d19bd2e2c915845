"""A password is never shown or stored, whatever it holds and wherever it is written."""

import json
import time

import pytest

from gpucheck.text import redact, with_safe_logins
from tests.net.test_logins import FORMATS
from tests.support.cache import stored_bytes
from tests.support.locks import LOCKS
from tests.support.packages import torch_releases, wheel

PASSWORDS = ["qzx/jvk", "qzx#jvk", "qzx?jvk", "qzx jvk", "q@qzx/ #?jvk"]
FILE = "torch-2.14.1-cp312-cp312-manylinux_2_28_x86_64.whl"
PROJECT = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.12"\ndependencies = ["torch"]\n'
# Each is the arguments, the variables and the files of a run. `HOST` stands for the server with the login.
PLACES = {
    "option": (["torch", "-i", "HOST/simple"], {}, {}),
    "extra index": (["torch", "--extra-index-url=HOST/simple"], {}, {}),
    "find-links": (["torch", "-f", "HOST/links"], {}, {}),
    "target": ([f"HOST/files/{FILE}"], {}, {}),
    "named target": ([f"torch @ HOST/files/{FILE}"], {}, {}),
    "repository": (["lib @ git+HOST/lib.git@main"], {}, {}),
    "remote file": (["-r", "HOST/r.txt"], {}, {}),
    "bad usage": (["torch", "--inspect", "HOST/simple"], {}, {}),
    "variable": (["torch"], {"PIP_INDEX_URL": "HOST/simple"}, {}),
    "list in a variable": (["torch"], {"PIP_EXTRA_INDEX_URL": "HOST/simple HOST/other"}, {}),
    "proxy": (["torch"], {"PIP_PROXY": "HOST"}, {}),
    "proxy in the environment": (["torch"], {"HTTP_PROXY": "HOST", "NO_PROXY": ""}, {}),
    "uv's variable": (["torch", "--installer", "uv"], {"UV_DEFAULT_INDEX": "HOST/simple", "UV_INDEX": "a=HOST/a"}, {}),
    "pip.conf": (["torch"], {"PIP_CONFIG_FILE": "pip.conf"}, {"pip.conf": "[global]\nextra-index-url = HOST/simple"}),
    "broken pip.conf": (["torch"], {"PIP_CONFIG_FILE": "pip.conf"}, {"pip.conf": "index-url = HOST/simple"}),
    "requirements": (["r.txt"], {}, {"r.txt": "-i HOST/simple\ntorch"}),
    "requirement": (["r.txt"], {}, {"r.txt": f"torch @ HOST/files/{FILE}"}),
    "expanded": (["r.txt"], {"LOGIN": "HOST"}, {"r.txt": "--extra-index-url ${LOGIN}/simple\ntorch"}),
    "project": (
        ["pyproject.toml"],
        {},
        {"pyproject.toml": f'{PROJECT}[[tool.uv.index]]\nurl = "HOST/simple"\ndefault = true'},
    ),
    "wrong type": (["pyproject.toml"], {}, {"pyproject.toml": '[project]\nname = "p"\ndependencies = "HOST/a"'}),
    "channel": (["-c", "HOST/ch", "lib", "--offline"], {}, {}),
    **{name: ([name], {}, {name: None}) for name in LOCKS},
}


@pytest.mark.parametrize("place", PLACES)
def test_no_part_of_a_password_is_shown_or_stored(server, command, write, monkeypatch, place):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")  # Should a password be read as a host, it is not looked up.
    releases = torch_releases()
    server.add(*releases)
    arguments, variables, files = PLACES[place]
    for number, password in enumerate(PASSWORDS):
        host = server.url.replace("://", f"://me:{password}@")
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("HOST", host))
        for name, text in files.items():
            write(name, (text or LOCKS[name](server, releases[-2]).replace(server.url, "HOST")).replace("HOST", host))
        options = "--cuda", "12.4", "--python", "3.12", "-v", "--cache-dir", "cache", "--format", FORMATS[number % 4]
        run = command(*(argument.replace("HOST", host) for argument in arguments), *options)
        stored = stored_bytes("cache")
        seen = run.out + run.err + stored.decode(errors="replace")
        assert "qzx" not in seen and "jvk" not in seen and "gpucheck failed with" not in seen, (
            password,
            run.out,
            run.err,
        )


@pytest.mark.parametrize("unit", [":", "@", "/", "a", "a.", " ", "http://a:", "http://a:/", "://", "http://a:/@"])
def test_masking_a_long_text_takes_no_long_time(unit):
    start = time.process_time()
    assert redact(f"http://{unit * 5000} @").startswith("http://")
    assert time.process_time() - start < 2


def test_a_space_works_as_in_pip_and_a_slash_is_explained(server, check):
    server.add(wheel("a"))
    assert check("a", "-i", server.index.replace("://", "://me:a b@")).exit == 0
    assert server.requests[0][2]["Authorization"] == "Basic bWU6YSBi"
    server.requests.clear()
    run = check("a", "-i", server.index.replace("://", "://me:a/b@"))
    assert run.exit == 4 and "%2F" in run.finding("unreachable")["message"] and not server.requests


def test_a_login_in_a_packages_metadata_is_not_cached(server, check):
    needed = wheel("lib")
    url = f"{server.url}/files/{needed[0]}".replace("://", "://me:qzx@")
    server.add(needed, wheel("app", requires=[f"lib @ {url}"]))
    run = check("app", "--cache-dir", "cache")
    assert "app" in run.versions and "qzx" not in json.dumps(run.json)
    assert b"qzx" not in stored_bytes("cache")


@pytest.mark.parametrize(
    "login",
    ["me:1234/jvk", "me:1234#jvk", "me:12 jvk", "qzx/jvk", "me@example.org:qzx/jvk", "me:q@zx/jvk", "me:/qzx:jvk"],
)
def test_a_login_that_looks_like_a_host_is_masked_too(login):
    assert redact(f"https://{login}@example.org/simple: down") == "https://****@example.org/simple: down"


@pytest.mark.parametrize(
    "text",
    [
        "-i http://nexus:8081/simple  # ask me@example.org",
        "-i http://localhost:8080 # me@example.org",
        "http://example.org:8080/simple http://me:pw@example.org/simple",
        "lib @ git+https://me:pw@example.org:8443/lib.git@v1.0#egg=lib",
        "-i https://example.org:3141/me@example.org/dev/+simple",
        "-i https://${USER}:${PASSWORD}@example.org:${PORT}/simple  # me@example.org",
        "-f http://[::1]:8080/links lib@file:///x",
        "# See https://example.org: it is run by me@example.org",
        "{ url = 'https://example.org:8443', by = 'me@example.org' }",
        '{"url":"https://example.org:8443","by":"me@example.org"}',
        "{url='https://example.org:8443',by='me@example.org'} # x@y",
        "channels: [https://example.org:8443,other] # me@example.org",
    ],
)
def test_a_sound_url_in_a_file_is_left_alone(text):
    assert with_safe_logins(text) == text


@pytest.mark.parametrize(("login", "is_kept"), [("", True), ("me:qzx@", False)])
def test_a_login_behind_escaped_slashes_stays_out_of_the_cache(server, command, login, is_kept):
    server.add(wheel("a"), url=server.url.replace("//", f"//{login}") + "/files/a-1.0-py3-none-any.whl")
    kind, page = server.page("a")
    server.fail("/simple/a/", lambda handler: handler.document(kind, page.replace(b"/", b"\\/")))
    assert command("a", "--cache-dir", "cache").exit == 0
    assert (b"files" in stored_bytes("cache"), b"qzx" in stored_bytes("cache")) == (is_kept, False)
