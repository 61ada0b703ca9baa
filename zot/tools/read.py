"""The `read` tool: a page of any text file in flat memory, or an image."""

import io
import os
from pathlib import Path
from typing import BinaryIO

import trio

from actors.failures import ToolError
from actors.messages import Image, ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.text import SNIFF, encoding_of, is_binary
from zot.tools import images
from zot.tools.workspace import MAX_BYTES, MAX_LINES, Workspace, schema

BLOCK = 1 << 18  # characters


async def load_image(data: bytes) -> tuple[Image, str]:
    """An image that any provider will take, and a line about it. Raise `ToolError` if `data` is none."""
    from zot.tools.offload import offload

    if len(data) > images.MAX_SOURCE:
        raise ToolError(f"the image is larger than {images.MAX_SOURCE >> 20} MiB")
    mime_type, encoded, about = await offload(images.fit, data)
    return Image(mime_type, encoded), about


class Read(Tool):
    spec = ToolSpec(
        "read",
        "Read a text file (up to 2000 lines or 50 KB a call) or an image. offset is the first line, from 1; "
        "column starts partway into it.",
        schema({"path": "string"}, {"offset": "integer", "limit": "integer", "column": "integer"}),
    )
    read_only = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def run(self, invocation: Invocation) -> ToolResult:
        arguments = invocation.arguments
        offset, limit, column = (arguments.get(name, 0) for name in ("offset", "limit", "column"))
        if min(offset, limit, column) < 0:
            raise ToolError("offset, limit and column cannot be negative")
        page = max(offset, 1), min(limit or MAX_LINES, MAX_LINES), max(column, 1)

        def read() -> tuple[Path, os.stat_result, str | bytes]:
            path = self._workspace.locate_existing(arguments["path"])
            with self._workspace.open(path) as file:
                return path, os.fstat(file.fileno()), _read(file, *page)

        path, status, content = await trio.to_thread.run_sync(read, abandon_on_cancel=True)
        if isinstance(content, str):
            return invocation.result(content, file=self._workspace.saw(path, status))
        image, about = await load_image(content)
        return invocation.result(about, image, file=self._workspace.saw(path, status))


def _read(file: BinaryIO, offset: int, limit: int, column: int) -> str | bytes:
    """A page of text, or all the bytes of an image."""
    start = file.read(SNIFF)
    if images.is_image(start):
        return start + file.read(images.MAX_SOURCE)
    if not start:
        return "(the file is empty)"
    if is_binary(start):
        raise ToolError(f"{file.name} is a binary file of {file.seek(0, os.SEEK_END):,} bytes")
    file.seek(0)
    with io.TextIOWrapper(file, encoding_of(start), "replace", newline="\n") as text:
        ahead = _skip_columns(text, _skip_lines(text, offset - 1), column - 1)
        ahead += text.read(max(0, MAX_BYTES + 1 - len(ahead)))  # more than a page, to tell whether the file goes on
    return _page(ahead, offset, limit, column)


def _skip_lines(file: io.TextIOWrapper, count: int) -> str:
    """Return what was read beyond those lines."""
    text = file.read(MAX_BYTES + 2).removeprefix("\ufeff")
    left, last_line_open = count, False
    while text and (here := text.count("\n")) < left:
        trio.from_thread.check_cancelled()
        left -= here
        last_line_open = not text.endswith("\n")
        text = file.read(BLOCK)
    if not text and left:
        raise ToolError(f"offset {count + 1} is past the end; the file has {count - left + last_line_open} lines")
    text = text.split("\n", left)[-1] or file.read(BLOCK)
    if not text and count:
        raise ToolError(f"offset {count + 1} is past the end; the file has {count} lines")
    return text


def _skip_columns(file: io.TextIOWrapper, text: str, count: int) -> str:
    """Skip characters of the line that `text` begins, and return what was read beyond them."""
    while count:
        trio.from_thread.check_cancelled()
        if not text or "\n" in text[:count]:
            raise ToolError("column is past the end of the line")
        count, text = max(0, count - len(text)), text[count:] or file.read(BLOCK)
    return text


def _page(text: str, offset: int, limit: int, column: int) -> str:
    page = text[:MAX_BYTES].encode()[:MAX_BYTES].decode(errors="ignore")
    *lines, rest = page.split("\n", limit)
    if len(page) == len(text) and (len(lines) < limit or not rest):
        return page
    if not lines:
        return f"{page}\n\n[line {offset} goes on; continue with offset={offset}, column={column + len(page)}]"
    after = offset + len(lines)
    return page[: len(page) - len(rest)] + f"\n[lines {offset}-{after - 1} shown; continue with offset={after}]"
