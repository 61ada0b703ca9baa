"""The MCP client's part in a session. Until a server is named somewhere, nothing else of it is loaded."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import trio

from actors.events import Touched
from actors.mailbox import open_nursery
from zot.dialog import Dialog, Slash
from zot.parts import Part, Site

if TYPE_CHECKING:
    from zot.mcp.hub import Hub

TABLE, FILE = "mcp_servers", "mcp.json"
_TAGS = {"starting": "starting", "failed": "down"}


class McpPart(Part):
    def __init__(self, site: Site, nursery: trio.Nursery) -> None:
        self._site, self._nursery = site, nursery
        self._hub: Hub | None = None
        actions = ("tools", "restart", "stop", "login", "logout")
        usage = f"[{'|'.join(actions)}] [server]"
        self.commands = [Slash("mcp", "show the MCP servers and their token cost", self._command, usage, actions)]

    async def ready(self) -> None:
        if self._hub:
            await self._hub.ready()
            layout = self._hub.layout()
            self.tools, self.instructions = self._hub.tools(layout), layout.instructions

    async def reload(self) -> None:
        site, layers = self._site, self._site.settings.layers
        named = site.options.mcp_servers or any(
            TABLE in one.values or one.path.with_name(FILE).exists() for one in layers
        )
        if (named or self._hub) and self._wanted:
            from zot.mcp.config import read_listings

            self._open_hub().configure(read_listings(site.options, site.settings, site.notify), site.settings)
            self._changed()

    @property
    def _wanted(self) -> bool:
        return self._site.options.mcp and self._site.options.tools != ()

    def _open_hub(self) -> Hub:
        from zot.mcp.hub import Hub
        from zot.mcp.server import Host

        if not self._hub:
            site, options = self._site, self._site.options
            host = Host(options.home, options.cwd, site.jobs, site.dialog, site.notify, self._changed, options.starts)
            self._hub = Hub(host, site.workspace, site.offers, self._nursery)
        return self._hub

    def _changed(self) -> None:
        from zot.mcp.prompts import commands_of

        servers = [server for server in self._open_hub().servers.values() if server.state != "off"]
        self.commands = [self.commands[0], *(c for server in servers for c in commands_of(server, self._site))]
        self.servers = [server.name for server in servers]
        states: list[str] = [server.state for server in servers]
        tags = [f"{states.count(state)} mcp {word}" for state, word in _TAGS.items() if state in states]
        if tags != list(self.tags):
            self.tags = tags
            if self._site.begun.is_set():
                self._site.agent.announce(Touched())

    async def _command(self, dialog: Dialog, words: str) -> None:
        from zot.mcp.commands import perform

        await (perform(self._open_hub(), dialog, words) if self._wanted else dialog.say("MCP is off in this run."))


@asynccontextmanager
async def open_mcp(site: Site) -> AsyncIterator[Part]:
    async with open_nursery() as nursery:
        part = McpPart(site, nursery)
        await part.reload()
        yield part
        nursery.cancel_scope.cancel()
