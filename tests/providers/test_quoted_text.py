"""Texts are held as JSON, and go from the session file to a request without being encoded again."""

import json
import random
import sys

import pytest

from actors.messages import Message, Preamble, Text, ToolCall, ToolResult
from actors.ports import Request
from tests.providers.wires import TOOL, USUAL, dialect_for, encode, user
from zot.sessions.replay import Replay
from zot.sessions.rows import from_row, parse, parse_results, to_row
from zot.text import json_line

BITS = ['{"text":', '"', "\\", "\\u", "NaN", "}]}", " ", "\n", "\t", "\x1b", "\u2028", "\xa0", "<", "é", "😀", "n", "a"]
CALLS = Message("assistant", (ToolCall("a", TOOL.name, {}), ToolCall("b", TOOL.name, {})))


def some_text(dice):
    return "".join(dice.choices(BITS, k=dice.randrange(8)))


def results(*texts):
    return Message("tool", tuple(ToolResult(id, (Text(text),)) for id, text in zip("ab", texts, strict=True)))


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def test_a_text_is_blank_when_its_string_is():
    dice = random.Random(1)
    spaces = filter(str.isspace, map(chr, range(sys.maxunicode)))
    for text in (*spaces, *(some_text(dice) for _ in range(2_000))):
        assert Text(text).text == text and Text(text).is_blank == (not text.strip()), text


def test_results_read_back_the_same_however_their_row_is_spelt():
    dice = random.Random(2)
    for _ in range(500):
        row = to_row(message := results(some_text(dice), some_text(dice)))
        ours, escaped = json_line(row), json.dumps(row, separators=(",", ":")).encode()
        for line in (ours, escaped, ours.replace(b"<", b"\\u003c"), json.dumps(row).encode()):
            assert from_row(parse_results(line)) == message, line


@pytest.mark.parametrize("spelt", [b"null", b'"half \\ud83d"', b'"\xff"', b'"a","text":"b"', b'"a","other":NaN'])
def test_an_odd_text_reads_as_it_does_in_any_other_row(spelt):
    line = json_line(to_row(results("first", "second"))).replace(b'"first"', spelt)
    message = from_row(parse_results(line))
    assert message == from_row(parse(line))
    assert all(result.text.encode() == result.text.encode(errors="replace") for result in message.results)


@pytest.mark.parametrize("spelt", [b'"a "quote" inside"', b'"a\0b"', b'"\\x"', b'"open', b"1", b"[" * 100_000])
def test_a_damaged_text_never_reaches_a_request(spelt):
    lines = [json_line(to_row(message)) for message in (user(), CALLS, results("first", "second"))]
    replay = Replay(line.replace(b'"first"', spelt) for line in lines)
    assert replay.broken == 1 and all(result.is_error for result in replay.past.messages[-1].results)


@pytest.mark.parametrize("wire", USUAL)
def test_a_request_shares_the_bytes_of_each_result(wire):
    dialect, texts = dialect_for(*USUAL[wire]), ("".join(BITS), 'x,{"role":"assistant"')
    messages = user(), CALLS, results(*texts)
    assert set(texts) <= set(strings_in(encode(dialect, Request(Preamble("Help.", (TOOL,)), messages))))
    pieces = set(map(id, dialect.encode(messages[-1])))
    assert all(id(result.content[0].quoted) in pieces for result in messages[-1].results)
