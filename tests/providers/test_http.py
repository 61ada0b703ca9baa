"""The providers over real sockets."""

import base64
import json
import socket
import socketserver
import ssl
import threading
from contextlib import suppress

import pytest
import trio
import trustme

from actors.failures import Failure, ModelError
from tests.support.program import frames
from tests.support.server import Reply, Server, _Handler, bash, say
from zot import pace, sdk
from zot.http import Connections, parse_url, proxy_for
from zot.providers.anthropic import Messages


def test_one_connection_serves_every_step(either, server):
    server.script = [bash("echo 1"), Reply(status=503), bash("echo 2"), say("fin", pace=0.005)]
    assert either.ok("-p", "go").stdout == "fin\n"
    assert len(server.requests) == 4 and len({request.port for request in server.requests}) == 1


@pytest.mark.parametrize(
    ("provider", "base", "path"),
    [
        ("openai", "", "/v1/chat/completions"),
        ("openai", "/", "/v1/chat/completions"),
        ("openai", "/api/paas/v4/", "/api/paas/v4/chat/completions"),
        ("openai", "/x?api-version=1", "/x/chat/completions?api-version=1"),
        ("anthropic", "/v1", "/v1/messages"),
        ("anthropic", "/coding", "/coding/v1/messages"),
    ],
)
def test_base_urls(zot, server, provider, base, path):
    zot.ok("-p", "--provider", provider, "-u", server.url + base, "-k", " key\n", "go")
    assert server.last.path == path and server.last.headers["user-agent"].startswith("zot/")
    assert server.last.headers.get("x-api-key") == "key" or server.last.headers["authorization"] == "Bearer key"


@pytest.mark.parametrize(
    "fault",
    [
        say("half", "more", cut_after=3),
        say("half", "more", error_after=3),
        say("half", "more", hang_after=3),
        Reply(raw=b"data: {broken\n\n"),
        Reply(raw=b'data: {"type": "content_block_delta", "choices": [{"delta": {"content": 1}}]}\n\n'),
        Reply(raw=b""),
        Reply(status=429, headers={"retry-after-ms": "10"}),
    ],
    ids=["cut", "error", "pings", "not json", "wrong shape", "empty", "429"],
)
def test_a_broken_attempt_is_retried_and_only_the_last_is_printed(either, server, fault):
    server.script = [fault, say("whole")]
    done = either.ok("-p", "--stall-timeout", "3" if fault.hang_after else "60", "go")
    assert done.stdout == "whole\n" and "trying again" in done.stderr
    assert server.requests[0].body == server.requests[1].body


def test_a_web_page_in_place_of_a_stream_is_named_at_once(zot, server):
    server.script = [Reply(raw=b"<html>Welcome</html>")]
    done = zot.run("-p", "go")
    assert done.returncode == 1 and "check the base URL" in done.stderr and "Welcome" in done.stderr


def test_a_refused_connection_is_named(zot):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = zot.run("-p", "-u", f"http://127.0.0.1:{closed.getsockname()[1]}", "--max-time", "2", "go")
    assert done.returncode == 1 and "cannot connect to 127.0.0.1" in done.stderr and "refused" in done.stderr


def test_the_key_shows_nowhere(zot, server):
    key = zot.env["ANTHROPIC_API_KEY"]
    server.script = [say("hi"), Reply(status=401, error=f"bad key {key}")]
    runs = [zot.run("--json", "-c", "--debug", "-u", f"{server.url}?sig={key}", "go") for _ in range(2)]
    assert "POST http://127.0.0.1" in runs[0].stderr and "bad key [key]" in runs[1].stderr
    assert key not in "".join(run.stdout + run.stderr for run in runs) + zot.sessions()[0].read_text()


def test_a_stored_key_does_not_follow_a_base_url(zot, server):
    del zot.env["ANTHROPIC_API_KEY"]
    zot.home.mkdir()
    (zot.home / "auth.json").write_text('{"anthropic": {"api_key": "stored"}}')
    zot.ok("-p", "go")
    assert "x-api-key" not in server.last.headers


async def test_each_message_is_encoded_once(server, tmp_path, monkeypatch):
    import zot

    translate, seen = Messages.translate, []
    monkeypatch.setattr(Messages, "translate", lambda self, message: seen.append(message) or translate(self, message))
    server.script = [bash(f"echo {n}") for n in range(5)]
    async with zot.open(cwd=tmp_path, provider="anthropic", base_url=server.url) as agent:
        await agent.ask("go")
    assert len(seen) == 11


def test_usage_and_cost_add_up(either, server):
    either.flags[3] = {"anthropic": "claude-opus-4-5", "openai": "gpt-4o"}[either.flags[1]]
    rates = {"anthropic": (5, 25), "openai": (2.5, 10)}[either.flags[1]]
    server.script = [bash("true"), say("fin")]
    done = frames(either.ok("--json", "go").stdout)[-1]
    assert (done["usage"]["input"], done["usage"]["output"]) == (200, 20)
    assert done["cost_usd"] == pytest.approx((200 * rates[0] + 20 * rates[1]) / 1e6)


