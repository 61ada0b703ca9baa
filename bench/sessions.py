"""Time what can be done with stored sessions, at a usual size and at ten times that. Linux only.

python -m bench.sessions
"""

import itertools
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.agents import Zot, arena
from tests.support.server import Reply, Server, say, use

Figures = Iterator[tuple[str, str]]
SOURCE = "".join(f'    naïve_{n} = table.get("column {n}", {n * 3})  # → {n}\n' for n in range(80))


def grow(zot: Zot, server: Server, megabytes: float) -> Path:
    """A session of that size: 100 real steps and their compaction, over and over."""
    for n in range(50):
        (zot.work / f"{n}.py").write_text(SOURCE)
    reads = [use("read", path=f"{n}.py") for n in range(50)]
    edits = [use("edit", path=f"{n}.py", edits=[{"oldText": "naïve_7 ", "newText": "plain_7 "}]) for n in range(50)]
    said = [Reply([f"Now `{n}.py`, which is **next**."], step.calls) for n, step in enumerate([*reads, *edits])]
    server.script = [*said, say("```python\n", SOURCE, "```", input_tokens=190_000)]
    zot.ok("-p", "PROMPT")
    zot.ok("-p", "-c", "go on")
    meta, rows = (path := zot.sessions()[0]).read_bytes().split(b"\n", 1)
    rounds = (rows.replace(b"PROMPT", b"PROMPT %d" % n) for n in itertools.count())
    with path.open("wb") as file:
        file.write(meta + b"\n")
        while file.tell() < megabytes * 1e6:
            file.write(next(rounds))
    return path


def timed(zot: Zot, *words: str) -> str:
    began, ended, peak = zot.timed(*words)
    return f"{ended - began:.2f} s, {peak:.0f} MB"


def one_session(zot: Zot, server: Server, scale: int) -> Figures:
    id = grow(zot, server, 10 * scale).stem[-8:]
    yield "Resume it, and get an answer", timed(zot, "-p", "-c", "go on")
    holder = zot.start("rpc", "-c", stdin=subprocess.PIPE)
    holder.stdin.write(b'{"type":"ping"}\n')
    holder.stdin.flush()
    holder.stdout.readline()
    yield "The same in a fork, as another process has it", timed(zot, "-p", "-c", "go on")
    zot.flags = []
    yield "`zot sessions show`", timed(zot, "sessions", "show", id)
    yield "Export it", timed(zot, "sessions", "export", id, "out.zotsession")
    yield "Import that", timed(zot, "sessions", "import", "out.zotsession")
    yield "Export it as HTML", timed(zot, "sessions", "export", id, "out.html")


def many_sessions(zot: Zot, server: Server, scale: int) -> Figures:
    text = (first := grow(zot, server, 0.1)).read_text()
    id = json.loads(text.partition("\n")[0])["meta"]["id"]
    for n in range(1, 500 * scale):
        first.with_name(f"{n:08x}.jsonl").write_text(text.replace("PROMPT", f"task {n}").replace(id, f"{n:08x}"))
    os.sync()  # or its own fsync would wait for all of those
    yield "`-c` among them", timed(zot, "-p", "-c", "go on")
    zot.flags = []
    yield "List them for the first time", timed(zot, "sessions", "list")
    yield "And again", timed(zot, "sessions", "list")


def main() -> None:
    for scene, sizes in ((one_session, "10 MB | 100 MB"), (many_sessions, "500 sessions | 5,000")):
        rows: dict[str, list[str]] = {}
        for scale in (1, 10):
            with arena() as (zot, server):
                for figure, value in scene(zot, server, scale):
                    rows.setdefault(figure, []).append(value)
        print(f"| | {sizes} |\n|---|--:|--:|", *(f"| {' | '.join([k, *v])} |" for k, v in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
