"""Time zot, and its peers beside it, on the same scripted work. Linux only. Lower is better in every row.

python -m bench.race [--zot PROGRAM] [--pi PROGRAM] [--codex PROGRAM] [--reference PROGRAM]
                     [--only start,steps] [--runs 5]
"""

import argparse
import ctypes
import fcntl
import itertools
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable

from bench.agents import Codex, Pi, Reference, Unfinished, Zot, arena
from bench.terminal import Stopwatch, prose
from tests.support.program import ZOT, Client, is_dead, pid_in
from tests.support.server import Reply, Server, say

Figures = dict[str, float]
KINDS = {"zot": Zot, "pi": Pi, "codex": Codex, "reference": Reference}


def gaps(server: Server, steps: int) -> list[float]:
    """The agent's own time in ms, from the end of each reply to the last byte of the next request."""
    if len(server.requests) != steps + 1:
        raise Unfinished(f"expected {steps + 1} requests, and got {len(server.requests)}")
    return [1e3 * (later.arrived - earlier.answered) for earlier, later in itertools.pairwise(server.requests)]


def start(agent: Zot, server: Server) -> Figures:
    runs = [agent.timed("-p", "hi") for _ in range(4)][1:]
    return {
        "one-shot, ms": 1e3 * statistics.median(ended - began for began, ended, _ in runs),
        "one-shot, peak MB": max(peak for *_, peak in runs),
        "first request, bytes": len(server.requests[0].body),
    }


def reads(agent: Zot, files: int, size: int) -> list[Reply]:
    for n in range(files):
        lines = (f'    row_{n}_{i} = table.get("column {i}", {i * 3})\n' for i in itertools.count())
        (agent.work / f"{n}.py").write_text("".join(itertools.islice(lines, size // 30))[:size])
    return [agent.read(f"{n}.py") for n in range(files)]


def reading(agent: Zot, server: Server, label: str, files: int, size: int) -> Figures:
    server.script = reads(agent, files, size)
    *_, peak = agent.timed("-p", "read them all")
    step = statistics.median(gaps(server, files)[-20:])
    began, *_ = agent.timed("-p", "-c", "go on")
    if len(server.last.body) < files * size:
        raise Unfinished("the transcript was not sent whole")
    resume = 1e3 * (server.last.arrived - began)
    return {f"step at {label}, ms": step, f"peak at {label}, MB": peak, f"resume at {label}, ms": resume}


def shell(agent: Zot, server: Server) -> Figures:
    server.script = [agent.run_command(f"echo {n}") for n in range(40)]
    agent.timed("-p", "go")
    return {"shell step, ms": statistics.median(gaps(server, 40))}


def deltas(agent: Zot, server: Server) -> Figures:
    server.script = [say(*(f"word{n} " for n in range(20_000)))]
    _, ended, _ = agent.timed("--json", "go")
    return {"20,000 deltas as JSON, ms": 1e3 * (ended - server.last.arrived)}


def flood(agent: Zot, server: Server) -> Figures:
    server.script = [agent.run_command("yes 'compiling one more module' | head -c 200000000")]
    *_, peak = agent.timed("-p", "go")
    return {"200 MB of output, ms": gaps(server, 1)[0], "200 MB of output, peak MB": peak}


def abort(agent: Zot, server: Server) -> Figures:
    client, times = Client(agent.start("rpc", stdin=subprocess.PIPE)), []
    for n in range(7):
        server.script = [agent.run_command(f"sleep 60 & echo $! > {n}; wait")]
        client.send("prompt", message="go")
        pid = pid_in(agent.work / str(n))
        time.sleep(0.1)
        began = time.perf_counter()
        client.send("abort")
        client.until(agent.last_event)
        while not is_dead(pid):
            time.sleep(0.0002)
        times.append(time.perf_counter() - began)
        time.sleep(0.1)
    return {"abort of a command, ms": 1e3 * statistics.median(times)}


def terminal(agent: Zot, server: Server) -> Figures:
    server.script = [*reads(agent, 100, 8_000), say("ALL-READ"), say(*prose(2_000), pace=0.005)]
    agent.timed("-p", "read them all")
    screen = Stopwatch(agent, *(["resume", "--last"] if isinstance(agent, Codex) else ["-c"]))
    drawn = screen.when(b"ALL-READ") - screen.began
    listening = screen.echo("ω") - screen.began
    echo = screen.typing()
    cpu = screen.cpu_until(b"THE-END", after="\r")
    return {
        "terminal, session drawn, ms": 1e3 * drawn,
        "terminal, first key shown, ms": 1e3 * listening,
        "terminal, key echo, ms": echo,
        "terminal, CPU for 2,000 deltas, ms": cpu,
    }


RACES: dict[str, Callable[[Zot, Server], Figures]] = {
    "start": start,
    "steps": lambda agent, server: reading(agent, server, "0.8 MB", 100, 8_000),
    "long": lambda agent, server: reading(agent, server, "8 MB", 250, 32_000),
    **{race.__name__: race for race in (shell, deltas, flood, abort, terminal)},
}


def leave_the_network() -> None:
    """Move to a network that has only loopback, as a peer may call its makers."""
    clone_newnet, set_interface_flags, up_and_running = 0x40000000, 0x8914, 0x41
    if ctypes.CDLL(None).unshare(clone_newnet):
        sys.exit("racing a peer needs a private network: run as root, or under `unshare -r`")
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up_and_running))


def measure(race: str, entrants: dict[str, str], runs: int) -> dict[str, dict[str, float]]:
    """The median of each figure for each entrant. They run in turn, and one that fails is not tried again."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    failed = set()
    for name in (name for name in list(entrants) * runs if name not in failed):
        try:
            with arena(KINDS[name], entrants[name]) as (agent, server):
                for figure, value in RACES[race](agent, server).items():
                    samples[figure][name].append(value)
        except (Unfinished, AssertionError, SystemExit) as error:
            print(f"{name} did not finish `{race}`: {str(error)[:300]}", file=sys.stderr)
            failed.add(name)
    return {figure: {name: statistics.median(row[name]) for name in row} for figure, row in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in KINDS:
        parser.add_argument(f"--{name}", metavar="PROGRAM", default=ZOT if name == "zot" else None)
    parser.add_argument("--only", default=",".join(RACES), help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    entrants = {name: program for name in KINDS if (program := getattr(options, name))}
    if len(entrants) > 1:
        leave_the_network()
    heads = [*entrants, *["zot / pi"] * ("pi" in entrants)]
    print("| |", " | ".join(heads), "|\n|---|" + "--:|" * len(heads))
    for race in options.only.split(","):
        for figure, row in measure(race, entrants, options.runs).items():
            cells = [f"{row[name]:,.{int(row[name] < 100)}f}" if name in row else "" for name in entrants]
            ratio = [f"{row['zot'] / row['pi']:.2f}"] if {"zot", "pi"} <= row.keys() else []
            print("|", " | ".join([figure, *cells, *ratio]), "|", flush=True)


if __name__ == "__main__":
    main()
