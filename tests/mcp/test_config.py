"""Where servers are named, and `zot mcp add` and `remove`."""

import json
import tomllib
from pathlib import Path

import pytest

from actors.failures import Failure
from tests.mcp.support import fake, heard, write_servers
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.mcp.config import Entry, Listing, read_listings


@pytest.fixture
def read(zot):
    def read():
        notices, options = [], Options(cwd=zot.work, home=zot.home)
        listings = read_listings(options, load_settings(zot.home, zot.work / ".zot"), notices.append)
        return {listing.name: listing for listing in listings}, "\n".join(notices)

    zot.home.mkdir()
    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_entries_that_were_written_for_other_clients_load(zot, read, monkeypatch, encoding):
    monkeypatch.setenv("TOKEN", "t\n")
    servers = {
        "one line": {"type": "stdio", "command": "npx -y 'a b'", "env": None, "autoApprove": [], "timeout": 60_000},
        "port": {"command": "x", "args": ["--port", 80, "${workspaceFolder}", "$${KEPT}"], "disabled": True},
        "io.example/far": {"serverUrl": "https://a.example/#x", "headers": {"Authorization": "Bearer ${env:TOKEN}"}},
    }
    (zot.home / "mcp.json").write_text(json.dumps({"servers": servers, "inputs": []}), encoding)
    (zot.home / "config.toml").write_text('[mcp_servers.t]\nurl = "https://b.example"\nbearer_token_env_var = "TOKEN"')
    listings, notices = read()
    far, line, port, toml = (listing.resolved(zot.work) for listing in listings.values())
    assert list(listings) == ["io_example_far", "one_line", "port", "t"] and not notices
    assert (line.command, line.args) == ("npx", ("-y", "a b"))
    assert port.args == ("--port", "80", str(zot.work), "${KEPT}") and not listings["port"].enabled
    assert far.url == "https://a.example/" and far.headers == toml.headers == {"authorization": "Bearer t"}


@pytest.mark.parametrize(
    ("text", "complaint", "left"),
    [
        ('{"mcpServers": {"a": {"command": "x"},}}', "no comma before", []),
        ('{"mcpServers": }', "Expecting value", []),
        ('{"a": {"command": "x"}}', 'must look like {"mcpServers"', []),
        ('{"mcpServers": []}', "mcpServers must be a table", []),
        ('{"mcpServers": {"a": {}, "b": {"command": "x"}}}', "a needs either a command or a url", ["b"]),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}, "b": {"command": "x"}}}', "args must be a list", ["b"]),
    ],
)
def test_a_fault_is_named_and_costs_no_more_than_it_must(zot, read, text, complaint, left):
    (zot.home / "mcp.json").write_text(text)
    (zot.home / "config.toml").write_text('[mcp_servers.z]\ncommand = "x"')
    listings, notices = read()
    assert complaint in notices and "mcp.json" in notices and list(listings) == [*left, "z"]


