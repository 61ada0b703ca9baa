"""Time the web page in Chromium: a long session, a long list of sessions, and long replies as they stream.

python -m bench.page
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.remote import TURN, write_session
from tests.page.browser import DESKTOP, Window, open_browser
from tests.support.program import Program
from tests.support.server import Server
from tests.support.web import Web

SESSIONS, PROJECTS, MEGABYTES = 5_000, 50, 100
STREAMED = {  # each is a head, a line and how many of those
    "code": ("```python\n", 'wait = backoff(3, "cap")  # seconds\n', 5_000),
    "code in a list": ("1. Run:\n   ```python\n", '   wait = backoff(3, "cap")  # seconds\n', 5_000),
    "prose": ("", "Some **words**, with `code` and *more* words.\n\n", 2_000),
    "table": ("| a | b |\n|-|-|\n", "| `name` | some words |\n", 500),
    "unclosed marks on one line": ("", "**a *b [c `` _d ~~e ", 1_000),
}
STREAM = """async ([head, line, count]) => {
    const { Markdown } = await import("./js/markdown/blocks.js");
    const [drawn, text, times] = [new Markdown(), head + line.repeat(count), []];
    transcript.replaceChildren(drawn.element);
    for (let at = 0, step = Math.ceil(text.length / 200); at < text.length; at += step) {
        const began = performance.now();
        drawn.feed(text.slice(at, at + step)).element.offsetHeight;
        times.push(performance.now() - began);
        await new Promise(requestAnimationFrame);
    }
    return [times.slice(5, 25), times.slice(-20)].map(some => some.sort((a, b) => a - b)[10]);
}"""


def report(label: str, action: Callable[[], object]) -> None:
    began = time.perf_counter()
    action()
    print(f"{label:50}{(time.perf_counter() - began) * 1000:8.0f} ms")


def measure(window: Window, url: str) -> None:
    def load() -> None:
        window.page.goto(url)
        window.replies.last.wait_for()

    report(f"open a session of {MEGABYTES} MB", load)
    report(f"then list {SESSIONS:,} sessions", window("nav a").first.wait_for)
    search = "() => { const t = performance.now(); search.oninput(); search.offsetTop; return performance.now() - t }"
    window("#search").evaluate("field => field.value = 'case a'")
    print(f"{'a key in the search field':50}{window.page.evaluate(search):8.0f} ms")
    for label, reply in STREAMED.items():
        first, last = window.page.evaluate(STREAM, reply)
        print(f"{f'a 200th of {label}, {reply[2]:,} times':50}{first:8.1f} ms at the start, {last:.1f} ms at the end")


def main() -> None:
    with tempfile.TemporaryDirectory() as root, Server() as server, open_browser() as browser:
        zot = Program(Path(root), server.url)
        for n in range(SESSIONS - 1):
            write_session(zot.home, Path(root, f"project-{n % PROJECTS}"), 1, "ok")
        id = write_session(zot.home, zot.work, MEGABYTES * 1_000_000 // TURN)
        try:
            measure(Window(browser.new_context(**DESKTOP)), f"{Web(zot).url}#session_id={id}")
        finally:
            zot.stop()


if __name__ == "__main__":
    main()
