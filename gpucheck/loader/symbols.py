"""Compares the symbols that a library needs with those that the environment defines."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import cache

from gpucheck.data import libraries
from gpucheck.data.tables import packed_table
from gpucheck.graph import Closure, Gathered, breadth_first
from gpucheck.loader.layout import Layout, Located
from gpucheck.loader.process import Link, Links, targets_in
from gpucheck.model.binary import Library
from gpucheck.model.loading import Holder, Undefined
from gpucheck.model.package import Package
from gpucheck.model.symbols import Exports, Symbol, is_torch_symbol, pack_hashes, undefined_among
from gpucheck.values import Soname

_OF_THE_CXX_RUNTIME = re.compile(r"_Z(?:T[VIST]|GTt)?N?K?(?:S[tabsiod]|9__gnu_cxx|10__cxxabiv1)")


class SymbolSearch:
    """Finds what the libraries of one environment need, and surely would not find."""

    def __init__(self, layout: Layout, torch: Package | None) -> None:
        self._layout = layout
        self._torch = torch
        # Each extension of torch loads torch's libraries again, with their 10,000 imports.
        self._not_in_links = cache(_not_in_links)

    def undefined(self, links: Links, shadowed: Container[Located]) -> dict[Located, list[Undefined]]:
        """Return the faults of each library in a process. A symbol that something unread may define is left out."""
        if self._layout.machine.platform.os != "linux":
            return {}
        own = [located for located in links if located.package]  # The system's are taken to agree with each other.
        # Only what would be a fault is looked for, since that can read every library's exports.
        suspects = self._suspects(own, links, shadowed)
        everything = (symbol for faults in suspects.values() for symbol in faults)
        nowhere = set(_not_in(everything, self._nearest_first(suspects, links, shadowed))) if suspects else set()
        found = {located: list(_lacking_versions(located, links[located])) for located in own}
        for located, faults in suspects.items():
            found[located] += (fault for symbol, fault in faults.items() if symbol in nowhere)
        return {located: faults for located, faults in found.items() if faults}

    def _suspects(
        self, own: Iterable[Located], links: Links, shadowed: Container[Located]
    ) -> dict[Located, dict[Symbol, Undefined]]:
        """For each library, the symbols that are faults unless some library of the environment defines them."""
        gaps = _Gaps(links)
        # The system's libraries and the shadowed ones serve only those that load them.
        private = Gathered(targets_in(links), {one: [one] for one in links if one.package is None or one in shadowed})
        suspects = {}
        for located in own:
            if not (symbols := self._not_in_links(located, tuple(links[located]))):
                continue
            certainty = _Certainty(located, links[located], gaps, self._torch)
            faults = {symbol: fault for symbol in symbols if (fault := certainty.undefined(symbol))}
            if left := _not_in(faults, private.below(located)):
                suspects[located] = {symbol: faults[symbol] for symbol in left}
        return suspects

    def _nearest_first(
        self, seekers: Collection[Located], links: Links, shadowed: Container[Located]
    ) -> Iterator[Located]:
        """The whole environment counts: libraries use symbols of others that were loaded globally before them."""
        below = breadth_first(seekers, targets_in(links))
        yield from (one for one in below if one.package and one not in shadowed)
        near = {id(one.package) for one in seekers}
        others = (one for one in self._layout.everything() if one not in below and one not in shadowed)
        yield from sorted(others, key=lambda other: id(other.package) not in near)


def _not_in_links(located: Located, links: tuple[Link, ...]) -> list[Symbol]:
    """The imports of a library that those which it links do not define."""
    if not located.library.imports:
        return []
    # A symbol with a version names its file. Of one that was not read, nothing can be said.
    unread = {link.name for link in links if link.target is None or link.target.library.exports is None}
    imports = (symbol for symbol in located.library.imports if symbol.file not in unread)
    # The largest tends to define most of them, which leaves few to look up in the others.
    largest_first = sorted((link.target for link in links if link.target), key=lambda target: -target.library.size)
    return _not_in(imports, largest_first)


def are_torchs_exports_known(torch: Package | None) -> bool:
    """Whether the libraries in which torch defines what extensions call were all read."""
    found = torch.contents.libraries if torch and torch.contents else ()
    with_api = [library for library in found if libraries.belongs(library.basename, "torch_api")]
    return bool(with_api) and all(library.exports is not None for library in with_api)


def _not_in(symbols: Iterable[Symbol], places: Iterable[Located]) -> list[Symbol]:
    return undefined_among(symbols, (place.library.exports for place in places))


def _lacking_versions(located: Located, links: Sequence[Link]) -> Iterator[Undefined]:
    """ld.so refuses a library that lacks a version, unless it has no versions at all."""
    targets = {link.name: link.target for link in links}
    for need in located.library.version_needs:
        target = targets.get(need.file)
        if target and target.library.defined_versions and need.version not in target.library.defined_versions:
            yield Undefined(located.holder.path, None, need.version, target.holder)


class _Gaps:
    """What was not seen of the libraries in a process, and so could define a symbol."""

    def __init__(self, links: Links) -> None:
        self._unseen = Closure(targets_in(links), lambda one: any(link.target is None for link in links[one]))
        self._unread = Closure(targets_in(links), lambda one: _is_unread(one, links[one]))
        self._is_package_read: dict[int, bool] = {}

    def has_unseen_below(self, located: Located) -> bool:
        return bool(self._unseen.of(located))

    def is_all_read(self, located: Located) -> bool:
        """Whether all that could define its symbols was read, but for the driver: what is below it, and its package."""
        package = located.package
        if id(package) not in self._is_package_read:
            siblings = package.contents.libraries if package and package.contents else ()
            self._is_package_read[id(package)] = all(one.exports is not None for one in siblings if one.is_library)
        return self._is_package_read[id(package)] and not self._unread.of(located)


def _is_unread(located: Located, links: Sequence[Link]) -> bool:
    """Whether its own exports are unknown, or those of a library that it links, other than the driver."""
    unseen = (link.name for link in links if link.target is None)
    return located.library.exports is None or not all(libraries.belongs(name, "driver") for name in unseen)


class _Certainty:
    """Decides whether a symbol, if it is found nowhere, is undefined or may be in something that was not read."""

    def __init__(self, located: Located, links: Sequence[Link], gaps: _Gaps, torch: Package | None) -> None:
        self._located = located
        self._torch = torch
        self._direct = {link.name: link.target for link in links}
        self._has_unseen = gaps.has_unseen_below(located)
        self._is_all_read = gaps.is_all_read(located)
        vendors = (name for name in self._direct if libraries.belongs(name, "cuda", "rocm"))
        self._vendor_prefixes = {name: Soname.parse(name).stem.removeprefix("lib") for name in vendors}

    def undefined(self, symbol: Symbol) -> Undefined | None:
        path = self._located.holder.path
        if self._torch and is_torch_symbol(symbol.name):
            return Undefined(path, symbol.name, is_torchs=True) if self._torch_lacks(symbol, self._torch) else None
        if _is_of_the_runtime(symbol):
            return None
        provider = self._direct.get(symbol.file) if symbol.file else self._named_after(symbol)
        if provider and provider.library.exports is not None:
            return Undefined(path, symbol.name, symbol.version, provider.holder)
        may_be_in_driver = self._has_unseen and symbol.name.startswith(("cu", "nvml"))
        if symbol.file is None and self._is_all_read and not may_be_in_driver:
            return Undefined(path, symbol.name, None, self._only_other_package())
        return None

    def _torch_lacks(self, symbol: Symbol, torch: Package) -> bool:
        if are_torchs_exports_known(torch):
            return True
        # Of an unlisted build, libc10 alone is within reach. The listed ones tell which symbols belong there.
        c10 = self._direct.get("libc10.so")
        return c10 is not None and c10.library.exports is not None and _belongs_in_libc10(symbol)

    def _named_after(self, symbol: Symbol) -> Located | None:
        """The vendor's library that a symbol is named after, as `ncclCommInit` is after libnccl."""
        names = [name for name, prefix in self._vendor_prefixes.items() if symbol.name.lower().startswith(prefix)]
        return self._direct[max(names, key=len)] if names else None

    def _only_other_package(self) -> Holder | None:
        others = [one for one in self._direct.values() if one and one.package is not self._located.package]
        return others[0].holder if len(others) == 1 else None


