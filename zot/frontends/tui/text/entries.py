"""What the transcript on screen is made of, and how each entry looks."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import assert_never

from actors.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult
from actors.values import frozen
from zot.display import plural, typed
from zot.frontends.tui.text import calls, diff, images, markdown
from zot.frontends.tui.text.blocks import Block
from zot.frontends.tui.text.code import Highlighter
from zot.frontends.tui.text.lines import Line, cells, clean, clip, hang, single, styled, wrap
from zot.frontends.tui.text.theme import FILL
from zot.slash import shell

PROMPT_ROWS = 30


@frozen
class Call:
    call: ToolCall
    result: ToolResult


@frozen
class Remark:
    text: str
    style: str = ""


@frozen
class Shown:
    text: str
    syntax: str = ""


@frozen
class Table:
    rows: Sequence[Sequence[str]]


@frozen
class Passage:
    """A part of a long reply."""

    blocks: Sequence[Block]


Entry = Message | Text | Reasoning | Call | Remark | Shown | Table  # a Message is one of the user's side


@frozen
class Look:
    width: int
    cwd: Path
    unfold_key: str | None  # None where nothing is folded
    images: str = "off"
    reasoning: bool = True


def entries_of(messages: Iterable[Message]) -> Iterator[Entry]:
    open_calls: dict[str, ToolCall] = {}
    for message in messages:
        if message.role == "user":
            yield message
        elif message.role == "tool":
            yield from (Call(open_calls[result.call_id], result) for result in message.results)
        else:
            open_calls = {call.id: call for call in message.calls}
            yield from (block for block in message.content if isinstance(block, (Text, Reasoning)))


def parts_of(entry: Entry) -> Sequence[Entry | Passage]:
    """A long reply is slow to lay out, and is seldom wanted all at once."""
    if isinstance(entry, Text) and entry.text.count("\n") > markdown.PASSAGE:
        return list(map(Passage, markdown.passages(entry.text)))
    return [entry]


def render(entry: Entry | Passage, look: Look) -> list[Line]:
    """A line may be wider than the terminal."""
    match entry:
        case Message():
            return _prompt(entry, look) if entry.is_prompt else _note(entry, look)
        case Text(text):
            return markdown.render(text, look.width)
        case Passage(blocks):
            return markdown.Painter("").paint(blocks, look.width)
        case Reasoning(text):
            return markdown.render(text, look.width, "reasoning") if look.reasoning else []
        case Call(call, result):
            return calls.finished(call, result, look.width, look.cwd, look.unfold_key) + _images(result.content, look)
        case Remark(text, style):
            return wrap(styled(text, style), look.width)
        case Shown(text, "markdown"):
            return markdown.render(text, look.width)
        case Shown(text, "diff"):
            return diff.render(text, look.width)
        case Shown(text, syntax):
            return Highlighter(syntax).feed(clean(text).rstrip("\n").split("\n"))
        case Table(rows):
            return _table(rows, look.width)
        case _:
            assert_never(entry)


def is_terse(entry: Entry, lines: list[Line]) -> bool:
    """Two such entries in a row need no blank line between them."""
    return isinstance(entry, Call) and len(lines) == 1


def _prompt(message: Message, look: Look) -> list[Line]:
    texts = typed(message).split("\n")
    kept = [text[: PROMPT_ROWS * look.width] for text in texts[:PROMPT_ROWS]] if look.unfold_key else texts
    lines = wrap(styled("\n".join(kept), "prompt"), look.width - 2)
    if kept != texts:
        lines.append([("prompt muted", f"… {plural(len(texts), 'line')} in all ({look.unfold_key})")])
    if (origin := message.meta.get("origin")) == "telegram":
        lines[-1].append(("prompt muted", f"  · {origin}"))
    marked = hang(("prompt accent", "› "), lines, ("prompt", "  "))
    return [[(f"prompt {FILL}", ""), *line] for line in marked] + _images(message.content, look)


def _note(message: Message, look: Look) -> list[Line]:
    """What zot told the model is shown in full only where nothing is folded."""
    if not look.unfold_key:
        return wrap(styled(message.text, "muted"), look.width)
    if "compaction" in message.meta:
        return wrap(styled(f"Earlier messages were replaced by a summary ({look.unfold_key}).", "muted"), look.width)
    return [clip([("muted", single(message.text[:500]))], look.width)] * (message.meta["note"] == shell.TOPIC)


def _images(blocks: Iterable[object], look: Look) -> list[Line]:
    return [[("", "  "), *images.render(b, look.images, look.width - 2)] for b in blocks if isinstance(b, Image)]


def _table(rows: Sequence[Sequence[str]], width: int) -> list[Line]:
    """The last column wraps. In a row whose others are too wide for that, it goes below them."""
    table = [list(map(single, row)) for row in rows]
    usual = [row for row in table if sum(cells(text) + 2 for text in row[:-1]) <= max(width * 0.4, 30)]
    widths = [max(map(cells, column)) + 2 for column in zip(*(usual or table), strict=True)][:-1]
    indent = min(sum(widths), max(width * 3 // 5, width - 16))
    lines: list[Line] = []
    for *first, last in table:
        lead = "".join(text + " " * max(each - cells(text), 2) for text, each in zip(first, widths, strict=True))
        if cells(lead) > indent:
            lines += wrap(styled(lead.rstrip(), "accent"), width)
            lead = " " * indent
        lines += hang(("accent", lead), wrap(styled(last), width - indent))
    return lines
