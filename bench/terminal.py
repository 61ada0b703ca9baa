"""Time the interactive terminal on usual and large inputs. Linux only.

python -m bench.terminal
"""

import json
import os
import re
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from tests.support.program import Program
from tests.support.server import Server, bash, say
from tests.support.terminal import Terminal, ctrl, paste

Figures = Iterator[tuple[str, float]]
ANSWERS = {b"\x1b[6n": "\x1b[1;1R", b"\x1b[c": "\x1b[?62c", b"\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\a"}
SECTION = """### Step {n}

Call `load_{n}` **once**, as it opens the file and builds the index that every later lookup needs to be quick.

1. Read the header
2. Check its *version*

```python
def load_{n}(path: Path) -> Index:
    return Index(json.loads(path.read_text()))
```

"""


def prose(deltas: int) -> list[str]:
    words = re.findall(r"\S+\s*", "".join(SECTION.format(n=n) for n in range(deltas // 30)))
    return [*words[:deltas], "\n```\n\nTHE-END"]


class Stopwatch(Terminal):
    """Times the raw output, and answers the questions that a program may wait on."""

    def __init__(self, program: Program, *words: str) -> None:
        self._news, self._output = threading.Condition(), bytearray()
        self.began = time.perf_counter()
        super().__init__(program, *words, size=(120, 40), ready=False)

    def heard(self, data: bytes) -> None:
        self.type(*(answer * data.count(question) for question, answer in ANSWERS.items()))
        with self._news:
            self._output += data
            self._news.notify_all()

    def when(self, text: bytes, since: int = 0) -> float:
        with self._news:
            while self._output.find(text, since) < 0:
                since = max(since, len(self._output) - len(text))
                if not self._news.wait(120):
                    raise SystemExit(f"{text!r} was never drawn: {bytes(self._output[-1_000:])!r}")
        return time.perf_counter()

    def echo(self, key: str) -> float:
        """When the program has drawn a key that is typed as soon as it listens."""
        self.when(b"\x1b[?2004h")
        return time.perf_counter() + self.answer(key, key) / 1e3

    def answer(self, keys: str, shown: str) -> float:
        since, began = len(self._output), time.perf_counter()
        self.type(keys)
        return 1e3 * (self.when(shown.encode(), since) - began)

    def typing(self) -> float:
        time.sleep(1)
        return statistics.median(time.sleep(0.08) or self.answer(key, key) for key in "αβγδεζηθικλμνξο")

    def cpu(self) -> float:
        tasks = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        return 1e3 * (int(tasks[11]) + int(tasks[12])) / os.sysconf("SC_CLK_TCK")

    def cpu_until(self, text: bytes, after: str) -> float:
        before = self.cpu()
        self.answer(after, text.decode())
        return self.cpu() - before


def long_session(zot: Program, server: Server) -> Figures:
    (screen := Stopwatch(zot)).echo("ω")
    yield "key echo in a new session, ms", screen.typing()
    server.script = [*(bash(f"seq {n} {n + 20}") for n in range(499)), say("ALL-RUN")]
    zot.ok("-p", "go")
    screen = Stopwatch(zot, "-c")
    yield "1,000 messages drawn, ms", 1e3 * (screen.when(b"ALL-RUN") - screen.began)
    screen.echo("ω")
    yield "key echo after 1,000 messages, ms", screen.typing()
    before = screen.cpu()
    time.sleep(20)
    yield "CPU in 20 idle seconds, ms", screen.cpu() - before
    yield "pager opened on them, ms", screen.answer(ctrl("o"), "q closes")
    yield "search through all of them, ms", screen.answer("/absent\r", "not found")


def mentions(zot: Program, server: Server) -> Figures:
    words = ["core", "render", "network", "storage", "widgets", "parser", "session", "testing", "vendor", "utility"]
    for n in range(100_000):
        folder = zot.work.joinpath(*(words[n // 10**place % 10] for place in (4, 3, 2)))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{words[n % 10]}_{words[n // 10 % 10]}_{n}.py").touch()
    (screen := Stopwatch(zot)).echo(" ")
    yield "100,000 files listed, ms", screen.answer("@", "vendor/")
    wanted = {"_4242.": "4242.py", "sessnet77": "session_network_", "utilutilutil99999": "99999.py", "e": "core/"}
    times = [screen.answer(ctrl("u") + f"@{query}", shown) for query, shown in wanted.items() if not time.sleep(0.5)]
    yield "the slowest of four `@` searches in them, ms", max(times)
    yield "key echo while each key starts a search, ms", screen.typing()


def large_texts(zot: Program, server: Server) -> Figures:
    code = [f"    total_{n} = compute(rows[{n}], 'column {n}')  # why\n" for n in range(5_000)]
    server.script = [say("```python\nclass Big:\n", *code, "```\nTHE-END", pace=0.002)]
    (screen := Stopwatch(zot)).echo("ω")
    yield "CPU for a code block of 5,000 lines in 10 s, ms", screen.cpu_until(b"THE-END", after="\r")
    yield "paste of 1 MB, ms", screen.answer(paste("a line of some log file\n" * 43_700 + "PASTED"), "PASTED")
    yield "key echo after it, ms", screen.typing()


def long_replies(zot: Program, server: Server) -> Figures:
    """Sent as fast as they are taken."""
    texts = {
        "a table of 10,000 rows": "n | name\n-|-\n" + "".join(f"{n} | `row_{n}` and words\n" for n in range(10_000)),
        "a nested list of 10,000 items": "- all\n" + "".join(f"  - item **{n}** and words\n" for n in range(10_000)),
        "one line of 1 MB": "word and more, " * 70_000,
    }
    for name, text in texts.items():
        server.script = [say(*(text[at : at + 200] for at in range(0, len(text), 200)), "\n\nTHE-END")]
        (screen := Stopwatch(zot, "--context-window", "10000000")).echo("ω")
        yield f"CPU for {name}, ms", screen.cpu_until(b"THE-END", after="\r")


def huge_session(zot: Program, server: Server) -> Figures:
    server.script = [bash("seq 1000"), say(SECTION.format(n=1) + "ALL-RUN")]
    zot.ok("-p", "PROMPT")
    lines = (path := zot.sessions()[0]).read_text().splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if "PROMPT" in line)
    turn = "".join(lines[first:])
    turns = (turn.replace("PROMPT", f"task {n}.").replace('"call_', f'"call_{n}_') for n in range(10**8 // len(turn)))
    path.write_text("".join((*lines[:first], *turns)))
    screen = Stopwatch(zot, "-c")
    yield "a session of 100 MB drawn, ms", 1e3 * (screen.when(b"ALL-RUN") - screen.began)
    screen.echo("ω")
    yield "the pager at its first prompt, ms", screen.answer(ctrl("o") + "g", "task 0.")
    yield "search through all of it, ms", screen.answer("/absent\r", "not found")


def skills(zot: Program, server: Server) -> Figures:
    for n in range(200):
        (folder := zot.home / f"skills/skill-{n}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: skill-{n}\ndescription: Does task {n}, with care\n---\nSteps.")
    (screen := Stopwatch(zot, "--with-skills")).echo(" ")
    yield "one of 200 skills found in the slash menu, ms", screen.answer(ctrl("u") + "/sk177", "task 177")


def sessions(zot: Program, server: Server) -> Figures:
    server.script = [*(bash("seq 2000") for _ in range(3)), say("over")]
    zot.ok("-p", "PROMPT")
    text = (first := zot.sessions()[0]).read_text()
    id = json.loads(text.partition("\n")[0])["meta"]["id"]
    for n in range(4_999):
        first.with_name(f"{n}.jsonl").write_text(text.replace("PROMPT", f"task {n}").replace(id, f"{n:08x}"))
    (screen := Stopwatch(zot)).when(b"\x1b[?2004h")
    yield "5,000 sessions listed for the first time, ms", screen.answer("/sessions\r", "of 5,000")
    screen.answer("\x03", "Ask anything")
    yield "and again, ms", screen.answer("/sessions\r", "of 5,000")


def main() -> None:
    print("| | |\n|---|--:|")
    for scene in (long_session, mentions, large_texts, long_replies, huge_session, skills, sessions):
        with tempfile.TemporaryDirectory() as root, Server() as server:
            zot = Program(Path(root), server.url)
            for figure, value in scene(zot, server):
                print(f"| {figure} | {value:,.{int(value < 100)}f} |", flush=True)
            zot.stop()


if __name__ == "__main__":
    main()
