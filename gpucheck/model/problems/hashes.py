"""Problems of pip's hash-checking mode."""

from gpucheck.model.problems.base import Failure, Problem


class HashesMissing(Failure):
    """Hashes are required, and these packages of the install have none."""

    names: tuple[str, ...]


class WrongHash(Failure):
    """The chosen file has none of the hashes that its requirement lists."""

    file: str


class FolderAmongHashes(Problem):
    """A local project cannot have a hash, so pip refuses it where hashes are required."""