def _is_of_the_runtime(symbol: Symbol) -> bool:
    """A library that was not linked against the C or C++ runtime has its symbols without a version."""
    if symbol.version:
        return libraries.belongs(symbol.file or "", "base")
    return _OF_THE_CXX_RUNTIME.match(symbol.name) is not None or _c_runtime().defines(symbol)


@cache
def _c_runtime() -> Exports:
    return Exports(packed_table("c_runtime_symbols"))


def _belongs_in_libc10(symbol: Symbol) -> bool:
    """Whether a recorded build of torch defines it in libc10, and none defines it elsewhere."""
    elsewhere = (library.exports for library in _recorded_torchs() if library.basename != "libc10.so")
    return _in_any_libc10().defines(symbol) and bool(undefined_among([symbol], elsewhere))


@cache
def _in_any_libc10() -> Exports:
    tables = (library.exports for library in _recorded_torchs() if library.basename == "libc10.so")
    return Exports(pack_hashes(sorted({one for table in tables if table for one in table.hashes})))


@cache
def _recorded_torchs() -> list[Library]:
    from gpucheck.binary import known_torch

    builds = (known_torch.libraries(version, cpu) or () for version, cpu in known_torch.builds() if cpu == "x86_64")
    return [library for build in builds for library in build if library.basename in ("libc10.so", "libtorch_cpu.so")]
