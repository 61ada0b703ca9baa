"""A packaged agent's part in a session: its persona, and the ceiling that no command of the session lifts."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from actors.commands import Prompt
from actors.failures import Halt, Refused, ToolError
from actors.mailbox import open_nursery
from actors.ports import Guard, Invocation, Tool
from zot.dialog import Dialog, Slash
from zot.parts import Part, Site
from zot.safety.confinement import listed
from zot.safety.hazards import refuse_hazards
from zot.safety.repository import Tripwire
from zot.tools.search import Find, Grep
from zot.tools.workspace import resolve
from zot.zotfile.agent import PackagedAgent
from zot.zotfile.allowlist import check_command
from zot.zotfile.cell import Cell
from zot.zotfile.entry import Entry
from zot.zotfile.requirements import fitting_model, shortfall
from zot.zotfile.terms import granted, rows

SEARCHES = ("grep", "find")
READERS = ("read", *SEARCHES, "telegram_send_file", "telegram_send_image")  # each asks the cell for its path
HARMLESS = ("skill", "task")  # a child has its parent's tools, guards and cell


class Ceiling(Part, Guard):
    def __init__(self, site: Site, agent: PackagedAgent, cell: Cell, entry: Entry) -> None:
        self._site, self._agent, self._cell = site, agent, cell
        self._manifest, self._grant = agent.bundle.manifest, agent.grant
        self._asked, scope = self._manifest.permissions, agent.grant.scope
        self._tripwire = Tripwire(agent.grant.workspace, site.notify)
        self._assets = any(entry.name.startswith("assets/") for entry in agent.bundle.tree.entries)
        reads = scope.read or scope.write or self._assets or agent.skills.is_dir()
        self._names = {*HARMLESS, *(READERS if reads else ()), *(("write", "edit") if scope.write else ())}
        self._names |= set() if self._asked.shell == "none" else {"bash"}
        if self._asked.shell != "ask" and "read" in (["read"] if site.options.tools is None else site.options.tools):
            self.tools = [Grep(site.workspace), Find(site.workspace)]
        self.guards = [self, entry]
        self.tags = [agent.name + " (unconfined)" * bool(agent.grant.unconfined)]
        persona = "" if site.options.system_prompt == agent.persona else agent.persona
        self.instructions = f"{persona}\n\n{self._briefing()}".strip()
        self.commands = [
            Slash("jail", "show what this agent may do", self._show),
            Slash("unjail", "not for an agent", self._refuse),
        ]

    def offers(self, tool: Tool) -> bool:
        return not tool.external and tool.spec.name in self._names

    async def before_prompt(self, prompt: Prompt) -> None:
        model = self._site.agent.snapshot().model
        if lacks := shortfall(self._manifest.needs, model):
            raise Halt("error", f"{self._agent.name} needs {lacks}, which {model.key} lacks; switch to another model")

    async def review(self, invocation: Invocation) -> None:
        name, workspace = invocation.call.name, self._site.workspace
        if invocation.external or name not in self._names:
            raise ToolError("this agent's permissions do not cover this tool")
        if name == "bash":
            self._review_command(invocation.arguments["command"])
        elif name in SEARCHES and not self._cell.searcher.kernel:  # nothing would keep it out of the holes
            root = resolve(workspace.cwd, invocation.arguments.get("path") or ".")
            if any(root in path.parents and os.path.lexists(path) for path in self._grant.scope.hidden):
                raise ToolError(f"{root} holds the user's secrets; search a folder within it")

    async def after_tool(self, invocation: Invocation) -> None:
        self._tripwire.look()

    async def after_prompt(self, prompt: Prompt) -> None:
        self._tripwire.look()  # for `entry.pre` and jobs

    def _review_command(self, text: str) -> None:
        shell = self._site.workspace.shell
        if self._asked.shell == "allowlist":
            check_command(text, self._asked.programs, shell)
        refuse_hazards(text, shell, self._grant.workspace, self._cell.confinement().shell, confined=True)

    def _briefing(self) -> str:
        scope, asked = self._grant.scope, self._asked
        lines = [f"You may read: {listed((*scope.read, *scope.write))}. You may write: {listed(scope.write)}."]
        if self._assets:
            lines.append(f"You may also read your own assets, in {self._agent.bundle.tree.root / 'assets'}.")
        if asked.shell != "none":
            network = "" if self._grant.network else ", and no network"
            lines.append(f"Commands have the same limits{network}; for temporary files they have $TMPDIR.")
        if asked.shell == "allowlist":
            lines.append(
                f"They may be only {', '.join(asked.programs)}, on one line, without substitution or redirection."
            )
        return " ".join((*lines, "If you need more, say so rather than work around it."))

    async def _show(self, dialog: Dialog, words: str) -> None:
        if words:
            await self._refuse(dialog, words)
        terms = rows(granted(self._manifest, self._grant))
        await dialog.show("\n".join((f"{self._agent.name} may do this, and no more:", *terms)))

    async def _refuse(self, dialog: Dialog, words: str) -> None:
        raise Refused(
            "an agent's permissions hold for the whole run; to narrow them, start with --jail or --jail-network off"
        )


@asynccontextmanager
async def open_ceiling(site: Site) -> AsyncIterator[Part]:
    agent, models = site.options.zotfile, site.models
    assert isinstance(agent, PackagedAgent)
    if os.path.realpath(site.options.cwd) != str(agent.grant.workspace):
        raise Refused(
            f"{agent.name} was allowed to work in {agent.grant.workspace}; for another folder, start it there"
        )
    manifest, usual = agent.bundle.manifest, models.first
    if (model := fitting_model(manifest, models, usual, agent.model_is_named)) != usual:
        await models.start_with(model, site.dialog)
        lacks = shortfall(manifest.needs, usual)
        site.notify(f"using {model.key}, " + (f"as {usual.key} lacks {lacks}" if lacks else "which the agent prefers"))
    with closing(Cell(site, agent.bundle, agent.grant)) as cell:
        site.workspace.jail, entry = cell, Entry(site, manifest)
        async with open_nursery() as nursery:
            nursery.start_soon(entry.begin)
            yield Ceiling(site, agent, cell, entry)
            nursery.cancel_scope.cancel()
