"""From parsed arguments to a running front end, and back to an exit status."""

import math
import os
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import trio
from attrs import evolve

from actors.commands import Abort
from actors.failures import Failure, explain
from actors.mailbox import open_nursery
from zot.cli.flags import options_from
from zot.cli.inputs import read_one_shot
from zot.cli.logs import set_up_logging
from zot.config.home import find_home
from zot.config.options import Options
from zot.frontends import oneshot, stdio
from zot.runtime import Session, open_session

FAREWELL = 0.2  # seconds, after a signal, for the closing events to be written
Frontend = Callable[[Session], Awaitable[int]]


def run(arguments: Namespace) -> int:
    """The exit status, or minus the number of the signal that ended the run."""
    return trio.run(_report_failure, arguments)


async def _report_failure(arguments: Namespace) -> int:
    status = 1
    try:
        set_up_logging(find_home(), arguments.debug)
        status = await _run(arguments)
    except BrokenPipeError:
        pass  # the reader has gone, as `head` does, and nobody wants to hear of it
    except Exception as error:
        stdio.say(explain(error))
    with trio.move_on_after(FAREWELL if status < 0 else math.inf):
        await stdio.stderr.drain()
    return status


async def _run(arguments: Namespace) -> int:
    return int(await getattr(arguments, "perform", start)(arguments))


async def start(arguments: Namespace) -> int:
    """Run the mode that the flags ask for. `zot run` comes here too."""
    if arguments.list_models:
        from zot.cli.listing import list_models

        return await list_models(options_from(arguments))
    if arguments.pick and arguments.resume_id is None:
        from zot.cli.picker import take_id

        take_id(arguments)
    if arguments.mode is None and os.isatty(0) and os.isatty(1):
        from zot.cli.interactive import converse

        options = options_from(arguments, interactive=True)
        return await converse(options, arguments, "/sessions" if arguments.pick and not _resumes(options) else "")
    options, frontend = await _frontend(await _options(arguments), arguments)
    with stdio.ending_signals() as signals:
        async with open_session(options) as session:
            for notice in session.notices:
                stdio.say(notice)
            if arguments.no_yolo:
                stdio.say("--no-yolo has no effect in this mode: tools run without asking")
            return await _until_signalled(session, frontend, signals)


async def _options(arguments: Namespace) -> Options:
    if _resumes(options := options_from(arguments)):
        return options
    if arguments.mode == "rpc":
        if arguments.pick:
            raise Failure("zot rpc cannot ask which session; use --resume=ID, -c or --session")
        return evolve(options, save=False)
    if arguments.pick:
        from zot.cli.picker import pick_session

        return evolve(options, session=await pick_session(options))
    return options


def _resumes(options: Options) -> bool:
    return options.session is not None or options.resume is not False


async def _frontend(options: Options, arguments: Namespace) -> tuple[Options, Frontend]:
    reasoning = arguments.show_reasoning
    if arguments.mode == "rpc":
        from zot.frontends.rpc_stdio import serve

        if arguments.prompt:
            raise Failure("zot rpc takes its prompts on stdin, not as arguments")
        return options, partial(serve, token=os.environ.pop("ZOTCORE_RPC_TOKEN", ""), show_reasoning=reasoning)
    words, piper = arguments.prompt, None
    if arguments.voice or arguments.tts:
        from zot.frontends.voice import once

        piper = await once.fetch_piper(arguments, options.home) if arguments.tts else None
        words = f"{words} {await once.hear_prompt(arguments, options.home)}".strip() if arguments.voice else words
    options, prompt = await read_one_shot(options, words)

    def view(session: Session) -> oneshot.View:
        if arguments.mode == "json":
            return oneshot.json_view(session, reasoning)
        return oneshot.StreamedText(reasoning) if session.site.options.stream else oneshot.FinalText()

    async def answer(session: Session) -> int:
        return await oneshot.run_once(session, prompt, view(session))

    return options, partial(once.aloud, piper, answer) if piper else answer


async def _until_signalled(session: Session, frontend: Frontend, signals: AsyncIterator[int]) -> int:
    status = signalled = 0

    async def listen() -> None:
        nonlocal signalled
        signalled = await anext(signals)
        await session.agent.send(Abort(everything=True))
        with trio.move_on_after(10):
            await session.agent.wait_idle()
        nursery.cancel_scope.relative_deadline = FAREWELL

    async with open_nursery() as nursery:
        nursery.start_soon(listen)
        status = await frontend(session)
        nursery.cancel_scope.cancel()
    return -signalled or status
