"""The base of gpucheck's immutable records. Those that need slots or a check of their own are plain dataclasses.

`@dataclass(frozen=True)` compiles six methods for each class, which took an eighth of a warm run's instructions.
Here all classes share theirs.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from inspect import Parameter, Signature
from operator import attrgetter
from typing import Any, ClassVar, dataclass_transform


class _Signature:
    """Shows the fields as the constructor's parameters, to `help()` and `inspect`."""

    def __get__(self, instance: object, owner: Any) -> Signature:
        defaults = {one.name: owner._defaults.get(one.name, Parameter.empty) for one in fields(owner)}
        return Signature([Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()])


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Frozen:
    """A subclass needs no decorator, and behaves as under `@dataclass(frozen=True, kw_only=True)`.

    `replace`, `fields` and `field` work on it. A `default_factory` is called once, for all instances.
    """

    __signature__ = _Signature()
    _names: ClassVar[frozenset[str]]
    _defaults: ClassVar[dict[str, Any]]
    _compared: ClassVar[Callable[[Any], object]]

    def __init_subclass__(cls) -> None:
        declared: Any = cls
        own = fields(dataclass(declared, init=False, repr=False, eq=False, match_args=False, kw_only=True))
        cls._names = frozenset(one.name for one in own)
        cls._defaults = {one.name: one.default for one in own if one.default is not MISSING}
        cls._defaults |= {one.name: one.default_factory() for one in own if one.default_factory is not MISSING}
        for name, default in cls._defaults.items():
            setattr(cls, name, default)
        cls._compared = attrgetter("__class__", *(one.name for one in own if one.compare))

    def __init__(self, **values: Any) -> None:
        vars(self).update(self._defaults, **values)
        if vars(self).keys() != self._names:
            raise TypeError(f"{type(self).__name__}: missing or unknown fields {vars(self).keys() ^ self._names}")

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and type(self)._compared(self) == type(self)._compared(other)

    def __hash__(self) -> int:
        return hash(type(self)._compared(self))

    def __repr__(self) -> str:
        values = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)  # type: ignore[arg-type]
        return f"{type(self).__name__}({', '.join(values)})"
