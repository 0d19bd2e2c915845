"""pip's hash-checking mode, which one hash in a requirements file turns on for the whole install."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from packaging.utils import canonicalize_name

from gpucheck.model.artifact import Artifact
from gpucheck.model.finding import Code, Finding, Severity, not_checked
from gpucheck.model.package import Install
from gpucheck.model.plan import PipInstall
from gpucheck.model.requirements import UserRequirement
from gpucheck.net.urls import to_path
from gpucheck.text import listed


def hash_faults(step: PipInstall, install: Install) -> Iterator[Finding]:
    sources = step.sources
    fetched = {p.name: p.artifact for p in install.packages if p.artifact and p.fits and p.ecosystem == "pypi"}
    entries: dict[str, UserRequirement] = {}
    for entry in (entry for entry in step.requirements if entry.hashes):
        name: str = canonicalize_name(entry.requirement.name)
        # A name has a line for each of its markers.
        entries[name] = entry._replace(hashes=entry.hashes | entries.get(name, entry).hashes)
    for name in sorted(entries.keys() & fetched.keys()):
        yield from _unlisted_digest(name, fetched[name], entries[name])
    is_implied = sources.require_hashes or (sources.one_hash_requires_all and bool(entries))
    if not (is_implied if step.require_hashes is None else step.require_hashes):
        return
    hashed = {
        canonicalize_name(entry.requirement.name)
        for entry in (*step.requirements, *step.constraints)
        if entry.hashes or "#sha" in (entry.requirement.url or "")
    }
    if names := [name for name in fetched if name not in hashed]:
        message = f"Hashes are required, so the installer refuses what is not pinned with one: {listed(names)}."
        yield Finding(code=Code.CONFLICT, package=names[0], message=message)
    if step.folders and sources.one_hash_requires_all:
        message = "pip refuses a local project among hashed requirements; uv takes it."
        yield Finding(code=Code.CONFLICT, severity=Severity.WARNING, message=message)


def _unlisted_digest(name: str, artifact: Artifact, entry: UserRequirement) -> Iterator[Finding]:
    """Where no index page has the file's digest, so that it was not compared in choosing the file."""
    algorithms = {text.partition(":")[0] for text in entry.hashes}
    digests = {algorithm: artifact.hashes[algorithm] for algorithm in algorithms & artifact.hashes.keys()}
    for algorithm in algorithms if artifact.is_local and not digests else ():
        with suppress(OSError), to_path(artifact.url or "").open("rb") as file:
            digests[algorithm] = hashlib.file_digest(file, algorithm).hexdigest()
    if not digests:
        yield not_checked("Its hash was not compared, which would take the whole file.", name, entry.location)
    elif entry.hashes.isdisjoint(f"{algorithm}:{digest}" for algorithm, digest in digests.items()):
        message = f"{artifact.name.text} has none of the hashes that are listed for it."
        yield Finding(code=Code.CONFLICT, package=name, message=message, location=entry.location)
