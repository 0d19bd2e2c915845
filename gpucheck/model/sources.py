"""Where an installer looks for packages, and which of their files it may take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from packaging.utils import canonicalize_name

from gpucheck.model.location import Location


class IndexPin(NamedTuple):
    """uv's and Pipenv's way to take one package from one index."""

    name: str
    url: str
    marker: str | None = None


class Limits(NamedTuple):
    """What the installer's configuration says about requirements. Texts come with their place."""

    constraint_files: Sequence[str] = ()
    override_files: Sequence[str] = ()
    constraints: Sequence[tuple[str, Location]] = ()
    overrides: Sequence[tuple[str, Location]] = ()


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
    options_in_files: tuple[tuple[str, str], ...] = ()  # already applied; a fix repeats them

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
