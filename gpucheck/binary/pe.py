"""The DLLs that a Windows library imports."""

import struct

from gpucheck.binary.source import Damaged, Segment, Source, offset_of

MAGIC = b"MZ"
_MAX_IMPORTS = 4096
_IS_DLL = 0x2000


class Pe:
    """A PE file's header and sections. Its methods raise Damaged, Missing and struct.error."""

    def __init__(self, source: Source) -> None:
        (start,) = struct.unpack("<I", source.read(0x3C, 4))
        signature, count, optional_size, traits = struct.unpack("<4s2xH12xHH", source.read(start, 24))
        if signature != b"PE\0\0":
            raise Damaged("its PE header is invalid")
        optional = source.read(start + 24, optional_size)
        sections = struct.iter_unpack("<12xIII16x", source.read(start + 24 + optional_size, 40 * count))
        (imports,) = struct.unpack_from("<I", optional, 120 if optional[:2] == b"\x0b\x02" else 104)
        self._source = source
        self._segments = [Segment(offset, address, size) for address, size, offset in sections]
        self.is_library = bool(traits & _IS_DLL)
        self.import_table = offset_of(imports, self._segments) if imports else None

    def needed(self) -> tuple[str, ...]:
        if self.import_table is None:
            return ()
        ends = sorted(segment.span.stop for segment in self._segments)
        names = []
        for index in range(_MAX_IMPORTS):
            (address,) = struct.unpack("<12xI4x", self._source.read(self.import_table + 20 * index, 20))
            if not address:
                break
            start = offset_of(address, self._segments)
            room = next(end for end in ends if end > start) - start
            names.append(self._source.strings(start, min(256, room)).text(0))
        return tuple(names)
