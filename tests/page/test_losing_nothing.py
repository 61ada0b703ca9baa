import io

from PIL import Image
from playwright.sync_api import expect

from tests.support.program import wait_until
from tests.support.server import Reply, bash, images_in, said, say
from tests.support.web import Web


def attach(window, size=(40, 30)):
    Image.effect_noise(size, 80).save(data := io.BytesIO(), "PNG")
    window("#files").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": data.getvalue()})
    expect(window("#attachments img")).to_have_count(1)


def test_a_reconnect_mid_turn_loses_nothing(zot, server, visit, line):
    words = [f"w{n} " for n in range(200)]
    command = "echo early; until [ -e go ]; do sleep .05; done; echo late"
    server.script = [Reply(text=words, calls=bash(command).calls, pace=0.01), say("first"), say("second")]
    window = visit(line.url).ready()
    window.send("one")
    expect(window.replies).to_contain_text("w1 ")
    line.cut()
    line.is_up = True
    expect(window(".call pre")).to_have_text("early")
    window.send("two")
    expect(window("#queue")).to_contain_text("two")
    window.editor.fill("a draft")
    line.cut()
    expect(window("#connection")).to_contain_text("Reconnecting")
    window.editor.press("Enter")
    expect(window(".toast")).to_contain_text("out of reach")
    (zot.work / "go").touch()
    line.is_up = True
    expect(window.replies).to_have_text(["".join(words), "first", "second"])
    expect(window(".prompt")).to_have_text(["one", "two"])
    expect(window(".call pre")).to_have_text("early late")
    expect(window("#connection")).to_be_empty()
    expect(window.editor).to_have_value("a draft")


def test_a_reply_that_is_half_written_is_there_after_a_reload_and_stops_at_escape(window, server):
    server.script = [say("half ", "way", "never", hang_after=4)]
    window.send("one")
    expect(window.replies).to_have_text("half way")
    for text in ("two", "three", "four"):
        window.send(text)
    expect(window("#queue li")).to_have_count(3)
    window.reload()
    expect(window.replies).to_have_text("half way")
    window.editor.press("ArrowUp")
    expect(window.editor).to_have_value("four")
    window.editor.press("Escape")
    expect(window.transcript).to_contain_text("Stopped.")
    expect(window.editor).to_have_value("two\n\nthree\n\nfour")
    expect(window.replies).to_have_text("half way")
    assert len(server.requests) == 1


def test_a_prompt_that_never_arrived_comes_back(server, visit, line):
    window = visit(line.url).ready()
    line.is_deaf = True
    attach(window, size=(2100, 500))
    window.send("lost")
    expect(window.editor).to_have_value("")
    line.cut()
    line.is_up = True
    expect(window.editor).to_have_value("lost")
    window.reload()
    expect(window("#attachments img")).to_have_count(1)
    window.editor.press("Enter")
    expect(window.replies).to_have_text("done")
    expect(window(".prompt img")).to_be_visible()
    assert said(server.last) == ["lost"] and len(images_in(server.last)) == 1


def test_a_refused_prompt_or_command_comes_back(window):
    window("#files").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"words"})
    expect(window(".toast")).to_contain_text("a.txt is not an image")
    window.send("/nonsense here")
    expect(window(".remark.error")).to_contain_text("there is no /nonsense")
    expect(window.editor).to_have_value("/nonsense here")
    Image.new("RGB", (2, 2)).save(data := io.BytesIO(), "PNG")
    window("#files").set_input_files([{"name": "a.png", "mimeType": "image/png", "buffer": data.getvalue()}] * 101)
    expect(window("#attachments img")).to_have_count(101)
    window.send("too many")
    expect(window(".toast")).to_contain_text("100 images at most")
    expect(window.editor).to_have_value("too many")
    expect(window("#attachments img")).to_have_count(101)


