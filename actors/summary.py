"""The text of a compaction: what the model is asked, and the message that replaces the older transcript.

The model writes the account of the work. What must not depend on its care is carried over by zot itself, from
one summary to the next: the user's own words, the changed files and the running jobs.
"""

import json
from collections.abc import Iterator, Sequence

from actors import tokens
from actors.messages import Image, Message, Text, ToolCall, ToolResult

HEADING = "## Context Summary (compacted)\n\n"
JOBS = "Jobs still running"
SYSTEM = "You write handover notes for a coding agent that is about to lose the earlier part of its conversation."
INSTRUCTIONS = """\
Write a summary of the conversation above, from which the agent can carry on alone. Do not continue the \
conversation. Cover, under short headings:
- the task, and every rule or preference that the user has set
- the next steps
- what has been done and found, with exact paths, names, commands and errors
- what was tried and did not work"""
SHORTEST_QUOTE = 300  # characters
MAX_PROMPT_IDS = 1_000
MAX_FILES = 200


def render(messages: Sequence[Message], clip_at: int | None = None) -> Iterator[str]:
    """The transcript as paragraphs of plain text, with each tool's input and output cut to `clip_at` characters."""
    for message in messages:
        for block in message.content:
            match block:
                case Text():
                    yield f"[{message.role}] {block.text}"
                case Image():
                    yield f"[{message.role}] (an image)"
                case ToolCall():
                    yield f"[call {block.name}] {clip(json.dumps(block.arguments, ensure_ascii=False), clip_at)}"
                case ToolResult():
                    yield f"[{'error' if block.is_error else 'result'}] {clip(block.text, clip_at)}"


def pages(messages: Sequence[Message], size: int) -> Iterator[str]:
    """The transcript in as few pieces as will keep each to `size` tokens. Tool output is the first to shrink."""
    share = size * tokens.BYTES_PER_TOKEN // (1 + sum(len(message.content) for message in messages))
    page: list[str] = []
    used = 0
    for paragraph in render(messages, clip_at=max(share, 1_000)):
        if (needs := tokens.of_text(paragraph)) > size:
            paragraph, needs = clip(paragraph, len(paragraph) * size // needs), size
        if page and used + needs > size:
            yield "\n\n".join(page)
            page, used = [], 0
        page.append(paragraph)
        used += needs
    yield "\n\n".join(page)


def question(page: str, so_far: str, focus: str) -> Message:
    earlier = f"[summary of what came before] {so_far}\n\n" if so_far else ""
    extra = f"\nGive most room to this: {focus}" if focus else ""
    return Message("user", (Text(f"<conversation>\n{earlier}{page}\n</conversation>\n\n{INSTRUCTIONS}{extra}"),))


def compose(account: str, dropped: Sequence[Message], jobs: Sequence[str], archive: str, quota: int) -> Message:
    """The message that stands for `dropped`. It quotes the user in about `quota` characters at most."""
    said: list[str] = []
    files: list[str] = []
    for message in dropped:
        said += [message.text] if message.is_prompt else _carried(message, "said")
        files += _carried(message, "files")
        files += (result.file.path for result in message.results if result.file and result.file.diff is not None)
    said, files = _within(_latest_of_each(said), quota), _latest_of_each(files)[-MAX_FILES:]
    sections = {
        "What the user said, oldest first": [f"<user>\n{text}\n</user>" for text in said],
        "Files changed by write and edit": files,
        JOBS: jobs,
        "Details": [f"All that this summary replaces is in {archive}. Search it; it is too long to read whole."]
        * bool(archive),
    }
    text = "\n\n".join([account, *(f"### {title}\n" + "\n".join(lines) for title, lines in sections.items() if lines)])
    before = str(tokens.of_messages(dropped))
    meta = {"compaction": "true", "tokens_before": before, "said": json.dumps(said), "files": json.dumps(files)}
    return Message("user", (Text(HEADING + text),), meta | {"ids": json.dumps(prompt_ids(dropped))})


def prompt_ids(messages: Sequence[Message]) -> list[str]:
    """The latest, with those that a summary replaces. By these, a client that was cut off tells what has arrived."""
    ids: list[str] = []
    for message in messages:
        if "id" in message.meta:
            ids.append(message.meta["id"])
        elif "ids" in message.meta:
            ids += _carried(message, "ids")
    return ids[-MAX_PROMPT_IDS:]


def clip(text: str, limit: int | None) -> str:
    """`text`, less its middle if it is longer than `limit`."""
    if limit is None or len(text) <= limit:
        return text
    half = max(1, (limit - 5) // 2)
    return f"{text[:half]}[...]{text[-half:]}"


def _carried(message: Message, key: str) -> list[str]:
    try:
        return [str(item) for item in json.loads(message.meta.get(key, "[]"))]
    except ValueError, TypeError:  # a session file can be edited by hand
        return []


def _latest_of_each(items: list[str]) -> list[str]:
    return list(dict.fromkeys(item for item in reversed(items) if item.strip()))[::-1]


def _within(texts: list[str], quota: int) -> list[str]:
    """Shorten the longest first, as rules are short and pasted logs are long; then leave out the middle ones."""
    limit = max(quota, SHORTEST_QUOTE)
    while limit > SHORTEST_QUOTE and sum(min(len(text), limit) for text in texts) > quota:
        limit = max(limit * 9 // 10, SHORTEST_QUOTE)
    texts = [clip(text, limit) for text in texts]
    size = sum(map(len, texts))
    while size > quota and len(texts) > 2:
        size -= len(texts.pop(len(texts) // 2))
    return texts
