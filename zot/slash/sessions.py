"""Commands that start, find, copy and move sessions."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from trio.to_thread import run_sync

from actors.commands import Rename
from actors.failures import Failure, Refused
from zot.desk import Desk
from zot.dialog import Dialog, Dismissed, Item, Slash, expect
from zot.display import ago, dollars, one_line, tilde, typed
from zot.sessions import export, store
from zot.sessions.listing import Listed, as_tree, list_sessions

ACTIONS = {
    "export": "write a file that another zot can import",
    "import": "open an exported session",
    "fork": "branch off at an earlier prompt",
    "tree": "switch among this folder's branches",
}


def commands(desk: Desk) -> list[Slash]:
    return [
        Slash("new", "start a new session", partial(_new, desk), takes_words=False),
        Slash(
            "sessions", "find and resume a session", partial(browse, desk), "[all, id or words]", ("all",), ("resume",)
        ),
        Slash("session", "show its figures", partial(_session, desk), f"[{'|'.join(ACTIONS)}]", (*ACTIONS,)),
        Slash("export", "write this session as an HTML page", partial(_export_page, desk), "[path]"),
    ]


async def browse(desk: Desk, dialog: Dialog, words: str) -> None:
    """Words that start no id narrow the list, to the sessions whose names hold them."""
    home, cwd, words = desk.options.store, desk.session.cwd, words.lower()
    everywhere, words = (True, "") if words == "all" else (False, words)
    if words and (path := await run_sync(_with_id, home, cwd, words, abandon_on_cancel=True)):
        return await _resume(desk, path)
    current = str(desk.session.path)
    while True:
        found = await run_sync(list_sessions, home, None if everywhere else cwd, abandon_on_cancel=True)
        found = [session for session in found if all(word in session.name.lower() for word in words.split())]
        title = ("All sessions" if everywhere else f"Sessions in {tilde(cwd)}") + f" with “{words}”" * bool(words)
        items = [_item(desk, session, everywhere=everywhere) for session in found]
        action, current = await dialog.browse(title, items, ("rename", "delete", "scope"), current)
        chosen = next((session for session in found if str(session.path) == current), None)
        if action == "scope":
            everywhere = not everywhere
        elif chosen and not action:
            return await _resume(desk, chosen.path)
        elif chosen:
            try:
                await (_rename if action == "rename" else _delete)(desk, dialog, chosen)
            except Failure as error:
                if not isinstance(error, Dismissed):
                    await dialog.say(str(error))


def _with_id(home: Path, cwd: Path, start: str) -> Path | None:
    try:
        return store.find(home, cwd, start)
    except Failure:
        if re.fullmatch("[0-9a-f-]+", start) and re.search("[0-9]", start):  # it was surely meant as one
            raise
        return None


def _item(desk: Desk, session: Listed, depth: int = 0, everywhere: bool = False) -> Item:
    when = "open now" if session.path == desk.session.path else ago(session.modified)
    facts = (when, session.id[:8], *([tilde(session.cwd)] if everywhere else []))
    return Item(str(session.path), ("  " * (depth - 1) + "└ ") * bool(depth) + session.name, " · ".join(facts))


async def _resume(desk: Desk, path: Path) -> None:
    """A session of another folder is resumed there, where its files are."""
    if path != desk.session.path:
        await desk.switch(session=path, cwd=store.folder_of(path, desk.session.cwd))


async def _rename(desk: Desk, dialog: Dialog, session: Listed) -> None:
    if title := one_line(await dialog.ask("Title:", default=session.title), 200):
        if session.path == desk.session.path:
            await desk.session.agent.send(Rename(title))
            await desk.session.agent.flush()
        else:
            await desk.release(session.path)
            export.rename_session(session.path, title)


async def _delete(desk: Desk, dialog: Dialog, session: Listed) -> None:
    if session.path == desk.session.path:
        raise Refused("That session is open; switch to another first.")
    if await dialog.confirm(f"Delete “{one_line(session.name, 60)}” for good?"):
        await desk.release(session.path)
        export.delete_session(session.path)


async def _new(desk: Desk, dialog: Dialog, words: str) -> None:
    await desk.switch()


async def _session(desk: Desk, dialog: Dialog, words: str) -> None:
    action, _, rest = words.partition(" ")
    if not action:
        await dialog.table(_figures(desk))
        action = await dialog.pick("Session", [Item(name, name, about) for name, about in ACTIONS.items()])
    home, cwd = desk.options.store, desk.session.cwd
    match expect(action, *ACTIONS):
        case "export":
            written = await run_sync(export.export_session, await _stored(desk), _path(desk, rest))
            await dialog.say(f"Exported to {tilde(written)}")
        case "import":
            if source := _path(desk, rest or await dialog.ask("Which file?")):
                await desk.switch(session=await run_sync(export.import_session, source, home, cwd))
        case "fork":
            await _fork(desk, dialog)
        case "tree":
            tree = as_tree(await run_sync(list_sessions, home, cwd, abandon_on_cancel=True))
            if not (items := [_item(desk, session, depth) for depth, session in tree]):
                raise Refused("this folder has no stored session")
            await _resume(desk, Path(await dialog.pick("Branches", items, str(desk.session.path))))


async def _fork(desk: Desk, dialog: Dialog) -> None:
    """The branch ends just before the chosen prompt, which is offered again for the user to change."""
    source, messages = await _stored(desk), desk.session.agent.snapshot().messages
    items = [Item(str(n), one_line(typed(message))) for n, message in enumerate(messages) if message.is_prompt]
    keep = int(await dialog.pick("Branch off before", [Item(str(len(messages)), "(the next prompt)"), *items[::-1]]))
    if desk.session.agent.snapshot().messages[:keep] != messages[:keep]:
        raise Refused("the conversation was compacted meanwhile; choose again")
    branch = await run_sync(export.fork_session, source, keep, desk.options.store, desk.session.cwd)
    await desk.switch(session=branch, same_model=True)
    await dialog.say("This is a new branch; /session tree leads back.")
    if keep < len(messages):
        await dialog.draft(typed(messages[keep]))


async def _export_page(desk: Desk, dialog: Dialog, words: str) -> None:
    from zot.sessions.page import export_page

    await dialog.say(f"Exported to {tilde(await run_sync(export_page, await _stored(desk), _path(desk, words)))}")


def _figures(desk: Desk) -> Sequence[tuple[str, str]]:
    session, now = desk.session, desk.session.agent.snapshot()
    total, prompts = now.total, sum(message.is_prompt for message in now.messages)
    calls = sum(len(message.calls) for message in now.messages)
    figures = {
        "title": now.title,
        "id": session.id,
        "file": tilde(session.path) if session.path else "not saved",
        "model": now.model.key,
        "messages": f"{len(now.messages):,}; prompts {prompts:,}, tool calls {calls:,}",
        "context": f"{now.context:,} of {now.model.window:,} tokens",
        "tokens": f"{total.input:,} in, {total.output:,} out",
        "cache": f"{total.cache_read:,} read, {total.cache_write:,} written",
        "cost": dollars(total.cost) if now.model.priced or total.cost else "unknown",
    }
    return [(name, value) for name, value in figures.items() if value]


async def _stored(desk: Desk) -> Path:
    await desk.session.agent.flush()
    if not (path := desk.session.path):
        raise Refused("this session is not saved, as zot was started with --no-session")
    if not path.exists():
        raise Refused("this session has no messages yet")
    return path


def _path(desk: Desk, words: str) -> Path | None:
    name = words.strip().removeprefix("@").strip("'\"")
    if os.sep == "/":  # a terminal escapes the name of a file that is dropped on it
        name = re.sub(r"\\(\W)", r"\1", name)
    if name.endswith("/"):
        os.makedirs(desk.session.cwd / os.path.expanduser(name), exist_ok=True)
    return desk.session.cwd / os.path.expanduser(name) if name else None
