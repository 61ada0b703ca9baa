"""Downloads, voice notes in Telegram, and packaged agents."""

import pytest

from actors.failures import Failure
from tests.local.conftest import serving
from tests.support.dialog import ScriptedDialog
from tests.support.server import said, say
from tests.telegram.conftest import api, bot  # noqa: F401
from tests.voice.test_program import room  # noqa: F401
from tests.zotfile.conftest import owl  # noqa: F401
from zot.voice.models import whisper_folder
from zot.voice.workers import RATE, wav


def test_a_voice_note_is_transcribed(api, bot, room):  # noqa: F811
    bot.run()
    api.write(voice=api.attach(wav(b"water the plants", RATE), duration=1))
    bot.expect("Heard: water the plants")
    bot.expect("transcript follows")


async def test_a_model_is_downloaded_once_with_its_small_files(tmp_path, monkeypatch):
    names = ["model.bin", "config.json", "tokenizer.json", "vocabulary.txt"]
    listing = {"sha": "c0ffee", "siblings": [{"rfilename": name} for name in (*names, "README.md")]}
    monkeypatch.setattr("http.server.BaseHTTPRequestHandler.do_HEAD", lambda self: self.do_GET(), raising=False)
    with serving(lambda request: (200, {}, listing if "/api/" in request.path else request.path.encode())) as port:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
        folder = await whisper_folder("base", tmp_path, ScriptedDialog())
    assert sorted(path.name for path in folder.iterdir()) == sorted(names)
    assert (folder / "model.bin").read_text() == "/Systran/faster-whisper-base/resolve/c0ffee/model.bin"
    assert await whisper_folder("base", tmp_path, None) == folder
    with pytest.raises(Failure, match=r"there is no .*model.bin"):
        await whisper_folder("./nowhere", tmp_path, None)


def test_a_packaged_agent_hears_and_speaks(zot, server, room, owl):  # noqa: F811
    server.otherwise = lambda _: say("Hoo.")
    agent = owl(entry={"default_prompt": "the usual"})
    assert zot.ok("run", agent, "-y").stdout == "Hoo.\n" and not room.spoken
    zot.ok("run", agent, "-y", "--tts")
    assert room.spoken.replace(b"\0", b"") == b"Hoo.\n"
    child = zot.start("run", agent, "-y", "--wake-word", "hey owl")
    room.play(b"Hey owl, tidy up")
    assert child.communicate(timeout=60)[0] == b"Hoo.\n"
    assert [said(request) for request in server.requests] == [["the usual"], ["the usual"], ["tidy up"]]
