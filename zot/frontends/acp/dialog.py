"""The editor as zot reaches it, and a dialog with the person there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import trio
from attrs import define

from actors.commands import Choice
from actors.events import ApprovalAsked
from actors.failures import Failure, Refused
from zot.dialog import Dialog, Dismissed, Item
from zot.fields import text_at
from zot.frontends.acp.calls import to_approve
from zot.frontends.acp.markup import fenced, plain
from zot.frontends.acp.prompts import ORIGIN
from zot.frontends.outlet import Outlet
from zot.jsonrpc import Frame, Peer, RpcError, frame
from zot.text import inert

AUTH_REQUIRED = -32000
BLANK = "-"  # stands for an empty answer, which editors do not send


@define
class Editor:
    outlet: Outlet
    peer: Peer
    abilities: object = None
    name: str = ""

    def can(self, *keys: str) -> bool:
        value = self.abilities
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None and value is not False

    def update(self, session_id: str, update: Frame) -> None:
        self.outlet.send(frame("session/update", {"sessionId": session_id, "update": update}))

    async def seek_approval(self, session_id: str, asked: ApprovalAsked, cwd: Path) -> Choice | None:
        """None if the editor has cancelled the turn. Anything else but a yes is a no."""
        options: dict[Choice, Frame] = {
            "once": {"name": "Allow", "kind": "allow_once"},
            "tool": {"name": f"Allow {inert(asked.call.name)} from now on", "kind": "allow_always"},
            "deny": {"name": "Deny", "kind": "reject_once"},
        }
        listed = [{"optionId": id, **option} for id, option in options.items()]
        params = {"sessionId": session_id, "toolCall": to_approve(asked, cwd), "options": listed}
        try:
            outcome = (await self.peer.request("session/request_permission", params)).get("outcome")
        except Failure:
            return "deny"
        if text_at(outcome, "outcome") != "selected":
            return None
        return next((id for id in options if id == text_at(outcome, "optionId")), "deny")


class Question:
    """One that stands in the thread, for the person's next message to answer."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self._labels, self.answer, self.answered = labels, "", trio.Event()

    def take(self, words: str) -> bool:
        """Whether `words` are an answer. A choice is named by its number or its label."""
        named = (number for number, label in self._labels.items() if label.casefold() == words.casefold())
        self.answer = words if not self._labels or words in self._labels else next(named, "")
        if self.answer:
            self.answered.set()
        return bool(self.answer)


class EditorDialog(Dialog):
    """Questions are forms where the editor has those, and else are asked in the thread.

    A permission request would not do: editors put their own words on its options, and some answer it unasked.
    """

    origin = ORIGIN

    def __init__(self, editor: Editor) -> None:
        self._editor, self._session_id = editor, ""
        self._write: Callable[[str], None] = lambda _: None  # while the session opens, there is nowhere to write
        self._one_at_a_time = trio.StrictFIFOLock()
        self.question: Question | None = None
        self.hand_over: Callable[[], None] | None = None  # ends the editor's prompt, while one runs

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
        numbered = {str(number): item for number, item in enumerate(items, 1)}
        titles = {n: inert(" · ".join(filter(None, (item.label, item.detail)))) for n, item in numbered.items()}
        if self._editor.can("elicitation", "form"):
            chosen = next(({"default": n} for n, item in numbered.items() if item.value == current), {})
            answer = await self._form(title, {"oneOf": [{"const": n, "title": titles[n]} for n in titles], **chosen})
        else:
            listed = "\n".join(f"{n}. {plain(titles[n])}" for n in titles)
            question = Question({n: item.label for n, item in numbered.items()})
            answer = await self._in_thread(f"{plain(title)}\n\n{listed}\n\nReply with a number.", question)
        if answer not in numbered:
            raise Dismissed
        return numbered[answer].value

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        self._require_session(question)
        if secret:  # the protocol forbids that. A login goes on in the browser, and withdraws the question.
            await self.say("Nothing secret can be typed here. Go on in the browser, or cancel and use a terminal.")
            await trio.sleep_forever()
        if self._editor.can("elicitation", "form"):
            return await self._form(question, {"default": default}) or default
        text = f"{question}\n\nReply with the answer, or with {BLANK} for {repr(default) if default else 'none'}."
        return default if (answer := await self._in_thread(plain(text), Question({}))) == BLANK else answer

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

    async def _in_thread(self, markdown: str, question: Question) -> str:
        async with self._one_at_a_time:
            if not self.hand_over:
                raise Dismissed
            self._write(markdown)
            self.question = question
            self.hand_over()
            try:
                await question.answered.wait()
            finally:
                self.question = None
        return question.answer
