import copy
from typing import Protocol

import attrs
import pytest

from actors.commands import Compact, Prompt
from actors.events import Cleared, Queued, Touched, Withdrawn
from actors.messages import Image, Text
from actors.values import frozen


def test_values_are_equal_by_their_class_and_fields():
    work = Compact(id="a")
    assert Queued(work) == Queued(Compact(id="a")) != Queued(Compact(id="b"))
    assert Queued(work) != Withdrawn(work) and Cleared() == Cleared() != Touched()
    assert len({Text("a"), Text("a"), Text("a", "signed"), Cleared(), Cleared(), Touched()}) == 4


def test_values_cannot_change_but_can_be_copied():
    for value in (Text("a"), Prompt("a")):
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            value.text = "b"
        assert copy.deepcopy(value) == value != attrs.evolve(value, text="b")


def test_a_field_may_stand_for_a_property_of_a_protocol():
    class Named(Protocol):
        @property
        def name(self): ...

    @frozen
    class Agent(Named):
        name: str

    assert Agent("owl").name == "owl"


def test_a_text_takes_only_a_string():
    for wrong in (b'"bytes"', None, 1):
        with pytest.raises(TypeError):
            Text(wrong)


def test_a_value_shows_all_but_its_hidden_fields():
    assert (
        repr((Text("a"), Image("image/png", "AAAA"))) == "(Text(text='a', signature=''), Image(mime_type='image/png'))"
    )
