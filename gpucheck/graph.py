"""What each node of a directed graph leads to, from one walk for all nodes. Cycles and any depth are fine.

Sets are kept as the bits of integers, so that a chain of N nodes holds N integers and not N sets of up to N members.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Item = TypeVar("Item")
Neighbours = Callable[[Node], Iterable[Node]]


def breadth_first(starts: Iterable[Node], neighbours: Neighbours[Node]) -> dict[Node, None]:
    """Return the starts and all that they lead to, in order. Each start is followed to its end before the next."""
    seen: dict[Node, None] = {}
    for start in starts:
        pending = deque([start])
        while pending:
            if (node := pending.popleft()) not in seen:
                seen[node] = None
                pending += neighbours(node)
    return seen


class Subset(Collection[Item]):
    """Some items of a sequence, in its order. Subsets of one sequence share it, and combine with `&`."""

    __slots__ = ("bits", "items")

    def __init__(self, items: Sequence[Item] = (), bits: int | None = None) -> None:
        """Bit n stands for `items[n]`. Without `bits`, it holds them all."""
        self.items = items
        self.bits = (1 << len(items)) - 1 if bits is None else bits

    def where(self, condition: Callable[[Item], object]) -> "Subset[Item]":
        return Subset(self.items, sum(1 << place for place in _places(self.bits) if condition(self.items[place])))

    def __and__(self, other: "Subset[Item]") -> "Subset[Item]":
        return Subset(self.items, self.bits & other.bits)

    def __sub__(self, other: "Subset[Item]") -> "Subset[Item]":
        return Subset(self.items, self.bits & ~other.bits)

    def __iter__(self) -> Iterator[Item]:
        return map(self.items.__getitem__, _places(self.bits))

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __contains__(self, item: object) -> bool:
        return item in list(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subset) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"Subset({list(self)})"


def merged(subsets: Iterable[Subset[Item]]) -> list[Item]:
    """Return the items of several subsets in turn, without those that an earlier subset of the same sequence had."""
    found: list[Item] = []
    seen: dict[int, tuple[Sequence[Item], int]] = {}  # by the identity of the sequence, which this keeps alive
    for subset in subsets:
        items, bits = seen.get(id(subset.items), (subset.items, 0))
        found += Subset(items, subset.bits & ~bits)
        seen[id(items)] = items, bits | subset.bits
    return found


def _places(bits: int) -> Iterator[int]:
    """The places of the bits that are set, from the lowest."""
    digits = f"{bits:b}"[::-1]
    place = digits.find("1")
    while place >= 0:
        yield place
        place = digits.find("1", place + 1)


@dataclass(slots=True)
class _Visit(Generic[Node]):
    """A node on the path of a depth-first walk."""

    ahead: Iterator[Node]
    marks: int
    place: int  # among the unfinished nodes
    earliest: int  # the first place that it leads back to


class Closure(Generic[Node]):
    """For each node, the marks of itself and of all that it leads to. Marks are bits, or else true and false."""

    def __init__(self, neighbours: Neighbours[Node], mark: Callable[[Node], int]) -> None:
        self._neighbours = neighbours
        self._mark = mark
        self._marks: dict[Node, int] = {}

    def of(self, start: Node) -> int:
        if start not in self._marks:
            self._walk(start)
        return self._marks[start]

    def _walk(self, start: Node) -> None:
        """Tarjan's algorithm. The nodes of a cycle are finished together, with the same marks."""
        unfinished: dict[Node, int] = {}
        path = [self._enter(start, unfinished)]
        while path:
            visit = path[-1]
            for node in visit.ahead:
                if node in self._marks:
                    visit.marks |= self._marks[node]
                elif node in unfinished:
                    visit.earliest = min(visit.earliest, unfinished[node])
                else:
                    path.append(self._enter(node, unfinished))
                    break
            else:
                self._leave(path, unfinished)

    def _enter(self, node: Node, unfinished: dict[Node, int]) -> _Visit[Node]:
        place = unfinished[node] = len(unfinished)
        return _Visit(iter(self._neighbours(node)), self._mark(node), place, earliest=place)

    def _leave(self, path: list[_Visit[Node]], unfinished: dict[Node, int]) -> None:
        visit = path.pop()
        while visit.earliest == visit.place < len(unfinished):
            self._marks[unfinished.popitem()[0]] = visit.marks
        if path:
            path[-1].marks |= visit.marks
            path[-1].earliest = min(path[-1].earliest, visit.earliest)


class Gathered(Generic[Node, Item]):
    """Items that lie at some of the nodes, and which of them each node leads to."""

    def __init__(self, neighbours: Neighbours[Node], found: Mapping[Node, Collection[Item]]) -> None:
        """Subsets keep the order of `found`."""
        self.items: list[Item] = []
        first: dict[Node, int] = {}
        for node, items in found.items():
            first[node] = len(self.items)
            self.items += items
        self._closure = Closure(neighbours, lambda at: ((1 << len(found[at])) - 1) << first[at] if at in found else 0)

    def below(self, start: Node) -> Subset[Item]:
        """Return the items of a node and of all that it leads to."""
        return Subset(self.items, self._closure.of(start) if self.items else 0)


class Numbering(Generic[Node]):
    """Gives each item a bit of its own, as it is first met."""

    def __init__(self) -> None:
        self.items: list[Node] = []
        self._places: dict[Node, int] = {}

    def bit(self, item: Node) -> int:
        if item not in self._places:
            self._places[item] = len(self.items)
            self.items.append(item)
        return 1 << self._places[item]

    def bits(self, items: Iterable[Node]) -> int:
        return sum(map(self.bit, dict.fromkeys(items)))


class Reach(Generic[Node]):
    """The nodes that each node leads to. A node counts as leading to itself."""

    def __init__(self, neighbours: Neighbours[Node]) -> None:
        self._numbering: Numbering[Node] = Numbering()
        self._closure = Closure(neighbours, self._numbering.bit)

    def below(self, start: Node) -> Subset[Node]:
        return Subset(self._numbering.items, self._closure.of(start))

    def subset(self, nodes: Iterable[Node]) -> Subset[Node]:
        return Subset(self._numbering.items, self._numbering.bits(nodes))

    def leads_to(self, start: Node, goal: Node) -> bool:
        return bool(self._closure.of(start) & self._numbering.bit(goal))

    def totals(self, starts: Iterable[Node], size: Callable[[Node], int]) -> list[int]:
        """Return, for each start, the sum of the sizes of all that it leads to."""
        reached = [self._closure.of(start) for start in starts]
        sizes = list(map(size, self._numbering.items))
        # Adding up one binary digit at a time takes a few dozen steps for a start, however much it leads to.
        digits = range(max(sizes, default=0).bit_length())
        with_digit = [sum(1 << place for place, one in enumerate(sizes) if one >> digit & 1) for digit in digits]
        return [sum((bits & with_digit[digit]).bit_count() << digit for digit in digits) for bits in reached]
