import base64
import io
import re
import subprocess
from pathlib import Path

import PIL.Image
import pytest

from tests.support.pictures import noise
from tests.support.program import configure
from tests.support.server import Call, Reply, bash, say, use
from tests.support.terminal import ENTER, PAGE_UP, Terminal, ctrl

HOSTILE = "a\x1b[?1049hb\x1b]52;c;eA==\x07c\rd\x1b[2Je\u202ef[/x][a=b]"


def test_a_turn_shows_reasoning_calls_a_diff_and_markdown(zot, server):
    (zot.work / "a.py").write_text("x = 1\ny = 2\n")
    subprocess.run(["git", "init", "-qb", "topic"], cwd=zot.work, check=True)
    server.script = [
        Reply(thought="Let me look.", calls=[Call("read", {"path": "a.py"})], input_tokens=50_000),
        use("edit", path="a.py", edits=[{"oldText": "y = 2", "newText": "y = 3"}]),
        say(
            "# Done\n\n**Very** so.\n\n```python\ndef f(): pass\n```\n\n| k | v |\n|-|-:|\n| a | 1 |",
            input_tokens=50_000,
        ),
    ]
    tui = Terminal(zot)
    tui.send("change it", until="a  1")
    tui.idle()
    assert tui.text.split("› change it\n\n")[1].split("\n\n› Ask")[0].split("\n") == [
        *("Let me look.", ""),
        *("● read a.py · 2 lines", "● edit a.py +1 -1", "  1   x = 1", "  2 - y = 2", "  2 + y = 3", ""),
        *("Done", "", "Very so.", "", "  def f(): pass", "", "k  v", "─  ─", "a  1"),
    ]
    assert tui.cell("Let me").italics and tui.cell("Very").bold and not tui.cell("so.").bold
    assert [tui.cell(text).fg for text in ("y = 2", "y = 3", "def f")] == ["red", "green", "magenta"]
    assert re.fullmatch(r"claude-opus-4-5 · 25% of 200k · \$0\.50 +~/work \(topic\)", tui.status)


def test_the_status_line_shows_cache_hits(zot, server):
    server.script = [say("hi", input_tokens=250, cached=750)]
    Terminal(zot).send("go", until="75% cached")


def test_a_tall_reply_is_printed_once_and_never_clears_the_screen(zot, server):
    texts = [f"prose {n}.\n" for n in range(60)] + ["\n```\n"] + [f"code {n}.\n" for n in range(60)] + ["```\nEND"]
    server.script = [say(*texts, pace=0.005)]
    tui = Terminal(zot, size=(60, 12))
    tui.send("go", until="END")
    assert [line.strip() for line in tui.text.split("\n") if re.search(r"(prose|code) \d", line)] == [
        text.strip() for text in texts if text.endswith(".\n")
    ]
    assert not re.search(rb"\x1b\[(\d*;?\d*H|[23]J)", tui.raw)
    assert max(map(int, re.findall(rb"\x1b\[(\d+)A", tui.raw))) < 12


def test_text_shows_before_the_reply_is_over(tui, server):
    server.script = [say("First words", " and more", hang_after=3)]
    tui.send("go", until="First words")
    assert "Working" in tui.screen


def test_a_call_names_its_file_while_its_arguments_arrive(tui, server):
    server.script = [Reply(calls=[Call("write", {"path": "notes.md", "content": "x" * 500})], hang_after=3)]
    tui.send("go")
    tui.until(lambda: re.search(r"● write notes.md \d+B", tui.screen))


def test_shell_output_is_live_then_folded_and_the_pager_has_all_of_it(zot, server):
    server.script = [bash("seq 1001 1100; until [ -e go ]; do sleep .02; done; exit 3")]
    tui = Terminal(zot)
    tui.send("run", until="│ 1100")
    assert len(server.requests) == 1
    (zot.work / "go").touch()
    tui.see("… 97 more lines (ctrl+o)", "[exit 3]", "\ndone")
    tui.idle()
    assert "1050" not in tui.text and tui.cell("● bash").fg == "red"
    before = tui.text
    tui.type(ctrl("o"))
    tui.until(lambda: tui.paging and "1090" in tui.screen)
    tui.type(PAGE_UP)
    tui.see("1060")
    tui.type("/1007", ENTER)
    tui.until(lambda: tui.lines[2].endswith("│ 1007"))
    tui.type("q")
    tui.until(lambda: not tui.paging and tui.text == before)


def test_control_sequences_and_markup_are_inert_everywhere(zot, server):
    (zot.work / "f").write_text(HOSTILE)
    server.script = [
        Reply(thought=HOSTILE, calls=[Call("bash", {"command": f"cat f # {HOSTILE}"})]),
        use("write", path="g\x1b[2J", content=HOSTILE),
        say(HOSTILE, "&#13;&#x202e;\n```\n", HOSTILE, "\n```\nEND"),
    ]
    tui = Terminal(zot, "--no-yolo")
    tui.send(HOSTILE, until="Allow bash?")
    assert r"│ cat f # a\x1b[?1049hb\x1b]52;c;eA==\x07c\rd\x1b[2Je\u202ef[/x][a=b]" in tui.screen
    tui.answer("3")
    tui.see("END")
    assert not re.search(rb"\x1b\[\?1049h|\x1b\]52|\x1b\[2J|\x07|c\rd|\xe2\x80\xae", tui.raw)


def test_a_reply_that_broke_off_says_so(tui, server):
    server.script = [say("Half a", " thought", error_after=3), say("Whole.")]
    tui.send("go", until="Whole.")
    assert "That reply broke off" in tui.text


