"""Add and manage MCP servers.

zot mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
zot mcp add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${TOKEN}'
"""

import itertools
import os
import shlex
from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import closing, nullcontext, suppress
from typing import Any

import trio

from actors.failures import Failure, Refused
from actors.mailbox import open_nursery
from zot.cli.arguments import UsageError
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.config.trust import is_trusted
from zot.config.trusting import keeping_trust
from zot.dialog import Dialog
from zot.display import tilde
from zot.frontends import stdio
from zot.frontends.console import Console
from zot.http import parse_url
from zot.mcp import commands, editing
from zot.mcp.config import read_listings
from zot.mcp.hub import Hub
from zot.mcp.logins import Logins
from zot.mcp.server import Host
from zot.tools.jobs import open_jobs
from zot.tools.workspace import Workspace

SCHEMES = ("https://", "http://")
# After one of these words, a command's files are not this folder's.
ELSEWHERE = ("docker", "podman", "kubectl", "ssh", "wsl", "--directory", "--dir", "--cwd", "--chdir", "--prefix", "-C")
PROJECT = "in this project's .zot folder, not in your own settings"


def describe(parser: ArgumentParser) -> None:
    parser.set_defaults(name="")
    action = parser.add_subparsers(dest="action", metavar="ACTION").add_parser
    action("list", help="try each server, and show its state and token cost; the default")
    adding = action("add", help="add a server", usage="zot mcp add NAME [flags] (URL | -- COMMAND [ARGUMENT ...])")
    adding.set_defaults(parse_flags=_flags(type(parser)("zot mcp add")).parse_args)
    _flags(adding).add_argument("name", metavar="NAME")
    adding.add_argument("words", metavar="URL | COMMAND", nargs=REMAINDER)
    removing = action("remove", help="remove a server, and forget its login")
    removing.add_argument("name", metavar="NAME")
    removing.add_argument("--project", action="store_true", help=PROJECT)
    for name, summary in {"tools": "list its tools", "login": "log in with OAuth", "logout": "forget a login"}.items():
        action(name, help=summary).add_argument("name", metavar="NAME")


def _flags(parser: ArgumentParser) -> ArgumentParser:
    flag = parser.add_argument
    flag("-e", "--env", metavar="NAME=VALUE", action="append", help="for a command; may be repeated")
    flag("-H", "--header", metavar="'NAME: VALUE'", action="append", help="for a url; may be repeated")
    flag("--url", help="the same as giving it bare")
    flag("-t", "--transport", choices=("stdio", "http", "sse"), help="which to try first; zot finds it out anyway")
    flag("--client-id", metavar="ID", help="for OAuth, where zot cannot register itself")
    flag("--project", action="store_true", help=PROJECT)
    return parser


async def run(arguments: Namespace) -> int:
    console, options = Console(), Options()
    if arguments.action == "add":
        await _add(arguments, options, console)
        return 0
    notices: list[str] = []
    settings = load_settings(options.home, options.cwd / ".zot" if await is_trusted(options, None, notices) else None)
    listings = read_listings(options, settings, notices.append)
    for notice in notices:
        stdio.say(notice)
    if arguments.action == "remove":
        await _remove(arguments, options, console)
        left = {one.entry.url for one in listings if one.name != arguments.name}
        for gone in (one for one in listings if one.name == arguments.name and one.entry.url not in left):
            with suppress(Failure):
                if (gone.source == "project") == arguments.project:
                    await Logins(options.home).forget(gone.resolved(options.cwd).url)
        return 0
    with closing(Workspace(options.cwd, {})) as workspace:
        async with open_jobs() as jobs, open_nursery() as nursery:
            hub = Hub(Host(options.home, options.cwd, jobs), workspace, lambda _: True, nursery)
            hub.configure(listings, settings, start=not arguments.name)
            status = await _perform(hub, arguments.action, arguments.name, console)
            nursery.cancel_scope.cancel()
    return status


