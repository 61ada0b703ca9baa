"""The limits that take too long to reach in the real program."""

import pytest
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.worker_context import WorkerContext

from actors.failures import Refused
from zot.config.options import Options
from zot.frontends.web import gate, host, peer


def test_tries_from_one_address_are_limited_whatever_the_names(monkeypatch):
    tries, now = gate.Tries(), 0
    monkeypatch.setattr(gate.time, "monotonic", lambda: now)
    waits = [tries.begin(f"name{n}", "here") for n in range(21)]
    assert waits == [0] * 20 + [301] and not tries.begin("name0", "there")
    now = 301
    assert not tries.begin("name0", "here")


async def test_an_idle_session_makes_room_and_one_in_use_does_not(tmp_path, server, monkeypatch):
    monkeypatch.setattr(host, "MAX_LIVE", 1)
    options = Options(cwd=tmp_path, provider="anthropic", base_url=server.url)
    async with trio.open_nursery() as nursery:
        sessions = host.Host(options, nursery)
        async with sessions.hold(options) as first:
            with pytest.raises(Refused, match="1 sessions are in use"):
                async with sessions.hold(options):
                    pass
        async with sessions.hold(options) as second:
            assert sessions.find(second.path) and not sessions.find(first.path)
        nursery.cancel_scope.cancel()


async def test_a_client_that_reads_nothing_is_hung_up_on(monkeypatch):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": bytes(10 << 20)})

    monkeypatch.setattr(peer, "PATIENCE", 0.2)
    ours, theirs = map(trio.SocketStream, trio.socket.socketpair())
    await ours.send_all(b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n")
    await peer.Peer(ASGIWrapper(app), Config(), WorkerContext(None), {}, theirs).serve()
    assert sum([len(chunk) async for chunk in ours]) < 10 << 20
    await ours.aclose()
