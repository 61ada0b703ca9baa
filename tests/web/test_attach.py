import json
import math
import signal
from contextlib import suppress
from functools import partial

import pytest
import trio
from trio_websocket import ConnectionClosed, serve_websocket

from actors.failures import Failure
from tests.support.pictures import noise
from tests.support.server import Call, Reply, bash, images_in, said, say, use
from tests.support.terminal import ENTER, ESC, Terminal, ctrl
from tests.support.web import Web
from tests.voice.test_program import room as room
from zot.frontends.attach.socket import Unreachable, connect, target_of


def attach(zot, *words, **options):
    return Terminal(zot, argv=[zot.executable, "attach", *words], **options)


def test_it_looks_just_like_a_session_of_one_s_own(zot, web, server):
    (zot.work / "a.png").write_bytes(noise())
    shown = []
    for tui in (Terminal(zot), attach(zot, web.url)):
        (zot.work / "f").unlink(missing_ok=True)
        server.script = [
            say("Broken", " off", error_after=3),
            Reply(thought="Hm.", calls=[Call("bash", {"command": "seq 9"})]),
            use("write", path="f", content="x\n"),
            say("**The** end."),
        ]
        tui.send("see @a.png", until="The end.")
        tui.idle()
        tui.send("!echo $((6*7))", until="│ 42")
        tui.idle()
        shown.append(tui.text.replace("\nBroken\n\nThat reply broke off, and starts again.\n", ""))
        assert len(images_in(server.last)) == 1
    assert shown[0] == shown[1]


def test_commands_questions_the_queue_and_esc(zot, web, server):
    tui = attach(zot, web.url)
    tui.until(lambda: tui.type(ctrl("u"), "/mode") or "switch model" in tui.screen)  # once the list has come
    tui.type(ENTER)
    tui.see("type to search")
    tui.type("haiku-4-5", ENTER)
    tui.until(lambda: tui.status.startswith("claude-haiku-4-5"))
    server.script = [bash("sleep 99")]
    tui.send("go", until="sleep 99")
    tui.send("next", until="queued: next")
    tui.type(ESC)
    tui.see("Stopped.")
    tui.drafts("next")


def test_leaving_does_not_stop_the_work_and_a_browser_can_answer(zot, server):
    web = Web(zot, "--no-yolo")
    server.script = [bash("touch ran"), say("Over.")]
    (tui := attach(zot, web.url)).send("go", until="Allow bash?")
    tui.child.send_signal(signal.SIGTERM)
    tui.exited()
    zot.env["ZOT_WEB_TOKEN"] = web.token
    words = tui.text.rpartition("zot attach ")[2].split()[:2]
    (tui := attach(zot, *words)).see("› go", "Allow bash?")
    browser = web.follow(session_id=words[1].removeprefix("--resume="))
    browser.ok("answer", approval_id=browser.snapshot["state"]["approvals"][0]["approval_id"], choice="once")
    tui.see("Over.")
    assert "Allow bash?" not in tui.screen and (zot.work / "ran").exists()


def test_one_who_comes_later_learns_why_the_last_turn_failed(zot, web, server):
    server.script = [Reply(status=400, error="no good")]
    (client := web.follow()).prompt("go")
    (tui := attach(zot, web.url, f"--resume={client.session_id}", size=(200, 20))).see("no good")
    assert tui.text.count("/retry") == 1
    client.prompt("again")
    server.script = [Reply(status=400, error="no summary")]
    client.send("compact")
    client.until("done")
    (tui := attach(zot, web.url, f"--resume={client.session_id}", size=(200, 20))).see("no summary")
    assert "/retry" not in tui.text


def test_it_connects_again_after_a_kill_and_gives_back_what_was_queued(zot, web, server):
    server.script = [say("half ", "way", "never", hang_after=4)]
    (tui := attach(zot, web.url)).send("one", until="half way")
    unused = attach(zot, web.url)  # the server keeps no session that has had no prompt
    unused.send("/yolo off")
    unused.until(lambda: "ask" in unused.status.split())
    for text in ("two", "three"):
        tui.send(text, until=f"queued: {text}")
    web.child.kill()
    web.child.wait()
    tui.see("trying again")
    tui.send("four")
    tui.until(lambda: tui.text.count("is lost") == 2)
    tui.drafts("four")
    Web(zot, port=web.port)
    tui.drafts("two\n\nthree\n\nfour")
    tui.type(ENTER)
    tui.until(lambda: said(server.last) == ["one", "two\n\nthree\n\nfour"])
    unused.until(lambda: unused.text.count("new session") == 2)
    server.script = [bash("true")]
    unused.send("five", until="Allow bash?")


