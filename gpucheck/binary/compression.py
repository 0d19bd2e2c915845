"""Unpacks the start of compressed GPU code, which may be cut short."""


def zstd_start(packed: bytes, limit: int) -> bytes:
    """Up to `limit` bytes; none if it is no zstd."""
    import zstandard

    try:
        return zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(packed).read(limit)
    except zstandard.ZstdError:
        return b""


def lz4_start(packed: bytes, limit: int) -> bytes:
    """Up to `limit` bytes of a bare LZ4 block. No library decodes one that is cut short."""
    out = bytearray()
    at = 0

    def length(first: int) -> int:
        nonlocal at
        total, more = first, first == 15
        while more and at < len(packed):
            total, more = total + packed[at], packed[at] == 255
            at += 1
        return total

    while at < len(packed) and len(out) < limit:
        token = packed[at]
        at += 1
        literals = length(token >> 4)
        out += packed[at : at + literals]
        distance = int.from_bytes(packed[at + literals : at + literals + 2], "little")
        at += literals + 2
        if not 0 < distance <= len(out):
            break
        repeat = min(length(token & 15) + 4, limit)
        source = out[len(out) - distance : len(out) - distance + repeat]
        out += (source * (repeat // len(source) + 1))[:repeat]
    return bytes(out[:limit])