@pytest.fixture
def secure(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "model.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(context) as server:
        server.authority = str(tmp_path / "ca.pem")
        yield server


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_certificates_are_checked_against_the_environment_s_authorities(zot, secure, variable):
    refused = zot.run("-p", "-u", secure.url, "go")
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1 and "SSL_CERT_FILE" in refused.stderr
    zot.env[variable] = secure.authority
    assert zot.ok("-p", "-u", secure.url, "go").stdout == "done\n"


def test_https_goes_through_the_environment_s_proxy(zot, secure):
    heads = []

    def pipe(source, target):
        with suppress(OSError):
            while data := source.recv(65_536):
                target.sendall(data)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            heads.append(self.request.recv(65_536))
            with socket.create_connection(("127.0.0.1", secure.port)) as target:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=pipe, args=(target, self.request), daemon=True).start()
                pipe(self.request, target)
                target.shutdown(socket.SHUT_RDWR)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        address = f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}"
        zot.env |= {"HTTPS_PROXY": address, "SSL_CERT_FILE": secure.authority}
        assert zot.ok("-p", "-u", "https://model.test", "go").stdout == "done\n"
    assert heads[0].startswith(b"CONNECT model.test:443") and base64.b64encode(b"me:p@ss") in heads[0]


async def test_a_proxy_that_is_down_or_wants_a_password_is_named(server, monkeypatch):
    async def fault(proxy):
        monkeypatch.setenv("https_proxy", proxy)
        with pytest.raises(ModelError) as raised:
            await Connections().request(parse_url("https://model.test", ""), {}, ()).__aenter__()
        return raised.value.fault, str(raised.value)

    monkeypatch.setattr(_Handler, "do_CONNECT", lambda self: self.send_error(407), raising=False)
    kind, words = await fault(server.url)
    assert kind == "final" and "user name and password" in words
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        words = f"cannot connect to model.test through the proxy {address}: Connection refused"
        assert await fault(f"http://me:secret@{address}") == ("transient", words)


def test_a_socks_proxy_without_its_library_says_how_to_install_that(monkeypatch):
    monkeypatch.setattr("zot.extras.find_spec", lambda name: None)
    monkeypatch.setenv("https_proxy", "socks://proxy.test:1080/")
    with pytest.raises(Failure, match=r"SOCKS.*`socks` extra; install it with"):
        proxy_for(parse_url("https://model.test", ""))


def test_which_hosts_bypass_the_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "localhost,.inside.test")
    hosts = "model.test", "a.inside.test:8080", "127.0.0.1:8080", "[::1]", "127.0.0.1.outside.test"
    assert [bool(proxy_for(parse_url(f"http://{host}", ""))) for host in hosts] == [True, False, False, False, True]


async def test_logins_take_the_same_proxy_as_models_and_pass_over_a_spare_one(server, monkeypatch):
    from zot.oauth.endpoint import post

    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:p%40ss@"))
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:9/")  # as GNOME sets it
    server.pages["http://login.test/token"] = {"access_token": "t"}
    assert await post("http://login.test/token", {"code": "c"}) == {"access_token": "t"}
    assert base64.b64encode(b"me:p@ss").decode() in server.visits[0].headers["proxy-authorization"]


def test_reasoning_goes_back_to_its_own_model_only(zot, server):
    server.script = [say("a", thought="private")]
    zot.ok("-p", "one")
    zot.ok("-p", "-c", "two")
    assert {"type": "thinking", "thinking": "private", "signature": "SIG"} in server.last.json["messages"][1]["content"]
    zot.ok("-p", "-c", "--provider", "openai", "three")
    assert "private" not in json.dumps(server.last.json) and len(server.last.json["messages"]) == 6


async def test_many_streams_are_read_in_gulps_and_arrive_whole(server, tmp_path, monkeypatch):
    words, reads, read = [f"{n} " for n in range(100)], [], pace._Paced.read
    server.otherwise = lambda request: say(*words, pace=0.01)
    monkeypatch.setattr(pace, "READS", 10)
    monkeypatch.setattr(pace._Paced, "read", lambda *arguments, **more: reads.append(1) or read(*arguments, **more))

    async def ask():
        async with sdk.open(cwd=tmp_path, provider="anthropic", base_url=server.url, save=False) as agent:
            assert (await agent.ask("go")).text == "".join(words)

    async with trio.open_nursery() as nursery:
        for _ in range(8):
            nursery.start_soon(ask)
    assert len(reads) < 8 * len(words) / 2


@pytest.mark.parametrize("tls", [False, True])
async def test_a_trickle_is_read_in_gulps_and_never_held_up(tls, autojump_clock):
    class Stream:
        """A delta comes every 5 ms. TLS hands them over one by one."""

        taken = 0

        async def read(self, *_):
            if trio.current_time() < (due := (self.taken + 1) * 0.005):
                await trio.sleep_until(due)
            ready = 1 if tls else max(1, int(trio.current_time() / 0.005) - self.taken)
            self.taken += ready
            return b"x" * ready

    paced, size, moments = pace._Paced(Stream(), tls), 0, set()
    while size < 2_000:
        size += len(await paced.read(65_536))
        moments.add(trio.current_time())
    assert trio.current_time() < 10 + 2 * pace.GULP and len(moments) < 700
