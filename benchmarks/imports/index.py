"""A loopback index with the wheels of one stack."""

import hashlib
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.utils import parse_wheel_filename

from benchmarks.imports.workspace import Workspace, appearing
from tests.support.server import File, Server


def serve(wheels: list[str], workspace: Workspace) -> Server:
    """Start a server. `Server.add` is not used, since it would hash gigabytes on every run."""
    server = Server()
    for name in wheels:
        metadata = _metadata(workspace.stubs / name)
        facts = {
            "hashes": {"sha256": digest(name, workspace)},
            "requires-python": BytesHeaderParser().parsebytes(metadata)["Requires-Python"],
        }
        server.files[name] = File(name, workspace.wheels / name, facts, metadata)
        server.projects.setdefault(parse_wheel_filename(name)[0], {})[name] = server.files[name]
    return server


def digest(wheel: str, workspace: Workspace) -> str:
    """Return a wheel's SHA-256, which is computed once."""
    saved = workspace.digests / f"{wheel}.sha256"
    if not saved.exists():
        with (workspace.wheels / wheel).open("rb") as content, appearing(saved) as draft:
            draft.write_text(hashlib.file_digest(content, "sha256").hexdigest())
    return saved.read_text()


def _metadata(stub: Path) -> bytes:
    with zipfile.ZipFile(stub) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA")))
