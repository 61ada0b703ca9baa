"""The command line. This imports nothing heavy, so that `--help` and `--version` answer at once."""

import argparse
import re
from collections.abc import Iterator, Sequence
from functools import partial

from zot import TYPE_CHECKING, __version__

if TYPE_CHECKING:
    from typing import NoReturn

USAGE = """\
zot -p [flags] PROMPT       print the answer; piped input joins the prompt
       zot --json [flags] PROMPT   print every event, one JSON object to a line
       zot rpc [flags]             take commands on stdin, as a child process"""


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        raise UsageError(f"{message.removeprefix('argument ')} (see zot --help)")


def build_parser() -> argparse.ArgumentParser:
    layout = partial(argparse.HelpFormatter, max_help_position=34, width=100)
    parser = _Parser("zot", USAGE, formatter_class=layout, allow_abbrev=False, add_help=False)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)

    flag = parser.add_argument_group("modes").add_argument
    flag("-p", "--print", dest="mode", action="store_const", const="print", help="print the final answer")
    flag("--stream", action="store_true", help="like -p, but print text as it comes")
    flag("--json", dest="mode", action="store_const", const="json", help="print events as JSON lines")
    flag("--rpc", dest="mode", action="store_const", const="rpc", help="the same as `zot rpc`")

    flag = parser.add_argument_group("model").add_argument
    flag("--provider", metavar="NAME", default="", help="anthropic, or openai for any compatible host")
    flag("-m", "--model", metavar="ID", default="", help="any id that the host serves")
    flag("-k", "--api-key", metavar="KEY", default="", help="default: ANTHROPIC_API_KEY or OPENAI_API_KEY")
    flag("-u", "--base-url", metavar="URL", default="", help="another host for the provider's dialect")
    flag("--reasoning", metavar="LEVEL", help="off, minimum, low, medium, high, xhigh or max")
    flag("--show-reasoning", action="store_true", help="with --stream, --json or rpc")
    flag("--context-window", metavar="TOKENS", type=int, help="if the catalog has it wrong, or not at all")
    flag("--stall-timeout", metavar="SECONDS", type=float, help="silence after which a request is retried")
    flag("--list-models", action="store_true", help="print the catalog and exit")

    flag = parser.add_argument_group("context and tools").add_argument
    flag("--cwd", metavar="FOLDER", help="work there")
    flag("-S", "--system-prompt", metavar="TEXT", help="replace the built-in prompt and SYSTEM.md")
    flag("--append-system-prompt", metavar="TEXT", action="append", default=[], help="add to it; may be repeated")
    flag("-nc", "--no-context-files", action="store_true", help="do not read AGENTS.md or CLAUDE.md")
    flag("--tools", metavar="A,B", help="from read, write, edit, bash, grep and find")
    flag("-T", "--no-tools", action="store_true", help="offer no tools")
    flag("--no-yolo", action="store_true", help=argparse.SUPPRESS)
    flag("--no-ext", "--no-extensions", "--no-skill", "--no-skills", action="store_true", help=argparse.SUPPRESS)

    flag = parser.add_argument_group("sessions").add_argument
    flag("-c", "--continue", dest="latest", action="store_true", help="continue this folder's latest session")
    flag("-r", "--resume", dest="pick", action="store_true", help="pick one; --resume=ID takes the start of its id")
    flag("--resume-id", help=argparse.SUPPRESS)
    flag("--session", metavar="PATH", help="continue or create this file")
    flag("--no-session", action="store_true", help="save nothing")

    flag = parser.add_argument_group("limits").add_argument
    flag("--max-steps", metavar="N", type=int, help="model calls for each prompt")
    flag("--max-cost", metavar="USD", type=float, help="spend in this run")
    flag("--max-time", metavar="SECONDS", type=float, help="time for each prompt")

    flag = parser.add_argument_group("other").add_argument
    flag("-d", "--debug", action="store_true", help="trace requests and timings on stderr")
    flag("-v", "--version", action="version", version=f"zot {__version__}", help="print the version and exit")
    flag("-h", "--help", action="help", help="print this and exit")
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Flags may stand anywhere, and the other words make the prompt. Raises `UsageError`."""
    parser = build_parser()
    valued = {name for action in parser._actions if action.nargs is None for name in action.option_strings}
    rest = iter(argv)
    arguments = parser.parse_intermixed_args(list(_joined(rest, valued)))
    if argv[:1] == ["rpc"] or (arguments.words == ["rpc"] and arguments.mode is None):
        arguments.mode, arguments.words = "rpc", arguments.words[1:]
    arguments.prompt = " ".join([*arguments.words, *rest])
    return arguments


def _joined(words: Iterator[str], valued: set[str]) -> Iterator[str]:
    """The words up to `--`, with each flag joined to its value, lest argparse take a value like `-x` for a flag."""
    for word in words:
        if word == "--":
            return
        if word in valued:
            if (value := next(words, "--")) == "--":
                raise UsageError(f"{word} needs a value")
            yield f"{word}={value}"
        elif re.match(r"-[a-z]\S*\s", word):  # or "-keep it short" would pass for -k and a key
            raise UsageError("put -- before a prompt that starts with a dash")
        elif word.startswith("--resume="):  # bare --resume takes no value, so that a prompt can follow it
            yield "--resume-id=" + word.partition("=")[2]
        else:
            yield word
