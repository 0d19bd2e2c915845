"""Which NumPy a library was built for, by the strings that NumPy's `import_array` leaves in it."""

from dataclasses import replace

from gpucheck.binary.source import Buffer
from gpucheck.model.binary import Library

# NumPy 2's header tries the new name and then the old one.
_NEW_MODULE = b"numpy._core._multiarray_umath\0"
_OLD_MODULE = b"numpy.core._multiarray_umath\0"
_OLD_MESSAGE = b"module compiled against API version 0x%x but this version of numpy is"
# pybind11 has a table of its own. From 2.12 on it knows the new package.
_PYBIND11 = b"pybind11 numpy support requires"
_NEW_PACKAGE = b"numpy._core"
_API_TABLE = b"_ARRAY_API"
_MARKS = (_NEW_MODULE, _OLD_MODULE, _OLD_MESSAGE, _PYBIND11, _NEW_PACKAGE)
_WORD = b"numpy"  # in every mark, so that one pass finds them all
_REACH = max(map(len, _MARKS))
_MAX_WORDS = 100_000


class NumpyMarks:
    """The marks seen so far in one library."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._tail = b""
        self._words = 0

    @property
    def is_settled(self) -> bool:
        """Whether the rest of the library need not be read."""
        return _NEW_MODULE in self._seen or {_OLD_MODULE, _OLD_MESSAGE} <= self._seen

    def feed(self, chunk: bytes) -> None:
        """The next part of a stream."""
        seam = self._tail + chunk[:_REACH]
        self.search(seam, 0, len(seam))
        self.search(chunk, 0, len(chunk))
        self._tail = (self._tail + chunk[-_REACH:])[-_REACH:]

    def search(self, buffer: Buffer, start: int, stop: int) -> None:
        if buffer.find(_API_TABLE, start, stop) >= 0:
            self._seen.add(_API_TABLE)
        while self._words < _MAX_WORDS and (start := buffer.find(_WORD, start, stop) + 1):
            self._words += 1
            near = buffer[max(0, start - _REACH) : start + _REACH]
            self._seen.update(mark for mark in _MARKS if mark in near)

    def added_to(self, library: Library, *, seen_all: bool) -> Library:
        """That a mark is absent counts only when all the strings were seen."""
        seen_all = seen_all and self._words < _MAX_WORDS
        abi = None
        if _NEW_MODULE in self._seen:
            abi = 2
        elif self.is_settled or (
            seen_all and {_OLD_MODULE, _API_TABLE} <= self._seen and _NEW_PACKAGE not in self._seen
        ):
            abi = 1
        is_old_pybind11 = seen_all and _PYBIND11 in self._seen and _NEW_PACKAGE not in self._seen
        return replace(library, numpy_abi=abi, old_pybind11_numpy=is_old_pybind11)
