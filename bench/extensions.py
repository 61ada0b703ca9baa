"""Time what extensions, trust and skills add to `zot -p`. The two sides of each row take turns. Linux only.

python -m bench.extensions [--runs 7]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from bench.race import Zot, gaps
from tests.support.server import Call, Reply, Server
from zot.config.trust_survey import SETTLED
from zot.extensions.shelf import create

CALLS = 200
GUARD = "from zot_ext import Extension\next = Extension()\next.guard_tool(lambda name, args: None)\next.run()\n"
Measure = Callable[[], float]


def extension(folder: Path, delay: float = 0) -> list[str]:
    create(folder)
    (folder / "main.py").write_text(f"import time\ntime.sleep({delay})\n{GUARD}")
    (folder / "extension.json").write_text(
        json.dumps({"name": folder.name, "exec": sys.executable, "args": ["main.py"]})
    )
    return ["--ext", str(folder)]


def one_shot(zot: Zot, *flags: str) -> float:
    began, ended, _ = zot.timed("-p", *flags, "hi")
    return 1e3 * (ended - began)


def with_skills(zot: Zot, *folders: Path) -> float:
    with patch.dict(zot.env, ZOT_AGENT_SKILLS=os.pathsep.join(map(str, folders))):
        return one_shot(zot)


def per_call(zot: Zot, server: Server, size: int, *flags: str) -> float:
    """One step of calls that cannot overlap and that fail at once, so that little is left but the gate."""
    calls = [
        Call("edit", {"path": f"absent-{n}", "edits": [{"oldText": "a", "newText": "x" * size}]}) for n in range(CALLS)
    ]
    server.script, server.requests = [Reply(calls=calls)], []
    zot.timed("-p", "--no-session", "--context-window", "100000000", *flags, "go")
    if not all("does not exist" in result for result in server.last.results):
        sys.exit(server.last.results[0])
    return gaps(server, 1)[0] / CALLS


def cases(root: Path, zot: Zot, server: Server) -> list[tuple[str, Measure, Measure]]:
    start, guard = partial(one_shot, zot), extension(root / "guard")
    slow = [extension(root / f"slow-{n}", delay=n / 10) for n in range(1, 6)]
    quick = [flag for n in range(5) for flag in extension(root / f"quick-{n}")]
    for n in range(2_000):
        (folder := root / ("few" if n < 200 else "more") / f"s{n}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(
            f"---\nname: s{n}\ndescription: >-\n  {'Use it. ' * 30}\n---\n{'Step. ' * 1_000}"
        )
    project = root / "project"
    for n in range(20_000):
        (folder := project / f".zot/extensions/x/node_modules/{n // 20}").mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.js").write_text("x" * 5_000)
    time.sleep(SETTLED / 1e9)
    subprocess.run([zot.executable, "trust", "-y", project], env=zot.env, check=True, capture_output=True)
    calls = [(size, partial(per_call, zot, server, size)) for size in (100, 10_000)]
    return [
        *((f"A call of {size:,} bytes; with a Python guard", call, partial(call, *guard)) for size, call in calls),
        ("The slowest extension; five of 0.1 to 0.5 s", partial(start, *slow[-1]), partial(start, *chain(*slow))),
        ("A one-shot; with a Python extension", start, partial(start, *guard)),
        ("A one-shot; with five", start, partial(start, *quick)),
        ("A one-shot with `--no-skill`; as usual", partial(start, "--no-skill"), start),
        ("A one-shot; with 200 skills", start, partial(with_skills, zot, root / "few")),
        ("A one-shot; with 2,000 skills", start, partial(with_skills, zot, root / "few", root / "more")),
        ("A one-shot; with 20,000 trusted files", start, partial(start, "--cwd", str(project))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as root, Server() as server:
        print("| Median, ms | First | Second | Added |\n|---|--:|--:|--:|")
        for label, *sides in cases(Path(root), Zot(Path(root), server.url), server):
            first, second = map(statistics.median, zip(*([side() for side in sides] for _ in range(runs)), strict=True))
            print(f"| {label} | {first:,.2f} | {second:,.2f} | {second - first:,.2f} |", flush=True)


if __name__ == "__main__":
    main()
