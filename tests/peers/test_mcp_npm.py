"""Opt-in. These peers need Node, and are made to listen on loopback only.

npm install --prefix peers @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/conformance@0.1.16
ZOT_TEST_MCP_NPM=$PWD/peers python3 scripts/dev.py test -n0 tests/peers/test_mcp_npm.py
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from actors.messages import Image
from tests.mcp.support import sit
from tests.support.dialog import ScriptedDialog, give
from tests.support.program import wait_until

FOLDER = os.environ.get("ZOT_TEST_MCP_NPM")
pytestmark = pytest.mark.skipif(not FOLDER, reason=__doc__)
NODE = ["node", "-r", str(Path(__file__).with_name("loopback.cjs"))]
AUTH = (
    *("metadata-default", "metadata-var1", "metadata-var2", "metadata-var3", "pre-registration", "resource-mismatch"),
    *("scope-from-www-authenticate", "scope-from-scopes-supported", "scope-omitted-when-undefined"),
    *("scope-step-up", "scope-retry-limit", "offline-access-scope", "offline-access-not-supported"),
    *("token-endpoint-auth-basic", "token-endpoint-auth-post", "token-endpoint-auth-none"),
    *("2025-03-26-oauth-metadata-backcompat", "2025-03-26-oauth-endpoint-fallback"),
)
SCENARIOS = ("initialize", "tools_call", "sse-retry", "elicitation-sep1034-client-defaults")


def program(name):
    return [*NODE, str(Path(FOLDER, "node_modules/@modelcontextprotocol", name, "dist/index.js"))]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request):
    command, *args = argv = [*program("server-everything"), request.param]
    if request.param == "stdio":
        yield {"command": command, "args": args}
        return
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with subprocess.Popen(argv, env=os.environ | {"PORT": str(port)}) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield {"url": f"http://127.0.0.1:{port}/{'sse' if request.param == 'sse' else 'mcp'}"}
        finally:
            process.kill()


async def test_server_everything(zot, server, everything):
    def call(tool, **arguments):
        return "mcp_call", {"tool": f"all.{tool}", "arguments": arguments}

    async with sit(zot, server, ScriptedDialog("decline"), mcp_servers={"all": everything}) as seat:
        found, total, picture, weather, long, resources, document, asked = await seat.turn(
            ("mcp_find", {"query": "sum of two numbers"}),
            call("get-sum", a=2, b="3"),
            call("get-tiny-image"),
            call("get-structured-content", location="Chicago"),
            call("trigger-long-running-operation", duration=0.2, steps=2),
            call("read_resource"),
            call("read_resource", uri="demo://resource/dynamic/text/1"),
            call("trigger-elicitation-request"),
        )
        assert seat.offered == ["mcp_find", "mcp_call"] and not seat.notices
        assert re.findall("^## (all.*)", found.text, re.MULTILINE)[0] == "all.get-sum"
        assert total.text == "The sum of 2 and 3 is 5."
        assert isinstance(picture.content[-1], Image)
        assert weather.text.count("humidity") == 1
        assert "completed" in long.text and "declined" in asked.text
        assert "demo://resource/dynamic/text/" in resources.text and "Resource 1" in document.text
        kind = "stdio" if "command" in everything else "sse" if everything["url"].endswith("sse") else "http"
        assert f"{kind} 2025-11-25" in await give(seat.desk, "/mcp")
        await give(seat.desk, "/all:args-prompt Oslo")
        await seat.agent.wait_idle()
        assert "weather in Oslo" in str(server.last.json["messages"][-1])


@pytest.mark.parametrize("scenario", [*SCENARIOS, *(f"auth/{name}" for name in AUTH)])
def test_conformance(scenario):
    client = f"{sys.executable} -m tests.peers.conformance_client"
    argv = [*program("conformance"), "client", "--command", client, "--scenario", scenario, "--timeout", "100000"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0 and " 0 failed, 0 warnings" in done.stderr, (done.stdout + done.stderr)[-3000:]
