"""An immutable tree of files, whose folders may lie over folders of this machine that are read only on demand."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path, PurePosixPath
from types import MappingProxyType
from typing import NamedTuple

from gpucheck.model.location import Location


class Written(NamedTuple):
    """A file that the script itself has written."""

    text: str
    location: Location  # of its first line


class Unseen(NamedTuple):
    """A file that may be there, and cannot be read."""

    reason: str  # a clause, such as "it comes from `git clone` on line 4"


Hides = Callable[[Path], bool]


class Layer(NamedTuple):
    """A folder of this machine, less what is hidden in it."""

    folder: Path
    hides: Hides | None = None

    def child(self, name: str) -> "Node":
        path = self.folder / name
        return None if self.hides and self.hides(path) else of_host(path, self.hides)


class Folder(NamedTuple):
    """Its own entries come first, then those of its layers, and last what cannot be seen."""

    entries: "Mapping[str, Node]" = MappingProxyType({})  # None is a removed one
    layers: tuple[Layer, ...] = ()  # the lowest first
    rest: Unseen | None = None


Node = Path | Written | Unseen | Folder | None


def of_host(path: Path, hides: Hides | None = None) -> Node:
    """`os.path` is used because it does not raise for a path that is too long, or may not be looked at."""
    if os.path.isdir(path):  # noqa: PTH112
        return Folder(layers=(Layer(path, hides),))
    return path if os.path.exists(path) else None  # noqa: PTH110


def child(node: Node, name: str) -> Node:
    if isinstance(node, Folder):
        return _seen_child(node, name) or (None if name in node.entries else node.rest)
    return node if isinstance(node, Unseen) else None


def _seen_child(folder: Folder, name: str) -> Node:
    if name in folder.entries:
        return folder.entries[name]
    return reduce(merged, (layer.child(name) for layer in folder.layers), None)


def seen_names(folder: Folder) -> list[str]:
    names = set(folder.entries)
    for layer in folder.layers:
        if os.access(layer.folder, os.R_OK):
            names.update(path.name for path in layer.folder.iterdir())
    return sorted(name for name in names if _seen_child(folder, name))


def merged(lower: Node, upper: Node) -> Node:
    """Return what is left when one is copied over the other. What is known of a folder stays known."""
    if isinstance(lower, Folder) and isinstance(upper, Unseen):
        return lower._replace(rest=upper)
    if isinstance(lower, Unseen) and isinstance(upper, Folder):
        return upper._replace(rest=upper.rest or lower)
    if isinstance(lower, Folder) and isinstance(upper, Folder):
        names = {**lower.entries, **upper.entries}
        entries = {name: merged(_seen_child(lower, name), _seen_child(upper, name)) for name in names}
        return Folder(entries, lower.layers + upper.layers, upper.rest or lower.rest)
    return upper or lower


def replaced(node: Node, parts: tuple[str, ...], new: Node) -> Node:
    """Return the tree with another node at a path. The folders on the way are made."""
    folders = []
    for name in parts:
        folders.append(_as_folder(node))
        node = child(node, name)
    for folder, name in reversed(list(zip(folders, parts, strict=True))):
        new = folder._replace(entries={**folder.entries, name: new})
    return new


def _as_folder(node: Node) -> Folder:
    """Return the folder that a node is, or that would take its place. What was unseen in it stays so."""
    if isinstance(node, Folder):
        return node
    return Folder(rest=node if isinstance(node, Unseen) else None)


def differences(before: Node, after: Node, path: PurePosixPath) -> Iterator[PurePosixPath]:
    """Yield the paths at which two trees differ, and none below those."""
    if before == after:
        return
    earlier = _as_folder(before)
    if isinstance(after, Folder) and after.entries and (after.layers, after.rest) == (earlier.layers, earlier.rest):
        for name in {**earlier.entries, **after.entries}:
            yield from differences(child(earlier, name), child(after, name), path / name)
    else:
        yield path
