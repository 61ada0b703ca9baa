import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.damage import ROUNDS
from tests.telegram.botapi import check_text, styled
from zot.frontends.telegram.markup import pieces

BITS = [
    "**",
    "*",
    "~~",
    "`",
    "\n```py\n",
    "\n",
    "\n\n",
    "\n> ",
    "\n- ",
    "\n# ",
    "[",
    "](https://a.b/c)",
    "](f.py)",
    "|",
]
BITS += ["\n1. ", "\n    ", "\t", "\r", "![", "<https://a.b>", "\\", "\n===\n", "\n~~~", "\n```", "\u2028", "&#x1F;"]
BITS += ["word ", "🙂", "<b>", "&", "\ud83d", "\x1b", "  ", "x" * 1_500, "🙂" * 1_100, "*a* `b` " * 70, "\n|-|\n"]


@pytest.mark.parametrize(
    ("source", "text", "styles"),
    [
        ("# A *b*", "A b", [("bold", "A b"), ("italic", "b")]),
        ("🙂 **a `b` c** ~~d~~", "🙂 a b c d", [("bold", "a "), ("code", "b"), ("bold", " c"), ("strikethrough", "d")]),
        ("a_b_c <a> & 2 * 3", "a_b_c <a> & 2 * 3", []),
        ("[`x`](https://a.b) [y](src/y.py) <https://c.d>", "x y (src/y.py) https://c.d", [("text_link", "x")]),
        ("3. a\n   - b\n4. c", "3. a\n    • b\n4. c", []),
        ("> a\n> > b\n\nc", "a\n\nb\n\nc", [("blockquote", "a\n\nb")]),
        ("|a|bb|\n|-|-|\n|ccc|d|", "a    bb\n───  ──\nccc  d", [("pre", "a    bb\n───  ──\nccc  d")]),
        ("- a\n  ```\n  b\n   c", "• a\nb\n c", [("pre", "b\n c")]),
        ("|a|\n|-|\n|`b || c`|", "|a|\n|-|\n|`b || c`|", [("pre", "|a|\n|-|\n|`b || c`|")]),
        ("```py title=a.py\nb\n```", "py title=a.py\nb", [("pre", "b")]),
        ("[1]: https://a.b", "[1]: https://a.b", []),
    ],
)
def test_markdown_becomes_entities(source, text, styles):
    [piece] = pieces(source, "markdown")
    assert (piece.text, styled(piece.text, piece.entities)) == (text, styles)


@pytest.mark.parametrize("depth", [12, 24, 25, 26, 49, 50, 51, 600])
@pytest.mark.parametrize(("before", "after"), [("- ", ""), ("> ", ""), ("**", "**"), ("![", "](a)")])
def test_nothing_is_lost_however_deep_it_lies(before, after, depth):
    assert any("needle" in piece.text for piece in pieces(f"{before * depth}needle{after * depth}", "markdown"))


def test_one_wide_cell_does_not_widen_every_row():
    assert len(pieces(f"|{'x' * 2_000}|b|\n|-|-|\n" + "|a|b|\n" * 20, "markdown")) == 1


def test_code_that_fits_a_message_is_not_cut():
    code = "\n\n".join(["    pass"] * 300)
    first, second = pieces(f"{'word ' * 400}\n```py\n{code}\n```", "markdown", lead="zot: ")
    assert first.text.startswith("zot: word") and not first.entities
    assert second.text == code and second.entities[0]["language"] == "py"


@pytest.mark.parametrize("character", ["🙂", "👩‍👩‍👧", "👍🏽", "🇸🇪", "e\u0301\u0323", "❤️"])
def test_no_character_is_cut(character):
    found = pieces("x" + character * 3_000)
    assert "".join(piece.text for piece in found) == "x" + character * 3_000
    assert {piece.text.replace(character, "") for piece in found} == {"x", ""}


@settings(max_examples=120 * ROUNDS)
@given(st.lists(st.sampled_from(BITS), max_size=30).map("".join), st.sampled_from(["", "markdown", "diff"]))
def test_every_piece_is_one_that_telegram_takes_and_no_word_is_lost(source, syntax):
    found = pieces(source, syntax)
    for piece in found:
        check_text(piece.text.encode(errors="replace").decode(), piece.entities)
    assert sum(piece.text.count("🙂") for piece in found) == source.count("🙂")
