"""Which slash commands there are, and how a line reaches one."""

import re
from collections.abc import Callable, Mapping, Sequence

from actors.events import Event, Touched
from actors.failures import Refused
from zot.desk import Desk
from zot.dialog import Dialog, Slash
from zot.slash import conversation, jobs, logins, models, sessions
from zot.slash.shell import run_shell

GROUPS = (models, sessions, conversation, jobs, logins)


def commands(desk: Desk, own: Sequence[Slash] = (), *, local: bool) -> dict[str, Slash]:
    """By name and alias. The front end's `own` come first, then zot's, then those of the session's parts."""
    builtin = (command for group in GROUPS for command in group.commands(desk))
    added = (command for part in desk.session.site.parts for command in part.commands)
    named: dict[str, Slash] = {}
    for command in (*own, *builtin, *added):
        if local or not command.local:
            for name in (command.name, *command.aliases):
                named.setdefault(name.lower(), command)
    return named


def help_rows(named: Mapping[str, Slash]) -> list[tuple[str, str]]:
    return [
        (f"/{name} {command.usage}".strip(), command.summary + _also(command.aliases))
        for name, command in named.items()
        if name == command.name.lower()
    ]


def _also(aliases: Sequence[str]) -> str:
    return "; also " + ", ".join(f"/{alias}" for alias in aliases) if aliases else ""


def split(line: str) -> tuple[str, str] | None:
    """A command's name and words. None for a prompt, which may well start with a path."""
    found = re.fullmatch(r"/(\w[\w:.-]*)(?:\s+(.*))?", line.strip(), re.DOTALL)
    return (found[1].lower(), found[2] or "") if found else None


async def perform(desk: Desk, dialog: Dialog, named: dict[str, Slash], name: str, words: str) -> None:
    if name not in named:  # it may be a command of something that is still starting
        await desk.session.ready()
        named = commands(desk, local=any(command.local for command in named.values())) | named
    if name not in named:
        import difflib

        near = difflib.get_close_matches(name, named, 1)
        raise Refused(f"there is no /{name}; " + (f"did you mean /{near[0]}?" if near else "/help lists the commands."))
    if words and not named[name].takes_words:
        raise Refused(f"nothing may follow /{name}.")
    if named[name].interrupts:
        await desk.interrupt()
    try:
        await named[name].run(dialog, words)
    finally:
        desk.session.agent.announce(Touched())


async def carry_out(
    desk: Desk, dialog: Dialog, line: str, show: Callable[[Event], None], own: Sequence[Slash] = ()
) -> None:
    """A slash command or a shell command, for one who has the run of this machine."""
    if command := split(line):
        await perform(desk, dialog, commands(desk, own, local=True), *command)
    elif line.startswith("!"):
        await run_shell(desk.session, dialog, line, show)
    else:
        raise Refused("a command starts with / or !")
