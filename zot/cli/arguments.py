"""The command line. This imports nothing heavy, so that `--help` and `--version` answer at once."""

import argparse
import importlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from zot import TYPE_CHECKING, __version__

if TYPE_CHECKING:
    from typing import NoReturn

USAGE = """\
zot [flags] [PROMPT]        work with the agent at the terminal
       zot -p [flags] PROMPT       print the answer; piped input joins the prompt
       zot --json [flags] PROMPT   print every event, one JSON object to a line
       zot rpc [flags]             take commands on stdin, as a child process
       zot COMMAND --help          one of the commands below"""
COMMANDS = {  # each is a module of zot.cli.commands
    "sessions": "list, show, export, import or delete sessions",
    "auth": "log in to a provider, or out",
    "config": "read or change the settings",
    "chat": "list, show or delete named chats",
    "doctor": "check the set-up, and say what to do next",
    "completion": "print the completion script for a shell",
    "ext": "install and manage extensions",
    "trust": "let a project's .zot folder take effect",
    "mcp": "add and manage MCP servers",
    "acp": "serve an editor over the Agent Client Protocol",
    "web": "serve sessions to browsers and other terminals",
    "attach": "open the terminal on a session of `zot web`",
    "run": "run a packaged agent, under its permissions",
    "init": "write a starter for an agent",
    "pack": "pack an agent's folder into a .zot file",
    "inspect": "show an agent's permissions and files",
    "verify": "check an agent, and print its digest",
    "undo": "take back the last prompt's changes",
    "telegram-bot": "run the Telegram daemon; also `tg`",
}
ALIASES = {"tg": "telegram-bot"}


class _NoColours:
    def __getattr__(self, name: str) -> str:
        return ""


class _PlainFormatter(argparse.RawDescriptionHelpFormatter):
    """Python 3.14 loads its colour themes even with `color=False`, which is two fifths of `--help`."""

    _theme, _decolor = _NoColours(), str

    def _set_color(self, *_: object, **__: object) -> None:
        pass


_LAYOUT = partial(_PlainFormatter, max_help_position=34, width=100)


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.removeprefix('argument ')} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    commands = "\n".join(("commands:", *(f"  {name:32}{summary}" for name, summary in COMMANDS.items())))
    parser = _Parser(
        "zot", USAGE, epilog=commands, formatter_class=_LAYOUT, allow_abbrev=False, add_help=False, color=False
    )
    add_run_flags(parser)

    flag = parser.add_argument_group("other").add_argument
    flag("--list-models", action="store_true", help="print the models and exit")
    flag("-d", "--debug", action="store_true", help="trace requests and timings on stderr")
    flag("-v", "--version", action="version", version=f"zot {__version__}", help="print the version and exit")
    flag("-h", "--help", action="help", help="print this and exit")
    return parser


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """The prompt, and the flags that plain `zot` shares with `zot run`."""
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)

    flag = parser.add_argument_group("modes").add_argument
    flag("-p", "--print", dest="mode", action="store_const", const="print", help="print the final answer")
    flag("--stream", action="store_true", default=None, help="like -p, but print text as it comes")
    flag("--no-stream", dest="stream", action="store_false", help="do not, whatever the settings say")
    flag("--json", dest="mode", action="store_const", const="json", help="print events as JSON lines")
    flag("--rpc", dest="mode", action="store_const", const="rpc", help="the same as `zot rpc`")
    flag("-i", "--interactive", action="store_true", help="the terminal UI, on the latest session if none is named")

    add_session_flags(parser)

    flag = parser.add_argument_group("voice").add_argument
    flag("-V", "--voice", action="store_true", help="speak one prompt; with -i, all of them")
    flag("--voice-manual", action="store_true", help="the same, but Enter ends a recording, not silence")
    flag("--wake-word", metavar="WORDS", help="listen, but ignore all speech until these words")
    flag("--stop-word", metavar="WORDS", help="listen until these words")
    flag("-t", "--tts", action="store_true", help="answer aloud; with a prompt, like -p")
    flag("--tts-speed", metavar="FACTOR", type=float, help="from 0.25 to 4")
    flag("--tts-delay", metavar="MS", type=int, help="how long the microphone stays deaf after speech")


