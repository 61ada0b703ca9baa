"""Acts out, in the terminal's dialog, what a command on the server says and asks."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress

import trio

from actors.mailbox import open_nursery
from zot.dialog import Dialog, Dismissed, Item
from zot.frontends.attach.frames import to_value
from zot.frontends.wire import Frame

Put = Callable[[Frame], Awaitable[None]]


async def relay(frames: trio.MemoryReceiveChannel[Frame], dialog: Dialog | None, put: Put) -> Frame:
    """Return the command's response."""
    questions: dict[str, trio.CancelScope] = {}
    chores: dict[str, tuple[ExitStack, Callable[[int, int], None]]] = {}
    with ExitStack() as all_chores:
        async with open_nursery() as nursery:
            while (frame := await frames.receive())["type"] != "response":
                assert dialog
                match frame:
                    case {"type": "say", "text": text}:
                        await dialog.say(text)
                    case {"type": "show", "text": text, "syntax": syntax}:
                        await dialog.show(text, syntax)
                    case {"type": "table", "rows": rows}:
                        await dialog.table(rows)
                    case {"type": "draft", "text": text}:
                        await dialog.draft(text)
                    case {"type": "question", "question_id": id}:
                        nursery.start_soon(_answer, frame, dialog, put, questions.setdefault(id, trio.CancelScope()))
                    case {"type": "question_end", "question_id": id}:
                        questions.pop(id).cancel()
                    case {"type": "progress", "progress_id": id}:
                        if id not in chores:
                            chore = all_chores.enter_context(ExitStack())
                            chores[id] = chore, chore.enter_context(dialog.progress(frame["label"]))
                        chores[id][1](frame["done"], frame["total"])
                    case {"type": "progress_end", "progress_id": id}:
                        chores.pop(id)[0].close()
            nursery.cancel_scope.cancel()
    return frame


async def _answer(question: Frame, dialog: Dialog, put: Put, scope: trio.CancelScope) -> None:
    title, usual, action, value = question["title"], question["value"], "", None
    with scope:
        with suppress(Dismissed):
            items = [to_value(Item, item) for item in question.get("items", ())]
            if "items" not in question:
                value = await dialog.ask(title, default=usual, secret=question["secret"])
            elif question["actions"]:
                action, value = await dialog.browse(title, items, question["actions"], usual)
            else:
                value = await dialog.pick(title, items, usual)
        await put({"type": "reply", "question_id": question["question_id"], "action": action, "value": value})
