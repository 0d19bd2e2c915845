"""Credentials reach their own server, and nothing else."""

import os
import sys
from base64 import b64encode

from tests.support.cache import stored_bytes
from tests.support.packages import torch_releases, wheel

SECRET = "s3cr3t"
BASIC = "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
FORMATS = ("text", "json", "markdown", "github")


def guarded(handler):
    return handler.serve() if handler.headers["Authorization"] == BASIC else handler.reply(401)


def test_a_login_stays_out_of_output_and_cache(server, command, write, tmp_path):
    server.add(*torch_releases()).fail("/", guarded)
    url = server.index.replace("://", f"://me:{SECRET}@")
    file = write("r.txt", f"-i {url}\ntorch\nnvidia-cuda-runtime-cu12 @ {url}/../files/{torch_releases()[3][0]}\n")
    for arguments in (["torch", "-i", url], [file], ["absent", "-i", f"{url}/x?token={SECRET}"], [f"a @ {url} b"]):
        for format in FORMATS:
            run = command(
                *arguments,
                "--cuda",
                "12.4",
                "--python",
                "3.12",
                "-v",
                "--format",
                format,
                "--cache-dir",
                tmp_path / "c",
            )
            assert run.exit in (1, 2, 4) and SECRET not in run.out + run.err
    assert not any(word.encode() in stored_bytes(tmp_path / "c") for word in (SECRET, BASIC))


def test_logins_come_from_netrc_and_keyring(server, process, write, tmp_path):
    server.add(wheel("a")).fail("/", guarded)
    assert process("a", "--no-cache").exit == 4
    assert process("a", "--no-cache", NETRC=write("netrc", f"machine 127.0.0.1 login me password {SECRET}")).exit == 0
    write(tmp_path / "ring/keyring.py", f"def get_password(service, user):\n    return {SECRET!r}\n")
    with_user = server.index.replace("://", "://me@")
    path = os.pathsep.join([str(tmp_path / "ring"), *sys.path])
    assert process("a", "--no-cache", "-i", with_user, PYTHONPATH=path).exit == 0


def test_a_login_does_not_follow_a_redirect_to_another_origin(server, other_server, check):
    other_server.add(wheel("a"))
    server.fail("/", lambda handler: handler.reply(302, b"", {"Location": other_server.url + handler.path}))
    assert check("a", "-i", server.index.replace("://", f"://me:{SECRET}@")).exit == 0
    assert server.requests[0][2]["Authorization"] == BASIC
    assert all("Authorization" not in headers for _, _, headers in other_server.requests)