def add_session_flags(parser: argparse.ArgumentParser) -> None:
    """The flags of every command that runs an agent. `options_from` reads them."""
    flag = parser.add_argument_group("model").add_argument
    flag("-a", "--agent", metavar="NAME", default="", help="the model and prompts of [agents.NAME] in the settings")
    flag("--provider", metavar="NAME", default="", help="anthropic, openai, google, ollama, local and more")
    flag("-m", "--model", metavar="ID", default="", help="any id that the host serves, or a name from [models]")
    flag("-k", "--api-key", metavar="KEY", default="", help="default: the provider's variable, or zot auth login")
    flag("-u", "--base-url", metavar="URL", default="", help="another host for the provider's dialect")
    flag("--experimental-oauth", action="store_true", help=argparse.SUPPRESS)  # the Go program takes and ignores it
    flag("--reasoning", metavar="LEVEL", help="off, minimum, low, medium, high, xhigh or max")
    flag("--show-reasoning", action="store_true", help="with --stream, --json or rpc")
    flag("--context-window", metavar="TOKENS", type=int, help="if the catalog has it wrong, or not at all")
    flag("--stall-timeout", metavar="SECONDS", type=float, help="silence after which a request is retried")

    flag = parser.add_argument_group("context and tools").add_argument
    flag("--cwd", metavar="FOLDER", help="work there")
    flag("-S", "--system-prompt", metavar="TEXT", help="replace the built-in prompt and SYSTEM.md")
    flag("--append-system-prompt", metavar="TEXT", action="append", default=[], help="add to it; may be repeated")
    flag("-nc", "--no-context-files", action="store_true", help="do not read AGENTS.md or CLAUDE.md")
    flag("--tools", metavar="A,B", help="from read, write, edit, bash, grep, find and task")
    flag("-T", "--no-tools", action="store_true", help="offer no tools")

    flag = parser.add_argument_group("safety").add_argument
    flag("--no-yolo", action="store_true", help="ask before each tool call, where someone can answer")
    flag("--jail", action="store_true", default=None, help="confine the tools to the working folder")
    flag("--no-jail", dest="jail", action="store_false", help="do not, whatever the settings say")
    flag("--jail-network", choices=("on", "off"), help="whether the jailed shell has a network")
    flag("--checkpoints", action="store_true", default=None, help="record changes for `zot undo`")
    flag("--trust", action="store_true", help="use the project's .zot folder in this run")

    flag = parser.add_argument_group("additions").add_argument
    flag("-e", "--ext", metavar="PATH", action="append", default=[], help="load this extension; may be repeated")
    flag("--no-ext", "--no-extensions", action="store_true", help="load no installed extension")
    flag("--with-skills", "--with-skill", action="store_true", default=None, help="load your own skills too")
    flag("--no-skill", "--no-skills", action="store_true", help="load no skill")
    flag("--no-mcp", action="store_true", help="start no MCP server")

    flag = parser.add_argument_group("sessions").add_argument
    flag("-c", "--continue", dest="latest", action="store_true", help="continue this folder's latest session")
    flag("-r", "--resume", dest="pick", action="store_true", help="pick one; --resume=ID takes the start of its id")
    flag("--resume-id", help=argparse.SUPPRESS)
    flag("--chat", metavar="NAME", help="continue or create a named chat; with a prompt, like -p")
    flag("--session", metavar="PATH", help="continue or create this file")
    flag("--no-session", action="store_true", help="save nothing")

    flag = parser.add_argument_group("limits").add_argument
    flag("--max-steps", metavar="N", type=int, help="model calls for each prompt")
    flag("--max-cost", metavar="USD", type=float, help="spend in this run")
    flag("--max-time", metavar="SECONDS", type=float, help="time for each prompt")


