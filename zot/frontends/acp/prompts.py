"""What an editor sends: a prompt's blocks, and its MCP servers."""

from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from actors.commands import Prompt
from actors.failures import Refused
from zot.content import MAX_IMAGES, read_blocks
from zot.fields import get, text_at
from zot.jsonrpc import Frame
from zot.tools.workspace import Workspace

ORIGIN = "acp"
TYPED_LAST = ("codecompanion",)  # as their names begin


def typed_text(blocks: Sequence[object]) -> str:
    """The person's words, with each file that they mention as its path. Editors cut the text at a mention."""
    pieces, before = [], ""
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                pieces.append("\n" * (before == "text") + text)
            case {"type": "resource_link", "uri": str(uri)} | {"type": "resource", "resource": {"uri": str(uri)}}:
                pieces.append(" " * bool(pieces and not pieces[-1][-1:].isspace()) + _place(uri))
        before = text_at(block, "type")
    return "".join(pieces)


def own_words(blocks: Sequence[object], editor: str) -> tuple[str, list[object]]:
    """What was typed, and what the editor has added in text blocks of its own, such as a project's rules.

    Nothing in the protocol tells them apart. What was typed is first, but for the editors that are known to differ.
    """
    kinds = [text_at(block, "type") for block in blocks]
    cuts = [0, *(n for n in range(1, len(kinds)) if kinds[n - 1] == kinds[n] == "text"), len(kinds)]
    spans = [(start, end) for start, end in pairwise(cuts) if typed_text(blocks[start:end]).strip()] or [(0, 0)]
    start, end = spans[-1 if editor.casefold().startswith(TYPED_LAST) else 0]
    return typed_text(blocks[start:end]).strip(), [*blocks[:start], *blocks[end:]]


async def read_prompt(blocks: Sequence[object], workspace: Workspace) -> Prompt:
    kinds = [text_at(block, "type") for block in blocks]
    if kinds.count("image") > MAX_IMAGES:
        raise Refused(f"a prompt can have {MAX_IMAGES} images at most")
    attached = (block for block, kind in zip(blocks, kinds, strict=True) if kind not in ("text", "resource_link"))
    texts, images = await read_blocks(attached, workspace)
    words = typed_text(blocks)
    if not (words.strip() or texts or images):
        raise ValueError("the prompt is empty")
    return Prompt("\n\n".join((words, *texts)), tuple(images), origin=ORIGIN, label=words if texts else "")


def read_servers(params: Frame) -> dict[str, Frame]:
    """In the form of mcp.json."""

    def table(server: object, key: str) -> dict[str, str]:
        return {get(pair, "name", ""): get(pair, "value", "") for pair in get(server, key, list[object]())}

    return {
        get(server, "name", ""): {**server, "env": table(server, "env"), "headers": table(server, "headers")}
        for server in get(params, "mcpServers", list[Frame]())
    }


def _place(uri: str) -> str:
    from urllib.request import url2pathname  # slow to import

    url = urlsplit(uri)
    if url.scheme != "file" or url.netloc not in ("", "localhost"):
        return uri
    return "#".join(filter(None, (url2pathname(url.path), url.fragment)))
