"""Open the interactive terminal on a session of `zot web`. Leaving does not stop the session's work.

URL is the address that the server printed. Without its token, zot takes ZOT_WEB_TOKEN, or else signs in as --user.
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import evolve

from actors.failures import Failure
from zot.config.options import Options
from zot.dialog import Dialog
from zot.extras import require


def describe(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("url", metavar="URL")
    flag("--resume", metavar="ID", help="the start of a session's id; without it, a new session")
    flag("-r", dest="pick", action="store_true", help="pick a session")
    flag("--user", metavar="NAME", help="sign in to this account")
    flag("--insecure", action="store_true", help="send the token to another machine without TLS")
    flag("-V", "--voice", action="store_true", help="speak your prompts, into this machine's microphone")
    flag("-t", "--tts", action="store_true", help="hear the answers")
    parser.set_defaults(voice_manual=False, wake_word=None, stop_word=None, tts_speed=None, tts_delay=None)


async def run(arguments: Namespace) -> int:
    require("web", "trio_websocket")
    from zot.frontends.attach.seat import open_remote_seat
    from zot.frontends.attach.socket import target_of
    from zot.frontends.seat import Seat
    from zot.frontends.tui import app
    from zot.frontends.voice.seat import with_voice

    options, target = Options(), target_of(arguments.url)
    if not (target.is_private or arguments.insecure):
        raise Failure(f"{target.origin} has no TLS, so others could read the token; use https, or --insecure")
    token = target.token or os.environ.get("ZOT_WEB_TOKEN", "")
    if arguments.user and not token:
        token = await _sign_in(target.origin, arguments.user)
    if not token:
        raise Failure("give the whole address that zot web printed, or set ZOT_WEB_TOKEN, or use --user")
    target = evolve(target, token=token, session_id=arguments.resume or target.session_id)

    @asynccontextmanager
    async def open_seat(dialog: Dialog) -> AsyncIterator[Seat]:
        async with (
            open_remote_seat(options, target, dialog) as remote,
            with_voice(remote, dialog, arguments, options.home) as seat,
        ):
            yield seat

    return await app.run(options, open_seat, first_line="/sessions all" * arguments.pick)


async def _sign_in(origin: str, name: str) -> str:
    import httpx

    from zot.fields import text_at
    from zot.frontends.console import Console
    from zot.net import client_for

    password = await Console().ask("Password:", secret=True)
    try:
        async with client_for(origin) as client:
            answer = (await client.post(f"{origin}/login", json={"name": name, "password": password})).json()
    except (httpx.HTTPError, ValueError) as error:
        raise Failure(f"cannot sign in at {origin}: {error}") from None
    if not (token := text_at(answer, "token")):
        raise Failure(text_at(answer, "error"))
    return token
