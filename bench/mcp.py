"""What MCP servers add to a request and to a run, and how quickly `zot acp` serves an editor. Linux only.

python -m bench.mcp

Tokens are bytes over four. The servers are the tests' own, which take next to no time themselves.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import trio

from actors.messages import ToolCall
from actors.ports import Invocation
from bench.race import Figures, Zot, gaps
from tests.mcp.support import fake, many_tools, write_servers
from tests.mcp.web import Web
from tests.support.program import MODEL
from tests.support.server import Server, say, use
from zot.config.options import Options
from zot.runtime import open_session


def one_shot(zot: Zot) -> float:
    return 1e3 * statistics.median(ended - began for began, ended, _ in (zot.timed("-p", "hi") for _ in range(5)))


def tokens(zot: Zot, server: Server) -> Figures:
    zot.timed("-p", "hi")
    plain, figures = len(server.last.body), {}
    for count in (5, 100, 1_000):
        for eager in (False, True):
            write_servers(zot.home, hub=fake(zot.work, tools=many_tools(count)) | {"eager": eager})
            zot.timed("-p", "hi")
            figures[f"{count:,} tools{', eager' * eager}, tokens added"] = (len(server.last.body) - plain) / 4
    return figures


def starts(zot: Zot, server: Server) -> Figures:
    figures = {"one-shot with no server, ms": one_shot(zot)}
    for count in (1, 5):
        write_servers(zot.home, **{f"s{n}": fake(zot.work, f"s{n}", tools=many_tools(100)) for n in range(count)})
        figures[f"one-shot with {count} on stdio, ms"] = one_shot(zot)
    with Web() as web:
        write_servers(zot.home, far={"url": f"{web.url}/mcp"})
        return figures | {"one-shot with 1 on HTTP, ms": one_shot(zot)}


def steps(zot: Zot, server: Server) -> Figures:
    def step(make: Callable[[int], object], count: int = 40) -> float:
        server.requests, server.script = [], [make(n) for n in range(count)]
        zot.timed("-p", "go")
        return statistics.median(gaps(server, count))

    (zot.work / "f").write_text("line\n" * 40)
    figures = {"step with `read`, ms": step(lambda n: use("read", path="f", offset=n + 1))}
    with Web() as web:
        write_servers(zot.home, far={"url": f"{web.url}/mcp"})
        figures["step with an HTTP call, ms"] = step(lambda n: use("mcp__far__echo", n=n))
    for count in (100, 5_000):
        write_servers(zot.home, hub=fake(zot.work, tools=["flood", *many_tools(count)]))
        figures[f"step with a stdio call, of {count:,} tools, ms"] = step(
            lambda n: use("mcp_call", tool="hub.get_issue", arguments={"page": n})
        )
        figures[f"step with a search, of {count:,} tools, ms"] = step(
            lambda n: use("mcp_find", query=f"list the comments {n}"), 5
        )
    flood = step(lambda n: use("mcp_call", tool="hub.flood", arguments={"lines": 1_000_000 + n}), 3)
    return figures | {"step with a result of 12 MB, ms": flood}


def soak(zot: Zot, server: Server) -> Figures:
    """The hub alone, as 10,000 steps would measure the transcript."""

    async def run() -> Figures:
        entries, figures = {"hub": fake(zot.work, record=None)}, {}
        model = {"provider": "anthropic", "model": MODEL, "base_url": server.url, "api_key": "none"}
        async with open_session(Options(cwd=zot.work, home=zot.home, mcp_servers=entries, **model)) as session:
            await session.ready()
            (tool,) = (tool for tool in session.site.tools() if tool.external)
            for number in range(1, 10_001):
                await tool.run(Invocation(ToolCall("id", tool.spec.name, {}), {}, print))
                if number in (100, 10_000):
                    after = f"after {number:,} stdio calls"
                    figures[f"{after}, MiB"] = int(Path("/proc/self/statm").read_text().split()[1]) / 256
                    figures[f"{after}, open files"] = len(list(Path("/proc/self/fd").iterdir()))
                    figures[f"{after}, tasks"] = trio.lowlevel.current_statistics().tasks_living
        return figures

    return trio.run(run)


def editor(zot: Zot, server: Server) -> Figures:
    def ask(method: str, **params: object) -> tuple[float, dict]:
        began = time.perf_counter()
        child.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
        child.stdin.flush()
        while "id" not in (message := json.loads(child.stdout.readline())):
            pass
        return 1e3 * (time.perf_counter() - began), message["result"]

    child, figures = zot.start("acp", stdin=subprocess.PIPE), {}
    figures["acp: start and initialize, ms"], _ = ask("initialize", protocolVersion=1)
    figures["acp: new session, ms"], opened = ask("session/new", cwd=str(zot.work), mcpServers=[])
    turn = {"sessionId": opened["sessionId"], "prompt": [{"type": "text", "text": "go"}]}
    figures["acp: a short turn, ms"] = statistics.median(ask("session/prompt", **turn)[0] for _ in range(9))
    server.script = [say(*(f"word{n} " for n in range(20_000)))]
    figures["acp: 20,000 deltas, ms"], _ = ask("session/prompt", **turn)
    (zot.work / "f").write_text("a line of the usual length, as in source code\n" * 1_000)
    server.script = [use("read", path="f", offset=n + 1, limit=40) for n in range(300)]
    ask("session/prompt", **turn)
    figures["acp: load of 300 steps, ms"], _ = ask("session/load", sessionId=opened["sessionId"], cwd=str(zot.work))
    return figures


def main() -> None:
    for scenario in (tokens, starts, steps, soak, editor):
        with tempfile.TemporaryDirectory() as root, Server() as server:
            zot = Zot(Path(root), server.url)
            try:
                for label, figure in scenario(zot, server).items():
                    print(f"{label:50}{figure:10,.1f}", flush=True)
            finally:
                zot.stop()


if __name__ == "__main__":
    main()
