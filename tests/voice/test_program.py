import base64

import pytest

from tests.support.program import is_dead, pid_in, wait_until
from tests.support.server import say
from tests.support.terminal import ENTER, ESC, Terminal
from tests.support.web import Web
from tests.voice.room import HERE, Room


@pytest.fixture
def room(zot, tmp_path):
    for name in ("model.bin", "config.json", "tokenizer.json", "v.onnx", "v.onnx.json"):
        (tmp_path / name).write_text('{"audio": {"sample_rate": 16000}}')
    return Room(zot, tmp_path, tmp_path / "v.onnx", HERE / "models")


def test_one_spoken_prompt_is_answered_aloud_without_its_code(zot, server, room):
    server.otherwise = lambda _: say("It is **do", "ne.\n```\nrm x\n```\nBye.")
    child = zot.start("-dVt")
    room.play(b"tidy up")
    answer, trace = child.communicate(timeout=60)
    assert b"rm x" in answer and child.returncode == 0 and b"of full volume" in trace
    assert b"tidy up" in server.requests[0].body and room.spoken.replace(b"\0", b"") == b"It is done.\nBye.\n"


def test_a_missing_loudspeaker_costs_no_request(zot, server, room):
    (zot.home / "config.toml").write_text(room.settings + "device = 'USB'")
    done = zot.run("--tts", "hello")
    assert done.returncode == 1 and "cannot use the loudspeaker" in done.stderr and not server.requests


def test_it_wakes_is_deaf_while_it_speaks_stops_on_esc_and_sleeps(zot, server, room):
    server.otherwise = lambda _: say("First. Second.")
    (room.folder / "slow").touch()
    terminal = Terminal(zot, "-iVt", "--wake-word", "hey zot", "--stop-word", "goodbye", "--tts-delay", "0")
    terminal.see("asleep", "tts")
    room.play(b"idle chatter")
    room.play(b"Hey, Zod, count.")
    pid = pid_in(room.folder / "pid")
    room.play(b"its own echo")
    room.play(b"")
    terminal.type(ESC)
    wait_until(lambda: is_dead(pid))
    terminal.until(lambda: "listening" in terminal.status)
    room.play(b"")
    room.play(b"Okay, goodbye.")
    terminal.until(lambda: "asleep" in terminal.status)
    [request] = server.requests
    assert b"count." in request.body and b"Zod" not in request.body and b"chatter" not in request.body


def test_a_manual_recording_outlasts_a_pause(zot, server, room):
    server.otherwise = lambda _: say("Noted.")
    terminal = Terminal(zot)
    terminal.send("/voice manual", until="enter records")
    terminal.type(ENTER)
    terminal.see("enter sends")
    for sound in (b"one ", b"two", b"", b""):
        room.play(sound)
    terminal.type(ENTER)
    terminal.see("one two", "Noted.")


def test_a_guest_can_use_the_voice_within_limits(zot, room):
    client = (web := Web(zot)).connect(web.guest("guest"))
    assert client.ok("get_voice") == {"speak": True, "transcribe": True}
    sound = client.ok("speak", text="# Hi *there*\n```\ncode\n```")
    assert client.ok("transcribe", **sound) == {"text": "Hi there"}
    assert "not a recording" in client.ask("transcribe", data=base64.b64encode(b"plain words").decode())["error"]
    assert "in parts" in client.ask("speak", text="Word. " * 2_000)["error"]
    (zot.work.parent / "v.onnx").unlink()
    assert client.ask("speak", text="Hi")["error"] == "the server's voice is not working; tell its owner"


def test_speech_goes_on_in_a_new_session_and_ends_when_zot_is_killed(zot, server, room):
    server.otherwise = lambda _: say("A long story.")
    (room.folder / "slow").touch()
    terminal = Terminal(zot, "--tts")
    terminal.until(lambda: "tts" in terminal.status)
    terminal.send("/new")
    terminal.until(lambda: terminal.raw.count(b"new session") >= 2)
    terminal.send("tell one")
    pid = pid_in(room.folder / "pid")
    terminal.child.kill()
    wait_until(lambda: is_dead(pid))
