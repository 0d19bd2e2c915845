"""Words the problems of pip's hash-checking mode."""

from collections.abc import Iterator

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.hashes import FolderAmongHashes, HashesMissing, WrongHash
from gpucheck.rules.problems.base import error, explain, warning
from gpucheck.text import listed


@explain.register
def _hashes_missing(problem: HashesMissing, machine: Machine) -> Iterator[Finding]:
    message = f"Hashes are required, so the installer refuses what is not pinned with one: {listed(problem.names)}."
    yield error(problem, Code.CONFLICT, message)


@explain.register
def _wrong_hash(problem: WrongHash, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.CONFLICT, f"{problem.file} has none of the hashes that are listed for it.")


@explain.register
def _folder_among_hashes(problem: FolderAmongHashes, machine: Machine) -> Iterator[Finding]:
    yield warning(problem, Code.CONFLICT, "pip refuses a local project among hashed requirements; uv takes it.")
