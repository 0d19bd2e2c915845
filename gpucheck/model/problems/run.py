"""Problems of a run as a whole."""

from dataclasses import dataclass

from gpucheck.model.problems.base import Failure


@dataclass(frozen=True, kw_only=True)
class PythonRefused(Failure):
    """A project or lock file does not allow the machine's Python."""

    required: str
    python: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class InternalError(Failure):
    """gpucheck has a bug."""

    kind: str
    detail: str
