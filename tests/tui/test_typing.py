import stat

import pytest

from tests.support.pictures import noise
from tests.support.program import configure, is_dead, pid_in, program
from tests.support.server import images_in, said
from tests.support.terminal import BACKSPACE, DOWN, ENTER, ESC, LEFT, TAB, UP, Terminal, ctrl, paste
from zot.frontends.tui import prompts


def test_editing_keys(tui, server):
    for keys, draft in [
        ("one two three", "one two three"),
        (ctrl("w"), "one two"),
        (ctrl("a") + "0 ", "0 one two"),
        ("\x1b[1;3C" + ctrl("k"), "0 one"),
        (ctrl("y") + "\x1b\x7f", "0 one"),
        (ctrl("_"), "0 one two"),
        (ctrl("e") + "\x1b\r" + "b" + "\n" + "c" + "\x1b[13;2u" + "d" + "\x1b[27;2;13~" + "e", "0 one two\nb\nc\nd\ne"),
        (UP + UP + "!" + DOWN + ctrl("u") + BACKSPACE, "0 one two\nb\nc!\ne"),
        (LEFT + ctrl("d"), "0 one two\nb\nc\ne"),
        ("\x1b", ""),
        (UP, "0 one two\nb\nc\ne"),
    ]:
        tui.type(keys)
        tui.until(lambda draft=draft: tui.draft.replace(" \n", "\n").rstrip() == draft)
    assert not server.requests


def test_a_paste_is_one_draft_and_sends_nothing(tui, server):
    tui.type(paste("one\rtwo\r\n\tthree"), "!")
    tui.drafts("one\ntwo\n three!")
    assert not server.requests
    tui.type(ENTER)
    tui.see("done")
    assert said(server.last) == ["one\ntwo\n\tthree!"]


def test_a_huge_paste_goes_whole(zot, server):
    text = "".join(f"line {n} of the log\n" for n in range(20_000)) + "x" * 100_000 + "END"
    tui = Terminal(zot, "--context-window", "1000000")
    tui.type(paste(text))
    tui.until(lambda: tui.draft.endswith("END") or "xEND" in tui.screen.replace("\n  ", ""))
    tui.type(ENTER)
    tui.see("20,001 lines in all", "done")
    assert said(server.last) == [text]


def test_history_lasts_and_can_be_searched(zot):
    tui = Terminal(zot)
    for line in ("alpha one", "beta\ntwo", "/context"):
        tui.send(line)
    tui.see("tokens are in use")
    tui.send("/q")
    assert tui.exited() == 0 and stat.S_IMODE((zot.home / "history.jsonl").stat().st_mode) == 0o600
    tui = Terminal(zot)
    tui.type("mine", UP, UP, UP)
    tui.drafts("beta\ntwo")
    tui.type(DOWN, DOWN, DOWN)
    tui.drafts("mine")
    tui.type(ctrl("r"))
    tui.see("Earlier prompts")
    tui.type("alo", ENTER)
    tui.drafts("alpha one")
    tui.type("!", UP)
    tui.drafts("mine")
    tui.type(DOWN)
    tui.drafts("alpha one!")


def test_with_no_session_nothing_typed_is_saved(zot):
    (tui := Terminal(zot, "--no-session")).send("my own words", until="done")
    tui.type(UP)
    tui.drafts("my own words")
    assert not [path for path in zot.home.rglob("*") if path.is_file() and b"my own words" in path.read_bytes()]


def test_a_paste_over_the_limit_is_refused_and_the_draft_stays(tui):
    tui.type("mine", paste("x" * 10_000_000))
    tui.see("10,000,000 characters at most")
    tui.drafts("mine")


def test_the_user_s_editor_gets_the_draft_and_the_terminal(zot):
    program(zot, "ed-it", 'printf "more? "; read more; printf " %s\\r\\nend\\n" "$more" >> "$1"; exit 1')
    zot.env["EDITOR"] = "ed-it"
    tui = Terminal(zot)
    tui.type("start", ctrl("g"))
    tui.see("more?")
    assert tui.is_restored()
    tui.type("middle\r")
    tui.drafts("start middle\nend")


def test_an_editor_that_fails_leaves_the_draft(zot):
    zot.env["EDITOR"] = "no-such-editor"
    tui = Terminal(zot)
    tui.type("keep me", ctrl("g"))
    tui.see("no-such-editor")
    tui.drafts("keep me")


def test_commands_complete_with_descriptions(tui):
    tui.type("/")
    tui.see("list the commands and keys")
    tui.type("sessio")
    tui.see("show its figures")
    tui.type("n", TAB)
    tui.see("❯ export")
    tui.type("tr", TAB)
    tui.drafts("/session tree")
    tui.type(ctrl("u"), "/lr", ENTER)
    tui.drafts("/clear")
    tui.type(ctrl("u"), "/nae my title", LEFT * 10, "m", ENTER)
    tui.see("“my title”")
    tui.type("/cont", ENTER)
    tui.see("tokens are in use")


def test_a_path_is_a_prompt_and_a_typo_is_not(tui, server):
    tui.send("/modle", until="did you mean /model?")
    tui.send("/etc/hosts is what?", until="done")
    tui.send("/tmp is full", until="put a space first")
    tui.type(ctrl("a"), " ", ENTER)
    for line in ("![a](b.png)", "/* c */"):
        tui.send(line)
    tui.until(lambda: said(server.last)[::2] == ["/etc/hosts is what?", " /tmp is full", "![a](b.png)", "/* c */"])


