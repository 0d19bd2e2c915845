"""Infers what a module needs where its own table is out of reach, from what auditwheel bundled for it."""

import posixpath
from dataclasses import replace

from gpucheck.model.binary import Contents, Library


def with_inferred_needs(contents: Contents) -> Contents:
    """auditwheel bundles only what is needed, so a bundled library that nothing read needs belongs to the unread.

    This settles it where there is one such module. OpenCV's has its names 32 MB in.
    """
    unread = [one for one in contents.libraries if not (one.linked or one.complete or _is_bundled(one))]
    if len(unread) != 1:
        return contents
    module = unread[0]
    needed = {name for library in contents.libraries for name in library.needed}
    orphans = [one for one in contents.libraries if _is_bundled(one) and one.basename not in needed]
    folders = {posixpath.relpath(posixpath.dirname(one.path), posixpath.dirname(module.path) or ".") for one in orphans}
    inferred = replace(
        module,
        needed=tuple(one.basename for one in orphans),
        rpath=tuple(f"$ORIGIN/{folder}" for folder in sorted(folders)),
    )
    return replace(contents, libraries=tuple(inferred if one is module else one for one in contents.libraries))


def _is_bundled(library: Library) -> bool:
    return posixpath.dirname(library.path).endswith(".libs")
