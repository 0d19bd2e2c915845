"""Fetches the metadata of a wheel or an egg, without downloading a large one."""

import re
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from gpucheck.binary.store import Store
from gpucheck.errors import Unreachable, Unreadable
from gpucheck.model.artifact import Artifact, Kind
from gpucheck.net.files import verify
from gpucheck.net.signed_links import EXPIRED_STATUSES
from gpucheck.net.urls import shown
from gpucheck.pypi import metadata
from gpucheck.pypi.metadata import MAX_METADATA_BYTES, Metadata

if TYPE_CHECKING:
    from gpucheck.binary.zips import Zip


def of_file(store: Store, artifact: Artifact) -> Metadata:
    """Return a file's metadata, from the cache if it is there. Raises FetchError."""

    def fetch() -> Metadata:
        found = _from_sidecar(store, artifact) or _from_archive(store.zip(artifact, or_download=True), artifact)
        return metadata.validated(found)

    return metadata.restored(store.remembered("metadata", artifact, fetch))


def _from_sidecar(store: Store, artifact: Artifact) -> Metadata | None:
    """Read the metadata file that an index serves beside a wheel, if it does."""
    if artifact.sidecar is None or not artifact.url or artifact.is_local:
        return None
    path, mark, query = artifact.url.partition("?")
    url = f"{path}.metadata{mark}{query}"
    try:
        content = verify(url, store.client.download(url, MAX_METADATA_BYTES), artifact.sidecar)
    except Unreachable as error:
        # Mirrors copy the page and not the files beside it, and a signature is for the wheel alone.
        if error.status in (403, 404) or (query and error.status in EXPIRED_STATUSES):
            return None
        raise
    return metadata.parse(content.decode(errors="replace"), url)


def _from_archive(archive: "Zip", artifact: Artifact) -> Metadata:
    name = artifact.name
    is_egg = name.kind is Kind.EGG
    folder, file = ("EGG-INFO", "PKG-INFO") if is_egg else (r".*\.dist-info", "METADATA")
    text = _member_text(archive, folder, file, name.project)
    if text is None:
        raise Unreadable(shown(artifact.url or ""), f"not a sound {name.kind}: it has no metadata file")
    found = metadata.parse(text, archive.file.name)
    if not is_egg:
        return found
    requires = _member_text(archive, folder, "requires.txt", name.project) or ""
    return found._replace(requires=tuple(metadata.egg_requirements(requires)))


def _member_text(archive: "Zip", folder_pattern: str, name: str, project: str) -> str | None:
    """Read a file of a top folder. Where a wheel bundles other packages' folders, the project's own comes first."""
    in_top_folder = (member for member in archive.members(name) if member.path.count("/") == 1)
    members = [member for member in in_top_folder if re.fullmatch(f"{folder_pattern}/{name}", member.path)]
    own = [member for member in members if canonicalize_name(member.path).startswith(project)] or members
    return archive.read(own[0], MAX_METADATA_BYTES).decode(errors="replace") if own else None
