"""The commands for one who has the run of this machine. A guest's client is never given them."""

from collections.abc import Callable

from actors.agent import BUSY
from actors.events import Touched
from actors.failures import Refused
from zot.fields import get
from zot.frontends.web.bridge import Telegram
from zot.frontends.web.client import Client, Handler
from zot.frontends.web.dialog import Questions, SocketDialog
from zot.frontends.web.habits import set_tools
from zot.frontends.wire import Frame
from zot.slash import registry


class Owner:
    def __init__(self, client: Client, telegram: Telegram, send: Callable[[Frame], None]) -> None:
        self._client, self._desk, self._send = client, client.desk, send
        self._own = [telegram.command(self._desk)]
        self._questions: Questions = {}

    def handlers(self) -> dict[str, Handler]:
        return {
            "command": self._client.aside(self._command),
            "reply": self._reply,
            "get_commands": self._client.aside(self._get_commands),
            "get_agents": self._get_agents,
            "set_tools": self._set_tools,
            "press": self._press,
        }

    async def _command(self, request: Frame) -> None:
        dialog = SocketDialog(self._send, get(request, "id", ""), self._questions, self._client.catch_up)
        dialog.has_panels = get(request, "panels", False)
        line = get(request, "line", "")
        await registry.carry_out(self._desk, dialog, line, lambda event: self._client.forward([event]), self._own)

    async def _reply(self, request: Frame) -> None:
        if not (question := self._questions.pop(get(request, "question_id", ""), None)):
            raise Refused("that question is no longer open")
        question.send_nowait(request)

    async def _get_commands(self, _: Frame) -> Frame:
        await self._desk.session.ready()
        named = registry.commands(self._desk, self._own, local=True)
        keys = ("name", "summary", "usage", "choices", "aliases", "takes_words")
        listed = (command for name, command in named.items() if name == command.name.lower())
        return {"commands": [{key: getattr(command, key) for key in keys} for command in listed]}

    async def _get_agents(self, _: Frame) -> Frame:
        tables = self._desk.session.site.settings.each("agents", dict)
        return {"agents": sorted({name for table in tables for name in table})}

    async def _set_tools(self, request: Frame) -> None:
        session = self._desk.session
        if session.agent.snapshot().running:
            raise Refused(BUSY)
        set_tools(session, get(request, "enabled", False))
        session.agent.announce(Touched())

    async def _press(self, request: Frame) -> None:
        await self._desk.session.press(*(get(request, key, "") for key in ("panel_id", "key", "text")))
