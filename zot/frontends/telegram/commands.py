"""The slash commands that only the chat has, and the menu of all that it may use."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from trio.to_thread import run_sync

from actors.failures import Refused
from zot.desk import Desk
from zot.dialog import Dialog, Dismissed, Item, Slash
from zot.display import count, dollars, one_line, plural, tilde
from zot.frontends.telegram.cap import check_cap
from zot.frontends.telegram.line import Line
from zot.sessions.listing import list_sessions
from zot.slash import registry

WELCOME = "Write to the agent, or send it photos and files. Messages run in order."
MAX_MENU = 100
SPENDERS = ("btw", "compact")  # they ask the model outside a turn, where no guard is heard


class Commands:
    def __init__(self, line: Line, desk: Desk, waiting: Callable[[], int]) -> None:
        self._line, self._desk, self._waiting = line, desk, waiting
        self._own = [
            Slash("stop", "stop the work at once, and drop the messages that wait", self._stop),
            Slash("status", "show the project, model and spend", self._status),
            Slash("cwd", "change project", self._cwd, "[folder]"),
            Slash("help", "list the commands", self._help, aliases=("start",)),
        ]

    async def perform(self, text: str) -> None:
        name, _, words = text[1:].partition(" ")
        named = self._named()
        name = name if name in named else next((known for known in named if _tappable(known) == name), name)
        if name not in named and name in registry.commands(self._desk, local=True):
            raise Refused(f"/{name} works only at the terminal")
        if name in named and named[name].name in SPENDERS:
            check_cap(self._line, self._desk)
        with suppress(Dismissed):
            await registry.perform(self._desk, self._line.dialog, named, name, words)

    def offer_menu(self) -> None:
        """Only the owner's chat gets it."""
        menu = {
            _tappable(name): one_line(command.summary, 256) or name
            for name, command in self._named().items()
            if name == command.name.lower() and re.fullmatch("[a-z0-9_]{1,32}", _tappable(name))
        }
        rows = [{"command": name, "description": summary} for name, summary in menu.items()][:MAX_MENU]
        if owner := self._line.account.owner:
            self._line.courier.courtesy("setMyCommands", commands=rows, scope={"type": "chat", "chat_id": owner})

    def _named(self) -> dict[str, Slash]:
        return registry.commands(self._desk, self._own, local=False)

    async def _help(self, dialog: Dialog, words: str) -> None:
        rows: list[tuple[str, ...]] = [(WELCOME,), ()]
        for usage, about in registry.help_rows(self._named()):
            name, _, words = usage[1:].partition(" ")
            rows.append((f"/{_tappable(name)} {words}", about))
        await dialog.table(rows)

    async def _stop(self, dialog: Dialog, words: str) -> None:
        if not self._desk.session.agent.snapshot().running:
            await dialog.say("Nothing is running.")
        await self._desk.interrupt()

    async def _status(self, dialog: Dialog, words: str) -> None:
        session, now = self._desk.session, self._desk.session.agent.snapshot()
        state = "waiting for your answer" if now.approvals else "working" if now.running else "idle"
        cap, today = self._line.settings.daily_cost, dollars(self._line.ledger.spent_today)
        tags = [tag for part in session.site.parts for tag in part.tags if tag != "tg"]
        facts = {
            "State": state + (f"; {plural(waiting, 'message')} waiting" if (waiting := self._waiting()) else ""),
            "Project": tilde(session.cwd),
            "Session": f"{session.id[:8]} {now.title}".strip(),
            "Model": now.model.key + (f", reasoning {now.reasoning}" if now.reasoning else ""),
            "Context": f"{count(now.context)} of {count(now.model.window)} tokens",
            "Cost": dollars(now.total.cost) if now.model.priced or now.total.cost else "unknown",
            "Today": (f"{today} of {dollars(cap)}" if cap else today) * self._line.daemon,
            "Tools": ", ".join(("wait for your yes" if now.confirm else "run without asking", *tags)),
            "Jobs": str(len(session.site.jobs.running) or ""),
        }
        await dialog.say("\n".join(f"{name}: {value}" for name, value in facts.items() if value))

    async def _cwd(self, dialog: Dialog, words: str) -> None:
        """Start a session there. With no words, offer the projects that have one."""
        desk, here = self._desk, self._desk.session.cwd
        if not words:
            sessions = await run_sync(list_sessions, desk.options.store, None, abandon_on_cancel=True)
            known = dict.fromkeys((str(here), *(str(session.cwd) for session in sessions)))
            items = [Item(path, tilde(path)) for path in known if Path(path).is_absolute() and Path(path).is_dir()]
            words = await dialog.pick("Which project? For another, send /cwd and its folder.", items, str(here))
        name = words.strip("'\"“”‘’")  # noqa: RUF001 (phones make quotes curly)
        folder = Path(name).expanduser() if name == "~" or name.startswith("~/") else here / name
        if folder.is_dir() and here.is_dir() and folder.samefile(here):
            await dialog.say(f"zot is working in {tilde(here)} already.")
        else:
            await desk.switch(cwd=folder)


def _tappable(name: str) -> str:
    """Telegram ends a command at any character but these."""
    return re.sub("[^a-z0-9_]", "_", name)
