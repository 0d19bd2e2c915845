"""Problems of a run as a whole."""

from gpucheck.model.problems.base import Failure


class PythonRefused(Failure):
    """A project or lock file does not allow the machine's Python."""

    required: str
    python: tuple[int, ...]


class InternalError(Failure):
    """gpucheck has a bug."""

    kind: str
    detail: str
