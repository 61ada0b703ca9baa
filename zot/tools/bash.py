"""The `bash` tool."""

import os
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

import trio

from actors.failures import ToolError
from actors.messages import Arguments, ToolCall, ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.tools.jobs import Command, Jobs
from zot.tools.output import Capture, Log
from zot.tools.workspace import Workspace, schema

MAX_TIMEOUT = 7 * 86_400  # seconds
IN_BACKGROUND = "running in the background"
FIRST_LOOK = 0.3  # seconds for a background command to fail while the model is still there to hear it
MAX_JOBS = 64
MAX_ARGUMENT = 100_000  # bytes; Linux refuses an argument of 128 KiB
KEPT_SPILLS = 32
UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "AI_AGENT": "zot",
    "ZOT_AGENT": "1",
}


class Bash(Tool):
    read_only = False

    def __init__(self, workspace: Workspace, jobs: Jobs, env: Mapping[str, str], *, jailable: bool = True) -> None:
        self._workspace, self._jobs, self._jailable = workspace, jobs, jailable
        self.spec = ToolSpec(
            "bash",
            f"Run a command in a new shell in the working directory, with no stdin. timeout is in seconds "
            f"(default {workspace.timeout}). Set background for a server or watcher: you get its pid and log file.",
            schema({"command": "string"}, {"timeout": "integer", "background": "boolean"}),
        )
        self._env = {**os.environ, **UNATTENDED, "PWD": str(workspace.cwd), **env}
        for name in ("ZOTCORE_RPC_TOKEN", "ZOT_WEB_TOKEN"):
            self._env.pop(name, None)
        self._spills = deque[Path]()

    async def preview(self, arguments: Arguments) -> str:
        return str(arguments["command"])

    async def run(self, invocation: Invocation) -> ToolResult:
        text, background = invocation.arguments["command"], invocation.arguments.get("background", False)
        timeout = min(max(invocation.arguments.get("timeout", 0), 0) or self._workspace.timeout, MAX_TIMEOUT)
        if background and len(self._jobs.running) >= MAX_JOBS:
            raise ToolError(f"{MAX_JOBS} jobs are running already; stop some first")
        jail = self._workspace.jail if self._jailable else None
        command = await self._jobs.start(text, self._argv(text), self._workspace.cwd, self._env, jail)
        self._jobs.called.add(command)
        capture = Capture(self._open_spill, invocation.progress)
        try:
            with trio.move_on_after(FIRST_LOOK if background else timeout):
                await command.follow(capture.write)
            code = command.exit_code
            job = self._adopt(command) if command.lives and (background or code is not None) else None
        except BaseException:
            await self._end(command, capture)
            invocation.salvage = capture.finish().rstrip()
            raise
        if job is None:
            await self._end(command, capture)
        output = capture.finish().rstrip("\r\n")
        status = [] if code is None else [f"[exit {code}]"]
        if job:
            job.write(output.encode() + b"\n" if output else b"")
            status.append(f"[{IN_BACKGROUND}: pid {command.pid}, log {job.path}; stop: kill -- -{command.pid}]")
        elif code is None:
            status.append(f"[timed out after {timeout} s; give a longer timeout, or use background]")
        if jail and (note := jail.explain(output)):
            status.append(note)
        report = "\n\n".join(filter(None, (output, "\n".join(status))))
        return invocation.result(report, is_error=bool(code) if job else code != 0)

    def _argv(self, text: str) -> list[str]:
        if "\0" in text:
            raise ToolError("a command cannot hold a NUL character")
        if len(text.encode()) > MAX_ARGUMENT:
            script = self._workspace.scratch_file("command-{}.sh")
            script.write_bytes(text.encode())
            return [self._workspace.shell[0], str(script)]
        return [*self._workspace.shell, text]

    def _adopt(self, command: Command) -> Log:
        log = Log(self._workspace.scratch_file("job-{}.log"), rolling=True)
        self._jobs.adopt(command, log)
        return log

    async def _end(self, command: Command, capture: Capture) -> None:
        if command.lives:
            await command.end(capture.write)
        self._jobs.release(command)

    def _open_spill(self) -> Log:
        self._spills.append(self._workspace.scratch_file("output-{}.log"))
        if len(self._spills) > KEPT_SPILLS:
            self._spills.popleft().unlink(missing_ok=True)
        return Log(self._spills[-1], rolling=False)


async def run_for_user(workspace: Workspace, jobs: Jobs, text: str, progress: Callable[[str], None]) -> ToolResult:
    """Run a command that a person typed: outside any jail, and until it ends or is cancelled."""
    call = ToolCall("", "bash", {"command": text, "timeout": MAX_TIMEOUT})
    return await Bash(workspace, jobs, {}, jailable=False).run(Invocation(call, call.arguments, progress))
