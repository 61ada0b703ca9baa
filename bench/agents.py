"""How to run zot and each of its peers against the scripted model. Linux only."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tests.support.program import MODEL, ZOT, Program
from tests.support.server import Reply, Server, bash, use


class Unfinished(Exception):
    """The agent did not do the work that was to be timed."""


class Zot(Program):
    """The words that races use are zot's. A peer turns them into its own."""

    last_event = "done"

    def run_command(self, command: str) -> Reply:
        return bash(command)

    def read(self, path: str) -> Reply:
        return use("read", path=path)

    def timed(self, *words: str) -> tuple[float, float, float]:
        """When a run began and ended, and its peak memory in MB."""
        began, peak = time.perf_counter(), 0.0
        complaints = tempfile.TemporaryFile()  # noqa: SIM115
        child = self.start(*words, stdout=subprocess.DEVNULL, stderr=complaints)

        def watch_memory() -> None:  # wait4's own figure would start from this process's size
            nonlocal peak
            with suppress(OSError, IndexError):
                while True:
                    peak = int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
                    time.sleep(0.002 if time.perf_counter() < began + 0.1 else 0.01)

        threading.Thread(target=watch_memory, daemon=True).start()
        with complaints:
            if child.wait():
                complaints.seek(0)
                raise Unfinished(complaints.read()[-500:].decode(errors="replace"))
        return began, time.perf_counter(), peak


class Reference(Zot):
    """zot's Go program, whose command line is the same."""


class Pi(Zot):
    last_event = "agent_end"

    def __init__(self, root: Path, url: str) -> None:
        super().__init__(root, url)
        models = [{"id": MODEL, "contextWindow": 200_000}]
        provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "scripted", "models": models}
        (root / ".pi/agent").mkdir(parents=True)
        (root / ".pi/agent/models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        self.flags = ["--provider", "scripted", "--model", MODEL]

    def start(self, *words: str, **options: Any) -> subprocess.Popen[bytes]:
        mode = {"--json": "--mode=json", "rpc": "--mode=rpc"}.get(words[0], words[0]).split("=")
        return self.launch([*mode, *self.flags, *words[1:]], **options)


class Codex(Zot):
    """It speaks only the Responses dialect, reads files through its shell, and has no RPC mode like the others'."""

    def __init__(self, root: Path, url: str) -> None:
        super().__init__(root, url)
        (root / ".codex").mkdir()
        (root / ".codex/config.toml").write_text(CODEX.format(url=url, work=self.work))
        self.flags = []

    def run_command(self, command: str) -> Reply:
        return use("exec_command", cmd=command)

    def read(self, path: str) -> Reply:
        return self.run_command(f"cat {path}")

    def start(self, *words: str, **options: Any) -> subprocess.Popen[bytes]:
        if words[0] == "rpc":
            raise Unfinished("it has no such mode")
        own = {"-p": ["exec"], "--json": ["exec", "--json"], "-c": ["resume", "--last"]}
        return self.launch([part for word in words for part in own.get(word, [word])], **options)


CODEX = """
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
projects."{work}".trust_level = "trusted"
"""


@contextmanager
def arena(kind: type[Zot] = Zot, executable: str = ZOT) -> Iterator[tuple[Zot, Server]]:
    """An agent in an empty home and an empty repository, and its model."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, Server() as server:
        agent = kind(Path(root), server.url)
        agent.executable = str(Path(executable).absolute())
        subprocess.run(["git", "init", "--quiet", agent.work], check=True)
        try:
            yield agent, server
        finally:
            agent.stop()
