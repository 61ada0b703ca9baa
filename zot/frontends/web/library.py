"""The commands that list, open and manage one person's sessions. They take ids and names, and never a path."""

from contextlib import AbstractAsyncContextManager, closing
from pathlib import Path
from typing import Any

from trio.to_thread import run_sync

from actors.commands import Rename
from actors.failures import Refused
from zot.config.options import Options
from zot.display import one_line, tilde
from zot.fields import get
from zot.frontends.web.habits import Habits
from zot.frontends.web.host import Host
from zot.frontends.wire import Frame
from zot.runtime import Session
from zot.sessions import export, store
from zot.sessions.chats import chat_path, chats
from zot.sessions.file import SessionFile
from zot.sessions.listing import list_sessions


class Library:
    def __init__(self, host: Host, options: Options) -> None:
        self._host, self._options, self._store = host, options, options.store
        self._inherited: Habits | None = None  # for the session that was last wanted

    def hold(self, options: Options) -> AbstractAsyncContextManager[Session]:
        """An `Opener`."""
        habits, self._inherited = self._inherited, None
        return self._host.hold(options, habits)

    def habits_of(self, session: Session) -> str:
        return "" if self._options.bare else self._host.habits.as_text(session)

    async def wanted(self, request: Frame) -> dict[str, Any]:
        """The options for the session that `request` names: by `session_id`, by `chat`, or a new one."""
        id, chat = get(request, "session_id", ""), get(request, "chat", "")
        chosen: dict[str, Any] = {name: get(request, name, "") for name in ("cwd", "agent") if name in request}
        habits = get(request, "habits", "")
        if (chosen or habits) and self._options.bare:
            raise Refused("this account can only chat")
        chosen["overrule"] = "agent" in chosen
        if id or chat:
            path = chat_path(self._store, chat) if chat else await self._find(id)
            place = {} if self._options.bare else {"cwd": store.folder_of(path, self._options.cwd)}
            chosen = {"session": path, **place, **chosen}
        self._inherited = self._host.habits.from_text(habits) if habits else None
        return chosen

    async def list(self, request: Frame) -> Frame:
        found = await run_sync(list_sessions, self._store, None, abandon_on_cancel=True)
        named = {path: name for name, path in chats(self._store).items()}
        busy = {live.session.path for live in self._host.of(self._store) if live.session.agent.snapshot().running}
        return {
            "sessions": [
                {
                    "session_id": session.id,
                    "name": session.title or named.get(session.path, "").rpartition("/")[2] or session.name,
                    "chat": named.get(session.path, ""),
                    **({} if self._options.bare else {"cwd": session.cwd, "place": tilde(session.cwd)}),
                    "modified": session.modified,
                    "busy": session.path in busy,
                }
                for session in found
            ]
        }

    async def rename(self, request: Frame) -> None:
        if not (title := one_line(get(request, "title", ""), 200)):
            raise Refused("title is missing")
        if live := self._host.find(path := await self._find(get(request, "session_id", ""))):
            await live.session.agent.send(Rename(title))
            await live.session.agent.flush()
        else:
            export.rename_session(path, title)

    async def move(self, request: Frame) -> None:
        """Make it the chat of that name, which may be in a folder."""
        target = chat_path(self._store, chat := get(request, "chat", ""))
        if (path := await self._find(get(request, "session_id", ""))) == target:
            return
        await self._host.release(path)
        if self._host.find(target) or (target.exists() and target.stat().st_size):
            raise Refused(f"there is a chat named {chat} already")
        with closing(SessionFile(path, {})) as source, closing(SessionFile(target, {})) as spot:
            for file in (source, spot):  # another process may have either open
                file.claim()
        self._host.habits.copy(path, target)
        path.replace(target)

    async def delete(self, request: Frame) -> None:
        await self._host.close(path := await self._find(get(request, "session_id", "")))
        export.delete_session(path)

    async def _find(self, id: str) -> Path:
        """A live session may have no file yet."""
        live = [live.session.path for live in self._host.of(self._store) if id and live.session.id.startswith(id)]
        only = live[0] if len(live) == 1 and len(id) >= 8 else None
        return only or await run_sync(store.find, self._store, self._options.cwd, id)
