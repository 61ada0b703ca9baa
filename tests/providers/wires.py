"""The dialects with no I/O: bytes in and a reply out, or messages in and a request out."""

import json
from pathlib import Path

from actors.draft import Draft
from actors.messages import Image, Message, Preamble, Text, ToolCall, ToolResult, ToolSpec
from actors.ports import Request, Stopped
from tests.support import server
from zot.config.options import Options
from zot.config.settings import Layer, Settings
from zot.providers import catalog
from zot.providers.dialect import dialect_of
from zot.providers.directory import Directory

OPUS = "claude-opus-4-5"
USUAL = {  # a provider and a model for each dialect
    "anthropic": ("anthropic", OPUS),
    "chat": ("vllm", "mine"),
    "responses": ("openai", "gpt-5.2"),
    "gemini": ("google", "gemini-4-neon"),
    "ollama": ("ollama", "mine"),
}
PICTURE = Image("image/png", "AAAA")
TOOL = ToolSpec("t", "A tool.", {"type": "object", "properties": {}})


def dialect_for(provider, model, base_url="", **settings):
    directory = Directory(Path(__file__).parent, Settings(Layer(Path("config.toml"), settings)))
    host = directory.host(provider, model, base_url)
    return dialect_of(host.dialect_for(model))(
        host, directory.listing(host, model, Options(), catalog.row(host.catalog, model))
    )


def pieces_of(name, chunks):
    dialect = dialect_for(*USUAL[name])
    reader, decoder = dialect.reader(), dialect.decoder()
    return [piece for chunk in chunks for piece in decoder.feed(reader.feed(chunk))], decoder.stop


def decode(name, chunks):
    (pieces, stop), draft = pieces_of(name, chunks), Draft()
    draft.take([*pieces, Stopped(stop)] if stop else pieces)
    return draft.content(), draft.usage, stop


def events(*payloads):
    return [f"data: {json.dumps(payload)}\n\n".encode() for payload in payloads]


def encode(dialect, request):
    """The body, once it has passed the rules of its dialect."""
    encoded = [piece for message in request.messages for piece in dialect.encode(message)]
    sent = server.Request(dialect.endpoint().path, {}, b"".join(dialect.body(request, encoded)), 0, 0)
    sent.check()
    return sent.json


def check_in_every_dialect(request):
    for provider, model in USUAL.values():
        encode(dialect_for(provider, model), request)


def request_for(provider, model, *messages, level="", tools=(TOOL,), **settings):
    request = Request(Preamble("SYSTEM", tools), messages or [user()], level)
    return encode(dialect_for(provider, model, **settings), request)


def user(*content):
    return Message("user", content or (Text("hi"),))


def reply_by(name, content):
    """A reply of that dialect's usual model, and a result for each of its calls or else another prompt."""
    reply = Message("assistant", tuple(content), {"model": "/".join(USUAL[name])})
    return reply, Message(
        "tool", tuple(ToolResult(call.id, (Text("ok"),)) for call in reply.calls)
    ) if reply.calls else user()


def step(*content, is_error=False):
    id = "functions.read:0"
    return Message("assistant", (ToolCall(id, "t", {}),)), Message("tool", (ToolResult(id, content, is_error),))
