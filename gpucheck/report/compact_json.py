"""JSON for a fleet or a matrix, with each package and finding on one line.

`json.dumps` indents in Python and not in C, and holds the whole text several times over. Here the text is a list of
pieces, in which the lines that many results have in common are held once.
"""

import json
from collections.abc import Iterable, Iterator, Sequence

_SPREAD_LEVELS = 4  # the report, its results, one result, and its lists


class Encoded(str):
    """A value that is JSON already."""

    __slots__ = ()


def pieces(value: object) -> list[str]:
    """Return the text of a value. An iterator stands for a list, whose items need not all exist at once."""
    held: dict[str, str] = {}
    return [held.setdefault(piece, piece) for piece in _pieces(value, 0)]


def list_of_result(items: Sequence[object]) -> Encoded:
    """Return the text of one of a result's lists, as it is to stand in the report."""
    return Encoded("".join(_pieces(items, _SPREAD_LEVELS - 1)))


def _pieces(value: object, level: int) -> Iterable[str]:
    if isinstance(value, Encoded):
        return (value,)
    if level == _SPREAD_LEVELS or not value or not isinstance(value, dict | list | Iterator):
        return (json.dumps(value),)
    if isinstance(value, dict):
        return _spread("{}", ((f"{json.dumps(key)}: ", item) for key, item in value.items()), level)
    return _spread("[]", (("", item) for item in value), level)


def _spread(brackets: str, items: Iterable[tuple[str, object]], level: int) -> Iterator[str]:
    margin, comma = "\n" + "  " * level, ""
    yield brackets[0]
    for key, item in items:
        yield f"{comma}{margin}  {key}"
        yield from _pieces(item, level + 1)
        comma = ","
    yield margin + brackets[1]
