"""Looks into gpucheck's cache."""

import re
from pathlib import Path

import zstandard


def stored_bytes(folder):
    """All that the files of a cache hold, with the compressed blocks of pages unpacked too."""
    stored = b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
    frames = (stored[match.start() :] for match in re.finditer(re.escape(zstandard.FRAME_HEADER), stored))
    return stored + b"".join(zstandard.ZstdDecompressor().decompressobj().decompress(frame) for frame in frames)
