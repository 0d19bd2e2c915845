"""Which of a package's libraries are loaded on their own, and how much of the package depends on each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, reduce
from operator import and_, or_

from gpucheck.binary import naming
from gpucheck.data import libraries
from gpucheck.graph import Closure, Numbering, Reach, Subset
from gpucheck.model.binary import MINOR_SHARE, Library
from gpucheck.model.need import Use

DOMINANT_SHARE = 2 / 3
# What differs between builds of one thing: a number, a CPU's or GPU's features, or an MPI.
_FLAVOUR = re.compile(r"\d+|[_.-]?(?<![a-z])(?:avx\w*?|sse|sve|neon|spr|mpich|openmpi|ompi|impi)(?![a-z])")
# What is bundled, what is for tests, and what goes into the environment's own `lib` for other packages to link.
_NOT_LOADED_ALONE = re.compile(r"(^|/)([^/]*\.libs|\.dylibs|tests?|testing|examples?)/|^\.\./|^[^/]+\.data/data/")


class Roles:
    """The roles of some libraries of one package: of all of them, or of one alternative's."""

    def __init__(self, members: Sequence[Library]) -> None:
        self.members = members
        self._members = [member for member in members if member.is_library and not member.damage]
        self._by_name = {name: one for one in self._members for name in (one.basename, one.soname) if name}
        self._by_path = {member.path: member for member in members}

    @cached_property
    def entry_points(self) -> list[Library]:
        """Its extension modules, and the libraries that none of the others needs."""
        needed = {name for member in self._members for name in member.needed}
        alone = (one for one in self._members if one.is_module or needed.isdisjoint((one.basename, one.soname)))
        readable = [one for one in alone if one.linked or not one.complete]
        return [one for one in readable if not _NOT_LOADED_ALONE.search(one.path)]

    @cached_property
    def gpu_library(self) -> Library | None:
        """The main one with GPU code: of the large ones, that which is built for the most architectures."""
        with_code = [member for member in _for_all_generations(self.members) if member.code]
        # One with `a` targets alone is for special GPUs, whatever its size.
        with_code = [member for member in with_code if width(member)] or with_code
        largest = max((member.size for member in with_code), default=0)
        rivals = (member for member in with_code if member.size * MINOR_SHARE >= largest)
        return max(rivals, key=lambda member: (width(member), member.size), default=None)

    @cached_property
    def gpu_part(self) -> Library | None:
        """What has to load for the GPU to be used. A sample may show what a library needs, and not its code."""
        general = _for_all_generations(self._members)
        unread = [one for one in general if not one.complete and not one.code and _links_gpu_runtime(one)]
        largest = max(unread, key=lambda one: one.size, default=None)
        if largest and (self.gpu_library is None or largest.size > self.gpu_library.size * MINOR_SHARE):
            return largest
        return self.gpu_library

    @cached_property
    def core(self) -> list[Library]:
        """The entry points without which the package is of no use, as far as names and sizes show."""
        modules = [one for one in self.entry_points if one.is_module or naming.may_be_module(one.path)]
        families = Counter(family_of(one.path) for one in self.entry_points)
        found = [*filter(is_named_as_core, self.entry_points), *self._dominant(modules or self.entry_points)]
        return [one for one in dict.fromkeys(found) if families[family_of(one.path)] == 1]

    def use_of(self, library: Library) -> Use:
        if any(library is one for one in self.core):
            return Use.ALWAYS
        return Use.ON_GPU if library is self.gpu_part else Use.OPTIONAL

    def uses_by_name(self) -> dict[str, Use]:
        """How much of the package depends on each path, needed name and symbol version; the rest is optional."""
        names: Numbering[str] = Numbering()

        def names_of(path: str) -> int:
            return names.bits((path, *self._by_path[path].needed, *self._by_path[path].symbol_versions))

        loads = Closure(self._needed_paths, names_of).of
        by_all = reduce(and_, (loads(one.path) for one in self.entry_points)) if self.entry_points else 0
        always = reduce(or_, (loads(one.path) for one in self.core), by_all)
        on_gpu = loads(self.gpu_part.path) if self.gpu_part else 0
        uses = ((on_gpu, Use.ON_GPU), (always, Use.ALWAYS))
        return {name: use for bits, use in uses for name in Subset(names.items, bits)}

    def _dominant(self, candidates: Sequence[Library]) -> list[Library]:
        """The one that, with all it loads, outweighs the rest: a core module can be a stub before its libraries."""
        if len(candidates) < 2:
            return list(candidates)
        if not all(member.linked for member in self._members):
            return []  # What the unread ones load is not known.
        paths = (candidate.path for candidate in candidates)
        weights = Reach(self._needed_paths).totals(paths, lambda path: self._by_path[path].size)
        least = DOMINANT_SHARE * sum(weights)
        return [one for one, weight in zip(candidates, weights, strict=True) if weight >= least]

    def _needed_paths(self, path: str) -> Iterable[str]:
        return (self._by_name[name].path for name in self._by_path[path].needed if name in self._by_name)


@lru_cache(maxsize=8192)
def family_of(path: str) -> str:
    """The same for libraries that are builds of one thing, such as one for each FFmpeg."""
    return _FLAVOUR.sub("", path.lower())


def width(library: Library) -> int:
    """For how many architectures its most general code is built."""
    return max(group.width for group in library.code)


def is_named_as_core(library: Library) -> bool:
    """Whether it is named as `a/_C.so`, `a/_a.so` and `a/lib/liba.so` are."""
    top, _, rest = library.path.partition("/")
    name = library.basename.partition(".")[0]
    return rest.count("/") < 2 and name in ("_C", top, f"_{top}", f"lib{top}", f"lib_{top}", f"lib{top}_global_deps")


def _for_all_generations(members: Sequence[Library]) -> Sequence[Library]:
    """Without those that are named for one generation of GPUs, unless the package has no other GPU code."""
    general = [member for member in members if not naming.is_for_one_generation(member.path)]
    return general if any(member.code or member.registers_code for member in general) else members


def _links_gpu_runtime(library: Library) -> bool:
    return any(libraries.belongs(name, "cuda", "rocm") for name in library.needed)
