"""The state of pip's resolver: what is asked of each package, what is pinned, and how to take a pin back."""

from collections.abc import Callable, Iterator
from copy import copy
from heapq import heappop, heappush
from typing import NamedTuple

from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.provider import Asked, Key, Pick, Priority
from gpucheck.pypi.resolver_requirement import ResolverRequirement


class Demands(NamedTuple):
    """What is asked of one package, and what could still meet it."""

    asked: tuple[Asked, ...] = ()
    requirements: tuple[ResolverRequirement, ...] = ()  # those of `asked`, each once
    refused: frozenset[Candidate] = frozenset()  # They have led to a dead end.
    picks: Callable[[], Iterator[Pick]] = lambda: iter(())


class Pin(NamedTuple):
    pick: Pick
    number: int  # A later pin has a higher one.


class Level:
    """The changes that came with one pin, as the values that they replaced."""

    def __init__(self, causes: tuple[Asked, ...]) -> None:
        self.causes = causes  # of the last dead end before it
        self.pinned: Pick | None = None
        self.old_demands: dict[Key, Demands | None] = {}
        self.old_pins: dict[Key, Pin | None] = {}


class Pins:
    """A stack of levels. A change costs what it touches, however many packages there are."""

    def __init__(self, priority: Callable[[Key, Demands], Priority]) -> None:
        self.demands: dict[Key, Demands] = {}
        self.pins: dict[Key, Pin] = {}
        self.levels = [Level(())]
        self.open: dict[Key, Priority] = {}  # the packages without a pin that meets their demands
        self._queue: list[tuple[Priority, Key]] = []  # a heap of `open`, and of entries that have gone stale
        self._priority = priority
        self._pins_made = 0

    def snapshot(self) -> "Pins":
        other = copy(self)
        other.demands, other.pins, other.open = dict(self.demands), dict(self.pins), dict(self.open)
        other.levels, other._queue = list(map(_copied, self.levels)), list(self._queue)
        return other

    def set_demands(self, key: Key, demands: Demands) -> None:
        self.levels[-1].old_demands.setdefault(key, self.demands.get(key))
        self.demands[key] = demands
        self.review(key)

    def pin(self, pick: Pick) -> None:
        self.levels[-1].old_pins.setdefault(pick.key, self.pins.get(pick.key))
        self.levels[-1].pinned = pick
        self._pins_made += 1
        self.pins[pick.key] = Pin(pick, self._pins_made)
        self.review(pick.key)

    def begin_level(self) -> None:
        self.levels.append(Level(self.levels[-1].causes))

    def undo_level(self) -> None:
        level = self.levels.pop()
        for key, demands in level.old_demands.items():
            if demands is None:
                del self.demands[key]
            else:
                self.demands[key] = demands
        for key, pin in level.old_pins.items():
            if pin is None:
                del self.pins[key]
            else:
                self.pins[key] = pin
        for key in (*level.old_demands, *level.old_pins):
            self.review(key)

    def review(self, key: Key) -> None:
        """Note whether a package is open, and with what priority."""
        demands, pin = self.demands.get(key), self.pins.get(key)
        if demands is None or (pin and all(one.accepts(pin.pick.candidate) for one in demands.requirements)):
            self.open.pop(key, None)
        elif self.open.get(key) != (priority := self._priority(key, demands)):
            self.open[key] = priority
            heappush(self._queue, (priority, key))

    def first_open(self) -> Key:
        while self.open.get(self._queue[0][1]) != self._queue[0][0]:
            heappop(self._queue)
        return self._queue[0][1]


def _copied(level: Level) -> Level:
    other = copy(level)
    other.old_demands, other.old_pins = dict(level.old_demands), dict(level.old_pins)
    return other
