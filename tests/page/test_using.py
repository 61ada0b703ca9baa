import re

from playwright.sync_api import expect

from tests.support.program import configure
from tests.support.server import bash, said, say
from tests.support.web import Web


def test_the_sidebar_starts_finds_renames_moves_and_deletes(zot, web, window, server, held):
    (other := zot.work.parent / "other").mkdir()
    (client := web.connect(cwd=str(other))).prompt("far away")
    client.close()  # or its session could not be deleted
    window.button("New chat").click()
    window.answer("work/standup")
    expect(window("#title")).to_have_text("work/standup")
    server.script = [held(say("later"))]
    window.send("news")
    expect(window("nav .folder")).to_have_text(["work", "other"])
    window.button("Open a folder").click()
    window.answer("~/other")
    expect(window("#place")).to_have_text("~/other")
    expect(window("nav a", has_text="standup").get_by_role("img", name="working")).to_be_visible()
    held.release()

    window.page.keyboard.press("Control+k")
    window.page.keyboard.type("AWAY far")
    expect(window("nav a")).to_have_count(1)
    window.page.keyboard.press("Enter")
    expect(window(".prompt")).to_have_text("far away")
    window("#search").fill("")
    window.button("Rename far away").press("Enter")
    window.answer("near")
    expect(window("#title")).to_have_text("near")
    window("nav a", has_text="standup").click()
    expect(window.replies).to_have_text("later")
    window.page.go_back()
    expect(window("#title")).to_have_text("near")
    window.button("Move near to a folder").press("Enter")
    window.answer("work/standup")
    expect(window(".toast")).to_contain_text("there is a chat named work/standup already")
    window.button("Move near to a folder").press("Enter")
    window.answer("old/trip")
    expect(window("nav .folder")).to_have_text(["old", "work"])
    expect(window(".prompt")).to_have_text("far away")
    assert "far away" in zot.command("chat", "show", "old/trip").stdout
    window.button("Delete near").press("Enter")
    window.button("Delete it for good").click()
    expect(window("nav a > :first-child")).to_have_text(["standup"])
    assert not [path for path in zot.sessions() if "far away" in path.read_text()]


def test_commands_complete_ask_and_show(window, server):
    window.talk("one")
    window.editor.press_sequentially("/reas")
    window.editor.press("Tab")
    window.editor.press_sequentially("hi")
    window.editor.press("Enter")
    expect(window("#reasoning")).to_contain_text("high")
    window.send("/name")
    expect(window(".question input")).to_be_focused()
    window.page.keyboard.press("Escape")
    expect(window.editor).to_be_focused()
    window.send("/help")
    expect(window(".shown")).to_contain_text("/undo")
    window.send("!seq 3")
    expect(window(".call pre")).to_have_text("1 2 3")
    window.send("!!echo on; sleep 600")
    expect(window(".call pre").last).to_have_text("on")
    window.editor.press("Escape")
    expect(window(".call pre").last).to_contain_text("[stopped]")
    for prompt in ("/usr/bin is a path", "/* a comment */", "![an image](a.png)", " /new, with a space first"):
        window.talk(prompt)
    expect(window("details")).to_have_count(0)
    window.send("/session fork")
    window(".choice", has_text="/usr/bin").click()
    expect(window(".prompt")).to_have_text(["one"])
    expect(window.editor).to_have_value("/usr/bin is a path")
    window.send("/sessions")
    window(".choices li", has_text="just now").get_by_role("button", name="delete").click()
    window.button("Yes").click()
    expect(window(".choices li")).to_contain_text(["open now"])
    expect(window(".choices li")).to_have_count(1)
    window.send("/clear")
    expect(window("#welcome")).to_be_visible()


def test_the_pickers_the_tools_switch_and_the_theme(zot, server, visit):
    configure(zot, '[agents.poet]\nsystem_prompt = "Rhyme."\n')
    window = visit(Web(zot).url, color_scheme="dark").ready()
    first = window.session_id
    window("#agent").click()
    window.button("poet").click()
    expect(window("#agent")).to_contain_text("poet")
    window("#model").click()
    window(".question input").fill("haiku 4-5")
    window.page.keyboard.press("Enter")
    expect(window("#model")).to_contain_text("haiku")
    window("#tools").click()
    expect(window("#tools")).not_to_be_checked()
    window.talk("go")
    assert "Rhyme." in str(server.last.json["system"]) and "haiku" in server.last.json["model"]
    assert "tools" not in server.last.json and window.session_id != first
    expect(window("html")).to_have_css("color-scheme", "dark")
    window.button("Switch theme").click()
    window.reload()
    expect(window("html")).to_have_css("color-scheme", "light")


def test_typing_answers_no_approval_and_another_viewer_can(zot, server, visit):
    web = Web(zot, "--no-yolo")
    server.script = [bash("touch no \u202e"), bash("seq 100")]
    window = visit(web.url).ready()
    window.send("go")
    expect(window(".approval pre")).to_contain_text("U+202E")
    window.editor.fill("yes")
    window.editor.press("Control+Enter")
    expect(window("#queue")).to_contain_text("Steering")
    window.button("Deny").click()
    expect(window(".approval pre")).to_have_text("seq 100")
    other = web.follow(session_id=window.session_id)
    other.ok("answer", approval_id=other.snapshot["state"]["approvals"][0]["approval_id"], choice="once")
    expect(window(".approval")).to_have_count(0)
    expect(window(".call pre").last).to_have_text("96 97 98 99 100")
    window.button("95 more lines").click()
    expect(window(".call pre").last).to_have_text(re.compile(r"^1\s2\s"))
    assert not list(zot.work.iterdir()) and said(server.last)[-1] == "yes"


def test_a_long_session_is_drawn_from_its_end_and_a_reader_is_left_in_place(web, visit, server):
    client = web.follow()
    for n in range(35):
        client.prompt(f"prompt {n}")
    window = visit(f"{web.url}#session_id={client.session_id}").ready()
    expect(window(".prompt")).to_have_count(30)
    expect(window(".prompt").last).to_be_in_viewport()
    window("#view").evaluate("view => view.scrollTo(0, 0)")
    expect(window(".prompt")).to_have_count(35)
    client.prompt("from elsewhere")
    expect(window.replies).to_have_count(36)
    expect(window(".prompt").nth(5)).to_be_in_viewport()
    window.button("Go to the end").click()
    window.editor.fill("line\n" * 8)
    window.editor.press_sequentially("more")
    client.prompt("once more")
    expect(window.replies.nth(36)).to_be_in_viewport()
