"""Soak the Telegram daemon, between a faulty Bot API and a scripted model. Linux only. It fails if a promise is broken.

python -m bench.telegram [--long] [--only kills,steady,idle] [--seed 0]

It takes about a minute, and with --long a quarter of an hour.

Each message makes the model run a command that appends the message's number to a file, which shows what really ran.
"""

import argparse
import itertools
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.remote import cpu_seconds, megabytes
from tests.support.program import Program, is_dead, pid_in, wait_until
from tests.support.server import Reply, Request, Server, bash, say
from tests.telegram.botapi import BAD_GATEWAY, DROP, LOST_ANSWER, SECRET, BotApi, Refusal, flood
from tests.telegram.daemon import WAIT, Daemon

PACE = 0.002  # seconds; at Telegram's own, 5,000 answers take an hour and a half
FLAGS = ("--context-window", "16000")  # so that it compacts every hundred messages or so
CONFLICT = Refusal(409, "Conflict: terminated by other getUpdates request")
FAULTS = {
    "dropped": (DROP, 0.02),
    "unanswered": (LOST_ANSWER, 0.01),
    "502": (BAD_GATEWAY, 0.02),
    "429": (flood(), 0.002),
}
OUTAGE, OUTAGE_LENGTH, MODEL_FAULT = 0.001, 0.5, 0.001
STALL = 60  # seconds without an answer, after which the rest count as lost
MOST_GROWTH, MOST_IDLE = 2.0, 0.1  # MB over the last four fifths; percent of a core


class Soak:
    def __init__(self, bot: Daemon, server: Server, seed: int) -> None:
        self.bot, self.api, self._server, self.random = bot, bot.api, server, random.Random(seed)
        self.faults, self.asked, self.answers, self.reports = Counter(), Counter(), Counter(), Counter()
        self.numbers: dict[int, int] = {}  # by the id of their message
        self.compactions, self._outage_ends, self._read = 0, 0.0, 0
        self.api.fault, server.otherwise = self._fault, self._model

    @property
    def open(self) -> int:
        """How many messages have had neither an answer nor a report."""
        for message in list(self.api.sent.values())[self._read :]:
            self._read += 1
            if found := re.fullmatch(r"answer (\d+)", message.text):
                self.answers[int(found[1])] += 1
            elif "went down" in message.text:
                self.reports[self.numbers[message.reply_to]] += 1
        return len(self.numbers) - len(self.answers.keys() | self.reports.keys())

    def write(self, number: int) -> None:
        self.numbers[self.api.write(f"message {number}")] = number

    def settle(self, most: int = 0) -> None:
        deadline, left = time.monotonic() + STALL, self.open
        while left > most and time.monotonic() < deadline:
            time.sleep(0.005)
            if (now := self.open) < left:
                deadline, left = time.monotonic() + STALL, now

    def verdict(self, kills: int = 0) -> bool:
        ran = list(map(int, (self.bot.zot.work / "ran").read_text().split()))
        twice = {number for counts in (Counter(ran), self.asked) for number in counts if counts[number] > 1}
        early = [mistake for mistake in self.api.mistakes if "too soon" in mistake]
        broken = {
            "lost": self.open,
            "run twice": len(twice),
            "run out of order": sum(one > other for one, other in itertools.pairwise(ran)),
            "reported without cause": max(len(self.reports) - kills, len(self.reports.keys() & self.answers.keys())),
            "answered without running": len(self.answers.keys() - set(ran)),
            "calls that Telegram would refuse": len(self.api.mistakes) - len(early),
            "tokens or tracebacks in the logs": self.bot.log.count(SECRET) + self.bot.log.count("Traceback"),
        }
        print(f"  faults: {', '.join(f'{number} {name}' for name, number in sorted(self.faults.items()))}")
        print(
            f"  {len(self.answers)} answered, {len(self.reports)} reported as cut short; {self.compactions} compactions"
        )
        print(f"  {self.answers.total() - len(self.answers)} answers sent again after an unconfirmed delivery")
        print(f"  {len(early)} calls inside a rate limit, which only a restart should forget")
        print(f"  {', '.join(f'{name}: {number}' for name, number in broken.items())}")
        return not any(broken.values())

    def _fault(self, method: str, params: dict) -> Refusal | None:
        if self.random.random() < OUTAGE:
            self.faults["outages"] += 1
            self._outage_ends = time.monotonic() + OUTAGE_LENGTH
        if time.monotonic() < self._outage_ends:
            return DROP
        for name, (fault, chance) in (FAULTS | ({"409": (CONFLICT, 0.02)} if method == "getUpdates" else {})).items():
            if self.random.random() < chance:
                self.faults[name] += 1
                return fault
        return None

    def _model(self, request: Request) -> Reply:
        self._server.requests.clear()
        if self.random.random() < MODEL_FAULT:
            self.faults["model errors"] += 1
            return Reply(status=529, error="Overloaded")
        body = request.json
        last = body["messages"][-1]["content"][-1]
        if not body.get("tools"):
            self.compactions += 1
            reply = say("Numbers were appended to a file.")
        elif last["type"] == "tool_result":
            reply = say("answer ", re.search(r"\d+", str(last["content"]))[0])
        else:
            self.asked[number := int(last["text"].split()[-1])] += 1
            reply = bash(f"echo {number} | tee -a ran")
        reply.input_tokens = len(request.body) // 4
        return reply


