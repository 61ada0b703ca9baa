"""Large inputs through `zot web`, `zot attach` and the Telegram daemon. Linux only. bench.page has the browser's side.

python -m bench.remote [--megabytes 100] [--sessions 5000] [--lines 5000]
"""

import argparse
import json
import os
import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.program import Program, wait_until
from tests.support.server import Server, say
from tests.support.terminal import ESC, Terminal
from tests.support.web import Web
from tests.telegram.botapi import BotApi
from tests.telegram.daemon import Daemon
from zot.sessions.store import folder_for

CODE = 'wait = backoff(3, "cap")  # seconds\n'
REPLY = f"Here is **the change** to `retry.py`:\n\n```python\n{CODE * 20}```\n"
OUTPUT = "a line of output, à la carte\n" * 450
TURN = 16_000  # bytes on disk, about


def write_session(home: Path, cwd: Path, turns: int, output: str = OUTPUT) -> str:
    """Its last words are `THE END`."""
    id = str(uuid.uuid4())
    (folder := folder_for(home, cwd)).mkdir(parents=True, exist_ok=True)
    with (folder / f"20270101-000000-{id[:8]}.jsonl").open("w") as file:
        print(json.dumps({"type": "meta", "meta": {"id": id, "cwd": str(cwd), "format": 1}}), file=file)
        for n in range(turns):
            for role, block in (
                ("user", {"text": f"Look into case {id[:6]}"}),
                ("assistant", {"id": f"c{n}", "name": "bash", "arguments": {"command": "make"}}),
                ("tool", {"call_id": f"c{n}", "content": [{"text": output}]}),
                ("assistant", {"text": REPLY + "THE END" * (n == turns - 1)}),
            ):
                message = {"role": role, "content": [block], "time": "2027-01-01T00:00:00Z"}
                print(json.dumps({"type": "message", "message": message}), file=file)
    return id


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, figure: str = "VmHWM") -> float:
    return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@contextmanager
def timed(label: str, **pids: int) -> Iterator[dict[str, int]]:
    """A process that starts inside can be added to `pids`."""
    began, before = time.perf_counter(), {name: cpu_seconds(pid) for name, pid in pids.items()}
    yield pids
    used = (
        f"{name} {cpu_seconds(pid) - before.get(name, 0):.2f} s of CPU, {megabytes(pid):.0f} MB"
        for name, pid in pids.items()
    )
    print(f"{label:52}{time.perf_counter() - began:6.2f} s; {'; '.join(used)}")


def attach(zot: Program, long: str, options: argparse.Namespace) -> None:
    web = Web(zot)
    with timed(f"attach: start, on a session of {options.megabytes} MB", server=web.child.pid) as pids:
        tui = Terminal(zot, argv=[zot.executable, "attach", web.url, f"--resume={long}"])
        pids["terminal"] = tui.child.pid
        wait_until(lambda: b"THE END" in tui.raw, 120)
    for time_ in ("first", "second"):
        with timed(f"attach: {options.sessions:,} sessions, the {time_} time", **pids):
            seen = len(tui.raw)
            tui.send("/sessions")
            wait_until(lambda seen=seen: b"open now" in tui.raw[seen:], 120)
        tui.type(ESC)
        tui.lose("open now")
    tui.send("/new", until="new session")
    with timed(f"attach: {options.lines:,} lines of code", **pids):
        tui.send("go")
        wait_until(lambda: b"ALL SAID" in tui.raw, 120)
    web.child.terminate()
    web.child.wait()


def telegram(zot: Program, api: BotApi, long: str, options: argparse.Namespace) -> None:
    (bot := Daemon(zot, api)).run().ask("/status", "State:")
    with timed(f"Telegram: {options.lines:,} lines of code", daemon=bot.child.pid) as pids:
        bot.ask("go", "only the start")
    with timed(f"Telegram: {options.sessions:,} sessions", **pids):
        bot.ask("/sessions", "Sessions in")
    with timed(f"Telegram: open a session of {options.megabytes} MB", **pids):
        bot.ask(f"/sessions {long}", "Resumed")
    with timed("Telegram: /status in it", **pids):
        bot.ask("/status", "State:")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("megabytes", 100), ("sessions", 5_000), ("lines", 5_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, Server() as server, BotApi() as api:
        server.otherwise = say("```python\n", *[CODE] * options.lines, "```\nALL SAID", pace=0.0005)
        zot = Program(Path(root), server.url)
        for _ in range(options.sessions - 1):
            write_session(zot.home, zot.work, 1, "ok")
        long = write_session(zot.home, zot.work, options.megabytes * 1_000_000 // TURN)
        try:
            attach(zot, long, options)
            telegram(zot, api, long, options)
        finally:
            zot.stop()


if __name__ == "__main__":
    main()