def test_mentions_search_the_project_and_attach_images(zot, server):
    for name in ("src/deep/parser.py", "ignored/parser.py", "docs/my shot.png"):
        (zot.work / name).parent.mkdir(parents=True)
        (zot.work / name).write_bytes(noise() if name.endswith("png") else b"")
    (zot.work / ".gitignore").write_text("ignored\n")
    tui = Terminal(zot)
    tui.type("see @prsr")
    tui.see("❯ src/deep/parser.py")
    assert "ignored" not in tui.screen
    tui.type(ENTER, "in @dee")
    tui.until(lambda: "❯ src/deep/\n" in tui.screen)
    tui.type(TAB, " and @shot")
    tui.see("❯ docs/my shot.png")
    tui.type(TAB, "ok, a@b.c", ENTER)
    tui.see("[image: png", "done")
    assert said(server.last) == ['see @src/deep/parser.py in @src/deep/ and @"docs/my shot.png" ok, a@b.c']
    assert len(images_in(server.last)) == 1


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *((text, 1) for text in ("看这个@a.png。", "@a.png，好吗", 'see "@a.png"', "(@a.png), @a.png.", "@plain!")),
        *((text, 0) for text in ("me@a.png", "@a.png.bak", "@a.pngs", "`@a.png`")),
    ],
)
async def test_a_mention_ends_where_a_reader_sees_it_end(tmp_path, text, count):
    for name in ("a.png", "plain"):
        (tmp_path / name).write_bytes(noise())
    assert len(await prompts.images_in(text, tmp_path)) == count


def test_a_damaged_image_sends_nothing_and_keeps_the_draft(zot, server):
    (zot.work / "a.png").write_bytes(noise()[:100])
    (tui := Terminal(zot)).send("what is @a.png? Tell", until="a.png: the image is damaged")
    tui.drafts("what is @a.png? Tell")
    assert not server.requests


def test_too_many_images_send_nothing(zot, tui, server):
    for n in range(21):
        (zot.work / f"{n}.png").write_bytes(noise()[:100])
    tui.send(" ".join(f"@{n}.png" for n in range(21)) + " ?", until="20 images at most")
    assert not server.requests


def test_tab_completes_paths(zot):
    for name in ("notes-one.md", "notes-two.md", "a b/inner.txt"):
        (zot.work / name).parent.mkdir(exist_ok=True)
        (zot.work / name).touch()
    tui = Terminal(zot)
    for keys, draft in [("~/wo", "~/work/"), ("no", "~/work/notes-"), ("t", "~/work/notes-two.md")]:
        tui.type(keys, TAB)
        tui.drafts(draft)
    tui.type(ctrl("u"), "./a", TAB)
    tui.drafts('"./a b/')
    tui.type(TAB)
    tui.drafts('"./a b/inner.txt"')
    tui.type(ctrl("u"), "notes-", TAB)
    tui.see("❯ notes-one.md", "  notes-two.md")


def test_an_image_comes_from_the_clipboard_or_is_dropped(zot, server):
    (shot := zot.work / "a shot.png").write_bytes(noise())
    program(zot, "xclip", f"cat '{shot}'")
    zot.env["DISPLAY"] = ":none"
    tui = Terminal(zot, size=(250, 30))
    tui.type(ctrl("v"))
    tui.see("clipboard-1.png")
    tui.type(paste(str(shot).replace(" ", r"\ ") + " "), ENTER)
    tui.see("done")
    assert len(images_in(server.last)) == 2
    program(zot, "xclip", "printf 'some\\ntext'")  # as the real one does, whatever type is asked for
    tui.type(ctrl("v"))
    tui.drafts("some\ntext")
    program(zot, "xclip", "exit 1")
    tui.type(ctrl("v"))
    tui.see("no image or text")


def test_the_user_s_commands_are_shared_or_not(tui, server):
    tui.send("!echo $((6 * 7))", until="│ 42")
    tui.send("!!echo $((6 * 9)); exit 2", until="[exit 2]")
    assert not server.requests
    tui.send("so?", until="done")
    assert said(server.last) == ["The user ran: echo $((6 * 7))\n\n42\n\n[exit 0]", "so?"]


@pytest.mark.parametrize("keys", [ESC, "/new\r"])
def test_esc_or_a_new_session_ends_the_user_s_command(zot, tui, keys):
    tui.send("!echo $((6 * 7)); sleep 99 & echo $! > pid; wait", until="│ 42")
    pid = pid_in(zot.work / "pid")
    tui.type(keys)
    tui.see("[stopped]")
    tui.until(lambda: is_dead(pid))
    tui.idle()


@pytest.mark.parametrize("spelling", ['"Ctrl-Enter f5"', '["f5"]'])
def test_keys_can_be_rebound(zot, server, spelling):
    configure(zot, f'[keys]\nsend = {spelling}\nnewline = "enter"\nkill-line = "ctrl+o"')
    tui = Terminal(zot)
    tui.type("a", ENTER, "bc", LEFT, ctrl("k"), "x", ctrl("o"), "\x1b[15~")
    tui.see("done")
    assert said(server.last) == ["a\nbx"]


def test_keys_cycle_reasoning_and_the_recent_models(tui, server):
    tui.type("\x1b[Z")
    tui.see("claude-opus-4-5 off ·")
    tui.send("/model claude-haiku-4-5", until="claude-haiku-4-5 off ·")
    for model in ("claude-opus-4-5", "claude-haiku-4-5"):
        tui.type(ctrl("p"))
        tui.until(lambda model=model: tui.status.startswith(model))
