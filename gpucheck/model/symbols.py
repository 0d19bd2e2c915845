"""The symbols that a native library imports and exports, and how the loader matches them."""

import re
import sys
from array import array
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress
from typing import NamedTuple
from zlib import crc32

# A mangled name in one of torch's namespaces (or its vtable, type or guard), or one of its C functions.
_TORCH_SYMBOL = re.compile(
    r"_Z(?:T[VISTHW]|GV|Th\w+?_|Tv\w+?_\w+?_)?Z?N[KVRO]*(?:3c10|2at|5torch|6caffe2|4c10d)"
    r"|_ZN8pybind116detail11type_casterIN(?:3c10|2at)"
    r"|(?:_Z(?:T[VIS])?\d+)?(?:THP|THCP)|(?:aoti_|FLAGS_)?torch_"
)
_LOOKUP_COST = 12  # One search of a table takes as long as going through so many of its hashes.
_FEW = 16  # Dropping fewer than one in so many symbols is not worth a pass over them all.


class Symbol(NamedTuple):
    """A symbol that a library needs. One with a version also names the file that it was linked against."""

    name: str
    version: str | None = None
    file: str | None = None


class VersionNeed(NamedTuple):
    """A version, such as `GLIBC_2.28`, that the loader demands of a needed library."""

    file: str
    version: str


def is_torch_symbol(name: str) -> bool:
    """Whether a symbol belongs to torch's own namespaces or to its C API."""
    return _TORCH_SYMBOL.match(name) is not None


class Exports:
    """The symbols that a library defines, as 32-bit hashes in ascending order.

    A definition without a version is the CRC-32 of `name`. One with a version is that of `name@version`, and
    also of `name@` if it is the default. `packed` may be a function, which is called at the first question.
    """

    __slots__ = ("_hashes", "_packed")

    def __init__(self, packed: bytes | Callable[[], bytes]) -> None:
        self._packed = packed
        self._hashes: array[int] | None = None

    @classmethod
    def of(cls, *names: str) -> "Exports":
        """From names written as `name`, `name@version` or, for the default version, `name@@version`."""
        defaults = [name.partition("@")[0] + "@" for name in names if "@@" in name]
        return cls(pack_hashes(sorted(crc32(name.replace("@@", "@").encode()) for name in [*names, *defaults])))

    @property
    def packed(self) -> bytes:
        """The hashes, four little-endian bytes each."""
        packed = self._packed
        if callable(packed):
            packed = self._packed = packed()
        return packed

    @property
    def hashes(self) -> "array[int]":
        if self._hashes is None:
            self._hashes = unpack_hashes(self.packed)
        return self._hashes

    def defines(self, symbol: Symbol) -> bool:
        """Whether ld.so would bind the symbol here. A definition without a version serves any version."""
        return bool(self.among(set(_hashes_of([symbol])[0])))

    def among(self, wanted: set[int]) -> set[int]:
        """Those of the hashes that are here. A set of torch's 75,000 would take longer to make than all lookups."""
        hashes = self.hashes
        if len(hashes) < _LOOKUP_COST * len(wanted):
            return wanted.intersection(hashes)
        return {one for one in wanted if hashes[bisect(hashes, one) - 1] == one}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Exports) and set(self.hashes) == set(other.hashes)

    def __hash__(self) -> int:
        return 0  # Hashing a library must not read its exports.

    def __repr__(self) -> str:
        return "Exports(...)"


def undefined_among(symbols: Iterable[Symbol], tables: Iterable[Exports | None]) -> list[Symbol]:
    """The symbols that none of the tables defines, in their order. No more tables are read than it takes."""
    left = list(dict.fromkeys(symbols))
    hashes = _hashes_of(left)
    wanted = set(chain.from_iterable(hashes))
    found: set[int] = set()
    for table in filter(None, tables):
        if not left:
            break
        found |= table.among(wanted)
        if len(found) * _FEW > len(left):
            is_left = list(map(found.isdisjoint, hashes))
            left, hashes = list(compress(left, is_left)), list(compress(hashes, is_left))
            wanted, found = set(chain.from_iterable(hashes)), set()
    return list(compress(left, map(found.isdisjoint, hashes)))


def _hashes_of(symbols: Sequence[Symbol]) -> list[tuple[int, int]]:
    """For each, those of the two definitions that would serve it: without a version, and with its own or the default.

    It goes by columns, since an environment imports 50,000 symbols.
    """
    plain = [crc32(symbol.name.encode()) for symbol in symbols]
    endings = [f"@{symbol.version}".encode() if symbol.version else b"@" for symbol in symbols]
    return list(zip(plain, map(crc32, endings, plain), strict=True))


def pack_hashes(hashes: Iterable[int]) -> bytes:
    numbers = array("I", hashes)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers.tobytes()


def unpack_hashes(packed: bytes) -> "array[int]":
    numbers = array("I", packed)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
