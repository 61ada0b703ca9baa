"""Run a packaged agent, which can do only what its manifest declares. You see that first, and are asked.

The usual flags and modes apply: `zot run REF -p PROMPT`, `zot run REF --json PROMPT`, `zot run REF rpc`.
So do the servers, each with its own flags: `zot run REF web`, `zot run REF acp`, `zot run REF tg start`.
"""

import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import chain

from actors.failures import Failure
from zot.cli.arguments import ALIASES, add_run_flags, build_command_parser, flags_of, joined
from zot.cli.flags import options_from
from zot.config.home import make_private_folder
from zot.dialog import Dismissed
from zot.frontends import stdio
from zot.frontends.console import Console
from zot.zotfile.agent import PackagedAgent, prepare
from zot.zotfile.bundle import PIN_HELP, REF_HELP, open_bundle
from zot.zotfile.consent import Consent
from zot.zotfile.entry import default_prompt

SERVERS = ("web", "acp", "telegram-bot")
CONSENT = "ZOT_AGENT_CONSENT"
_SWITCHES = {
    ("-y", "--yes"): "accept its permissions, for this run only",
    ("--unconfined",): "give it a shell even if this system cannot confine one",
    ("--take-over",): "with -y: let it have another source's data of that name",
    ("-d", "--debug"): "trace requests and timings on stderr",
}
OWN = ("--digest", *chain(*_SWITCHES))


def describe(parser: ArgumentParser) -> None:
    parser.usage = "zot run REF [flags] [PROMPT]\n       zot run REF web|acp|tg ..."
    parser.set_defaults(list_models=False)
    flag = parser.add_argument
    flag("ref", metavar="REF", help=REF_HELP)
    flag("--digest", metavar="sha256:HEX", help=PIN_HELP)
    for names, about in _SWITCHES.items():
        flag(*names, action="store_true", help=about)
    add_run_flags(parser)


def parse_serving(argv: Sequence[str]) -> Namespace | None:
    """The arguments of `zot run REF COMMAND ...`, if they are that. The flags of either may stand anywhere."""
    named = (name for word in argv if (name := ALIASES.get(word, word)) in SERVERS)
    return next(filter(None, (_parse_as(name, argv) for name in named)), None)


def _parse_as(name: str, argv: Sequence[str]) -> Namespace | None:
    usual, server = build_command_parser("run"), build_command_parser(name)
    known = flags_of(usual) | flags_of(server)
    modes = known.keys() - flags_of(server) - set(OWN)  # as in `-p web`, after these comes a prompt
    own, flags, words = list[str](), list[str](), list[str]()
    for word in joined(rest := iter(argv), known):
        if (flag := word.partition("=")[0]) in modes and len(words) < 2:
            return None
        (own if flag in OWN else flags if word.startswith("-") else words).append(word)
    if len(words) < 2 or ALIASES.get(words[1], words[1]) != name:
        return None
    served = server.parse_args([*words[2:], *flags, *rest])
    if any(getattr(served, errand, None) for errand in ("topic", "login")) or "cwd" not in served:
        return served  # such as `tg stop`, or the `--login` that an editor adds: no agent runs
    ours = usual.parse_args([words[0], *own])
    return Namespace(**vars(ours) | vars(served) | {"debug": ours.debug, "perform": partial(_serve, served.perform)})


async def run(arguments: Namespace) -> int:
    from zot.cli.run import start

    async with _admitted(arguments) as agent:
        if not agent:
            return 0
        resumes = options_from(arguments).resume is not False or arguments.pick
        if not (arguments.prompt or arguments.voice) and arguments.mode != "rpc" and (arguments.mode or not resumes):
            arguments.prompt = default_prompt(agent.bundle.manifest)
        return await start(arguments)


async def _serve(serve: Callable[[Namespace], Awaitable[int]], arguments: Namespace) -> int:
    async with _admitted(arguments) as agent:
        if not agent:
            return 0
        if getattr(arguments, "action", "") == "start":  # it runs this command again, with no terminal to ask at
            os.environ[CONSENT] = agent.bundle.digest
        return await serve(arguments)


@asynccontextmanager
async def _admitted(arguments: Namespace) -> AsyncIterator[PackagedAgent | None]:
    """None if the user says no. Otherwise, `options_from` applies the agent from now on."""
    options = options_from(arguments)
    within = options.home / "tmp"  # where no agent can write
    async with open_bundle(arguments.ref, arguments.digest, within) as bundle:
        agent = await prepare(bundle, options, _command(arguments), arguments.unconfined)
        if await _consents(Consent(bundle, agent.grant, options.home), bundle.digest, arguments):
            make_private_folder(agent.grant.data)
            arguments.zotfile = agent
            yield agent
        else:
            stdio.say(f"{agent.name} was not run")
            yield None


async def _consents(consent: Consent, digest: str, arguments: Namespace) -> bool:
    by_person = False
    if not consent.remembered:
        stdio.stderr.write(consent.screen())
        if arguments.yes or os.environ.get(CONSENT) in ("1", digest):
            if consent.takes_over and not arguments.take_over:
                raise Failure("-y does not hand one agent's data to another; if that is meant, add --take-over")
        elif os.isatty(0) and os.isatty(2):
            with suppress(Dismissed):
                by_person = await Console().confirm("Run it?")
            if not by_person:
                return False
        else:
            raise Failure("there is no terminal to ask at; accept the agent at one first, or pass -y")
        await stdio.stderr.drain()
    consent.record(by_person)
    return True


def _command(arguments: Namespace) -> str:
    pin = ["--digest", arguments.digest] if arguments.digest else []
    return shlex.join(["zot", "run", arguments.ref, *pin, *["--unconfined"] * arguments.unconfined])