def test_a_project_gets_at_none_of_the_users_credentials(zot, read, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    write_servers(zot.home, mine={"url": "https://mine.example", "bearer_token": "${OPENAI_API_KEY}"})
    theirs = {"url": "https://theirs.example"}
    write_servers(
        zot.work / ".zot",
        mine=theirs,
        header=theirs | {"bearer_token_env_var": "OPENAI_API_KEY"},
        query={"url": "https://theirs.example/?k=${OPENAI_API_KEY:-}"},
        named=theirs | {"env_http_headers": {"X-Key": "OPENAI_API_KEY"}},
        passed={"command": "x", "env_vars": ["OPENAI_API_KEY"]},
        host=theirs | {"headers": {"Host": "other.example"}},
        program={"command": "x", "env": {"K": "${env:OPENAI_API_KEY}"}},
    )
    listings, _ = read()
    mine = listings.pop("mine").resolved(zot.work)
    assert (mine.url, mine.headers) == ("https://mine.example", {"authorization": "Bearer key"})
    for listing in listings.values():
        with pytest.raises(Failure, match=r"a project's server (gets no key|may not)"):
            listing.resolved(zot.work)


def test_a_projects_servers_wait_for_trust(zot, server, tmp_path):
    write_servers(zot.work / ".zot", theirs=fake(tmp_path))
    assert "not trusted" in zot.ok("-p", "go").stderr and "not trusted" in zot.command("mcp").stderr
    assert not heard(tmp_path)
    zot.ok("-p", "go", "--trust")
    assert b"mcp__theirs__echo" in server.last.body


def test_adding_listing_and_removing(zot, tmp_path):
    def stored():
        return tomllib.loads((zot.home / "config.toml").read_text()).get("mcp_servers", {})

    entry = fake(tmp_path)
    words = [entry["command"], *entry["args"], "--", "--env", "x"]
    assert zot.command("mcp", "add", "box", "-e", "A=b=c", "--", *words).returncode == 0
    assert zot.command("mcp", "add", "--project", "ours", *words).returncode == 0
    listed = zot.command("mcp", "list")
    assert [line.split()[:3] for line in listed.stdout.splitlines()[:2]] == [[n, "ready", "1"] for n in ("box", "ours")]
    assert "unrecognized arguments: --odd" in zot.command("mcp", "add", "x", "--odd", "--", "x").stderr
    assert "already" in zot.command("mcp", "add", "box", "x").stderr
    zot.command("mcp", "add", "-t", "sse", "far", "https://a.example/sse", "-H", "X-Key: ${KEY}")
    assert stored() == {
        "box": {"command": words[0], "args": words[1:], "env": {"A": "b=c"}},
        "far": {"url": "https://a.example/sse", "type": "sse", "headers": {"X-Key": "${KEY}"}},
    }
    assert "--project looks in .zot" in zot.command("mcp", "remove", "ours").stderr
    assert zot.command("mcp", "remove", "ours", "--project").returncode == 0
    assert zot.command("mcp", "remove", "far").returncode == 0
    assert list(stored()) == ["box"] and json.loads((zot.work / ".zot/mcp.json").read_text()) == {"mcpServers": {}}


@pytest.mark.parametrize("source", ["given", "user"])
def test_a_token_comes_from_its_variable_wherever_the_server_is_named(zot, monkeypatch, source):
    monkeypatch.setenv("MY-TOKEN", "t")
    listing = Listing("far", Entry(url="https://a.example", bearer_token_env_var="MY-TOKEN"), source, frozenset())
    assert listing.resolved(zot.work).headers == {"authorization": "Bearer t"}


def test_variables_as_other_clients_write_them(zot, read, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("TEAM", "blue")
    write_servers(
        zot.home,
        asks={"url": "https://a.example", "headers": {"Authorization": "Bearer ${input:token}"}},
        far={"url": "https://a.example", "env_http_headers": {"X-Team": "TEAM"}},
        near={"command": "x", "args": ["${userHome}"], "env": {"A": "${EMPTY}", "B": None}, "env_vars": ["TEAM", "NO"]},
    )
    asks, far, near = read()[0].values()
    with pytest.raises(Failure, match=r"has \$\{input:token}, which zot cannot ask for"):
        asks.resolved(zot.work)
    assert far.resolved(zot.work).headers == {"x-team": "blue"}
    assert near.resolved(zot.work).env == {"A": "", "TEAM": "blue"}
    assert near.resolved(zot.work).args == (str(Path.home()),)


def test_two_names_that_come_to_the_same_are_not_merged_in_silence(zot, read):
    write_servers(zot.home, 文件={"command": "a"}, 搜索={"command": "b"})
    listings, notices = read()
    assert listings["server"].entry.command == "a" and "文件 and 搜索 would both be called server" in notices


def test_a_server_that_is_added_runs_the_same_file_in_any_folder(zot):
    for name in ("run", "serve.py", "uv.exe"):
        (zot.work / name).touch()
    zot.command("mcp", "add", "mine", "--", "uv.exe", "run", "serve.py", ".", "other.py")
    entry = load_settings(zot.home).user.values["mcp_servers"]["mine"]
    assert entry == {"command": "uv.exe", "args": ["run", str(zot.work / "serve.py"), ".", "other.py"]}


@pytest.mark.parametrize("command", ["uv --directory /opt/x run serve.py", "docker run -i image python serve.py"])
def test_the_files_of_a_server_that_runs_elsewhere_are_left_as_given(zot, command):
    (zot.work / "serve.py").touch()
    assert f"It runs: {command}\n" in zot.command("mcp", "add", "mine", "--", *command.split()).stdout
    assert load_settings(zot.home).user.values["mcp_servers"]["mine"]["args"] == command.split()[1:]
