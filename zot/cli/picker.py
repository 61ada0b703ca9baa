"""`-r`: the id that may follow it, and outside the interactive terminal a numbered list."""

import os
import re
from argparse import Namespace
from contextlib import suppress

from actors.failures import Failure
from zot.cli.flags import options_from
from zot.config.options import Options
from zot.dialog import Item
from zot.display import ago, one_line
from zot.frontends import stdio
from zot.frontends.console import Console
from zot.sessions.listing import list_sessions
from zot.sessions.store import find

CHOICES = 20


def take_id(arguments: Namespace) -> None:
    """Other agents take `--resume ID` as two words. The id may also lead the prompt, and must name a session."""
    words = arguments.words
    word = arguments.after_resume if arguments.after_resume in words else "".join(words[:1])
    if re.fullmatch(r"(?=.*\d)[0-9a-f]{4}[0-9a-f-]*", word):
        options = options_from(arguments)
        with suppress(Failure):
            find(options.store, options.cwd, word)
            start = sum(len(before) + 1 for before in words[: words.index(word)])
            arguments.prompt = (arguments.prompt[:start] + arguments.prompt[start + len(word) + 1 :]).removesuffix(" ")
            arguments.pick, arguments.resume_id = False, word


async def pick_session(options: Options) -> str:
    """The path of one of this folder's latest sessions."""
    sessions = list_sessions(options.store, options.cwd)[:CHOICES]
    items = [Item(str(s.path), f"{s.id[:8]}  {ago(s.modified):10}", one_line(s.name, 48)) for s in sessions]
    if not items:
        raise Failure("this folder has no session to resume")
    if not os.isatty(0):
        stdio.stderr.write("".join(f"{item.label}  {item.detail}\n" for item in items))
        raise Failure("there is no terminal to pick from; name one of these with --resume=ID")
    return await Console().pick("Resume which session?", items)
