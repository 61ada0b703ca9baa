"""The loopback callback and its paste fallback."""

import base64
import hashlib
from unittest.mock import Mock
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import trio

from actors.failures import Failure
from actors.mailbox import open_nursery
from tests.support.dialog import ScriptedDialog
from zot.dialog import Dismissed
from zot.oauth import browser
from zot.oauth.callback import open_callback


@pytest.fixture(autouse=True)
def _no_browser(monkeypatch):
    monkeypatch.setattr("zot.oauth.callback.open_browser", lambda url: None)


class Person(ScriptedDialog):
    """Answers are templates, filled from the login's address. With none left, the question stays open."""

    @property
    def asked(self):
        return dict(parse_qsl(urlsplit(self.seen[1]).query))

    async def ask(self, question, **_):
        if not self.answers:
            await trio.sleep_forever()
        return self.answers.pop(0).format(**self.asked)


async def test_the_callback_waits_out_strangers_and_idle_connections():
    person, statuses = Person(), []

    async def browse():
        await trio.testing.wait_all_tasks_blocked()
        back, state = person.asked["redirect_uri"], person.asked["state"]
        async with (
            await trio.open_tcp_stream("127.0.0.1", urlsplit(back).port),
            httpx.AsyncClient(trust_env=False) as web,
        ):
            for url in (f"{back}/x?code=a&state={state}", f"{back}?code=b&state=é", f"{back}?code=c&state={state}"):
                statuses.append((await web.get(url)).status_code)

    async with open_callback() as callback, open_nursery() as nursery:
        nursery.start_soon(browse)
        grant = await callback.authorize(person, "http://127.0.0.1/authorize?tenant=t", {"client_id": "me"})
    assert statuses == [404, 400, 200] and grant.form["code"] == "c" and person.asked["tenant"] == "t"
    digest = hashlib.sha256(grant.form["code_verifier"].encode()).digest()
    assert base64.urlsafe_b64decode(person.asked["code_challenge"] + "=") == digest


@pytest.mark.parametrize("pasted", ["{redirect_uri}?code=c&state={state}", ' "code=c&\nstate={state}" ', "c#{state}"])
async def test_a_pasted_address_gets_the_same_checks(pasted):
    person = Person("", "c", "{redirect_uri}?code=old&state=old", pasted)
    async with open_callback() as callback:
        grant = await callback.authorize(person, "http://127.0.0.1/authorize", {})
    assert grant.form["code"] == "c" and person.text.count("not from this login") == 3


@pytest.mark.parametrize(
    ("person", "error", "words"),
    [
        (Person("?error=access_denied&state={state}"), Failure, "refused: access_denied"),
        (Person(), Failure, "within 10 minutes"),
        (ScriptedDialog(), Dismissed, "cancelled"),
    ],
)
async def test_a_login_that_fails_says_why(autojump_clock, person, error, words):
    async with open_callback() as callback:
        with pytest.raises(error, match=words):
            await callback.authorize(person, "http://127.0.0.1/authorize", {})


async def test_a_port_that_is_taken_gives_way_to_another():
    async with open_callback() as first, open_callback(urlsplit(first.redirect_uri).port) as second:
        assert first.redirect_uri != second.redirect_uri


def test_the_browser_can_be_left_closed(monkeypatch):
    started = []
    monkeypatch.setattr(browser.subprocess, "Popen", lambda argv, **_: started.append(argv[-1]) or Mock())
    browser.open_browser("http://127.0.0.1/first")
    monkeypatch.setenv("ZOT_NO_BROWSER", "1")
    browser.open_browser("http://127.0.0.1/second")
    assert started == ["http://127.0.0.1/first"]
