"""What a server may point gpucheck to."""

import json

from tests.support.packages import save, wheel
from tests.support.server import JSON_TYPE


def test_nothing_remote_can_name_a_local_file(server, check, tmp_path):
    local = tmp_path / save(tmp_path, wheel("private", requires=["leaked"]))
    page = json.dumps({"files": [{"filename": local.name, "url": local.as_uri()}]}).encode()
    server.fail("/simple/private", lambda handler: handler.reply(200, page, {"Content-Type": JSON_TYPE}))
    server.add(wheel("a", requires=[f"private @ {local.as_uri()}"]))
    server.documents |= {"/r.txt": f"-r {local.as_uri()}".encode(), "/s.txt": str(local).encode()}
    assert [check(target).exit for target in ("private", "a", f"{server.url}/r.txt", f"{server.url}/s.txt")] == [
        1,
        0,
        2,
        2,
    ]
    assert not server.paths("leaked")
