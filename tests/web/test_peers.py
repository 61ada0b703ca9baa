"""Whatever one client does, the server goes on for the others."""

import random
import re
import socket
from contextlib import suppress

import pytest
from wsproto import events as ws

from tests.support.damage import ROUNDS, damaged_line
from tests.support.program import wait_until
from tests.support.server import say
from zot.frontends.web import guest
from zot.frontends.web.routes import MAX_GUEST_SOCKETS

UPGRADE = b"GET /rpc HTTP/1.1\r\nhost: localhost\r\nupgrade: websocket\r\nconnection: upgrade\r\n"


def stall(web):
    """A client that has asked for much more than the network holds, and reads none of it."""
    (client := web.follow()).prompt("x" * 100_000)
    for _ in range(200):
        client.send("get_messages")
    return client


def test_requests_that_cannot_be_parsed_end_only_their_own_connection(web):
    other = web.follow()
    for request in (
        UPGRADE + b"sec-websocket-protocol: caf\xe9\r\n\r\n",
        b"GET / HTTP/1.1\r\nhost: localhost\r\nupgrade: h2c\r\nhttp2-settings: ?\xff\r\n\r\n",
        b"\x16\x03\x01 a client that expects TLS\r\n\r\n",
    ):
        with socket.create_connection(("127.0.0.1", web.port), 60) as peer, suppress(ConnectionError):
            peer.sendall(request)
            peer.recv(1 << 16)
        assert other.ok("ping")
    with socket.create_connection(("127.0.0.1", web.port), 60) as peer:
        peer.sendall(b"POST /login HTTP/1.1\r\nhost: localhost\r\ncontent-length: 50\r\n\r\n{")
    other.prompt("by now the log would have a traceback")


def test_each_damaged_frame_gets_one_plain_response(zot, web, server):
    (other := web.follow()).prompt("first")
    client, dice = web.follow(), random.Random(1)
    sound = [
        {"type": "follow", "max_messages": 2, "max_bytes": 100},
        {"type": "get_earlier", "before": 1, "max_messages": 1},
        {"type": "open_session", "session_id": other.session_id},
        {"type": "open_session", "chat": "work/plan", "cwd": str(zot.work), "agent": ""},
        {"type": "rename_session", "session_id": other.session_id, "title": "a"},
        {"type": "move_session", "session_id": other.session_id, "chat": "a/b"},
        {"type": "delete_session", "session_id": other.session_id},
        {"type": "prompt", "message": "go", "prompt_id": "p", "images": [{"data": "AAAA"}], "again": False},
        {"type": "command", "line": "/context", "panels": True},
        {"type": "reply", "question_id": "q", "value": "a", "action": ""},
        {"type": "cancel", "request": "r"},
        {"type": "set_tools", "enabled": True},
        {"type": "press", "panel_id": "p", "key": "enter", "text": "a"},
        {"type": "answer", "approval_id": "a", "choice": "once"},
        {"type": "transcribe", "data": "?"},
        {"type": "get_models", "all": False},
        {"type": "list_sessions"},
    ]
    for _ in range(100 * ROUNDS):
        line = damaged_line(dice.choice(sound) | {"id": "a"}, dice)
        client.socket.sendall(client.protocol.send(ws.BytesMessage(line)))
        error = client.until("response")[-1].get("error", "")
        assert not re.search("internal error|codec|null byte|Errno", error), line
    assert client.ask("ping")["success"] and other.ok("ping") and not list(zot.home.glob("logs/*"))


def test_a_message_that_is_too_large_ends_its_connection(web):
    client = web.follow()
    client.socket.sendall(b"\x82\xff" + (1 << 40).to_bytes(8) + bytes(4))  # the head of a frame, with its length
    with pytest.raises(ConnectionError):
        client.socket.sendall(bytes(128 << 20))
    assert web.follow().ok("ping")


def test_a_client_that_does_not_read_cannot_keep_the_server_from_ending(web):
    stalled = stall(web)
    web.follow().prompt("meanwhile")
    web.child.terminate()
    assert web.child.wait(30) and stalled


def test_a_client_that_leaves_with_commands_unanswered_lets_go_of_its_session(web):
    stalled = stall(web)
    for _ in range(1_500):
        stalled.send("ping")
    (other := web.follow()).prompt("meanwhile")
    stalled.close()
    wait_until(lambda: other.ask("delete_session", session_id=stalled.session_id)["success"], 20)


def test_only_so_many_commands_run_at_once(web):
    client = web.follow()
    for number in range(33):
        client.send("command", id=str(number), line="/reasoning")
    assert "32 are" in client.until("response", id="32")[-1]["error"]


def test_a_guest_has_limits(web, server, held):
    server.script = [held(say("late"))]
    client = web.follow(token := web.guest("one"))
    for fields in ({"message": "x" * guest.MAX_MESSAGE}, {"message": "x", "more": [0] * guest.MAX_VALUES}):
        client.send("prompt", **fields)
        assert "at a time" in client.until("response")[-1]["error"]
    taken = [client.ask("prompt", message="go", wait=False)["success"] for _ in range(guest.MAX_WAITING + 2)]
    assert taken == [True] * (guest.MAX_WAITING + 1) + [False]
    others = [web.connect(token, session_id=client.session_id) for _ in range(MAX_GUEST_SOCKETS)]
    assert [other.status for other in others] == [101] * (MAX_GUEST_SOCKETS - 1) + [429]
    client.close()
    wait_until(lambda: web.connect(token).status == 101)
    held.release()
