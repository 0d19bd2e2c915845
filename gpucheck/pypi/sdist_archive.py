"""Walks the archive of an sdist. An installer unpacks all of it, so damage anywhere makes it unreadable."""

import io
import zlib
from collections.abc import Collection, Iterator

from gpucheck.binary.zips import Zip, inflation_limit
from gpucheck.net.files import File, blocks
from gpucheck.pypi.metadata import MAX_METADATA_BYTES
from gpucheck.text import clip, size_text


def members(file: File, to_read: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each path below the top folder, with its content if it is one of `to_read`. Raises Unreadable."""
    is_zip = file.read(0, min(2, file.size)) == b"PK"
    return _zip_members(file, to_read) if is_zip else _tar_members(file, to_read)


def _tar_members(file: File, to_read: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    from gpucheck.binary import tars

    for member in tars.members(file.name, blocks(file, 0, file.size), file.size):
        path = _below_top(member.path)
        yield path, b"".join(member.chunks) if path in to_read and member.size <= MAX_METADATA_BYTES else None


def _zip_members(file: File, to_read: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    archive = Zip(file)  # This bounds the directory, which `zipfile` would not.
    _unpack_as_pip_would(archive)
    for member in archive.members:
        path = _below_top(member.path)
        yield path, archive.read(member, MAX_METADATA_BYTES) if path in to_read else None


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
