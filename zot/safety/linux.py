"""Starts jailed programs on Linux, from a thread that has jailed itself.

A program inherits the limits of the thread that starts it, so this needs no launcher (20 ms) and no fork of zot's
memory (10 ms in a long session). There are two such threads. The fence lasts, and keeps signals inside: all commands
of a session are under it, so one can stop another's job. It starts the cell, which holds the rules for files and the
network, and is replaced when those change. As the cell is part of zot, zot refuses to be traced: otherwise a command
could take it over.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import trio

from zot.safety import landlock, syscalls
from zot.safety.confinement import Confinement
from zot.tools import launch as launching
from zot.tools.launch import Child, Launch

assert sys.platform == "linux"


def find_landlock() -> Landlock | str:
    try:
        version = syscalls.landlock_version()
    except OSError:
        return "this kernel has no Landlock, or has it turned off"
    return Landlock(version) if version >= landlock.OLDEST else "this kernel's Landlock is older than Linux 5.19's"


class Landlock:
    name = "Landlock"
    cuts_network = syscalls.FILTERS_SOCKETS

    def __init__(self, version: int) -> None:
        self._version = version
        self._lock = threading.Lock()  # child agents run commands side by side
        self._fence: ThreadPoolExecutor | None = None
        self._cell: ThreadPoolExecutor | None = None
        self._rules: landlock.Rules | None = None
        self._built_for: tuple[Confinement, list[object]] | None = None

    def gaps(self, network: bool) -> Sequence[str]:
        gaps = {
            "emptying a file outside (needs Linux 6.2)": self._version < landlock.TRUNCATES,
            "signals to your other processes (needs Linux 6.12)": self._version < landlock.SCOPES,
            "talking to Docker, systemd or another program through its Unix socket, which can lead out of the jail "
            "(needs Linux 7.1, or --jail-network off)": network and self._version < landlock.UNIX_PATHS,
        }
        return [gap for gap, is_open in gaps.items() if is_open]

    async def start(self, launch: Launch, confinement: Confinement) -> Child:
        popen = await trio.to_thread.run_sync(self._start, launch, confinement)
        return launching.Process(popen, syscalls.pidfd_open)

    def close(self) -> None:
        for thread in filter(None, (self._cell, self._fence)):
            thread.shutdown()

    def _start(self, launch: Launch, confinement: Confinement) -> subprocess.Popen[bytes]:
        with self._lock:
            if not (self._cell and self._rules and self._built_for == (confinement, self._rules.state())):
                self._rebuild(confinement)
            assert self._cell
            return self._cell.submit(lambda: subprocess.Popen[bytes](launch.argv, 0, **launch.options)).result()

    def _rebuild(self, confinement: Confinement) -> None:
        if self._fence is None:
            syscalls.refuse_tracers()
            self._fence = _thread_under(landlock.build_fence(self._version), network=True)
        rules = landlock.Rules(confinement.shell, self._version)
        state = rules.state()
        cell = self._fence.submit(_thread_under, rules.build(), confinement.network).result()
        if self._cell:
            self._cell.shutdown()
        self._cell, self._rules, self._built_for = cell, rules, (confinement, state)


def _thread_under(ruleset: int | None, network: bool) -> ThreadPoolExecutor:
    """A thread with the caller's limits and these besides. It closes `ruleset`."""

    def confine() -> None:
        if ruleset is not None:
            try:
                syscalls.restrict(ruleset)
            finally:
                os.close(ruleset)
        syscalls.drop_capabilities()
        if not network:
            syscalls.forbid_sockets()

    thread = ThreadPoolExecutor(1, "zot-jail")
    thread.submit(confine).result()
    return thread
