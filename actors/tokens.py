"""Estimates of size in tokens, for whatever a provider has not yet counted."""

import json
from collections.abc import Iterable
from typing import assert_never

from actors.messages import Block, Image, Message, Preamble, Reasoning, Text, ToolCall, ToolResult

BYTES_PER_TOKEN = 4
IMAGE = 1_600
FRAMING = 4  # a message's role and delimiters


def of_text(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // BYTES_PER_TOKEN


def of_block(block: Block) -> int:
    match block:
        case Text(text) | Reasoning(text):
            return of_text(text)
        case Image():
            return IMAGE
        case ToolCall():
            return of_text(block.name + json.dumps(block.arguments, ensure_ascii=False))
        case ToolResult():
            return sum(map(of_block, block.content))
        case _:
            assert_never(block)


def of_messages(messages: Iterable[Message]) -> int:
    return sum(FRAMING + sum(map(of_block, message.content)) for message in messages)


def of_preamble(preamble: Preamble) -> int:
    tools = (tool.name + tool.description + json.dumps(tool.schema) for tool in preamble.tools)
    return of_text(preamble.system) + sum(map(of_text, tools))