@contextmanager
def rig(pace: float) -> Iterator[tuple[Daemon, Server]]:
    with tempfile.TemporaryDirectory() as root, Server() as server, BotApi(pace) as api:
        zot = Program(Path(root), server.url)
        try:
            yield Daemon(zot, api, pace), server
        finally:
            zot.stop()


def kills(options: argparse.Namespace) -> bool:
    with rig(PACE) as (bot, server):
        soak, began = Soak(bot.run(*FLAGS), server, options.seed), time.monotonic()
        chance = random.Random(options.seed)
        doomed = set(chance.sample(range(options.messages), options.kills))
        for number in range(options.messages):
            soak.settle(chance.randrange(40))
            soak.write(number)
            if number in doomed:
                time.sleep(chance.random() * chance.choice((0.02, 0.5)))
                bot.kill()
                bot.run(*FLAGS)
        soak.settle()
        print(f"{options.messages} messages and {options.kills} kills, in {time.monotonic() - began:.0f} s")
        return soak.verdict(options.kills)


def steady(options: argparse.Namespace) -> bool:
    with rig(PACE) as (bot, server):
        soak, memory, files = Soak(bot.run(*FLAGS), server, options.seed), [], []
        chance, process = random.Random(options.seed), Path(f"/proc/{bot.child.pid}")
        for number in range(options.messages):
            soak.settle(chance.randrange(40))
            soak.write(number)
            if (number + 1) % (options.messages // 5) == 0:
                soak.settle()
                time.sleep(0.5)
                memory.append(megabytes(bot.child.pid, "VmRSS"))
                files.append(len(os.listdir(process / "fd")))
        print(f"{options.messages} messages and no kill; after each fifth:")
        print(f"  memory {', '.join(f'{size:.1f}' for size in memory)} MB; open files {', '.join(map(str, files))}")
        print(f"  {1000 * cpu_seconds(bot.child.pid) / options.messages:.1f} ms of CPU a message")
        flat = memory[-1] - memory[0] < MOST_GROWTH and max(files) - min(files) <= 3  # the pool of connections varies
        return soak.verdict() and flat


def idle(options: argparse.Namespace) -> bool:
    with rig(1.0) as (bot, server):
        bot.run().ask("wake up", "done")
        answers, stops = [], []
        for _ in range(5):
            time.sleep(1.1)
            began = time.monotonic()
            bot.ask("hello", "done")
            answers.append(time.monotonic() - began)
        for _ in range(5):
            server.script = [bash(WAIT)]
            bot.api.write("work")
            pid = pid_in(bot.zot.work / "pid")
            began = time.monotonic()
            bot.api.write("/stop")
            wait_until(lambda: is_dead(pid))  # noqa: B023
            stops.append(time.monotonic() - began)
            bot.expect("Stopped.")
            (bot.zot.work / "pid").unlink()
        time.sleep(5)
        before = cpu_seconds(bot.child.pid)
        time.sleep(options.idle)
        percent = 100 * (cpu_seconds(bot.child.pid) - before) / options.idle
        answer, stop = (1000 * statistics.median(times) for times in (answers, stops))
        print(f"At the usual pace: message to answer {answer:.0f} ms, /stop to a dead command {stop:.0f} ms")
        print(f"  idle for {options.idle:g} s: {percent:.3f}% of a core")
        return percent < MOST_IDLE


def main() -> None:
    runs = {run.__name__: run for run in (kills, steady, idle)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(runs))
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.messages, options.kills, options.idle = (5_000, 50, 120) if options.long else (200, 4, 20)
    if failed := [name for name in options.only.split(",") if not runs[name](options)]:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
