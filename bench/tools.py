"""Time each tool through `zot -p`, on a usual input and a far larger one. Linux only.

python -m bench.tools
"""

import random
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from bench.race import Zot, gaps
from tests.support.server import Reply, Server, use

REPEATS = 3


def source(lines: int) -> str:
    return "".join(f"    value_{n} = compute(argument_{n % 97}, scale={n % 13})\n" for n in range(lines))


def read(work: Path, lines: int) -> Reply:
    (work / "f").write_text(source(1_000) * (lines // 1_000))
    return use("read", path="f", offset=lines - 10)


def edit(work: Path, lines: int, old: str = "    value_{} = compute") -> Reply:
    (work / "f").write_text(source(lines))
    return use("edit", path="f", edits=[{"oldText": old.format(n), "newText": "x"} for n in (5, lines - 5)])


def miss(work: Path, lines: int) -> Reply:
    return edit(work, lines, "value_{} = calculate(")


def long_line(work: Path, megabytes: int) -> Reply:
    (work / "f").write_text(source(lines := megabytes * 20_000).replace("\n", ";"))
    return use("edit", path="f", edits=[{"oldText": f"value_{lines // 2} =", "newText": "x ="}])


def write(work: Path, lines: int) -> Reply:
    (work / "f").write_text(source(lines))
    return use("write", path="f", content=source(lines).replace("scale=7", "scale=8"))


def image(work: Path, width: int) -> Reply:
    noise = Image.frombytes("RGB", (200, 150), random.Random(0).randbytes(90_000))
    noise.resize((width, width * 3 // 4)).save(work / "f", "JPEG")
    return use("read", path="f")


def grep(work: Path, files: int) -> Reply:
    (work / ".gitignore").write_text("*.log\nbuild/\n")
    for n in range(files):
        (work / str(n // 50)).mkdir(exist_ok=True)
        (work / f"{n // 50}/{n}.py").write_text(source(100) + "needle\n" * (n % 100 == 0))
    return use("grep", pattern=r"need\w+")


def find(work: Path, files: int) -> Reply:
    grep(work, files)
    return use("find", pattern="*77.py")


CASES: list[tuple[str, Callable[[Path, int], Reply], tuple[int, int]]] = [
    ("`read`, the end of {:,} lines", read, (1_000, 5_000_000)),
    ("`read`, a JPEG {:,} px wide", image, (1_200, 8_000)),
    ("`edit`, two places in {:,} lines", edit, (1_000, 200_000)),
    ("`edit`, a miss in {:,} lines", miss, (1_000, 200_000)),
    ("`edit`, two places in {:,} MB", lambda work, mb: edit(work, mb * 20_000), (10, 100)),
    ("`edit`, a miss in {:,} MB", lambda work, mb: miss(work, mb * 20_000), (10, 100)),
    ("`edit` in one line of {:,} MB", long_line, (1, 10)),
    ("`write` over {:,} lines", write, (200, 2_000)),
    ("`grep` with ripgrep, {:,} files", grep, (500, 20_000)),
    ("`grep` without, {:,} files", grep, (500, 20_000)),
    ("`find` with ripgrep, {:,} files", find, (500, 20_000)),
    ("`find` without, {:,} files", find, (500, 20_000)),
]


def step_time(label: str, prepare: Callable[[Path, int], Reply], size: int) -> float:
    with tempfile.TemporaryDirectory() as root, Server() as server:
        zot = Zot(Path(root), server.url)
        if "without" in label:
            zot.env["PATH"] = ""
        server.script = [prepare(zot.work, size)]
        zot.timed("-p", "--tools", "read,write,edit,grep,find", "go")
        if (b'"is_error":true' in server.last.body) != ("a miss" in label):
            raise SystemExit(f"{label}: {server.last.results}")
        return gaps(server, 1)[0]


def main() -> None:
    print("| Usual | ms | Large | ms |\n|---|--:|---|--:|")
    for label, prepare, sizes in CASES:
        if "with ripgrep" not in label or shutil.which("rg"):
            times = (statistics.median(step_time(label, prepare, size) for _ in range(REPEATS)) for size in sizes)
            usual, large = (f"{time:,.0f}" for time in times)
            print(f"| {label.format(sizes[0])} | {usual} | {sizes[1]:,} | {large} |", flush=True)


if __name__ == "__main__":
    main()
