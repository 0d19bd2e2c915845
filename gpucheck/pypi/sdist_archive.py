"""Walks the archive of an sdist. An installer unpacks all of it, so damage anywhere makes it unreadable."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator

from gpucheck.binary.zips import Zip, inflation_limit
from gpucheck.net.files import File, blocks
from gpucheck.pypi.metadata import MAX_METADATA_BYTES
from gpucheck.text import clip, size_text

Members = Iterator[tuple[str, bytes | None]]  # each path below the top folder, with its content if that is wanted
Wanted = Callable[[str], bool]


def members(file: File, is_wanted: Wanted) -> Members:
    """Walk a whole sdist. Raises Unreadable."""
    if file.read(0, min(2, file.size)) != b"PK":
        return tar_members(file.name, blocks(file, 0, file.size), file.size, is_wanted)
    archive = Zip(file)  # This bounds the directory, which `zipfile` would not.
    _unpack_as_pip_would(archive)
    return zip_members(archive, is_wanted)


def tar_members(name: str, chunks: Iterable[bytes], size: int, is_wanted: Wanted) -> Members:
    from gpucheck.binary import tars

    for member in tars.members(name, chunks, size):
        path = _below_top(member.path)
        yield path, b"".join(member.chunks) if is_wanted(path) and member.size <= MAX_METADATA_BYTES else None


def zip_members(archive: Zip, is_wanted: Wanted) -> Members:
    for member in archive.members():
        path = _below_top(member.path)
        yield path, archive.read(member, MAX_METADATA_BYTES) if is_wanted(path) else None


def _unpack_as_pip_would(archive: Zip) -> None:
    """Take every member through `zipfile`, as pip does, and keep nothing."""
    import zipfile

    limit = inflation_limit(archive.file.size)
    try:
        with zipfile.ZipFile(io.BytesIO(archive.file.read(0, archive.file.size))) as unpacker:
            listed = unpacker.infolist()
            if sum(member.file_size for member in listed) > limit:
                raise archive.damaged(f"it unpacks past the limit of {size_text(limit)}")
            for member in listed:
                # `zipfile` unpacks the other methods without a bound.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise archive.damaged(f"{clip(member.filename)} is packed by a method that sdists do not use")
                with unpacker.open(member) as content:
                    while content.read(1 << 20):
                        pass
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError) as error:
        raise archive.damaged(clip(str(error)) or "a member is cut short") from None


def _below_top(path: str) -> str:
    return path.partition("/")[2] or path
