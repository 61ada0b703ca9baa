"""What the command line leaves open and stdin settles: the rest of the prompt."""

import math
import os

import trio

from actors.commands import Prompt
from actors.failures import Failure
from actors.mailbox import open_nursery
from zot.config.options import Options
from zot.frontends import stdio
from zot.skills.part import PREFIX as SKILL
from zot.text import decode
from zot.tools.images import is_image
from zot.tools.read import load_image

MAX_PIPED = 16 * 1024 * 1024
REMIND_AFTER = 2.0  # seconds


async def read_one_shot(options: Options, words: str) -> tuple[Options, Prompt]:
    """Only `words` can name a template or a skill: piped input is never looked into."""
    template = None
    if words.startswith("@"):
        from zot.templates.mention import claim

        options, words, template = await claim(options, words)
    words_lead = template.numbers_words() if template else words.startswith(SKILL)
    prompt = await _read_prompt(words, options.max_time or math.inf, words_lead)
    if not (prompt.text or prompt.images) and (not template or template.needs_input()):
        raise Failure("no prompt; give one as an argument, or pipe it in")
    return options, prompt


async def _read_prompt(words: str, patience: float, words_lead: bool) -> Prompt:
    """Piped text goes before `words` unless they lead, and a piped image along with them."""
    piped = b"" if os.isatty(0) else await _read_piped(patience)
    if is_image(piped):
        image, _ = await load_image(piped)
        return Prompt(words, (image,), origin="cli")
    if "\0" in (material := decode(piped))[:8_192]:
        raise Failure("the piped input is binary; zot takes text or an image")
    material = " " * material.startswith(SKILL) + material.rstrip("\r\n")  # after a space, that is only text
    parts = (words, material) if words_lead else (material, words)
    return Prompt("\n\n".join(part for part in parts if part.strip()), origin="cli")


async def _read_piped(patience: float) -> bytes:
    """Wait for the end rather than go without: a slow producer looks just like a pipe that nobody will close."""

    async def remind() -> None:
        await trio.sleep(REMIND_AFTER)
        stdio.say("waiting for piped input to end; if there is none, run with </dev/null")

    async def give_up() -> None:
        await trio.sleep(patience)
        raise Failure(f"max time ({patience:g} s) exceeded while waiting for piped input to end")

    data = bytearray()
    async with open_nursery() as nursery:
        nursery.start_soon(remind)
        nursery.start_soon(give_up)
        while chunk := await stdio.read_some():
            data += chunk
            if len(data) > MAX_PIPED:
                raise Failure(
                    f"the piped input is over {MAX_PIPED >> 20} MiB; save it, and name the file in the prompt"
                )
        nursery.cancel_scope.cancel()
    return bytes(data)
