"""Markdown, whole and as a stream brings it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.tui.test_parts import marks
from zot.frontends.tui.text import blocks, code, markdown
from zot.frontends.tui.text.lines import plain
from zot.frontends.tui.text.stream import KEPT, Stream
from zot.frontends.tui.text.theme import Theme

BLOCKS = [
    "A *short* line",
    "Words 漢字 and `code` that go on for long enough to wrap, with a [link](http://a.example/b).\nAnd a break",
    "\n".join(f"verse {n}" for n in range(12)),
    "A ` here **and\n" + "\n".join(f"step {n}" for n in range(9)) + "\nthen `make`** it\nLast.",
    "word ` " + "and so on " * 40 + "` end",
    "1. Run:\n   ```py\n"
    + "\n".join(f"   __f{n}__ = 1 # c" for n in range(9))
    + "\n   ```\n   a | b\n   -|-\n   1 | 2",
    "## Heading",
    "- one\n- two\n  - inner\n\n    ```sh\n    echo 1\n    ```\n- three",
    "9. nine\n\n10. ten",
    '```python\ndef f():\n    """Doc\n\nmore\n"""\n    return 1\n```',
    "~~~~\n```\n\n~~~~",
    "> quoted\n>\n> - item",
    "| a | b |\n|---|--:|\n" + "\n".join(f"| {'x' * n} | {n} |" for n in range(9)),
    "```c\n/* if\n   if */\nif (a) {}\n```",
    "***",
    "    indented",
]


SCRAPS = [
    "and so on " * 11,
    *(
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        "  ",
        "    ",
        "\t",
        "- ",
        "* ",
        "1. ",
        "12) ",
        "> ",
        "# ",
        "---",
        "```",
        "~~~",
    ),
    *(
        "|",
        "a|b\n",
        "-|-\n",
        ":-:",
        "*",
        "**",
        "`",
        "\\",
        "[a](",
        ")",
        "<",
        "&#27;",
        "&#x202e;",
        "word",
        "漢",
        "e\u0301",
    ),
    *("\x1b[2J", "\x1b]52;c;eA==\a", "\x9b", "\x00", "\x0c", "\x85", "\u202e"),
]


def shown(text, width=40):
    return [plain(line).rstrip() for line in markdown.render(text, width)]


def streamed(text, step, width=40):
    """The final lines, and every line that was in the tail on the way."""
    flow, lines, tails = Stream(), [], []
    for at in range(0, len(text), step):
        flow.feed(text[at : at + step])
        lines += flow.advance(width)
        tails += flow.tail
    return lines + flow.finish(width), tails


@settings(max_examples=40)
@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=5), st.integers(1, 30), st.sampled_from(["\n", "\r\n"]))
def test_markdown_looks_the_same_however_it_arrives(parts, step, ending):
    text = "\n\n".join(parts)
    lines, _ = streamed(text.replace("\n", ending), step)
    assert list(map(marks, lines)) == list(map(marks, markdown.render(text, 40)))


@given(st.lists(st.sampled_from(SCRAPS), max_size=40).map("".join), st.integers(1, 9), st.integers(1, 30))
def test_any_text_looks_the_same_however_it_arrives_loses_no_word_and_is_inert(text, step, width):
    lines, tails = streamed(text, step, width)
    assert list(map(plain, lines)) == list(map(plain, markdown.render(text, width)))
    painted = re.sub(r"\x1b\[[0-9;]*m", "", "".join(map(Theme().paint, lines + tails)))
    assert painted.isprintable()
    if not re.search("```|~~~", text):  # a fence's language does not show
        assert "".join(shown(text, 10_000)).count("word") >= text.count("word")


@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=4), st.sampled_from(["", "> ", "   ", "    "]))
def test_fenced_code_is_what_commonmark_takes_it_for(parts, margin):
    text = "1. Item\n\n" + "".join(f"{margin}{line}\n" for line in "\n\n".join(parts).split("\n"))
    theirs = "".join(token.content for token in MarkdownIt("js-default").parse(text) if token.type == "fence")
    assert "".join(f"{block.text}\n" for block in blocks.read(text) if block.kind == "code") == theirs


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("<b>a</b> <!-- b --> &lt; \\*", ["<b>a</b> <!-- b --> < *"]),
        ("[a](http://b) <http://c> ![d](e.png)", ["a (http://b) http://c d (e.png)"]),
        ("[a]: http://hidden", ["[a]: http://hidden"]),
        ("```\nopen\n\n\tfence", ["  open", "", "      fence"]),
        ("| a | b |\n|-|-|\n| 1 | 2 | 3 |\n| `x | y` | z |", ["a      b", "─────  ─────", "1      2 | 3", "x | y  z"]),
        ("|" + "|".join(["long name"] * 6) + "|\n" + "|-" * 6 + "|\n" + "|1" * 6 + "|", ["long name: 1"] * 6),
        *((text, [text]) for text in ("src/*.py, t/*.py or **/a", "__init__.py 2*3*4", r"C:\Users\_x\.ssh", "+ a")),
        ("**a**/**b** *c*. 这是**重要**的", ["a/b c. 这是重要的"]),
        ("see http://" + "é" * 45 + " now", ["see", "http://" + "é" * 45, "now"]),
        ("*" * 1_000 + "x" + "*" * 1_000, ["x"]),
        ("> a\nlazy\n>\n> - b\n\n\n\nc\n-", ["│ a", "│ lazy", "│", "│ • b", "", "c", "-"]),
        ("- a\n\t- b\n-\n- ```\n  c\n  ```", ["• a", "  • b", "•", "•", "    c"]),
        ("## C# ##\n#no\na|b\n-|-\nafter", ["C#", "#no", "a  b", "─  ─", "after"]),
        (">" * 21 + " deep", ["│ " * blocks.MAX_DEPTH + letter for letter in ">deep"]),
        ("a" * 45, ["a" * 40, "a" * 5]),
    ],
)
def test_markdown_hides_nothing(text, lines):
    assert shown(text) == lines


def test_a_long_paragraph_is_let_go_row_by_row_and_keeps_its_width():
    text, flow, lines = "- " + "a_b **c** `d*` words " * 30, Stream(), []
    for n, word in enumerate(re.findall(r"\S+ ", text)):
        flow.feed(word)
        lines += flow.advance(40 if n < 60 else 20)
        assert len(flow.tail) <= KEPT
    assert lines + flow.finish(20) == markdown.render(text, 40)


def test_a_long_table_starts_again_under_its_header():
    lines = shown("n|m\n-|-\n" + "".join(f"{n}|x\n" for n in range(250)))
    assert [line.split()[0] for line in lines if line.endswith("x")] == list(map(str, range(250)))
    assert [lines[n + 2].split()[0] for n, line in enumerate(lines) if line.endswith("m")] == ["0", "100", "200"]


def test_markup_counts_only_in_the_first_20_000_characters_of_a_line():
    assert shown("*a* " + "x" * 20_000 + " *b*", 30_000) == ["a " + "x" * 20_000 + " *b*"]


def test_the_last_code_keeps_its_tabs_and_leaves_its_list():
    assert markdown.last_code("```\nno\n```\n1. So:\n   ```make\n   a:\n   \tb\n\n   ```\n\n       no") == "a:\n\tb\n"


@pytest.mark.parametrize(
    ("opening", "piece"),
    [("```python\nclass A:\n", "    x = 1\n"), ("1. a\n   ```\n", "   x\n"), ("- a\n", "  - b\n"), ("", "> a\n")],
)
def test_a_whole_line_is_let_go_at_once_and_not_read_again(opening, piece, monkeypatch):
    flow, tokens, lexed = Stream(), code._tokens, []
    monkeypatch.setattr(code, "_tokens", lambda lexer, text: lexed.append(text.count("\n")) or tokens(lexer, text))
    flow.feed(opening)
    flow.advance(80)
    for _ in range(100):
        flow.feed(piece)
        assert len(flow.advance(80)) == 1 and not flow.tail
    assert max(lexed, default=0) <= 3


@pytest.mark.parametrize(
    ("language", "opener", "closer", "style"),
    [("python", 'x = """', '"""', "string"), ("ts", "/**", "*/", "comment"), ("go", "x := `", "`", "string")],
)
def test_a_string_or_comment_stays_one_across_lines(language, opener, closer, style, monkeypatch):
    monkeypatch.setattr(code, "MAX_OPEN", 5)
    highlighter = code.Highlighter(language)
    lines = [highlighter.feed([text])[0] for text in [opener, *["if"] * 20, closer, "if"]]
    assert lines[1:-2] == [[(style, "if")]] * 20 and lines[-1] == [("keyword", "if")]


def test_only_the_line_that_is_too_long_loses_its_colours():
    long = "if " * code.MAX_WIDTH
    assert code.Highlighter("python").feed([long, "if"]) == [[("", long)], [("keyword", "if")]]
