"""A server's prompts as slash commands."""

import re
from functools import partial

from actors.failures import Refused
from zot.content import read_blocks
from zot.dialog import Dialog, Slash
from zot.display import one_line
from zot.fields import text_at
from zot.jsonrpc import Frame
from zot.mcp.server import Server
from zot.parts import Site

_PHRASE = re.compile(r"""(?:"([^"]*)"|'([^']*)'|(\S+))(?:\s+|$)""")


def commands_of(server: Server, site: Site) -> list[Slash]:
    commands = []
    for listed in server.offer.prompts.values():
        name = re.sub(r"[^\w:.-]+", "-", f"{server.name}:{listed['name']}").strip("-")  # such as can be typed
        usage = " ".join(name if required else f"[{name}]" for name, required in _parameters(listed).items())
        summary = one_line(text_at(listed, "description") or text_at(listed, "title"))
        commands.append(Slash(name, summary, partial(_send, server, site, listed, name), usage))
    return commands


async def _send(server: Server, site: Site, listed: Frame, name: str, dialog: Dialog, words: str) -> None:
    parameters = _parameters(listed)
    arguments = read_arguments(list(parameters), words)
    for missing in (key for key, required in parameters.items() if required and key not in arguments):
        arguments[missing] = await dialog.ask(f"{missing}:")
    messages = (await server.call("prompts/get", {"name": listed["name"], "arguments": arguments})).get("messages")
    blocks = [m.get("content") for m in messages if isinstance(m, dict)] if isinstance(messages, list) else []
    texts, images = await read_blocks(blocks, site.workspace)
    if not texts and not images:
        raise Refused(server.about("gave an empty prompt"))
    text = "\n\n".join((*texts, *([words] if words and not parameters else [])))
    await site.agent.send(await dialog.prompt(text, f"/{name} {words}".strip(), tuple(images)))


def _parameters(listed: Frame) -> dict[str, bool]:
    given = listed["arguments"] if isinstance(listed.get("arguments"), list) else []
    return {one["name"]: bool(one.get("required")) for one in given if text_at(one, "name")}


def read_arguments(names: list[str], words: str) -> dict[str, str]:
    """A word or a quoted phrase for each, in order. The last one takes all that is left, as it was typed."""
    values, rest = {}, words.strip()
    for name in names:
        if not (found := _PHRASE.match(rest)):
            break
        left = rest[found.end() :]
        values[name], rest = rest if left and name == names[-1] else "".join(found.groups("")), left
    return values
