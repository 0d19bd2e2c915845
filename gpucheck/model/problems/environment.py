"""Problems of an environment as it is installed."""

from gpucheck.model.machine import Platform
from gpucheck.model.problems.base import Failure, Problem


class NothingInstalled(Problem):
    """The environment holds no package."""


class DamagedInstall(Problem):
    """An installed package's metadata cannot be read. pip too passes over what an interrupted install leaves."""

    place: str
    reason: str


class NotInstalled(Failure):
    """Nothing installed satisfies a requirement that the user named."""

    requirement: str


class InstalledElsewhere(Failure):
    """The environment was installed for another OS or CPU than the machine's."""

    platform: Platform


class UnmetRequirements(Problem):
    """An installed package requires what is absent, or is there in another version."""

    absent: tuple[str, ...]
    other_versions: tuple[tuple[str, str], ...]  # each requirement, with the version that is installed
    is_named: bool  # the user asked about this package


class UnmetOnTheSide(UnmetRequirements):
    """The same, of a package that was not asked about and has nothing to do with a GPU."""


class RequirementNotParsed(Problem):
    """An installed package has a requirement that cannot be parsed. It may well run, but `pip check` objects."""

    requirement: str