def test_each_session_keeps_its_draft_through_a_restart_of_the_server(zot, web, window):
    window.talk("one")
    window.editor.fill("for the first")
    window.button("New session").click()
    expect(window.editor).to_have_value("")
    window.editor.fill("for the empty one")
    empty = window.session_id
    web.child.kill()
    web.child.wait()
    Web(zot, port=web.port)
    expect(window.page).not_to_have_url(f"{web.origin}/#session_id={empty}")
    expect(window.editor).to_have_value("for the empty one")
    expect(window(".toast")).to_have_count(0)
    window("nav a").click()
    expect(window.editor).to_have_value("for the first")
    window.reload()
    expect(window.editor).to_have_value("for the first")
    window.button("New session").click()
    expect(window.editor).to_have_value("for the empty one")


def test_an_empty_session_is_as_careful_after_a_restart_of_the_server(zot, web, window):
    window.send("/yolo off")
    expect(window("#tags")).to_have_text("ask")
    window.send("/jail")
    expect(window("#tags")).to_contain_text("jail")
    window("#tools").click()
    expect(window("#tools")).to_have_attribute("aria-checked", "false")
    tags, empty = window("#tags").inner_text(), window.session_id
    web.child.kill()
    web.child.wait()
    Web(zot, port=web.port)
    expect(window.page).not_to_have_url(f"{web.origin}/#session_id={empty}")
    assert (window("#tags").inner_text(), window("#tools").get_attribute("aria-checked")) == (tags, "false")


def test_two_tabs_on_a_session_share_its_draft(window):
    window.talk("one")
    (other := window.page.context.new_page()).goto(window.page.url)
    expect(other.locator(".prompt")).to_have_text("one")
    window.editor.fill("half")
    expect(other.locator("#editor")).to_have_value("half")
    other.locator("#editor").fill("half and the rest")
    expect(window.editor).to_have_value("half and the rest")


def test_a_broken_reply_is_void_and_a_failed_turn_can_be_tried_again(window, server):
    server.script = [say("void", "more", error_after=3), Reply(status=400, error="no good"), say("whole")]
    window.send("go")
    expect(window(".remark.error")).to_contain_text("no good")
    expect(window.replies).to_have_count(0)
    window.reload()
    expect(window(".remark")).to_contain_text("no good")
    window.button("Try again").click()
    expect(window.replies).to_have_text(["whole"])
    assert said(server.last) == ["go"]


def test_a_failed_compaction_is_no_turn_to_try_again(window, server):
    for text in ("one", "two"):
        window.talk(text)
    server.script = [Reply(status=400, error="no good")]
    for step in (lambda: window.send("/compact"), window.reload):
        step()
        expect(window(".remark.error")).to_contain_text("no good")
        expect(window.button("Try again")).to_have_count(0)


def test_a_first_prompt_that_never_arrived_comes_back_in_a_later_visit(server, visit, line):
    window = visit(line.url).ready()
    line.is_deaf = True
    window.send("lost")
    expect(window.editor).to_have_value("")
    window.page.goto("about:blank")
    line.cut()
    line.is_up = True
    window.page.goto(line.url)
    expect(window.editor).to_have_value("lost")
    assert not server.requests


def test_stopping_gives_back_what_a_command_or_another_viewer_queued(web, window, server):
    server.script = [say("half ", "way", "never", hang_after=4)]
    window.send("one")
    expect(window.replies).to_have_text("half way")
    window.send("/study the parser")
    expect(window("#queue li")).to_have_count(1)
    window.send("two")
    expect(window("#queue li")).to_have_count(2)
    other = web.follow(session_id=window.session_id)
    for text in ("three", "four"):
        other.ok("prompt", message=text, wait=False)
    expect(window("#queue li")).to_have_count(4)
    window.editor.press("ArrowUp")
    expect(window.editor).to_have_value("four")
    window.editor.press("Escape")
    expect(window.editor).to_have_value("/study the parser\n\ntwo\n\nthree\n\nfour")


def test_a_prompt_that_comes_before_the_first_snapshot_is_drawn_once(web, visit):
    client = web.follow()
    delay = """{
      const send = WebSocket.prototype.send;
      WebSocket.prototype.send = function (text) {
        window.go = () => ((WebSocket.prototype.send = send), this.send(text));
      };
    }"""
    window = visit(f"{web.url}#session_id={client.session_id}", script=delay)
    wait_until(lambda: window.page.evaluate("'go' in window"))
    client.prompt("early")
    window.page.evaluate("go()")
    expect(window.ready()(".prompt")).to_have_text("early")
