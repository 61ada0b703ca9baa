"""The one place that builds the adapters and starts the actors. Every front end begins with `open_session`."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import trio
from attrs import evolve

from actors.agent import Agent, open_agent
from actors.crew import Setup
from actors.failures import Refused
from actors.messages import ModelInfo
from actors.ports import Guard, Kit, Tool
from zot.config.agents import apply_settings, limits_of, usual_choices
from zot.config.instructions import instructions
from zot.config.options import Options, parse_level
from zot.config.settings import Settings, load_settings
from zot.config.trust import is_trusted
from zot.delegation.part import open_delegation
from zot.dialog import Dialog
from zot.extensions.part import open_extensions
from zot.mcp.part import open_mcp
from zot.parts import Part, Site
from zot.providers.hosts import open_models
from zot.safety.part import open_safety
from zot.sessions.file import SessionFile, Unsaved
from zot.sessions.replay import Replay
from zot.sessions.store import model_of, open_journal
from zot.skills.part import open_skills
from zot.surroundings import EndedJobs, SiteSurroundings
from zot.templates.part import open_templates
from zot.tools.builtin import builtin_tools
from zot.tools.jobs import open_jobs
from zot.tools.workspace import Workspace
from zot.undo.part import open_undo

# The order of their guards is the gate's: extensions rewrite a call, then the policy judges it.
FEATURES = (open_skills, open_templates, open_delegation, open_extensions, open_mcp, open_safety, open_undo)


class Session:
    agent: Agent

    def __init__(self, given: Options, site: Site) -> None:
        self.site, self.models = site, site.models
        self.id, self.cwd = site.session_id, site.options.cwd
        self.path = site.session_file  # None if the session is not saved
        self.notices = site.notices  # show these and start to watch, with no await between
        self.given = given  # the options before the settings filled them in
        self._errands: dict[trio.CancelScope, trio.Event] = {}
        self._identity, self._context = instructions(site.options, site.notices)
        self._insist = given.system_prompt is not None or given.tools is not None

    async def reload(self) -> None:
        """Read the settings and instructions again, and have each part do the same. They hold from the next turn."""
        site, notices = self.site, list[str]()
        site.options, site.settings, site.trusted = await _configure(self.given, site.dialog, notices)
        self._identity, self._context = instructions(site.options, notices)
        self._insist = True
        self.models.reconfigure(site.options, site.settings)
        for notice in notices:
            site.notify(notice)
        for part in site.parts:
            await part.reload()

    @contextmanager
    def errand(self) -> Iterator[None]:
        """For work outside a turn that uses the session's jobs. Closing the session cancels it, and waits for it."""
        scope, over = trio.CancelScope(), trio.Event()
        self._errands[scope] = over
        try:
            with scope:
                yield
        finally:
            self._errands.pop(scope).set()

    async def _end_errands(self) -> None:
        for scope, over in list(self._errands.items()):
            scope.cancel()
            with trio.CancelScope(shield=True):
                await over.wait()

    def retool(self) -> None:
        """The user has changed which tools are offered, so the next turn lists only those."""
        self._insist = True

    async def ready(self) -> None:
        """Wait for the parts that are still starting."""
        for part in self.site.parts:
            await part.ready()

    async def press(self, panel: str, key: str, text: str) -> None:
        for part in self.site.parts:
            await part.press(panel, key, text)

    def _kit(self, model: ModelInfo) -> Kit:
        parts = self.site.parts
        identity = next((text for part in parts if (text := part.identity(model)) is not None), self._identity)
        system = "\n\n".join(filter(None, (identity, self._context, *(part.instructions for part in parts))))
        return Kit(system, self.site.tools(), self._guards())

    def _guards(self) -> list[Guard]:
        return [guard for part in self.site.parts for guard in part.guards]

    async def _refit(self) -> Kit:
        await self.ready()
        insist, self._insist = self._insist, False
        return evolve(self._kit(self.agent.snapshot().model), insist=insist)


@asynccontextmanager
async def open_session(
    given: Options, tools: Sequence[Tool] = (), guards: Sequence[Guard] = (), dialog: Dialog | None = None
) -> AsyncIterator[Session]:
    """Raises a `Failure` if it cannot start. Leaving aborts the agent's work, stores it, and ends its jobs."""
    notices: list[str] = []
    options, settings, trusted = await _configure(given, dialog, notices)
    async with AsyncExitStack() as stack:
        journal, replay = await trio.to_thread.run_sync(_open_journal, options, notices)
        stack.callback(journal.close)
        models = await stack.enter_async_context(open_models(options, settings, model_of(replay), dialog, notices))
        workspace = Workspace(options.cwd, replay.stamps, options.shell, options.shell_timeout, options.home)
        stack.callback(workspace.close)
        jobs = await stack.enter_async_context(open_jobs())
        session_id, path = journal.meta["id"], journal.path
        site = Site(options, settings, trusted, dialog, session_id, path, workspace, jobs, models, notices)
        models.notify = site.notify
        env = {"ZOT_SESSION_ID": session_id, "ZOT_SESSION_FILE": str(path or "")}
        site.parts.append(own := Part())
        own.tools = [*builtin_tools(options.tools, workspace, jobs, env, notices), *tools]
        own.guards = [*guards, EndedJobs(site, replay.past.messages)]
        if len({tool.spec.name for tool in own.tools}) < len(own.tools):
            raise Refused("two tools have the same name")
        for open_part in () if options.bare else _features(options):
            site.parts.append(await stack.enter_async_context(open_part(site)))
        session = Session(given, site)
        _, usual_level = usual_choices(options, settings)
        setup = Setup(
            model=models.find(models.first.provider, models.first.id),
            find_model=models.find,
            reasoning=usual_level if options.reasoning is None else parse_level(options.reasoning),
            kit=session._kit(models.first),
            refit=session._refit,
            guards=session._guards,
            journal=journal,
            past=replay.past,
            surroundings=SiteSurroundings(site, path),
            limits=limits_of(options, settings),
            confirm=options.confirm,
            attended=dialog is not None,
        )
        session.agent = await stack.enter_async_context(open_agent(setup))
        site.begin(session.agent)
        stack.push_async_callback(session._end_errands)
        yield session


def _features(options: Options) -> Sequence[Callable[[Site], AbstractAsyncContextManager[Part]]]:
    if not options.zotfile:
        return FEATURES
    from zot.zotfile.part import open_ceiling

    judges = FEATURES.index(open_safety)
    return (*FEATURES[:judges], open_ceiling, *FEATURES[judges:])


def _open_journal(options: Options, notices: list[str]) -> tuple[SessionFile | Unsaved, Replay]:
    if options.session is None and not options.zotfile:  # a search by id or by folder stays on its own shelf
        return open_journal(options, notices)
    from zot.sessions.shelves import MARK, check_owner

    if options.session is not None:
        check_owner(options, Path(options.session).expanduser())
    journal, replay = open_journal(options, notices)
    if options.zotfile:
        journal.meta = journal.meta | {MARK: options.zotfile.name}
    return journal, replay


async def _configure(given: Options, dialog: Dialog | None, notices: list[str]) -> tuple[Options, Settings, bool]:
    trusted = await is_trusted(given, dialog, notices, session=True)
    settings = load_settings(given.home, given.cwd / ".zot" if trusted else None)
    return apply_settings(given, settings, notices), settings, trusted
