"""The editor as zot reaches it, and a dialog with the person there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import trio
from attrs import define, field

from actors.commands import new_id
from actors.failures import Refused
from zot.dialog import Dialog, Dismissed, Item
from zot.fields import text_at
from zot.frontends.acp.markup import fenced, plain
from zot.frontends.acp.prompts import ORIGIN
from zot.frontends.outlet import Outlet
from zot.jsonrpc import Frame, Peer, RpcError, frame
from zot.text import inert

AUTH_REQUIRED = -32000
MAX_BUTTONS = 12


@define
class Editor:
    outlet: Outlet
    peer: Peer
    abilities: Frame = field(factory=dict)

    def can(self, *keys: str) -> bool:
        value: object = self.abilities
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None and value is not False

    def update(self, session_id: str, update: Frame) -> None:
        self.outlet.send(frame("session/update", {"sessionId": session_id, "update": update}))

    async def choose(self, session_id: str, call: Frame, options: Sequence[tuple[str, str, str]]) -> str | None:
        """The id of the option, from each one's id, name and kind. None if the editor has cancelled the turn."""
        listed = [{"optionId": id, "name": name, "kind": kind} for id, name, kind in options]
        params = {"sessionId": session_id, "toolCall": call, "options": listed}
        answer = await self.peer.request("session/request_permission", params)
        return text_at(answer, "outcome", "optionId") if text_at(answer, "outcome", "outcome") == "selected" else None


class EditorDialog(Dialog):
    """Questions are forms where the editor has those. Elsewhere a short list of choices is a permission request."""

    origin = ORIGIN

    def __init__(self, editor: Editor) -> None:
        self._editor, self._session_id = editor, ""
        self._write: Callable[[str], None] = lambda _: None  # while the session opens, there is nowhere to write

    def attach(self, session_id: str, write: Callable[[str], None]) -> None:
        self._session_id, self._write = session_id, write

    async def say(self, text: str) -> None:
        self._write(plain(text))

    async def show(self, text: str, syntax: str = "") -> None:
        self._write(text if syntax == "markdown" else fenced(text, syntax))

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        self._write(plain(label))
        yield lambda done, total: None

    async def pick(self, title: str, items: Sequence[Item], current: str = "") -> str:
        self._require_session(title)
        if not items:
            raise Refused(f"{title}: there are none")
        labels = {str(n): inert(" · ".join(filter(None, (i.label, i.detail)))) for n, i in enumerate(items)}
        if self._editor.can("elicitation", "form"):
            chosen = next(({"default": str(n)} for n, item in enumerate(items) if item.value == current), {})
            choices = [{"const": id, "title": label} for id, label in labels.items()]
            answer = await self._form(title, {"oneOf": choices, **chosen})
        elif len(items) <= MAX_BUTTONS:
            answer = await self._buttons(title, labels)
        else:
            await self.table([(item.label, item.detail) for item in items])
            raise Refused(f"{title}: this editor cannot offer so many choices; give yours after the command")
        if answer not in labels:
            raise Dismissed
        return items[int(answer)].value

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        self._require_session(question)
        if secret:  # the protocol forbids that. A login goes on in the browser, and withdraws the question.
            await self.say("Nothing secret can be typed here. Go on in the browser, or cancel and use a terminal.")
            await trio.sleep_forever()
        if not self._editor.can("elicitation", "form"):
            raise Refused(f"this editor cannot ask for text ({question}); give it after the command")
        return await self._form(question, {"default": default}) or default

    def _require_session(self, question: str) -> None:
        if not self._session_id:
            advice = "zot is not set up yet: run `zot auth login`, or `zot` itself, in a terminal"
            raise RpcError(AUTH_REQUIRED, f"{advice}. It will ask: {question}")

    async def _form(self, question: str, field: Frame) -> str:
        schema = {"type": "object", "properties": {"answer": {"type": "string", "title": "Answer", **field}}}
        params = {"sessionId": self._session_id, "mode": "form", "message": inert(question), "requestedSchema": schema}
        answer = await self._editor.peer.request("elicitation/create", params)
        if answer.get("action") != "accept":
            raise Dismissed
        return text_at(answer, "content", "answer")

    async def _buttons(self, title: str, labels: dict[str, str]) -> str:
        call, answer = {"toolCallId": f"question-{new_id()}", "title": inert(title), "kind": "other"}, None
        options = [*((id, label, "allow_once") for id, label in labels.items()), ("cancel", "Cancel", "reject_once")]
        self._editor.update(self._session_id, {"sessionUpdate": "tool_call", **call})
        try:
            answer = await self._editor.choose(self._session_id, call, options)
        finally:
            status = "completed" if answer in labels else "failed"
            self._editor.update(self._session_id, {"sessionUpdate": "tool_call_update", **call, "status": status})
        return answer or ""
