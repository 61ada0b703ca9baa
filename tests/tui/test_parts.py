"""The parts of the terminal that do no I/O."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from actors.failures import Failure
from actors.messages import ToolCall
from zot.frontends.tui.input import files
from zot.frontends.tui.input.decoding import Decoder
from zot.frontends.tui.input.field import Field
from zot.frontends.tui.input.fuzzy import CHUNK, Index
from zot.frontends.tui.input.history import History
from zot.frontends.tui.input.keys import EDITING, PASTE, TEXT, USUAL, Key, canonical
from zot.frontends.tui.screen import Screen, View
from zot.frontends.tui.text import calls, diff
from zot.frontends.tui.text.lines import cells, clip, plain, width_of, wrap


def marks(spans):
    return [(style, character) for style, text in spans for character in text]


@given(
    st.lists(st.lists(st.sampled_from(["a", " ", "漢", "🙂", "e\u0301", "⚠️"]), max_size=12).map("".join), max_size=5),
    st.integers(2, 12),
)
def test_wrapping_loses_nothing_and_fits(texts, width):
    line = [(f"s{n}", text) for n, text in enumerate(texts)]
    rows = wrap([line], width)
    assert all(width_of(row) <= width for row in [*rows, clip(line, width)])
    kept = [[mark for mark in marks(spans) if mark[1] != " "] for spans in (line, itertools.chain(*rows))]
    assert kept[0] == kept[1]


def test_a_diff_s_lines_are_not_taken_for_headers():
    text = "--- a/f\n+++ b/f\n@@ -9,2 +9,2 @@\n--- x\n+++ y\n z\n@@ -20 +20,0 @@\n-gone\n--- a/g"
    lines = ["--- a/f", "+++ b/f", " 9 - -- x", " 9 + ++ y", "10   z", " ⋮", "20 - gone", "--- a/g"]
    assert list(map(plain, diff.render(text, 40))) == lines


@pytest.mark.parametrize(
    ("size", "last"), [(25, "25 + x"), (26, "… 2 more lines (key)"), (9_000, "… 8,976 more lines (key)")]
)
def test_a_long_diff_is_folded(size, last):
    result = SimpleNamespace(
        is_error=False, text="", file=SimpleNamespace(diff=f"@@ -0,0 +1,{size} @@\n" + "+x\n" * size)
    )
    lines = calls.finished(ToolCall("1", "write", {"path": "f"}), result, 80, Path(), "key")
    assert (plain(lines[0]), len(lines), plain(lines[-1]).strip()) == (f"● write f +{size}", 26, last)


def test_a_diff_of_wide_characters_ends_in_a_window_narrower_than_its_margin():
    assert list(map(plain, diff.render("@@ -0,0 +1000 @@\n+漢字漢字漢字漢字", 1))) == [
        "1000 + 漢",
        *(f"{c:>8}" for c in "字漢字漢字漢字"),
    ]


SEQUENCES = {
    "\r": "enter",
    "\x1b\r": "alt+enter",
    "\x1b[13;2u": "shift+enter",
    "\x1b[27;2;13~": "shift+enter",
    "\x1b[57414;129u": "enter",
    "\x1b[1089::99;5u": "ctrl+c",
    "\x1b[99::105;5u": "ctrl+c",
    "\x1b[91;5u": "esc",
    "\x1b[1;129A": "up",
    "\x1b[3;129~": "delete",
    "\x1b[1;131D": "alt+left",
    "\x1b[1;5D": "ctrl+left",
    "\x1bOA": "up",
    "\x1b[Z": "shift+tab",
    "\x1b[9;2u": "shift+tab",
    "\x1bb": "alt+b",
    "\x1b\x7f": "alt+backspace",
    "\x1b[27u": "esc",
    "\x1b[?62;4c": None,
    "\x1b[200~a\r\x1b[13u\x1b[201~": PASTE,
    "é": TEXT,
}


@pytest.mark.parametrize("step", [1, 2, 3, 7, 1_000])
def test_keys_are_the_same_however_they_are_split(step):
    decoder, sent = Decoder(), "".join(SEQUENCES)
    keys = [key for at in range(0, len(sent), step) for key in decoder.feed(sent[at : at + step])]
    assert [key.name for key in keys] == list(filter(None, SEQUENCES.values()))
    assert keys[-2].text == "a\r\x1b[13u"
    assert decoder.feed("\x1b") == [] and decoder.feed("", paused=True) == [Key("esc")]


def decoded(*pieces):
    """Typed text may come in runs of any length."""
    decoder = Decoder()
    keys = [key for piece in pieces for key in decoder.feed(piece)] + decoder.feed("", paused=True)
    return [each for key in keys for each in (key.text if key.name == TEXT else [key])]


@given(
    st.lists(st.sampled_from([*SEQUENCES, *"\x1b\x1b[[;:0129u~AO\r é", "\x1b[200~", "\x1b[201~"]), max_size=12).map(
        "".join
    )
)
def test_any_input_gives_the_same_keys_however_it_is_split(text):
    assert decoded(text) == decoded(*text)


def test_ctrl_c_ends_a_paste_whose_end_was_lost():
    assert decoded("\x1b[200~one\x03 two", "\x03", "\r") == [Key(PASTE, "one\x03 two"), Key("enter")]


def test_a_sequence_that_has_begun_is_waited_for_longer_than_an_escape():
    decoder = Decoder()
    waits = [(decoder.feed(piece), decoder.patience)[1] for piece in ("\x1b", "[20", "0~a")]
    assert waits == [0.02, 0.5, float("inf")]


def test_a_torn_history_loses_only_the_torn_line(tmp_path):
    (path := tmp_path / "history").write_text('\ufeff{"text":"a"}\r\n\n' + "[" * 9_999 + '\n{"text":"b', "utf-8")
    History(path).add("c")
    assert History(path).entries == ["a", "c"]


def test_the_history_keeps_to_its_limits(tmp_path):
    history = History(path := tmp_path / "history")
    for n in range(50):
        history.add(f"{n:100000}")
    history.add("x" * 100_001)
    assert 2 << 20 <= path.stat().st_size <= 4 << 20 and history.entries[-1] == "x" * 100_001
    assert [int(text) for text in History(path).entries[-20:]] == list(range(30, 50))


def test_the_usual_keys_are_ones_that_a_user_could_write():
    keys = " ".join(USUAL.values()).split()
    assert list(map(canonical, keys)) == keys and len(set(keys)) == len(keys)
    assert canonical("Shift-Control-Return") == "ctrl+shift+enter"


@given(st.lists(st.sampled_from([*EDITING, "a", " ", "漢", "\n", -1, 1]), max_size=25), st.integers(1, 9))
def test_the_cursor_is_always_in_sight(presses, width):
    field = Field()
    for press in presses:
        if isinstance(press, int):
            field.move(press)
        else:
            field.press(Key("", action=press) if press in EDITING else Key(TEXT, press))
        view = field.view(("", "> "), width, 2)
        assert 0 <= field.cursor <= len(field.text) and 0 <= view.cursor[0] < len(view.lines) <= 2
        assert view.cursor[1] <= cells(plain(view.lines[view.cursor[0]]))


async def test_the_listing_of_files_keeps_to_its_limits(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / name).touch()
    monkeypatch.setattr(files, "MAX_FILES", 2)
    assert len(files.list_tree(tmp_path)[0]) == 2
    monkeypatch.setattr(files, "LISTING_PATIENCE", 0)
    with pytest.raises(Failure, match="completes a path instead"):
        await (listing := files.Files(tmp_path)).refresh()
    assert listing.listed.is_set() and await listing.search("a", 9) == []


def test_fuzzy_ranks():
    names = [*["x"] * CHUNK, "m/a/i/n.c", "mXaXiXn", "main/b.c", "map_index.c", "src/domain.c", "src/Main.c", "a]^\\-b"]
    index = Index.of(names, paths=True)
    found = [names[n] for batch in index.search("main") for n in batch]
    assert found == ["src/Main.c", "src/domain.c", "main/b.c", "map_index.c", "mXaXiXn", "m/a/i/n.c"]
    assert [names[n] for batch in index.search("] \\-") for n in batch] == names[-1:]
    assert [n for batch in Index.of(["the rapid fix", "the api fix"]).search("api fix") for n in batch] == [1, 0]
    assert not any(Index.of(["0 " * 140]).search("0 " * 20 + "1"))


def test_a_narrowed_window_s_rows_are_counted_anew(monkeypatch):
    monkeypatch.delenv("XTERM_VERSION", raising=False)
    monkeypatch.setenv("TERM", "tmux")
    screen, view = Screen(), View([[("", "x" * 70)], [], [("", "y" * 40)]], (2, 35))
    screen.frame([], view, 80)
    assert "\r\x1b[5A" in screen.frame([], view, 30)


def test_kitty_is_told_where_the_changing_rows_begin_and_a_resize_draws_them_all(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-kitty")
    screen, view, mark = Screen(), View([[("", "x" * 70)], [("", "editor")]], (1, 2)), "\x1b]133;A"
    assert mark in screen.frame([[("", "final")]], view, 80).partition("final")[2].partition("xxx")[0]
    assert "editor" not in screen.frame([], view, 80)
    screen.resized()
    assert "editor" in screen.frame([], view, 80)
    assert "\r\x1b[1A\x1b[M" in screen.frame([], view, 30)
    assert mark not in (last := screen.last_frame([], 30)) and "\x1b[M" in last


def test_the_quick_measure_agrees_with_the_tables():
    assert all(cells(c) == wcswidth(c) for c in map(chr, range(0x3000)) if c.isprintable())
