"""What the user wants installed, once every target and file has been read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.model.artifact import Artifact
from gpucheck.model.finding import Finding, Location
from gpucheck.model.machine import Machine
from gpucheck.model.package import Package


class UserRequirement(NamedTuple):
    """A requirement, and where the user wrote it."""

    requirement: Requirement
    location: Location | None = None
    hashes: frozenset[str] = frozenset()  # each as `sha256:…`
    of_folder: bool = False  # a local project requires it, so a fix may not loosen it


class CondaRequirement(NamedTuple):
    spec: str  # a match spec, or the URL of a package
    location: Location | None = None
    selector: str | None = None  # the systems that it is for, such as `linux and not aarch64`


class IndexPin(NamedTuple):
    """uv's and Pipenv's way to take one package from one index."""

    name: str
    url: str
    marker: str | None = None


class LocalProject(NamedTuple):
    """One that is built from its folder, so never looked up."""

    version: str = ""  # empty where only a build could tell
    optional: tuple[str, ...] = ()  # the requirements of its extras, as metadata spells them


class Limits(NamedTuple):
    """What the installer's configuration says about requirements. Texts come with their place."""

    constraint_files: Sequence[str] = ()
    override_files: Sequence[str] = ()
    constraints: Sequence[tuple[str, Location]] = ()
    overrides: Sequence[tuple[str, Location]] = ()


class Locked(NamedTuple):
    """An entry of a lock file that its tool would install."""

    package: Package
    files: tuple[Artifact, ...] | None = None  # None where the lock file names none
    index_url: str | None = None
    hashes: frozenset[str] = frozenset()
    source: str | None = None  # a repository or folder, which only a build could judge


class Selection(NamedTuple):
    entries: tuple[Locked, ...] = ()
    findings: tuple[Finding, ...] = ()


class Lock(NamedTuple):
    path: str
    tool: str
    select: Callable[[Machine], Selection]
    has_edges: bool = True  # whether it says which package requires which

    @property
    def is_conda(self) -> bool:
        return self.tool in ("conda", "pixi")


@dataclass(slots=True, kw_only=True)
class Sources:
    """Where packages come from, and which of their files may be taken."""

    index_url: str | None = None
    extra_index_urls: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    no_index: bool = False
    trusted_hosts: list[str] = field(default_factory=list)
    pre: set[str] = field(default_factory=set)  # these four hold names, or `:all:`
    only_final: set[str] = field(default_factory=set)
    only_binary: set[str] = field(default_factory=set)
    no_binary: set[str] = field(default_factory=set)
    prefer_binary: bool = False
    strategy: str = "unsafe-best-match"  # in uv's words; pip's is to pool every index
    pins: list[IndexPin] = field(default_factory=list)
    missing_is_403: set[str] = field(default_factory=set)
    flat_indexes: set[str] = field(default_factory=set)
    uploaded_before: dict[str, datetime | None] = field(default_factory=dict)  # by name, or `:all:`
    lowest: set[str] = field(default_factory=set)  # those whose oldest release is preferred: names, or `:all:`
    excluded: set[str] = field(default_factory=set)
    stated_requires: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)  # by name and version
    no_deps: bool = False
    require_hashes: bool = False
    ignores_python_caps: bool = False
    one_hash_requires_all: bool = True
    torch_backend: str | None = None

    def apply(self, option: str, value: str) -> None:
        """One of pip's options, by its long name, as its configuration or a requirements file gives it."""
        if option == "index-url":
            self.index_url, self.extra_index_urls = value, []
        elif option in ("extra-index-url", "find-links", "trusted-host"):
            {"e": self.extra_index_urls, "f": self.find_links, "t": self.trusted_hosts}[option[0]].append(value)
        elif option == "pre":
            self.pre.add(":all:")
        elif option in ("no-index", "prefer-binary", "no-deps", "require-hashes"):
            setattr(self, option.replace("-", "_"), True)
        else:
            self._set_names(option, value)

    def _set_names(self, option: str, value: str) -> None:
        """pip's `--only-binary` and its kin: a list of names, `:all:` or `:none:`, each undoing its opposite."""
        own, opposite = {
            "only-binary": (self.only_binary, self.no_binary),
            "no-binary": (self.no_binary, self.only_binary),
            "all-releases": (self.pre, self.only_final),
            "only-final": (self.only_final, self.pre),
        }[option]
        for name in filter(None, re.split(r"[,\s]+", value)):
            if name in (":all:", ":none:"):
                own.clear()
            if name == ":all:":
                opposite.clear()
                own.add(name)
            elif name != ":none:":
                own.add(canonicalize_name(name))
                opposite.discard(canonicalize_name(name))
                opposite.add(f"!{canonicalize_name(name)}")  # an exception to the opposite's `:all:`


@dataclass(slots=True, kw_only=True)
class Wanted:
    """Readers of targets and files add to this; from then on it is only copied."""

    entries: list[UserRequirement] = field(default_factory=list)
    constraints: list[UserRequirement] = field(default_factory=list)
    overrides: list[UserRequirement] = field(default_factory=list)
    locks: list[Lock] = field(default_factory=list)
    conda: list[CondaRequirement] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    no_default_channels: bool = False
    notes: list[Finding] = field(default_factory=list)
    index_options: list[tuple[str, str]] = field(default_factory=list)  # from files, in order
    pins: list[IndexPin] = field(default_factory=list)
    project_folder: str | None = None
    tool: str = "pip"  # whose idiom a fix speaks
    requires_python: list[tuple[str, Location]] = field(default_factory=list)
    python_pin: str | None = None
    brings_python: bool = False  # the installer fetches the Python that the file asks for
    require_hashes: bool | None = None  # None: if any requirement has one
    folders: list[str] = field(default_factory=list)  # local projects, as the user named them
    has_guessed_names: bool = False  # a repository, archive or folder was given without its project's name
    ignores_installed: bool = False
    local_projects: dict[str, LocalProject] = field(default_factory=dict)
