"""The page's side of speech. The browser's recogniser and voice, and the server's models, are stand-ins."""

import base64
import io
import json
import wave

from playwright.sync_api import expect

from tests.support.program import wait_until
from tests.support.server import say

REPLY = "Run **this**. See [the docs](https://a.example).\n```sh\nrm x\n```\n" + "It goes on for a while. " * 12
BROWSERS_OWN = """
    window.SpeechRecognition = class {
        start() { this.onresult({ resultIndex: 0, results: [{ isFinal: true, 0: { transcript: "the tests" } }] }) }
        stop() { this.onend() }
    };
    speechSynthesis.speak = utterance => { (window.spoken ??= []).push(utterance.text); utterance.onend({}) };
"""


def pass_on(route, answers, asked):
    """Answers some commands in the server's place."""
    server = route.connect_to_server()

    def hear(text):
        if (request := json.loads(text))["type"] not in answers:
            return server.send(text)
        asked.append(request)
        if answers[request["type"]] is None:  # it takes long, until it is cancelled
            if request["type"] == "cancel":
                route.send(json.dumps({"type": "response", "id": request["request"], "error": "cancelled"}))
            return None
        response = {"type": "response", "id": request["id"], "success": True, "data": answers[request["type"]]}
        return route.send(json.dumps(response))

    route.on_message(hear)


def with_voice(window, answers):
    asked = []
    window.page.route_web_socket("**/rpc*", lambda route: pass_on(route, answers, asked))
    window.reload()
    return asked


def dictate(window):
    window.page.evaluate("""() => { const { start } = MediaRecorder.prototype;
        MediaRecorder.prototype.start = function () { this.onstart = () => window.isOn = true; start.call(this) } }""")
    window.button("Dictate").click()
    window.page.wait_for_function("() => window.isOn")
    window.page.wait_for_timeout(500)  # what is recorded
    window.button("Dictate").click()


def read_aloud(window, server):
    server.script = [say(REPLY)]
    window.editor.press("Enter")
    window.button("Read aloud").click()
    expect(window.button("Read aloud")).to_have_attribute("aria-pressed", "false")


def is_the_prose(passages):
    prose = "Run this. See the docs ." + " It goes on for a while." * 12
    return len(passages) == 2 and " ".join(passages).split() == prose.split()


def test_the_browser_listens_and_speaks_if_the_server_cannot(web, visit, server):
    window = visit(web.url, script=BROWSERS_OWN).ready()
    with_voice(window, {"get_voice": {"speak": False, "transcribe": False}})
    window.editor.fill("Run")
    window.button("Dictate").click()
    expect(window.editor).to_have_value("Run the tests")
    window.editor.press("Escape")
    expect(window.button("Dictate")).to_have_attribute("aria-pressed", "false")
    read_aloud(window, server)
    assert is_the_prose(window.page.evaluate("spoken"))


def test_the_servers_voice_is_preferred(window, server):
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8_000, 0, "NONE", ""))
        writer.writeframes(bytes(800))
    answers = {
        "get_voice": {"speak": True, "transcribe": True},
        "transcribe": {"text": "heard"},
        "speak": {"mime_type": "audio/wav", "data": base64.b64encode(sound.getvalue()).decode()},
    }
    asked = with_voice(window, answers)
    dictate(window)
    expect(window.editor).to_have_value("heard")
    assert asked[-1]["mime_type"].startswith("audio/webm") and base64.b64decode(asked[-1]["data"])[:2] == b"\x1aE"
    read_aloud(window, server)
    assert is_the_prose([request["text"] for request in asked if request["type"] == "speak"])
    expect(window(".toast")).to_have_count(0)


def test_escape_ends_the_servers_work_and_the_recording_is_kept(window, server):
    answers = {"get_voice": {"speak": True, "transcribe": True}, "transcribe": None, "speak": None, "cancel": None}
    asked = with_voice(window, answers)

    def stop(type):
        wait_until(lambda: window.page.evaluate("true") and asked[-1]["type"] == type)
        window.editor.press("Escape")
        wait_until(lambda: window.page.evaluate("true") and asked[-1]["type"] == "cancel")
        assert asked[-1]["request"] == asked[-2]["id"]
        return asked[-2]

    dictate(window)
    first = stop("transcribe")
    answers["transcribe"] = {"text": "heard"}
    window.button("Transcribe").click()
    expect(window.editor).to_have_value("heard")
    assert asked[-1]["data"] == first["data"]
    server.script = [say("never an end " * 500)]
    window.editor.press("Enter")
    window.button("Read aloud").click()
    assert 200 < len(stop("speak")["text"]) <= 600
    expect(window(".toast, .card")).to_have_count(0)
