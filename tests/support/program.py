"""Runs the installed `zot` as its users do."""

import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

ZOT = str(Path(sysconfig.get_path("scripts"), "zot"))
MODEL = "claude-opus-4-5"
QUIET = {"ZOT_LOCAL_PORTS": "", "BROWSER": "true"}  # no test looks for the user's servers, or opens their browser


def wait_until(condition, limit=20):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def is_dead(pid):
    """A zombie counts: not every container has an init process to collect it."""
    if sys.platform == "win32":
        pytest.skip("signal 0 is ctrl+c there")
    try:
        os.kill(int(pid), 0)
        return sys.platform == "linux" and Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except ProcessLookupError, FileNotFoundError:
        return True


def pid_in(path):
    """The pid that a command writes to `path`, once it has."""
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def frames(text):
    return [json.loads(line) for line in text.split("\n") if line]


def types(found):
    return [frame["type"] for frame in found]


class Program:
    def __init__(self, root, url):
        self.home, self.work, self.url = root / "home", root / "work", url
        self.work.mkdir(exist_ok=True)
        (root / "tmp").mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "TMPDIR": str(root / "tmp"),
            "ZOT_HOME": str(self.home),
            "ANTHROPIC_API_KEY": "sk-test-0123456789",
            "HF_ENDPOINT": url,  # with the voice extra installed, a missing model would be downloaded
            **QUIET,
        }
        self.executable = ZOT
        self.flags = ["--provider", "anthropic", "--model", MODEL, "--base-url", url]
        self.children, self.endings = [], []

    def speak(self, provider):
        self.flags[1] = provider

    def start(self, *words, **options):
        return self.launch([*words[:1], *self.flags, *words[1:]], **options)

    def launch(self, words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return self.spawn([self.executable, *words], **(pipes | options))

    def spawn(self, argv, **options):
        self.children.append(subprocess.Popen(argv, cwd=self.work, env=self.env, **options))
        return self.children[-1]

    def run(self, *words, stdin=None, **options):
        """The first word must be a mode, or a flag that takes no value."""
        child = self.start(*words, **({} if stdin is None else {"stdin": subprocess.PIPE}), **options)
        out, err = child.communicate(stdin, timeout=100)
        assert b"Traceback" not in err and b"internal error" not in out + err, err.decode()
        return subprocess.CompletedProcess(child.args, child.returncode, out.decode(), err.decode())

    def command(self, *words, stdin=""):
        """A subcommand, which takes none of the model's flags."""
        argv = [self.executable, *words]
        done = subprocess.run(
            argv, cwd=self.work, env=self.env, input=stdin, capture_output=True, text=True, timeout=100
        )
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        return done

    def ok(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done

    def rpc(self, *words):
        return Client(self.start("rpc", *words, stdin=subprocess.PIPE))

    def sessions(self):
        return sorted(self.home.glob("sessions/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)

    def stop(self):
        for child in self.children:
            child.kill()
            child.wait()
        for end in self.endings:
            end()


class Client:
    def __init__(self, child):
        self.child = child

    def send(self, type, **fields):
        self.write(json.dumps({"type": type, **fields}).encode() + b"\n")

    def write(self, data):
        self.child.stdin.write(data)
        self.child.stdin.flush()

    def until(self, type):
        """The frames up to and including the next of that type."""
        found = []
        while not found or found[-1]["type"] != type:
            line = self.child.stdout.readline()
            assert line, f"zot exited after {found}: {self.child.stderr.read()}"
            found.append(json.loads(line))
        return found

    def ask(self, type, **fields):
        self.send(type, **fields)
        return self.until("response")[-1]

    def prompt(self, message, **fields):
        self.send("prompt", message=message, **fields)
        return self.until("done")

    def finish(self):
        """Close stdin, and return the frames still to come."""
        self.child.stdin.close()
        rest = frames(self.child.stdout.read().decode())
        self.child.wait(20)
        return rest


def configure(zot, text):
    zot.home.mkdir(exist_ok=True)
    (zot.home / "config.toml").write_text(text)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def program(zot, name, script):
    """Put a shell script on zot's PATH."""
    (folder := zot.work.parent / "bin").mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    zot.env["PATH"] = f"{folder}:{zot.env['PATH']}"
