"""Lock files that are checked together form one install, which holds one build of each package."""

from collections.abc import Iterable, Iterator

from gpucheck.model.artifact import Artifact
from gpucheck.model.lock import Locked
from gpucheck.model.problems.locks import Difference, LocksDisagree


def disagreements(earlier: Iterable[Locked], later: Iterable[Locked]) -> Iterator[LocksDisagree]:
    """Yield the packages that a later lock file would replace. Each package has its chosen file."""
    by_name = {(locked.package.name, locked.package.ecosystem): locked for locked in earlier}
    for locked in later:
        package = locked.package
        other = by_name.get((package.name, package.ecosystem))
        if other and (difference := _difference(other, locked)):
            yield LocksDisagree(
                package=package.name,
                location=package.location,
                differs_in=difference,
                other_location=other.package.location,
                other_version=other.package.version,
                other_file=other.package.artifact.name.text if other.package.artifact else None,
            )


def _difference(one: Locked, other: Locked) -> Difference | None:
    if one.package.version != other.package.version:
        return "version"
    if bool(one.source) != bool(other.source):
        return "origin"
    file, other_file = one.package.artifact, other.package.artifact
    if file is None or other_file is None:
        return None  # A file that is not known is no other file.
    if file.name.text != other_file.name.text:
        return "file"
    return None if _is_same_content(file, other_file, one.index_url, other.index_url) else "origin"


def _is_same_content(one: Artifact, other: Artifact, index: str | None, other_index: str | None) -> bool:
    """Compare two files of one name: by digest, so that a mirror makes no conflict, or else by where they are."""
    if algorithms := one.hashes.keys() & other.hashes.keys():
        return all(one.hashes[algorithm].lower() == other.hashes[algorithm].lower() for algorithm in algorithms)
    if one.url and other.url:
        return one.url == other.url
    return index is None or other_index is None or index.rstrip("/") == other_index.rstrip("/")
