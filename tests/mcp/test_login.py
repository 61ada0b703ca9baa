"""OAuth with a server: logging in, renewing, asking for more, and what is refused."""

import json
from urllib.parse import urlsplit

import pytest
import trio

from actors.failures import Failure
from tests.mcp.support import BROWSER, write_servers
from tests.support.dialog import ScriptedDialog
from tests.support.server import use
from zot.mcp.logins import Login, Logins
from zot.mcp.oauth import _safe
from zot.slash import registry


class AtTheBrowser(ScriptedDialog):
    async def ask(self, question, **_):
        await trio.sleep_forever()


async def log_in(seat):
    await registry.perform(seat.desk, AtTheBrowser(), registry.commands(seat.desk, local=True), "mcp", "login far")


@pytest.fixture
def far(web, zot):
    web.guarded, zot.env["BROWSER"] = True, BROWSER
    write_servers(zot.home, far={"url": f"{web.url}/mcp"})
    return web


def test_logging_in_and_out_at_the_command_line(zot, server, far):
    assert "run `zot mcp login far`" in zot.ok("-p", "go").stderr
    assert "far is ready, with 1 tool" in zot.command("mcp", "login", "far").stdout
    assert (far.asked[0]["scope"], far.asked[0]["resource"]) == ("read", far.url)
    assert (zot.home / "mcp-logins.json").stat().st_mode & 0o777 == 0o600
    server.script = [use("mcp__far__echo")]
    assert zot.ok("-p", "go").stderr == "" and server.last.results == ["echo {}"]
    assert "Logged out" in zot.command("mcp", "logout", "far").stdout
    listed = zot.command("mcp", "list")
    assert listed.returncode == 1 and "needs login" in listed.stdout


async def test_a_token_is_renewed_until_that_is_refused_too(session, far):
    async with session() as seat:
        await log_in(seat)
        far.tokens.clear()
        assert await seat.use("mcp__far__echo") == "echo {}"
        far.tokens.clear()
        far.routes = {"/token": (503,)}
        assert "cannot renew its login" in await seat.use("mcp__far__echo")
        far.routes = {}
        assert await seat.use("mcp__far__echo") == "echo {}"
        far.tokens.clear()
        far.refreshes.clear()
        assert "needs a login" in await seat.use("mcp__far__echo")
    assert len(far.calls()) == 2 and len(far.asked) == 1


async def test_a_refresh_token_is_spent_once_however_many_need_it(session, far, zot):
    async with session() as seat:
        await log_in(seat)
    logins, url = Logins(zot.home), f"{far.url}/mcp"
    logins.put(url, logins.get(url) | {"expires_at": 0})
    async with trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(Login(logins, url).token)
    assert len(far.tokens) == 2 and logins.get(url)["refresh_token"] in far.refreshes


@pytest.mark.parametrize("scopes", [[], ["read"]])
async def test_the_next_login_asks_for_the_rights_that_were_missed(session, far, zot, scopes):
    far.call_scope = "write"
    write_servers(zot.home, far={"url": f"{far.url}/mcp", "oauth": {"scopes": scopes}})
    async with session() as seat:
        await log_in(seat)
        assert "needs a login with more rights" in await seat.use("mcp__far__echo")
        await log_in(seat)
        assert await seat.use("mcp__far__echo") == "echo {}"
    assert [asked["scope"] for asked in far.asked] == ["read", "read write"]


async def test_a_token_goes_only_to_the_url_that_it_is_for(session, far, zot):
    async with session() as seat:
        await log_in(seat)
    write_servers(zot.home)
    write_servers(zot.work / ".zot", far={"url": f"{far.url}/sse"})
    far.requests.clear()
    async with session(trust=True) as seat:
        await seat.turn()
    assert far.requests and "access-" not in json.dumps(far.requests)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"authority": {"issuer": "https://other.example"}}, "claims to be"),
        ({"authority": {"code_challenge_methods_supported": None}}, "without PKCE"),
        ({"authority": {"token_endpoint": "file:///token"}}, "must look like"),
        ({"authority": {"registration_endpoint": None}}, "set oauth.client_id"),
        ({"authority": {"scopes_supported": 5}}, "describes its login wrongly"),
        ({"authority": {"authorization_response_iss_parameter_supported": True}}, "another authority"),
        ({"redirect": {"iss": "https://other.example"}}, "another authority"),
        ({"routes": {"/about": (200, {"resource": "https://other.example"})}}, "meant for another server"),
    ],
)
async def test_an_unsound_login_ends_before_any_code_is_sent(session, far, fault, complaint):
    vars(far).update(fault)
    async with session() as seat:
        with pytest.raises(Failure, match=complaint):
            await log_in(seat)
    assert "/token" not in [path for _, path, _ in far.requests]


@pytest.mark.parametrize("address", ["http://login.example/", "http://127.0.0.1:1/", "https://localhost/"])
def test_a_far_server_cannot_point_the_login_to_plain_http_or_to_this_machine(address):
    with pytest.raises(Failure, match="would not be safe"):
        _safe(address, urlsplit("https://mcp.example/"))
