"""The values that a walk knows, and the operations on them. Any that would fail, or grow large, gives UNKNOWN."""

import ast
import operator
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from gpucheck.syntax import COMPARISONS

UNKNOWN: Any = object()
MAX_LENGTH = 2000
Scope = ChainMap[str, Any]
_TEXT_METHODS = ("lower", "upper", "strip", "lstrip", "rstrip", "split", "startswith", "endswith", "replace", "join")
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv}


@dataclass(frozen=True)
class Imported:
    """Something of another module, by its dotted name."""

    name: str


@dataclass(frozen=True)
class Defined:
    """A function or class of the script."""

    node: ast.FunctionDef | ast.ClassDef
    scope: Scope


def is_plain(value: object) -> bool:
    """Whether it is a known constant, or a flat sequence of them."""
    items = value if isinstance(value, list | tuple) else [value]
    return all(item is None or isinstance(item, str | int | float | Version) for item in items)


def is_same(one: object, other: object) -> bool:
    if isinstance(one, Imported):
        return one == other
    # Two equal lists may be changed apart later on.
    return one is other or (type(one) is type(other) and not isinstance(one, list) and is_plain(one) and one == other)


def truth(value: object) -> bool | None:
    if isinstance(value, list):  # An unknown item stands for any number of them, even none.
        return None if value and all(item is UNKNOWN for item in value) else bool(value)
    return bool(value) if is_plain(value) else None


def computed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply one of our own functions to constants."""
    if not all(map(is_plain, arguments)):
        return UNKNOWN
    try:
        return bounded(function(*arguments))
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return UNKNOWN


def bounded(value: Any) -> Any:
    is_long = isinstance(value, str | list | tuple) and len(value) > MAX_LENGTH
    return UNKNOWN if is_long or (isinstance(value, int) and abs(value) > 10**12) else value


def arithmetic(operation: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(operation, ast.Add) and list in (type(left), type(right)):
        return bounded([*items_of(left), *items_of(right)])
    are_numbers = isinstance(left, int) and isinstance(right, int)
    if type(operation) in _ARITHMETIC and (are_numbers or isinstance(operation, ast.Add)):
        return computed(_ARITHMETIC[type(operation)], left, right)
    return UNKNOWN


def compared(operation: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(operation, ast.In | ast.NotIn):
        if isinstance(right, dict) and item(right, left, None) is UNKNOWN:
            return UNKNOWN
        is_in = computed(operator.contains, list(right) if isinstance(right, dict) else right, left)
        return is_in if is_in is UNKNOWN else is_in == isinstance(operation, ast.In)
    if isinstance(operation, ast.Is | ast.IsNot):
        is_same_object = computed(operator.is_, left, right) if right is None or isinstance(right, bool) else UNKNOWN
        return is_same_object if is_same_object is UNKNOWN else is_same_object == isinstance(operation, ast.Is)
    if isinstance(left, str) and not isinstance(operation, ast.Eq | ast.NotEq):
        return UNKNOWN  # `torch.__version__` looks like text, and sorts as a version.
    return computed(COMPARISONS[type(operation)], left, right)


def items_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [UNKNOWN]


def item(container: Any, key: Any, default: Any = UNKNOWN) -> Any:
    if isinstance(container, dict):
        is_known = isinstance(key, str) and UNKNOWN not in container
        return container.get(key, default) if is_known else UNKNOWN
    if isinstance(container, tuple) and isinstance(key, int) and -len(container) <= key < len(container):
        return container[key]
    if isinstance(key, slice):
        return computed(lambda whole: whole[key], container)
    return computed(operator.getitem, container, key)


def attribute(value: Any, name: str) -> Any:
    if isinstance(value, Imported):
        return Imported(f"{value.name}.{name}")
    return getattr(value, name) if isinstance(value, Version) and name in ("major", "minor", "release") else UNKNOWN


def method(value: Any, name: str, arguments: Sequence[Any], *, is_certain: bool) -> Any:
    """Call a method of a text, list or dict. A change that may not happen leaves an unknown behind."""
    if isinstance(value, str) and name in _TEXT_METHODS:
        return computed(getattr(str, name), value, *arguments)
    if isinstance(value, list):
        return _list_method(value, name, arguments, is_certain=is_certain)
    if isinstance(value, dict):
        return _dict_method(value, name, arguments, is_certain=is_certain)
    is_unchanged = (name == "decode" and isinstance(value, str)) or (
        name == "with_options" and isinstance(value, Defined)
    )
    return value if is_unchanged else UNKNOWN


def _list_method(value: list[Any], name: str, arguments: Sequence[Any], *, is_certain: bool) -> Any:
    if name in ("index", "count", "copy"):
        return list(value) if name == "copy" else computed(getattr(list, name), value, *arguments)
    if name in ("append", "extend") and len(arguments) == 1:
        added = list(arguments) if name == "append" else items_of(arguments[0])
        value += added if is_certain and len(value) + len(added) <= MAX_LENGTH else [UNKNOWN]
    else:
        value[:] = [UNKNOWN]
    return UNKNOWN


def _dict_method(value: dict[Any, Any], name: str, arguments: Sequence[Any], *, is_certain: bool) -> Any:
    key, default = (*arguments, None, None)[:2]
    if name == "get":
        return item(value, key, default)
    if name == "setdefault":
        store(value, key, item(value, key, default), is_certain=is_certain)
    elif name == "update" and isinstance(key, dict):
        for one, entry in list(key.items()):
            store(value, one, entry, is_certain=is_certain)
    elif name not in ("copy", "items", "keys", "values"):
        store(value, key, UNKNOWN, is_certain=False)
    return UNKNOWN


def store(container: Any, key: Any, value: Any, *, is_certain: bool) -> None:
    """Assign to an item. The key UNKNOWN marks a dict that may hold anything."""
    if isinstance(container, list):
        container[:] = [UNKNOWN]
    elif isinstance(container, dict) and not isinstance(key, str):
        container[UNKNOWN] = UNKNOWN
    elif isinstance(container, dict):
        container[key] = value if is_certain or container.get(key, UNKNOWN) is value else UNKNOWN