def build_command_parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"zot.cli.commands.{name.replace('-', '_')}")
    parser = _Parser(
        f"zot {name}", description=module.__doc__, formatter_class=_LAYOUT, allow_abbrev=False, color=False
    )
    parser.set_defaults(perform=module.run, debug=False)
    module.describe(parser)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Flags may stand anywhere, and the other words make the prompt. Raises `UsageError`."""
    if argv[:1] == ["__complete"]:  # a shell is waiting, so this comes before the rest of zot is loaded
        from zot.cli.completing import answer

        print(answer(argv[1:]), end="")
        raise SystemExit
    if argv[:1] == ["run"]:  # it takes a prompt and a mode, as plain zot does
        from zot.cli.commands.run import parse_serving

        return parse_serving(argv[1:]) or _parse_run(build_command_parser("run"), argv[1:])
    if argv and (name := ALIASES.get(argv[0], argv[0])) in COMMANDS:
        flags = flags_of(parser := build_command_parser(name))
        return parser.parse_args(list(joined(iter(argv[1:]), flags)) if "--resume-id" in flags else argv[1:])
    return _parse_run(build_parser(), argv)


def _parse_run(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    rest = iter(argv)
    arguments = parser.parse_intermixed_args(list(joined(rest, flags_of(parser))))
    if argv[:1] == arguments.words[:1] == ["rpc"] or (arguments.words == ["rpc"] and arguments.mode is None):
        arguments.mode, arguments.words = "rpc", arguments.words[1:]
    arguments.prompt = " ".join([*arguments.words, *rest])
    arguments.after_resume = next((word for flag, word in pairwise(argv) if flag in ("-r", "--resume")), "")
    _settle_mode(arguments)
    return arguments


def _settle_mode(arguments: argparse.Namespace) -> None:
    arguments.voice |= bool(arguments.voice_manual or arguments.wake_word or arguments.stop_word)
    if arguments.mode == "rpc" and (arguments.voice or arguments.tts):
        raise UsageError("rpc does not go with --voice or --tts")
    if arguments.voice_manual and (arguments.wake_word or arguments.stop_word):
        raise UsageError("--voice-manual goes by keys, so it takes no --wake-word or --stop-word")
    if arguments.interactive:
        if arguments.mode or arguments.stream:
            raise UsageError("-i opens the terminal UI, so it does not go with -p, --stream, --json or rpc")
        if not os.isatty(0):
            raise UsageError("-i needs a terminal; without it, zot answers piped input and exits")
        arguments.latest |= arguments.chat is None and arguments.session is None and not arguments.pick
    elif (
        arguments.voice
        or (arguments.tts and arguments.prompt)
        or arguments.stream is not None
        or (arguments.chat is not None and arguments.prompt)
    ):
        arguments.mode = arguments.mode or "print"


def flags_of(parser: argparse.ArgumentParser) -> dict[str, bool]:
    """With those of its actions, and whether each takes a value."""
    flags: dict[str, bool] = {}
    for action in parser._actions:
        flags |= dict.fromkeys(action.option_strings, action.nargs is None)
        for inner in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            flags |= flags_of(inner)
    return flags


def joined(words: Iterator[str], flags: dict[str, bool]) -> Iterator[str]:
    """The words up to `--`, with each flag joined to its value, lest argparse take a value like `-x` for a flag."""
    for word in words:
        if word == "--":
            return
        if flags.get(word):
            if (value := next(words, "--")) == "--":
                raise UsageError(f"{word} needs a value")
            yield f"{word}={value}"
        elif re.match(r"-[a-z]\S*\s", word):  # or "-keep it short" would pass for -k and a key
            raise UsageError("put -- before a prompt that starts with a dash")
        elif word.startswith("--resume="):  # bare --resume takes no value, so that a prompt can follow it
            yield "--resume-id=" + word.partition("=")[2]
        else:
            yield word
