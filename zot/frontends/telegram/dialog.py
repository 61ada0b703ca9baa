"""The chat as a `Dialog`: a picker is a message with buttons, and the next message answers a question."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import trio

from actors.failures import Refused
from actors.telegram_bridge import ORIGIN
from zot.dialog import Dialog, Dismissed, Item
from zot.frontends.console import progress_bar
from zot.frontends.telegram.courier import Buttons, Courier

PAGE = 8  # buttons
CANCEL, SEARCH = ("Cancel", "cancel"), ("Search", "search")


class _Question:
    def __init__(self, takes_text: bool) -> None:
        self.takes_text = takes_text
        self.answer: str | None = None
        self.settled = trio.Event()

    def settle(self, answer: str | None) -> None:
        if not self.settled.is_set():
            self.answer = answer
            self.settled.set()


class ChatDialog(Dialog):
    origin = ORIGIN

    def __init__(self, courier: Courier) -> None:
        self._courier = courier
        self._questions: list[_Question] = []
        self.attended = False  # whether an answer could arrive

    def hear(self, text: str | None) -> bool:
        """Whether a new message is the answer to a question. If not, the person has moved on from those that wait."""
        asking = [question for question in self._questions if question.takes_text and not question.settled.is_set()]
        if text and asking:
            asking[-1].settle(text)
            return True
        for question in self._questions:
            question.settle(None)
        return False

    async def say(self, text: str) -> None:
        self._courier.post(text)

    async def show(self, text: str, syntax: str = "") -> None:
        self._courier.post(text, syntax or "text")

    async def table(self, rows: Sequence[Sequence[str]]) -> None:
        """A phone is too narrow for columns, and a command can be tapped only in plain text."""
        await self.say("\n".join(" · ".join(filter(None, map(str.strip, row))) for row in rows))

    async def draft(self, text: str) -> None:
        """A bot cannot fill the editor, but a tap on code copies it."""
        self._courier.post(text, "text", lead="To copy and change for your next message:")

    async def pick(self, title: str, items: Sequence[Item], current: str = "") -> str:
        found, heading = items, title
        while (pressed := await self._offer(heading, found, current, searchable=len(items) > PAGE)) == SEARCH[1]:
            words = (await self.ask("Which words should it have?")).lower().split()
            found = [item for item in items if all(word in f"{item.label} {item.detail}".lower() for word in words)]
            heading = f"{title}: {len(found):,} of {len(items):,}"
        return found[int(pressed)].value

    async def _offer(self, title: str, items: Sequence[Item], current: str, *, searchable: bool) -> str:
        """The number of the item that is pressed, unless that is the search."""

        def buttons(page: int) -> Buttons:
            numbers = range(len(items))[page * PAGE : (page + 1) * PAGE]
            rows = [[(_label(items[number], current), str(number))] for number in numbers]
            back = [("Back", f"page{page - 1}")] * (page > 0)
            more = [("More", f"page{page + 1}")] * ((page + 1) * PAGE < len(items))
            return [*rows, [*back, *[SEARCH] * searchable, CANCEL, *more]]

        labels = {str(number): item.label for number, item in enumerate(items)} | {SEARCH[1]: SEARCH[0]}
        return await self._put(_Question(False), title, buttons, labels)

    async def confirm(self, question: str) -> bool:
        labels = {"yes": "Yes", "no": "No"}
        return await self._put(_Question(False), question, lambda _: [[("Yes", "yes"), ("No", "no")]], labels) == "yes"

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        if secret:
            raise Refused("that takes a secret, which does not belong in a chat; do it at the terminal")
        buttons = [[(default, "")] * bool(default), [CANCEL]]
        labels = {"": default} if default else {}
        return await self._put(_Question(True), question, lambda _: buttons, labels) or default

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        def report(done: int, total: int) -> None:
            self._courier.draw(card, f"{label}\n{progress_bar(done, total, 12)}" if total else label)

        card = self._courier.card(routine=True)
        report(0, 0)
        try:
            yield report
        finally:
            self._courier.close(card, keep=False)

    async def _put(
        self, question: _Question, title: str, buttons: Callable[[int], Buttons], labels: dict[str, str]
    ) -> str:
        """The value of the button that is pressed, which `labels` must know, or the text of the answer."""

        def press(value: str) -> None:
            if value.startswith("page") and value[4:].isdecimal():
                self._courier.draw(card, title, buttons=buttons(int(value[4:])))
            else:
                question.settle(value if value in labels else None)

        if not self.attended:
            raise Dismissed
        if not self._courier.fits(title):  # nobody should answer a question that was cut short
            self._courier.post(title)
            title = "Your answer?"
        card = self._courier.card(press)
        self._courier.draw(card, title, buttons=buttons(0))
        self._questions.append(question)
        try:
            await question.settled.wait()
        finally:
            self._questions.remove(question)
            answer = question.answer
            self._courier.draw(card, f"{title}\n→ {'cancelled' if answer is None else labels.get(answer, answer)}")
            self._courier.close(card, keep=True)
        if answer is None:
            raise Dismissed
        return answer


def _label(item: Item, current: str) -> str:
    return "✓ " * (item.value == current) + " · ".join(filter(None, (item.label, item.detail)))
