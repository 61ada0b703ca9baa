"""The daemon: a desk of its own, which it finds again after a restart."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import trio
from attrs import evolve

from actors.failures import explain
from zot import __version__
from zot.config.options import Options
from zot.desk import Desk, open_desk
from zot.display import tilde
from zot.frontends.precautions import added_precautions, applicable
from zot.frontends.telegram.bot import Bot
from zot.frontends.telegram.cap import DailyCap
from zot.frontends.telegram.files import send_tools
from zot.frontends.telegram.line import Line, open_line
from zot.frontends.telegram.log import start_logging
from zot.parts import Part

log = logging.getLogger("zot.telegram")
STOPPED = "zot was stopped while it worked on this, and will not run it again by itself."
RESTART_AFTER = 30  # paces
MAX_PLACES = 50


async def run_daemon(options: Options, daily_cost: float | None, ready: Callable[[str], None], *, echo: bool) -> None:
    """Until cancelled. It raises only if it cannot start; after that, `ready` gets a line for the person."""
    async with open_line(options.home, _report, daemon=True) as line:
        line = evolve(line, settings=evolve(line.settings, daily_cost=daily_cost or line.settings.daily_cost))
        start_logging(options.home, line.account.redact, echo=echo)
        async with open_desk(_where_it_left_off(line, options), line.dialog) as desk:
            part = Part()
            part.tools = send_tools(line, desk)
            part.guards = [DailyCap(line, desk)]
            desk.add(part)
            bot, where = f"@{line.account.username}", tilde(desk.session.cwd)
            log.info("zot %s serves %s in %s, session %s", __version__, bot, where, desk.session.id[:8])
            ready(f"{bot} is working in {where}.")
            try:
                await _serve_for_good(line, desk, options)
            finally:
                log.info("stopped")


async def _serve_for_good(line: Line, desk: Desk, given: Options) -> None:
    """A failure of the bridge itself, such as a full disk, is met as a crash is: by starting from the ledger."""
    told = ""
    while True:
        try:
            await Bot(line, desk, lambda: _keep_place(line, desk, given)).serve(STOPPED)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            log.warning("the bridge failed, and will start again: %s", why := explain(error))
            await desk.interrupt()
            if why != told and await line.courier.alert(f"zot has paused, and will keep trying: {why}"):
                told = why
            await trio.sleep(RESTART_AFTER * line.settings.pace)


def _report(activity: str, why: str) -> None:
    log.warning("%s %s", activity, f"failed, and will be tried again: {why}" if why else "works again")


def _place_name(given: Options) -> str:
    """Each folder that the daemon is started in has its own place, which the chat's commands move. So has an agent."""
    return f"{given.zotfile.name}:{given.cwd}" if given.zotfile else str(given.cwd)


def _where_it_left_off(line: Line, given: Options) -> Options:
    place = line.ledger.get("places", dict[str, Any]()).get(_place_name(given))
    if not place:
        return given
    options = evolve(given, **applicable(place["precautions"], given))
    if given.session is not None or given.resume is not False or not Path(place["cwd"]).is_dir():
        return options
    stored = given.save and Path(place["session"]).is_file()  # a session with no message has no file
    return evolve(options, cwd=place["cwd"], session=place["session"] if stored else None)


def _keep_place(line: Line, desk: Desk, given: Options) -> None:
    precautions = added_precautions(desk.session, given)
    place = {"cwd": str(desk.session.cwd), "session": str(desk.session.path or ""), "precautions": precautions}
    places = line.ledger.get("places", dict[str, Any]())
    places.pop(_place_name(given), None)
    with line.ledger.together():
        line.ledger.set("places", dict([*places.items(), (_place_name(given), place)][-MAX_PLACES:]))
        line.ledger.set("cwd", place["cwd"])
