"""The limits that take too long to reach in the real program."""

import pytest
import trio

from actors.failures import Refused
from zot.config.options import Options
from zot.frontends.web import gate, host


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
