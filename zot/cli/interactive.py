"""`zot` with no mode: the interactive terminal, at a desk of its own."""

import os
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from actors.failures import Failure
from zot.config.options import Options
from zot.desk import open_desk
from zot.dialog import Dialog
from zot.frontends.seat import DeskSeat, Seat
from zot.frontends.telegram.link import Link
from zot.frontends.tui import app
from zot.frontends.voice.seat import with_voice


async def converse(options: Options, arguments: Namespace, first_line: str) -> int:
    @asynccontextmanager
    async def open_seat(dialog: Dialog) -> AsyncIterator[Seat]:
        async with open_desk(options, dialog) as desk:
            desk.add(Link(desk))
            async with with_voice(DeskSeat(desk), dialog, arguments, options.home) as seat:
                yield seat

    if arguments.debug and os.isatty(2):
        raise Failure("the trace would be drawn over; send it to a file, as in: zot --debug 2>trace.log")
    return await app.run(options, open_seat, arguments.prompt, first_line)
