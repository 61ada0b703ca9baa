"""Kill zot at random moments, and run it for long. Each exits at the first loss that it finds. Linux only.

python -m bench.endurance kills [--count 500] [--seed 1]
python -m bench.endurance steps [--count 10000]
"""

import argparse
import collections
import json
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.agents import arena
from tests.support.program import Client, Program, wait_until
from tests.support.server import Call, Reply, Request, Server, say

FLAGS = ("--checkpoints", "--context-window", "30000")  # so that both kinds of run also compact, again and again
KILLS_A_SESSION = 25


class Worker:
    """A model that does everyday work, in which every reply and every command is unlike all others."""

    def __init__(self, server: Server, dice: random.Random, pace: float) -> None:
        self._server, self._dice, self._pace = server, dice, pace
        self.replies = self.summaries = 0
        self.steps_left = 0
        self.refused: list[Exception] = []
        server.otherwise = self._answer

    def _answer(self, request: Request) -> Reply:
        del self._server.requests[:-1]
        try:
            request.check()
        except Exception as error:
            self.refused.append(error)
        if "tools" not in request.json:
            self.summaries += 1
            return say("The work goes on.", pace=self._pace)
        self.replies += 1
        self.steps_left -= 1
        calls = [self._call(f"{self.replies}-{n}") for n in range(self._dice.randint(1, 3) * (self.steps_left > 0))]
        return Reply([f"Reply {self.replies}", " ends."], calls, input_tokens=len(request.body) // 4, pace=self._pace)

    def _call(self, mark: str) -> Call:
        path = f"file{self._dice.randrange(20)}.txt"
        return self._dice.choice(
            [
                Call("bash", {"command": f"echo {mark} >> ran; seq 300"}),
                Call("write", {"path": path, "content": f"{mark}\n" * 200}),
                Call("read", {"path": path}),
            ]
        )


def kills(zot: Program, server: Server, count: int, seed: int) -> Iterator[tuple[str, int]]:
    dice, reported = random.Random(seed), set[str]()
    worker = Worker(server, dice, pace=0.0005)
    for n in range(count):
        zot.speak(dice.choice(["anthropic", "openai"]))
        worker.steps_left = 8
        child = zot.start("--json", *FLAGS, *["-c"] * bool(n % KILLS_A_SESSION), f"Prompt {n}")
        early = dice.random() < 0.1  # while it starts, or reads the session
        output = b"".join(child.stdout.readline() for _ in range(0 if early else dice.randint(1, 120)))
        time.sleep(dice.uniform(0, 0.4 if early else 0.005))
        child.kill()
        rest, complaints = child.stdout.read(), child.stderr.read()
        assert child.wait() in (0, -signal.SIGKILL), complaints
        assert b"Traceback" not in complaints, complaints
        reported |= {mark for line in (output + rest).split(b"\n")[:-1] for mark in _marks(json.loads(line))}
        assert not (lost := reported - _stored(zot)), f"kill {n} lost {lost}"
        assert not worker.refused, f"kill {n} followed a request that a provider would refuse: {worker.refused}"
        wait_until(lambda: not _survivors(zot))
    for session in zot.sessions():
        worker.steps_left = 0
        zot.ok("-p", "--session", str(session), "Go on")
    ran = collections.Counter((zot.work / "ran").read_text().split())
    assert not worker.refused, worker.refused
    assert max(ran.values(), default=1) == 1, f"a command ran twice: {ran.most_common(1)}"
    assert all(len(set(path.read_text().split())) == 1 for path in zot.work.glob("file*.txt")), "a file is torn"
    yield "kills", count
    yield "prompts, replies and results that were reported, and found on disk", len(reported)
    yield "commands that ran, each once", len(ran)
    yield "summaries asked for", worker.summaries


def _marks(frame: dict) -> list[str]:
    if frame["type"] in ("user_message", "assistant_message"):
        return [block.get("text") or block["id"] for block in frame["content"]]
    return [f"result of {frame['id']}"] if frame["type"] == "tool_result" else []


def _stored(zot: Program) -> set[str]:
    found = set()
    for line in (line for path in zot.sessions() for line in path.read_bytes().splitlines()):
        with suppress(ValueError):
            row = json.loads(line)
            for block in row["message"]["content"] if "message" in row else [row.get("result", {})]:
                found.add(
                    f"result of {block['call_id']}" if "call_id" in block else block.get("text") or block.get("id")
                )
    return found


def _survivors(zot: Program) -> list[Path]:
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environment] * (f"ZOT_HOME={zot.home}\0".encode() in environment.read_bytes())
    return found


def steps(zot: Program, server: Server, count: int, seed: int) -> Iterator[tuple[str, str]]:
    """Prompts of 50 steps each, to one `zot rpc`."""
    worker = Worker(server, random.Random(seed), pace=0)
    zot.env["PYTHONPATH"] = str(zot.home.parent)  # for a count of Trio's tasks, which only the process itself can give
    (zot.home.parent / "sitecustomize.py").write_text(COUNT_TASKS)
    client = Client(zot.start("rpc", *FLAGS, "-c", stdin=subprocess.PIPE))
    process = Path(f"/proc/{client.child.pid}")
    for tenth in range(1, 11):
        began, before = time.perf_counter(), worker.replies
        while worker.replies < count * tenth / 10:
            worker.steps_left = min(50, count // 10)
            assert (done := client.prompt(f"Prompt {worker.replies}")[-1])["reason"] == "end", done
        pace = 1e3 * (time.perf_counter() - began) / (worker.replies - before)
        client.child.send_signal(signal.SIGUSR2)
        tasks = next(line for line in client.child.stderr if line.startswith(b"tasks")).decode().strip()
        status = dict(line.split(":\t", 1) for line in (process / "status").read_text().splitlines())
        memory, files = int(status["VmRSS"].split()[0]) / 1024, len(os.listdir(process / "fd"))
        held = f"{memory:.1f} MB, files {files}, threads {status['Threads']}, {tasks}, {pace:.1f} ms a step"
        yield f"after {worker.replies:,} steps and {worker.summaries} summaries", held
    assert not worker.refused, worker.refused


COUNT_TASKS = """
import gc, os, signal, sys
def count(*_):
    task = sys.modules["trio"].lowlevel.Task
    os.write(2, b"tasks %d\\n" % sum(isinstance(thing, task) for thing in gc.get_objects()))
signal.signal(signal.SIGUSR2, count)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trial", choices=("kills", "steps"))
    parser.add_argument("--count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    trial, usual = (kills, 500) if options.trial == "kills" else (steps, 10_000)
    with arena() as (zot, server):
        for figure, value in trial(zot, server, options.count or usual, options.seed):
            print(f"| {figure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