def test_the_microphone_and_the_speaker_are_those_of_the_attached_terminal(zot, web, server, room):
    server.otherwise = lambda _: say("Noted.")
    tui = attach(zot, web.url, "-t")
    tui.until(lambda: "tts" in tui.status)
    tui.send("/voice on")
    tui.until(lambda: "listening" in tui.status)
    room.play(b"from afar")
    tui.see("› from afar", "Noted.")
    tui.until(lambda: b"Noted." in room.spoken)


def test_a_guest_signs_in(zot, web, server):
    web.add_user("one")
    (tui := attach(zot, web.origin, "--user", "one", ready=False)).see("Password:")
    tui.type("correct horse\r")
    tui.wait_for_keys()
    tui.send("hello", until="done")
    tui.send("!id", until="unknown command")
    assert "horse" not in tui.text and "tools" not in server.last.json


def test_what_goes_wrong_is_said(zot, web):
    for words, complaint in {
        (f"{web.origin}/?token=wrong",): "turned this client away",
        (web.url, "--resume=ffff"): "no session has an id",
        (web.origin,): "give the whole address",
        ("http://a.invalid/?token=x",): "has no TLS",
    }.items():
        (tui := attach(zot, *words, ready=False, size=(200, 20))).see(complaint)
        assert tui.exited() == 1


async def with_a_server_that_says(answers, check):
    """It sends `answers[type]` for each command, and `check` gets its address."""

    async def serve(request):
        socket = await request.accept()
        with suppress(ConnectionClosed):
            while command := json.loads(await socket.get_message()):
                for frame in answers[command["type"]]:
                    await socket.send_message(json.dumps(frame | {"id": command.get("id")}))

    async with trio.open_nursery() as nursery:
        listening = await nursery.start(serve_websocket, serve, "127.0.0.1", 0, None)
        await trio.to_thread.run_sync(check, f"http://127.0.0.1:{listening.port}/?token=x")
        nursery.cancel_scope.cancel()


async def test_a_newer_server_s_keys_and_early_events_are_ignored_and_an_older_server_is_named(zot, web):
    early = (client := web.connect()).prompt("early")
    snapshot = client.talk("follow")[-2]
    listed = client.ask("get_commands")
    for command in listed["data"]["commands"]:
        command["colour"] = "red"

    def works(address):
        tui = attach(zot, address)
        tui.until(lambda: tui.type(ctrl("u"), "/mode") or "switch model" in tui.screen)

    def refuses(address):
        (tui := attach(zot, address, ready=False, size=(200, 20))).see("too old for this one; upgrade it")
        assert tui.exited() == 1

    await with_a_server_that_says({"follow": [*early, snapshot], "get_commands": [listed]}, works)
    del snapshot["state"]["habits"], snapshot["prompt_ids"]
    await with_a_server_that_says({"follow": [snapshot]}, refuses)


async def test_a_far_end_that_hangs_up_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("zot.frontends.attach.socket.PATIENCE", math.inf)
    async with trio.open_nursery() as nursery:
        (listener,) = await nursery.start(partial(trio.serve_tcp, trio.aclose_forcefully, 0, host="127.0.0.1"))
        with pytest.raises(Unreachable, match="cannot connect"), trio.fail_after(60):
            async with connect(target_of(f"127.0.0.1:{listener.socket.getsockname()[1]}/?token=x")):
                pass
        nursery.cancel_scope.cancel()


async def test_the_reason_for_a_refusal_is_not_lost_to_the_client_s_first_words(web):
    for _ in range(100):
        async with connect(target_of(web.url).at("ffff")) as socket:
            await socket.send({"type": "follow"})
            assert (await socket.receive())["type"] == "error"
            with pytest.raises(Failure, match="no session has an id"):
                await socket.receive()