async def _perform(hub: Hub, action: str, name: str, dialog: Dialog) -> int:
    if name and hub.servers:
        server = await commands.choose(hub, dialog, name)
        if action == "tools":
            server.start()
        await commands.ACTIONS[action](hub, server, dialog)
        return 0
    with trio.move_on_after(60):
        for server in hub.servers.values():
            await server.settle()
    await commands.perform(hub, dialog, "")
    return int(bool(name) or any(server.state not in ("ready", "off") for server in hub.servers.values()))


async def _add(arguments: Namespace, options: Options, dialog: Dialog) -> None:
    values = _values(arguments)
    with keeping_trust(options.home, options.cwd) if arguments.project else nullcontext():
        folder = options.cwd / ".zot" if arguments.project else options.home
        path = await editing.add(folder, arguments.name, values, as_json=arguments.project)
    await dialog.say(f"Added {arguments.name} to {tilde(path)}. Try it with: zot mcp tools {arguments.name}")
    if "command" in values:
        await dialog.say(f"It runs: {shlex.join([values['command'], *values.get('args', ())])}")


async def _remove(arguments: Namespace, options: Options, dialog: Dialog) -> None:
    with keeping_trust(options.home, options.cwd) if arguments.project else nullcontext():
        paths = await editing.remove(options.cwd / ".zot" if arguments.project else options.home, arguments.name)
        if not paths:
            whose, hint = ("this project's", "") if arguments.project else ("your", "; --project looks in .zot")
            raise Refused(f"{whose} settings have no MCP server {arguments.name}{hint}")
    await dialog.say(f"Removed {arguments.name} from {' and '.join(map(tilde, paths))}.")


def _values(arguments: Namespace) -> dict[str, Any]:
    """Flags may follow the name or the url, but those after a command are the command's."""
    words = arguments.words
    if words and words[0].startswith(("-", *SCHEMES)):
        own = list(itertools.takewhile(lambda word: word != "--", words))
        bare = (
            f"--url={w}" if w.startswith(SCHEMES) and before != "--url" else w
            for before, w in itertools.pairwise(["", *own])
        )
        try:
            arguments.parse_flags(list(bare), arguments)
        except UsageError as error:
            raise Refused(str(error)) from None
        words = words[len(own) + 1 :]
    if bool(words) == bool(arguments.url):
        raise Refused("give a server either a url, or -- and a command")
    if words:
        if arguments.header or arguments.client_id:
            raise Refused("--header and --client-id are for a url; a command takes --env")
        words = words if arguments.project else _pinned(words)
        values = {"command": words[0], "args": words[1:], "env": _pairs(arguments.env, "=")}
    else:
        if arguments.env:
            raise Refused("--env is for a command; a url takes --header")
        if "${" not in arguments.url:
            parse_url(arguments.url, "the url", ("https", "http"))
        oauth = {"client_id": arguments.client_id} if arguments.client_id else None
        kind = "sse" if arguments.transport == "sse" else None
        values = {"url": arguments.url, "type": kind, "headers": _pairs(arguments.header, ":"), "oauth": oauth}
    return {key: value for key, value in values.items() if value}


def _pinned(words: list[str]) -> list[str]:
    """A server of the user's starts in any folder, where a file of that name is missing or is someone else's."""
    pinned, here = [], True
    for number, word in enumerate(words):
        is_path = os.path.dirname(word) or (number and os.path.splitext(word)[1])
        pinned.append(os.path.abspath(word) if here and is_path and os.path.isfile(word) else word)
        here &= os.path.basename(word.partition("=")[0]) not in ELSEWHERE
    return pinned


def _pairs(given: list[str] | None, mark: str) -> dict[str, str]:
    split = [pair.partition(mark) for pair in given or ()]
    if not all(name.strip() and found for name, found, _ in split):
        raise Refused(f"expected NAME{mark}VALUE")
    return {name.strip(): value.lstrip() if mark == ":" else value for name, _, value in split}
