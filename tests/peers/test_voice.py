"""Opt-in: install the voice extra, and set ZOT_TEST_WHISPER to a model's folder and ZOT_TEST_PIPER to a voice."""

import base64
import json
import os
import re

import pytest
import trio

from tests.support.server import say, use
from tests.voice.room import Room
from zot.voice import cues
from zot.voice.engines import Piper, Whisper
from zot.voice.settings import Hearing, Speaking
from zot.voice.workers import wav

WHISPER, PIPER = (os.environ.get(f"ZOT_TEST_{name}", "") for name in ("WHISPER", "PIPER"))
pytestmark = [pytest.mark.skipif(not (WHISPER and PIPER), reason=__doc__), pytest.mark.timeout(600)]


async def record(zot, text):
    return base64.b64decode(await (await Piper.fetch(zot.home, Speaking(PIPER), None)).record([text]))


async def transcribe(zot, sound):
    return await (await Whisper.fetch(zot.home, Hearing(WHISPER), None)).transcribe(sound)


def test_a_spoken_request_wakes_zot_runs_a_tool_and_is_answered_aloud(zot, server):
    from zot.voice.workers.recogniser import decode

    room = Room(zot, WHISPER, PIPER, *filter(None, [os.environ.get("PYTHONPATH")]))
    zot.env["OMP_NUM_THREADS"] = "1"
    replies = iter([use("write", path="list.txt", content="milk"), say("The list is ready.\n```\nsecret code\n```")])
    server.otherwise = lambda _: next(replies)
    child = zot.start("--tts", "--wake-word", "hey zot")
    room.play(bytes(decode(trio.run(record, zot, "Hey zot, please write a shopping list."))))
    errors = child.communicate(timeout=300)[1].decode()
    assert child.returncode == 0 and "shopping list" in errors and "hey" not in errors.split("heard:")[1].lower()
    assert b"shopping list" in server.requests[0].body and (zot.work / "list.txt").read_text() == "milk"
    assert trio.run(transcribe, zot, wav(room.spoken, 22_050)).rstrip(".").lower().endswith("list is ready")


async def test_whisper_does_not_leave_the_wake_word_out(zot):
    sound = await record(zot, "Hey zop, open the read me.")
    async with (await Whisper.fetch(zot.home, Hearing(WHISPER, "en"), None)).open("hey zop") as transcribe:
        assert cues.after("hey zop", await transcribe(sound)).startswith(("open", "Open"))


def test_the_page_dictates_and_reads_aloud_with_the_servers_models(zot, server, tmp_path):
    from playwright.sync_api import expect

    from tests.page.browser import Window, open_browser
    from tests.support.web import Web

    (speech := tmp_path / "speech.wav").write_bytes(trio.run(record, zot, "Please write a shopping list."))
    Room(zot, WHISPER, PIPER, *filter(None, [os.environ.get("PYTHONPATH")]))
    zot.env["OMP_NUM_THREADS"] = "1"
    server.script = [say("The list is **ready**.\n```\nsecret code\n```")]
    sounds = []
    with open_browser(f"--use-file-for-fake-audio-capture={speech}%noloop") as browser:
        window = Window(browser.new_context(permissions=["microphone"]))
        window.page.on("websocket", lambda socket: socket.on("framereceived", sounds.append))
        window.page.goto(Web(zot).url)
        window.ready().button("Dictate").click()
        window.page.wait_for_timeout(5_000)  # what is recorded
        window.button("Dictate").click()
        expect(window.editor).to_have_value(re.compile("shopping list"))
        window.editor.press("Enter")
        window.button("Read aloud").click()
        expect(window.button("Read aloud")).to_have_attribute("aria-pressed", "false")
        assert not window(".toast").all_inner_texts() and not window.faults
    [sound] = [json.loads(frame)["data"]["data"] for frame in sounds if "audio/wav" in frame]
    assert trio.run(transcribe, zot, base64.b64decode(sound)).rstrip(".").lower().endswith("list is ready")
