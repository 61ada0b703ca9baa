"""Many sessions streaming at once in one `zot web`, and how soon an abort is answered. Linux only.

python -m bench.web [--sessions 200] [--seconds 30]

The model and all the clients are one loop in this process, on the same machine.
"""

import argparse
import heapq
import itertools
import json
import random
import re
import selectors
import socket
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench.remote import cpu_seconds, megabytes
from tests.support.program import Program
from tests.support.server import say
from tests.support.streams import anthropic_events
from tests.support.web import Socket, Web

RATE = 20  # deltas a second, in each session
WARM_UP = 8  # seconds
*OPENING, DELTA = list(anthropic_events(say("WHEN ")))[:3]


class Loop:
    def __init__(self) -> None:
        self.selector, self.dice = selectors.DefaultSelector(), random.Random(1)
        self.samples: dict[str, list[float]] = defaultdict(list)
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def at(self, moment: float, act: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (moment, next(self._order), act))

    def run(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            while self._timers and self._timers[0][0] <= now:
                heapq.heappop(self._timers)[2]()
            for key, _ in self.selector.select(0.002):
                key.data()


class Reply:
    """It never ends. Each delta tells when it was sent."""

    def __init__(self, loop: Loop, listener: socket.socket) -> None:
        self._loop, self._socket, self._request = loop, listener.accept()[0], b""
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop.selector.register(self._socket, selectors.EVENT_READ, self._read)

    def _read(self) -> None:
        self._request += (data := self._socket.recv(1 << 20))
        size = re.search(rb"content-length: (\d+).*?\r\n\r\n", self._request, re.DOTALL)
        if not data or (size and len(self._request) >= size.end() + int(size[1])):
            self._loop.selector.unregister(self._socket)
            self._due = time.monotonic()
            self._write("".join(OPENING), b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")

    def _write(self, text: str, head: bytes = b"") -> None:
        with suppress(ConnectionError):
            self._socket.sendall(b"%s%x\r\n%s\r\n" % (head, len(text), text.encode()))
            self._due += 1 / RATE
            self._loop.at(self._due, lambda: self._write(DELTA.replace("WHEN", f"{time.monotonic():.3f}")))


class Person:
    """Follows a session, aborts its turn after 5 to 15 s, and starts another."""

    def __init__(self, loop: Loop, client: Socket) -> None:
        self._loop, self._client, self._aborted = loop, client, 0.0
        loop.selector.register(client.socket, selectors.EVENT_READ, self._read)

    def prompt(self) -> None:
        self._client.send("prompt", message="go")
        self._loop.at(time.monotonic() + self._loop.dice.uniform(5, 15), self._abort)

    def _abort(self) -> None:
        self._aborted = time.monotonic()
        self._client.send("abort")

    def _read(self) -> None:
        self._client.protocol.receive_data(self._client.socket.recv(1 << 20))
        samples, now = self._loop.samples, time.monotonic()
        for event in self._client.protocol.events():
            match json.loads(event.data) if isinstance(getattr(event, "data", None), str) else None:
                case {"type": "text_delta", "delta": text}:
                    samples["a delta reaches its client"] += (now - float(sent) for sent in text.split())
                case {"type": "turn_end", "stop": "aborted"}:
                    samples["an abort has stopped the reply"].append(now - self._aborted)
                case {"type": "done"}:
                    samples["and is `done`, with the session synced to disk"].append(now - self._aborted)
                    self.prompt()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=30)
    options, loop = parser.parse_args(), Loop()
    with tempfile.TemporaryDirectory() as root, socket.create_server(("127.0.0.1", 0), backlog=1_024) as listener:
        loop.selector.register(listener, selectors.EVENT_READ, lambda: Reply(loop, listener))
        zot = Program(Path(root), f"http://127.0.0.1:{listener.getsockname()[1]}")
        try:
            web = Web(zot)
            for person in [Person(loop, web.follow()) for _ in range(options.sessions)]:
                loop.at(time.monotonic() + loop.dice.uniform(0, WARM_UP / 2), person.prompt)
            loop.run(WARM_UP)
            loop.samples.clear()
            before = cpu_seconds(web.child.pid)
            loop.run(options.seconds)
            used = cpu_seconds(web.child.pid) - before
            peak = megabytes(web.child.pid)
        finally:
            zot.stop()
    print(f"{options.sessions} sessions: {used / options.seconds:.0%} of a core, and {peak:.0f} MB at the peak")
    for name, times in loop.samples.items():
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        print(f"{name}: median {1e3 * cuts[49]:.0f} ms, 99th percentile {1e3 * cuts[98]:.0f} ms, of {len(times):,}")


if __name__ == "__main__":
    main()
