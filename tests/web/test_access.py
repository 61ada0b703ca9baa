import re
import signal
import ssl
import stat

import pytest
import trustme

from tests.support.program import configure
from tests.support.server import bash, said, say
from tests.support.web import Socket, Web
from zot.frontends.web.gate import TRIES


def test_a_socket_needs_the_secret_the_right_host_and_the_right_origin(web):
    def status(target=f"/rpc?token={web.token}", host=None, **headers):
        return Socket(
            web.port, target, host, [(name.encode(), value.encode()) for name, value in headers.items()]
        ).status

    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", web.url)
    assert [status("/rpc"), status("/rpc?token=wrong"), status("/rpc", cookie=f"token={web.token}")] == [401] * 3
    assert [status(), status("/rpc", authorization=f"Bearer {web.token}"), status(origin=web.origin)] == [101] * 3
    assert status(host=f"localhost:{web.port}", origin=f"http://localhost:{web.port}") == 101
    assert [status(origin=origin) for origin in ("http://a.example", "null", "http://127.0.0.1:1")] == [403] * 3
    assert status(host="a.example", origin="http://a.example") == status("/elsewhere") == 403
    assert web.http("GET", "/", headers={"host": "a.example"}).status_code == 403
    assert web.http("GET", "/me").status_code == 401
    page = web.http("GET", "/")
    assert web.token not in page.text and "default-src 'none'" in page.headers["content-security-policy"]


def test_the_secret_is_private_and_lasts_until_it_is_renewed(zot, web):
    assert stat.S_IMODE((zot.home / "web/secret").stat().st_mode) == 0o600
    client = web.follow()
    assert Web(zot).token == web.token != Web(zot, "--new-secret").token
    client.send("ping")
    assert "sign in again" in client.until("error")[-1]["message"] and not client.receive()
    assert client.close_code == 4000 and web.connect().status == 401


def test_other_addresses_need_tls(zot, tmp_path):
    for address in (":0", "0.0.0.0:0"):
        assert "needs TLS" in zot.run("web", "--addr", address).stderr
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    assert "cannot use the certificate" in zot.run("web", "--cert", "missing.pem").stderr
    web = Web(zot, "--cert", str(tmp_path / "both.pem"), "--host", "127.0.0.1")
    authority.configure_trust(context := ssl.create_default_context())
    assert web.url.startswith("https://") and web.http("GET", f"/me?token={web.token}", verify=context).json()["owner"]
    assert "choose another with --addr" in zot.run("web", "--addr", str(web.port)).stderr


def test_passwords_are_hashed_and_tries_are_limited(zot, web):
    assert web.log_in("admin", "admin").status_code == 401
    assert "8 to" in zot.command("web", "users", "add", "one", stdin="short\n").stderr
    web.add_user("one")
    token = web.log_in("one").json()["token"]
    stored = zot.home / "web/users.json"
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600 and not re.search(f"horse|{token}", stored.read_text())
    assert web.http("GET", f"/me?token={token}").json() == {"name": "one", "owner": False}
    assert [web.log_in("one", "wrong").status_code for _ in range(TRIES)] == [401] * TRIES
    assert web.log_in("ONE").status_code == 429
    assert web.http("POST", "/login", content="x" * 10_000).status_code == 413
    assert web.http("POST", "/login", json=[]).status_code == 400
    web.http("POST", f"/logout?token={token}")
    assert web.connect(token).status == 401


def test_two_accounts_stay_apart_from_each_other_and_from_the_owner(zot, web):
    tokens = {"owner": web.token, "one": web.guest("one"), "two": web.guest("two")}
    clients = {name: web.follow(token) for name, token in tokens.items()}
    for name, client in clients.items():
        client.prompt(f"secret of {name}")
        client.ok("open_session", chat="work/plan")
        client.prompt(f"plan of {name}")
    for name, client in clients.items():
        assert sorted(s["name"] for s in client.ok("list_sessions")["sessions"]) == ["plan", f"secret of {name}"]
        assert f"plan of {name}" in str(client.ok("get_messages")) and client.ok("get_state")["message_count"] == 2
        for other in (other.session_id for other in clients.values() if other is not client):
            for command in ("open_session", "rename_session", "delete_session"):
                assert "no session has" in client.ask(command, session_id=other, title="x")["error"]
    assert "cannot name a chat" in clients["one"].ask("open_session", chat="../../../sessions/x")["error"]
    stranger = web.connect(tokens["one"], session_id=clients["two"].session_id)
    assert "no session has" in stranger.receive()["message"]


def test_a_guest_can_only_chat(zot, server):
    configure(zot, '[agents.default]\nprompt = "HOST {{.Env.HOME}} {{.Input}}"\n[mcp_servers.x]\ncommand = "no-such"')
    for name in ("AGENTS.md", "SYSTEM.md"):
        (zot.home / name).write_text("HOST RULE")
    web = Web(zot, "--append-system-prompt", "HOST FLAG")
    guest = web.follow(web.guest("one"))
    server.script = [bash(f"touch {zot.work}/ran"), say("a"), say("b"), say("c"), say("summary")]
    frames = [guest.snapshot, *guest.prompt("!ls @/etc/passwd"), *guest.prompt("/undo"), *guest.prompt("more")]
    guest.send("compact")
    frames += [*guest.until("done"), *guest.prompt("after"), guest.ask("get_state"), guest.ask("list_sessions")]
    assert not (zot.work / "ran").exists() and said(server.requests[0]) == ["!ls @/etc/passwd"]
    assert not any("tools" in request.json for request in server.requests)
    for text in (str(frames).replace(f"{zot.work}/ran", ""), server.requests[0].body.decode(), said(server.last)[0]):
        assert "HOST" not in text and str(zot.work.parent) not in text
    for command in ("command", "reply", "get_commands", "get_agents", "set_tools", "press"):
        assert guest.ask(command, line="!touch x", enabled=True)["error"] == "unknown command"
    for wish in ({"cwd": str(zot.work)}, {"agent": "default"}):
        assert guest.ask("open_session", **wish)["error"] == "this account can only chat"
    assert not guest.ask("set_model", provider="local", model="/etc/passwd")["success"]


def test_promoting_warns_and_every_change_ends_the_account_s_sockets(zot, web):
    guest = web.follow(token := web.guest("one"))
    guest.prompt("mine")
    refused = zot.command("web", "users", "promote", "one")
    assert refused.returncode == 1 and "hands over your account" in refused.stdout and guest.ok("ping")
    for words, rights in ((("promote", "one", "-y"), "all rights"), (("demote", "one"), "chat only")):
        zot.command("web", "users", *words)
        assert zot.command("web", "users", "list").stdout == f"one  {rights}\n"
        guest.send("ping")
        guest.until("error")
        assert (guest := web.follow(token)).ask("command", line="!true")["success"] == (rights == "all rights")
    zot.command("web", "users", "remove", "one")
    assert web.connect(token).status == 401
    web.add_user("one")
    assert web.follow(web.log_in("one").json()["token"]).ok("list_sessions") == {"sessions": []}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_and_stores_its_turns(zot, web, server, number):
    server.script = [bash("sleep 99")]
    (client := web.follow()).send("prompt", message="go")
    client.until("tool_start")
    web.child.send_signal(number)
    assert web.child.wait(30) == -number and "interrupted" in zot.sessions()[0].read_text()
    assert b"Traceback" not in web.child.stderr.read()
