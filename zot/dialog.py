"""How zot talks with a person outside the conversation. A flow that is written on this serves every front end."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import frozen

from actors.commands import Prompt
from actors.failures import Failure, Refused
from actors.messages import Image
from actors.side_chat import SideChat


class Dismissed(Failure):
    """The person closed a question without answering. Front ends end the command quietly."""

    def __init__(self) -> None:
        super().__init__("cancelled")


@frozen
class Item:
    value: str
    label: str
    detail: str = ""


class Dialog(Protocol):
    """All text may come from anywhere: the front end keeps it text. Each question may raise `Dismissed`."""

    origin: str  # for the prompts that this person's commands send
    has_panels: bool = False  # it draws an extension's panel, and sends it keys

    async def say(self, text: str) -> None:
        """Plain text, which may be wrapped."""

    async def show(self, text: str, syntax: str = "") -> None:
        """Text whose layout matters. `syntax` is `markdown`, `diff`, or a language to highlight."""

    async def table(self, rows: Sequence[Sequence[str]]) -> None:
        """Rows in aligned columns."""
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        await self.show("\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows))

    async def pick(self, title: str, items: Sequence[Item], current: str = "") -> str:
        """The value of the item that the person chooses."""

    async def browse(
        self, title: str, items: Sequence[Item], actions: Sequence[str], current: str = ""
    ) -> tuple[str, str]:
        """Like `pick`, but the person may choose one of `actions` with the item. Return that, or "", and the value."""
        if not items:
            raise Refused(f"{title}: there are none")
        return "", await self.pick(title, items, current)

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        """One line. A `secret` is neither shown nor remembered. Cancelling the caller withdraws the question."""

    async def confirm(self, question: str) -> bool:
        return await self.pick(question, [Item("yes", "Yes"), Item("no", "No")], current="no") == "yes"

    async def draft(self, text: str) -> None:
        """Offer `text` as the start of the person's next prompt."""
        await self.show(text)

    async def prompt(self, text: str, label: str = "", images: tuple[Image, ...] = ()) -> Prompt:
        """A command's prompt, with what this person gave along with the command."""
        return Prompt(text, images, origin=self.origin, label=label)

    async def aside(self, chat: SideChat, question: str) -> None:
        """Hold a side chat, which starts with `question` if there is one."""
        await self.show(await chat.ask(question or await self.ask("What is your question?")), "markdown")

    def progress(self, label: str) -> AbstractContextManager[Callable[[int, int], None]]:
        """Show that something takes time. If it can be measured, report the bytes done and their total."""


@frozen
class Slash:
    """A slash command. `run` gets the words after its name, and raises a `Failure` to complain."""

    name: str
    summary: str
    run: Callable[[Dialog, str], Awaitable[None]]
    usage: str = ""  # such as `[focus]`
    choices: Sequence[str] = ()  # first words to complete
    aliases: Sequence[str] = ()
    local: bool = False  # only for a person at this machine: it takes secrets, or uses the clipboard
    interrupts: bool = False  # the running turn is aborted first
    takes_words: bool = True  # if not, a line that has some was likely meant as a prompt, and is refused


def expect(word: str, *known: str) -> str:
    """A command's first word, which must be one of those `known`."""
    if word.lower() not in known:
        raise Refused(f"expected one of: {', '.join(filter(None, known))}")
    return word.lower()
