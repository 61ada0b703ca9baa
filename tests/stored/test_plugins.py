import hashlib
import os
import shutil
from pathlib import Path

from tests.mcp.support import write_servers
from tests.mcp.web import Web
from tests.support.server import bash

HERE = Path(__file__).parent


def digest(folder):
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()


def place(sample, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / sample, path)


def test_a_trusted_project_with_a_guard_and_a_server(zot, server):
    place("extension/extension.json", (mine := zot.work / ".zot/extensions/mine") / "extension.json")
    place("mcp/mcp.json", zot.work / ".zot/mcp.json")
    place("trust/record.json", zot.home / f"trust/{digest(zot.work)[:32]}.json")
    place("extension-state/intercepts", zot.home / f"extension-state/{digest(mine)[:16]}/intercepts")
    server.script = [bash("true")]
    said = zot.ok("-p", "go").stderr  # neither has its program here
    assert "files cannot start: no-such-server is not on PATH" in said and "zot trust" not in said
    assert "blocked, as the guard mine" in server.last.results[0]
    (zot.work / ".zot/mcp.json").unlink()
    assert "will not go on without its extension mine" in zot.run("-p", "go").stderr


def test_a_login_to_an_mcp_server(zot):
    with Web() as web:
        web.guarded, web.refreshes["refresh-1"] = True, "read"
        next(web.numbers)  # its first tokens are the stored ones
        write_servers(zot.home, far={"url": f"{web.url}/mcp"})
        stored = (HERE / "mcp-logins/mcp-logins.json").read_text()
        (zot.home / "mcp-logins.json").write_text(stored.replace("https://mcp.example.com", web.url))
        assert zot.command("mcp", "list").stdout.split()[:2] == ["far", "ready"]
