"""The base of the records does what a frozen dataclass does."""

import pickle
from collections.abc import Mapping
from dataclasses import FrozenInstanceError, asdict, field, replace

import pytest

from gpucheck.frozen import Frozen


class Card(Frozen):
    name: str
    memory: int = 8
    remark: str = field(default="", compare=False)


class OtherCard(Card):
    """It has the same fields."""


class Rack(Card):
    slots: Mapping[str, int] = field(default_factory=dict)
    height: int


def test_fields_are_inherited_with_their_defaults():
    rack = replace(Rack(name="a", height=2), memory=16)
    assert asdict(rack) == {"name": "a", "memory": 16, "remark": "", "slots": {}, "height": 2}
    assert repr(rack) == "Rack(name='a', memory=16, remark='', slots={}, height=2)"
    assert pickle.loads(pickle.dumps(rack)) == rack


def test_equality_goes_by_the_class_and_the_compared_fields():
    cards = [Card(name="a"), Card(name="a", remark="used"), Card(name="b"), OtherCard(name="a")]
    assert [card == cards[0] for card in cards] == [True, True, False, False]
    assert len(set(cards)) == 3


@pytest.mark.parametrize("values", [{}, {"name": "a", "colour": "red"}])
def test_a_missing_or_unknown_field_is_refused(values):
    with pytest.raises(TypeError, match=r"Card: .*'(name|colour)'"):
        Card(**values)


def test_it_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        Card(name="a").name = "b"
    with pytest.raises(FrozenInstanceError):
        del Card(name="a").name