def test_resizing_to_five_columns_with_wide_characters(tui, server):
    server.script = [say("| 漢字 | b |\n|-|-|\n| 🙂 | d |\n\n- > 漢字🙂\n\nEND", hang_after=3)]
    tui.type("漢字🙂x")
    tui.until(lambda: tui.cursor[1] == 2 + 7)
    tui.resize(5, 20)
    tui.until(lambda: "\n  🙂\n  x\n─────" in tui.screen)
    tui.type(ENTER)
    tui.see("END")
    tui.resize(1, 1)
    tui.type("/", "x" * 3)
    tui.resize(80, 24)
    tui.see("claude-opus-4-5 ·")


def test_a_long_session_opens_on_its_end_and_is_silent_when_idle(zot, server):
    server.script = [*(bash(f"echo step {n}") for n in range(120)), say("ALL OVER")]
    zot.ok("-p", "the very first prompt")
    tui = Terminal(zot, "-c")
    tui.see("ALL OVER", "earlier items (ctrl+o)", "step 119")
    assert "very first" not in tui.text
    before = len(tui.raw)
    tui.type("x")
    tui.drafts("x")
    assert len(tui.raw) - before < 200

    def wakings():
        return [path.read_text().split("\nvoluntary_ctxt")[1] for path in status]

    if status := list(Path(f"/proc/{tui.child.pid}/task/{tui.child.pid}").glob("status")):
        tui.until(lambda: (was := wakings()) and not subprocess.call(["sleep", "0.7"]) and was == wakings())
    tui.type(ctrl("o"), "g")
    tui.see("› the very first prompt")


def test_a_long_reply_is_resumed_at_its_end_and_paged_whole(zot, server):
    server.script = [
        say("```\n", *(f"code {n}.\n" for n in range(500)), "```\n", *(f"- *item* {n}.\n" for n in range(400)))
    ]
    zot.ok("-p", "go")
    (tui := Terminal(zot, "-c")).see("1 earlier item, and the start of this one", "item 399.")
    assert "item 100." in tui.text and "item 99." not in tui.text
    tui.type(ctrl("o"), "/item 250.", ENTER)
    tui.until(lambda: tui.paging and tui.lines[2] == "• item 250.")
    tui.type("/code 44", ENTER, "n", "N", "N")
    tui.until(lambda: tui.lines[:29] == [f"  code {n}." for n in range(447, 476)])
    tui.type("k" * 3)
    tui.until(lambda: tui.lines[0] == "  code 444.")


@pytest.mark.parametrize(
    ("settings", "env", "background", "heading"),
    [
        ('ui.theme = "dark"', {}, "303030", "5fafff"),
        ('ui.theme = "dark"', {"ZOT_THEME": "light"}, "e4e4e4", "005faf"),
        ('[ui.colors]\nheading = "#123456"\nprompt = "on red"', {"COLORTERM": "truecolor"}, "red", "123456"),
        ('ui.theme = "dark"\nui.colors.heading = "bold red"', {"NO_COLOR": "1"}, "default", "default"),
    ],
)
def test_themes(zot, server, settings, env, background, heading):
    configure(zot, settings)
    zot.env |= env
    server.script = [say("# Title")]
    (tui := Terminal(zot)).send("hello", until="Title")
    assert (tui.cell("hello").bg, tui.cell("Title").fg) == (background, heading)
    assert "NO_COLOR" not in env or not re.search(rb"\x1b\[([\d;]*;)?[349]\d[;m]", tui.raw)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ('ui.colors.acent = "red"', "ui.colors.acent is not known; did you mean accent?"),
        ('ui.colors.accent = "reddish"', "ui.colors.accent has 'reddish'"),
        ('keys.steer = "hyper+s"', "keys.steer has 'hyper+s'"),
        ('keys.stear = "f2"', "did you mean steer?"),
    ],
)
def test_a_bad_setting_is_named(zot, settings, complaint):
    configure(zot, settings)
    tui = Terminal(zot, size=(300, 10), ready=False)
    tui.see(complaint)
    assert tui.exited() == 1


@pytest.mark.parametrize("env", [{"KITTY_WINDOW_ID": "1"}, {"TERM_PROGRAM": "iTerm.app"}, {"TMUX": "1"}])
def test_images_are_drawn_where_the_terminal_can(zot, server, env):
    zot.env |= env
    (zot.work / "a.jpg").write_bytes(noise("JPEG"))
    server.script = [use("read", path="a.jpg")]
    (tui := Terminal(zot)).send("look", until="done")
    kitty = re.findall(rb"\x1b_G(?:a=T,f=100,q=2,c=15,r=4,)?m=([01]);([^\x1b]{1,4096})\x1b\\", tui.raw)
    iterm = re.findall(rb"\x1b\]1337;File=inline=1;size=\d+;width=15:(.*?)\a", tui.raw)
    if "TMUX" in env:
        assert "[image: jpeg, " in tui.text and not kitty + iterm
    else:
        drawn = PIL.Image.open(io.BytesIO(base64.b64decode(iterm[0] if iterm else b"".join(p for _, p in kitty))))
        assert (drawn.format, drawn.size, bool(iterm)) == ("PNG", (240, 128), "TERM_PROGRAM" in env)
        assert iterm or [more for more, _ in kitty] == [b"1"] * (len(kitty) - 1) + [b"0"]


def test_the_bell_rings_for_a_long_turn_only(zot, server):
    server.script = [say("Quick."), bash("sleep 10"), bash("echo")]
    (tui := Terminal(zot, "--no-yolo")).send("a", until="Quick.")
    tui.send("b", until="Allow bash?")
    assert b"\a" not in tui.raw
    tui.answer("1")
    tui.see("│ echo")
    assert tui.raw.count(b"\a") == 1
    tui.answer("1", after="│ echo")
    tui.until(lambda: tui.raw.count(b"\a") == 2)
