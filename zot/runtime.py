"""The one place that builds the adapters and starts the actors. Every front end begins with `open_session`."""

import math
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import trio
from attrs import frozen

from actors.agent import Agent, open_agent
from actors.crew import Setup
from actors.limits import Limits
from actors.ports import Guard, Surroundings, Tool
from zot.config.instructions import system_prompt
from zot.config.options import Options, parse_level
from zot.config.saved import last_choices
from zot.providers.hosts import Models, choose
from zot.providers.http import Connections
from zot.sessions.store import model_of, open_journal
from zot.tools.builtin import builtin_tools
from zot.tools.jobs import Jobs, open_jobs
from zot.tools.workspace import Workspace


@frozen
class Session:
    agent: Agent
    id: str
    path: Path | None  # None if the session is not saved
    cwd: Path
    notices: Sequence[str]  # from starting up, for the front end to show


@asynccontextmanager
async def open_session(
    options: Options, tools: Sequence[Tool] = (), guards: Sequence[Guard] = ()
) -> AsyncIterator[Session]:
    """Raises a `Failure` if it cannot start. Leaving aborts the agent's work, stores it, and ends its jobs."""
    notices: list[str] = []
    last_used, usual_reasoning = last_choices(options.home)
    async with AsyncExitStack() as stack:
        journal, replay = await trio.to_thread.run_sync(open_journal, options, notices)
        stack.callback(journal.close)
        connections = Connections()
        stack.push_async_callback(connections.aclose)
        first = choose(options, model_of(replay), last_used, notices)
        models = Models(options, first, connections)
        workspace = Workspace(options.cwd, replay.stamps)
        stack.callback(workspace.close)
        jobs = await stack.enter_async_context(open_jobs())
        session_id = journal.meta["id"]
        env = {"ZOT_SESSION_ID": session_id, "ZOT_SESSION_FILE": str(journal.path or "")}
        setup = Setup(
            model=models.find(first.provider, first.id),
            find_model=models.find,
            reasoning=usual_reasoning if options.reasoning is None else parse_level(options.reasoning),
            system=system_prompt(options, notices),
            tools=[*builtin_tools(options.tools, workspace, jobs, env, notices), *tools],
            guards=guards,
            journal=journal,
            past=replay.past,
            surroundings=_Surroundings(jobs, workspace, journal.path),
            limits=Limits(options.max_steps or math.inf, options.max_time or math.inf, options.max_cost or math.inf),
            confirm=options.confirm,
            insist=options.system_prompt is not None or options.tools is not None,
        )
        agent = await stack.enter_async_context(open_agent(setup))
        yield Session(agent, session_id, journal.path, options.cwd, notices)


class _Surroundings(Surroundings):
    def __init__(self, jobs: Jobs, workspace: Workspace, session_file: Path | None) -> None:
        self._jobs, self._workspace, self._session_file = jobs, workspace, session_file
        self._archive: Path | None = None

    def jobs(self) -> Sequence[str]:
        return self._jobs.describe()

    def archive(self, dropped: Iterable[str]) -> str:
        """A session file keeps everything anyway. An unsaved session gets a scratch file for as long as it lasts."""
        if self._session_file:
            return str(self._session_file)
        if self._archive is None or not self._archive.exists():
            self._archive = self._workspace.scratch_file("transcript-{}.txt")
        with self._archive.open("a", encoding="utf-8", errors="replace") as file:
            file.writelines(f"{paragraph}\n\n" for paragraph in dropped)
        return str(self._archive)
