"""Which pins the user's requirements still lead to, once the search has replaced some of its choices."""

from collections.abc import Iterator

from gpucheck.graph import breadth_first
from gpucheck.pypi.pins import Pins
from gpucheck.pypi.provider import Key, Pick

_USER = Key("", frozenset())


def needed(state: Pins) -> list[Pick]:
    """Return those pins, in the order in which they were made."""
    children: dict[Pick | None, list[Pick]] = {}
    for key, demands in state.demands.items():
        for asked in demands.asked:
            children.setdefault(asked.parent, []).append(state.pins[key].pick)
    reached = breadth_first(children.get(None, ()), lambda pick: children.get(pick, ()))
    return sorted(reached, key=lambda pick: state.pins[pick.key].number)


def cycle_that_traps_pip(state: Pins) -> list[Key]:
    """Return the packages round which pip would recurse without end, if there are any.

    To tell whether a pin is needed, pip follows what requires it, first parent first, and does not look out for cycles.
    """
    is_needed = {_USER: True}
    for start in state.demands:
        path = [start]
        while path:
            parent = next((one for one in _parents(state, path[-1]) if is_needed.get(one, True)), None)
            if parent is None or parent in is_needed:
                is_needed[path.pop()] = parent is not None
            elif parent in path:
                return path[path.index(parent) :]
            else:
                path.append(parent)
    return []


def _parents(state: Pins, key: Key) -> Iterator[Key]:
    """Yield the pins that require a package, and the user."""
    for _, parent in state.demands[key].asked:
        if parent is None:
            yield _USER
        elif state.pins[parent.key].pick == parent:
            yield parent.key
