"""Commands about the conversation that is open."""

from collections import Counter
from functools import partial

from actors import tokens
from actors.commands import Clear, Compact, Prompt, Rename, SetConfirm
from actors.events import Snapshot
from actors.failures import Refused
from actors.messages import Image, Message, Preamble, Reasoning, ToolCall, ToolResult
from zot.desk import Desk
from zot.dialog import Dialog, Slash, expect
from zot.display import count, one_line

STUDY = (
    "Get to know {}. Read the docs, the build files and the main source, and change nothing. Then say briefly what "
    "it is for, how it is laid out, and how to build and test it."
)
BAR = 24  # cells
MAX_TOOL_ROWS = 6


def commands(desk: Desk) -> list[Slash]:
    return [
        Slash("clear", "empty the conversation", partial(_clear, desk), interrupts=True, takes_words=False),
        Slash("compact", "replace older messages with a summary", partial(_compact, desk), "[focus]", interrupts=True),
        Slash("context", "show what fills the context window", partial(_context, desk)),
        Slash("btw", "ask on the side, leaving no trace", partial(_btw, desk), "[question]"),
        Slash("retry", "take up a turn that failed or was stopped", partial(_retry, desk), takes_words=False),
        Slash("study", "have the agent read the project", partial(_study, desk), "[path]"),
        Slash("name", "give this session a title", partial(_name, desk), "[title]"),
        Slash("yolo", "stop asking before tool calls", partial(_yolo, desk), "[off]", ("off",)),
        Slash(
            "reload",
            "read settings, AGENTS.md, skills and extensions again",
            partial(_reload, desk),
            aliases=("reload-ext",),
            interrupts=True,
            takes_words=False,
        ),
    ]


async def _clear(desk: Desk, dialog: Dialog, words: str) -> None:
    await desk.session.agent.send(Clear())


async def _compact(desk: Desk, dialog: Dialog, words: str) -> None:
    await desk.session.agent.send(Compact(words))


async def _btw(desk: Desk, dialog: Dialog, words: str) -> None:
    await dialog.aside(desk.session.agent.side_chat(), words)


async def _retry(desk: Desk, dialog: Dialog, words: str) -> None:
    if not desk.session.agent.snapshot().messages:
        raise Refused("there is nothing to try again")
    await desk.session.agent.send(Prompt("", origin=dialog.origin, again=True))


async def _study(desk: Desk, dialog: Dialog, words: str) -> None:
    text = STUDY.format(words or "this project")
    await desk.session.agent.send(await dialog.prompt(text, f"/study {words}".strip()))


async def _name(desk: Desk, dialog: Dialog, words: str) -> None:
    agent = desk.session.agent
    if title := one_line(words or await dialog.ask("Title:", default=agent.snapshot().title), 200):
        await agent.send(Rename(title))
        await dialog.say(f"This session is now “{title}”.")


async def _yolo(desk: Desk, dialog: Dialog, words: str) -> None:
    ask = expect(words, "", "on", "off") == "off"
    await desk.session.agent.send(SetConfirm(ask))
    await dialog.say("Tool calls now wait for your yes." if ask else "Tool calls now run without asking.")


async def _reload(desk: Desk, dialog: Dialog, words: str) -> None:
    await desk.session.reload()
    await dialog.say("Reloaded.")


async def _context(desk: Desk, dialog: Dialog, words: str) -> None:
    now = desk.session.agent.snapshot()
    shares, window = _shares(now), now.model.window
    scale = now.context / max(sum(shares.values()), 1)  # the parts are estimates, but the provider has counted the sum
    parts = [(name, size * scale, "█") for name, size in shares.items() if size]
    rows = [
        (
            name,
            count(size).rjust(5),
            f"{size / window:4.0%}",
            (ink * round(BAR * size / max(window, now.context))) or "▏",
        )
        for name, size, ink in (*parts, ("free", max(window - now.context, 0), "░"))
    ]
    await dialog.say(f"{now.context:,} of {window:,} tokens are in use. The shares are estimates.")
    await dialog.table(rows)


def _shares(now: Snapshot) -> dict[str, int]:
    shares = Counter({"instructions": tokens.of_text(now.preamble.system)})
    shares["tool list"] = tokens.of_preamble(Preamble("", now.preamble.tools))
    by_tool = Counter[str]()
    tools = {call.id: call.name for message in now.messages for call in message.calls}
    for message in now.messages:
        for block in message.content:
            if isinstance(block, (ToolCall, ToolResult)):
                by_tool[tools[block.id if isinstance(block, ToolCall) else block.call_id]] += tokens.of_block(block)
            else:
                kind = {Image: "images", Reasoning: "reasoning"}.get(type(block)) or _author(message)
                shares[kind] += tokens.of_block(block)
    largest = {f"tool: {name}": size for name, size in by_tool.most_common(MAX_TOOL_ROWS)}
    return {**shares, **largest, "other tools": by_tool.total() - sum(largest.values())}


def _author(message: Message) -> str:
    return "prompts" if message.is_prompt else "replies" if message.role == "assistant" else "summary and notes"
