"""Runs one of the programs in `workers`. Leaving ends it at once, whatever it is doing, and so does zot's death."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from actors.failures import Failure, Refused
from zot.children import Child, Gone, log_path, open_child
from zot.system import python
from zot.text import json_line
from zot.tools.jobs import open_jobs

MAX_LINE = 128 << 20
OFFLINE = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
ANY_RATE = {"PA_ALSA_PLUGHW": "1"}  # or a sound card that is chosen by name takes only its own sample rates


class Worker:
    def __init__(self, child: Child) -> None:
        self._child = child

    def send(self, **message: object) -> None:
        self._child.send(json_line(message))

    async def receive(self) -> dict[str, Any]:
        """After `Refused`, which is about what was sent, the worker goes on. After any other `Failure` it does not."""
        message: dict[str, Any] = json.loads(await self._child.receive())
        if "refused" in message:
            raise Refused(message["refused"])
        if "failed" in message:
            raise Failure(message["failed"])
        return message


@asynccontextmanager
async def open_worker(name: str, home: Path, **settings: object) -> AsyncIterator[Worker]:
    argv, log = python("-m", f"zot.voice.workers.{name}"), log_path(home, "voice", name)
    env = {**ANY_RATE, **os.environ, **OFFLINE}
    try:
        async with (
            open_jobs() as jobs,
            open_child(
                argv, cwd=Path(home.anchor), env=env, log=log, max_line=MAX_LINE, patience=0, jobs=jobs
            ) as child,
        ):
            (worker := Worker(child)).send(**settings)
            yield worker
    except Gone as gone:
        raise Failure(f"the {name} {gone}; see {log}") from None
