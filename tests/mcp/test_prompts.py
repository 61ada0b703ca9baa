"""How the words after a server's prompt become its arguments."""

from types import SimpleNamespace

import pytest

from zot.mcp.offers import Offer
from zot.mcp.prompts import commands_of, read_arguments
from zot.slash.registry import split


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("", []),
        ("a.py", ["a.py"]),
        ("'my file' \"two words\"", ["my file", "two words"]),
        (r"src\a.py \d+", [r"src\a.py", r"\d+"]),
        ('a.py if x:\n    print("it\'s")', ["a.py", 'if x:\n    print("it\'s")']),
        ('"" "a" and "b"', ["", '"a" and "b"']),
    ],
)
def test_the_last_argument_takes_the_rest_as_it_was_typed(words, values):
    assert read_arguments(["file", "focus"], words) == dict(zip(["file", "focus"], values, strict=False))


def test_a_prompt_gets_a_name_that_can_be_typed():
    server = SimpleNamespace(name="hub", offer=Offer(prompts={"": {"name": "Review (draft) / PR?"}}))
    (command,) = commands_of(server, None)
    assert split(f"/{command.name} 7") == ("hub:review-draft-pr", "7")
