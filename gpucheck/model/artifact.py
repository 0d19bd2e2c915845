"""A distribution file, as its name and its index describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from packaging.tags import Tag
from packaging.version import Version

CONDA_SUFFIXES = (".conda", ".tar.bz2")


class Kind(StrEnum):
    WHEEL = "wheel"
    VARIANT = "wheel variant"
    SDIST = "sdist"
    EGG = "egg"
    DUMB = "bdist_dumb archive"
    WININST = "Windows installer"
    MSI = "MSI installer"
    RPM = "RPM package"
    DMG = "disk image"
    CONDA = "conda package"


@dataclass(frozen=True, slots=True, kw_only=True)
class FileName:
    """What a file's name says."""

    text: str
    kind: Kind
    project: str
    version: Version | None  # None where it breaks PEP 440, and for conda
    tags: frozenset[Tag] = frozenset()
    build: tuple[()] | tuple[int, str] = ()
    python: tuple[int, ...] | None = None  # the one Python that a legacy file is for
    platform: str | None = None  # of a legacy file, spelled as a wheel's

    @property
    def platforms(self) -> frozenset[str]:
        """The platforms that it is tied to: none for pure Python and for sources."""
        named = {tag.platform for tag in self.tags} | {self.platform or "any"}
        return frozenset(named - {"any"})


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Artifact:
    """A file, with what its index or lock file says of it."""

    name: FileName
    url: str | None = None  # None where a lock file gives the name alone
    size: int | None = None
    hashes: Mapping[str, str] = field(default_factory=dict)
    requires_python: str | None = None
    yanked: str | None = None  # the reason, possibly empty
    sidecar: Mapping[str, str] | None = None  # the hashes of its metadata file, if it has one

    @property
    def is_local(self) -> bool:
        return self.url is not None and self.url.startswith("file:")

    @property
    def digest(self) -> str | None:
        for algorithm in ("sha256", "sha512", "sha384", "md5"):
            if algorithm in self.hashes:
                return f"{algorithm}:{self.hashes[algorithm]}"
        return None
