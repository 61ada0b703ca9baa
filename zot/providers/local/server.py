"""`--provider local`: runs `llama-server` for as long as a session of this process needs it."""

import os
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import trio

from actors.failures import Failure, explain
from actors.mailbox import open_nursery
from zot.config.home import append_log
from zot.config.options import Options
from zot.config.settings import Settings
from zot.dialog import Dialog
from zot.providers.local.discovery import get_json
from zot.providers.local.files import files_in, parse_name
from zot.providers.local.table import LocalTable, local_table
from zot.tools.jobs import Jobs, open_jobs
from zot.tools.processes import find_program

LOAD_PATIENCE = 600.0  # seconds
POLL = 0.05  # seconds
TAIL = 8_192  # bytes of output, in which to look for the reason that it stopped
INSTALL = {
    "darwin": "brew install llama.cpp",
    "win32": "winget install llama.cpp",
}.get(sys.platform, "brew install llama.cpp, or conda install -c conda-forge llama.cpp")

# Sessions overlap when one takes another's place, and few machines could hold a model twice.
_servers = trio.lowlevel.RunVar[dict[tuple[str, ...], "Served"]]("servers")


@asynccontextmanager
async def open_local(options: Options, settings: Settings, model: str, dialog: Dialog | None) -> AsyncIterator[Served]:
    """This holds no nursery or cancel scope, so one task may enter it and another leave it."""
    table = local_table(settings)
    program = server_program(table)  # before a download that would be of no use without it
    name, path = await _obtain(model or table.model, table, options, dialog)
    window = options.context_window or table.context_window
    argv = (program, "--model", str(path), "--ctx-size", str(window), "--jinja", *table.args)
    _servers.set(servers := _servers.get({}))
    served = servers.setdefault(argv, Served(name, argv, window, options.home / "logs/llama-server.log"))
    served.users += 1
    try:
        if dialog:
            await served.replace_others()
        with dialog.progress(f"Loading {path.name}") if dialog and served.users == 1 else nullcontext():
            await served.ready()
        yield served
    finally:
        served.users -= 1
        if not served.users:
            del servers[argv]
            await served.stop()


def server_program(table: LocalTable) -> str:
    if not (program := find_program(os.path.expanduser(table.server))):
        raise Failure(f"a local model needs {table.server}, which was not found; install it with: {INSTALL}")
    return program


async def _obtain(model: str, table: LocalTable, options: Options, dialog: Dialog | None) -> tuple[str, Path]:
    """The model's full name, and its first file."""
    if isinstance(wanted := parse_name(model, options.cwd), Path):
        return str(wanted), wanted
    folder = wanted.folder(options.home)
    if files := wanted.among(files_in(folder)):
        path = folder / files[0]
    elif table.confirm_download and not dialog:
        raise Failure(
            f"{model} is not downloaded yet; run `zot --provider local` at a terminal to be asked, "
            "or `zot config set local.confirm_download false`"
        )
    else:
        from zot.providers.local.download import download

        path = await download(wanted, folder, dialog, table.confirm_download)
    return f"{wanted.repository}/{path.relative_to(folder).as_posix()}", path


class Served:
    """One model's server. If it dies, the next request starts it again, at the same address."""

    def __init__(self, id: str, argv: tuple[str, ...], window: int, log: Path) -> None:
        self.id, self.window, self.users = id, window, 0
        self.api_key = os.urandom(16).hex()  # or any user of this machine, and any web page, could use the server
        self._port = _free_port()
        self.base_url = f"http://127.0.0.1:{self._port}/v1"
        self._argv, self._log = (*argv, "--host", "127.0.0.1", "--port", str(self._port)), log
        self._scope = trio.CancelScope()
        self._settled = trio.Event()  # it is up, or has failed
        self._over: trio.Event | None = None
        self._trouble = ""

    async def ready(self) -> None:
        """Return once it takes requests, or raise a `Failure`."""
        await trio.lowlevel.checkpoint()
        if self._over is None or self._over.is_set():
            self._scope, self._settled, self._over, self._trouble = trio.CancelScope(), trio.Event(), trio.Event(), ""
            trio.lowlevel.spawn_system_task(self._live, self._over)  # it may outlast the session that starts it
        if not self._settled.is_set():
            await self._settled.wait()
            if self._trouble:
                raise Failure(self._trouble)

    async def replace_others(self) -> None:
        """For when a person has changed models. An old one comes back if it is asked again."""
        for other in [other for other in _servers.get().values() if other is not self]:
            await other.stop()

    async def stop(self) -> None:
        self._scope.cancel()
        if self._over is not None:
            with trio.CancelScope(shield=True):
                await self._over.wait()

    async def _live(self, over: trio.Event) -> None:
        trouble = "llama-server has been stopped"
        try:
            with self._scope:
                async with open_jobs() as jobs:
                    await self._run(jobs)
        except Exception as error:
            trouble = explain(error)
        finally:
            self._trouble = trouble
            self._settled.set()
            over.set()

    async def _run(self, jobs: Jobs) -> None:
        tail = bytearray()

        def keep(output: bytes) -> None:
            append_log(self._log, output)
            tail[:] = (tail + output)[-TAIL:]

        # Its own default is to spend up to 8 GiB on caching prompts. The key stays out of the list of processes.
        env = {"LLAMA_ARG_CACHE_RAM": "1024", **os.environ, "LLAMA_API_KEY": self.api_key}
        command = await jobs.start("llama-server", self._argv, Path.home(), env)
        try:
            async with open_nursery() as nursery:
                nursery.start_soon(self._await_health)
                await command.follow(keep)
                nursery.cancel_scope.cancel()
        finally:
            await command.end(keep)
        raise Failure(f"llama-server stopped: {_reason(tail, command.exit_code)}; see {self._log}")

    async def _await_health(self) -> None:
        with trio.move_on_after(LOAD_PATIENCE):
            while not await get_json(self._port, "/health"):  # noqa: ASYNC110 (nothing announces it)
                await trio.sleep(POLL)
            match await get_json(self._port, "/props", self.api_key):
                case {"default_generation_settings": {"n_ctx": int(window)}} if window > 0:
                    self.window = window  # no more than the model was trained for
            self._settled.set()
            return
        raise Failure(f"llama-server did not come up in {LOAD_PATIENCE:g} s; see {self._log}")


def _reason(output: bytearray, status: int | None) -> str:
    if status == -9:
        return "it was killed, most likely for want of memory; try a smaller model or --context-window"
    errors = re.findall(r"(?im)\b(?:error|failed to allocate)\b.*", output.decode(errors="replace"))
    return errors[0].strip()[:300] if errors else f"exit status {status}"


def _free_port() -> int:
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return int(spare.getsockname()[1])
