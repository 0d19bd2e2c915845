"""Problems of choosing and reading wheels and sdists."""

from dataclasses import dataclass

from gpucheck.model.problems.base import Problem


@dataclass(frozen=True, kw_only=True)
class SourceBuild(Problem):
    """The installer would take an sdist that holds native code, or a stub that downloads a wheel."""

    file: str
    evidence: str
    tools: tuple[str, ...] = ()
    is_stub: bool = False
