"""One process for all the packages that would find the same libraries in any process.

Otherwise each package of a chain would walk all the libraries below it again.
"""

from collections.abc import Collection, Sequence
from functools import cache

from gpucheck.graph import Closure, Gathered, breadth_first, merged
from gpucheck.loader.layout import Located
from gpucheck.loader.process import Link, Loaded, Process, targets_in
from gpucheck.loader.symbols import SymbolSearch

Parts = Collection[Located]  # of one package, in the order in which they are loaded


class SharedProcess:
    """Loads several packages at once, and tells each one the faults that it would meet."""

    def __init__(self, process: Process, packages: Sequence[Parts], symbols: SymbolSearch) -> None:
        for parts in packages:
            process.load(parts)
        self._targets = cache(targets_in(process.links))
        self._unsettled = Closure(self._targets, process.unsettled().__contains__)
        starts = (part for parts in packages if self._serves(parts) for part in parts)
        self._links = {located: process.links[located] for located in breadth_first(starts, self._targets)}
        self._undefined = symbols.undefined(self._links, shadowed=())
        self._dead_ends = {
            located: dead_ends
            for located, links in self._links.items()
            if (dead_ends := [link for link in links if link.target is None]) or located in self._undefined
        }
        self._faulty = Gathered(self._targets, {located: [located] for located in self._dead_ends})

    def loaded(self, parts: Parts) -> Loaded | None:
        """Return what one package loads, with each part linked straight to the libraries at fault below it.

        None means that the package needs a process of its own.
        """
        if not self._serves(parts):
            return None
        below = {part: self._faulty.below(part) for part in parts}
        if sum(map(len, below.values())) > len(self._links):
            return None  # Walking its libraries again is less work than making so many links.
        faulty = merged(below.values())
        if len(faulty) > 1:  # They are reported in the order in which the package's own process would meet them.
            faulty = [located for located in breadth_first(parts, self._targets) if located in self._dead_ends]
        links = {located: self._dead_ends[located] for located in faulty}
        for part, targets in below.items():
            links[part] = [*links.get(part, ()), *(Link(target.path, target) for target in targets)]
        return Loaded(links, self._undefined)

    def _serves(self, parts: Parts) -> bool:
        return not any(map(self._unsettled.of, parts))
