"""What the actors need from the world, and the values that cross over."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Protocol

from attrs import define

from actors.commands import Level, Prompt
from actors.events import Delta, Renamed, Spent, Stop
from actors.messages import (
    Arguments,
    FileState,
    Image,
    Message,
    ModelInfo,
    Preamble,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from actors.values import frozen


@frozen
class Request:
    preamble: Preamble
    messages: Sequence[Message]
    reasoning: Level = ""
    cache: bool = True  # whether a later request will begin the same way


@frozen
class Signed:
    """Closes the reasoning that came just before, which may have had no text."""

    signature: str
    redacted: bool = False


@frozen
class Tagged:
    """What the wire wants back along with a call or, without a `call_id`, with the text that this closes."""

    signature: str
    call_id: str = ""


@frozen
class Stopped:
    stop: Stop


Piece = Delta | Signed | Tagged | Usage | Stopped  # a later Usage replaces an earlier one


class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def patience(self, begun: bool) -> float:
        """Seconds without progress that count as a stall, before or after the reply's first token."""

    async def generate(self, request: Request, emit: Callable[[Piece], Awaitable[None]]) -> None:
        """Make one attempt at a reply, ending in `Stopped`, or raise `ModelError`."""


@define
class Invocation:
    """A tool call on its way through the gate and the tool."""

    call: ToolCall
    arguments: Arguments  # what will run; the transcript keeps the model's own
    progress: Callable[[str], None]
    approved: bool = False  # set by a guard to spare the user the question
    doubt: str = ""  # set by a guard to have the user asked in any case, with the reason; `approved` beats it
    external: bool = False  # the tool's own
    asker: str = ""  # the child agent that made the call, in words for the user
    salvage: str = ""  # set by a tool that is being cancelled, to keep its output so far

    def result(self, *content: str | Image, is_error: bool = False, file: FileState | None = None) -> ToolResult:
        parts = tuple(Text(part) if isinstance(part, str) else part for part in content)
        return ToolResult(self.call.id, parts, is_error, file)


class Tool(Protocol):
    spec: ToolSpec
    read_only: bool
    external: bool = False  # it runs in a program that zot cannot confine

    def resolve(self, invocation: Invocation) -> Tool:
        """The tool that the gate judges and runs. One that stands for others sets the arguments, and returns one.

        Calls are ordered before this is asked, so it may be `read_only` only if all of those are.
        """
        return self

    async def run(self, invocation: Invocation) -> ToolResult:
        """Do the work, or raise `ToolError`. The arguments already fit the schema."""

    async def preview(self, arguments: Arguments) -> str:
        """What the user is asked to approve."""
        return "\n".join(f"{name}: {value}" for name, value in arguments.items())


class Guard(Protocol):
    """Hooks that the loop awaits, guard after guard. Subclass it and override those that you need."""

    screens_text: bool = False  # hold a reply back until `before_text` has seen it

    async def before_prompt(self, prompt: Prompt) -> Prompt | None:
        """Return another prompt to stand for this one, which may be a steering one, or raise `Halt` to end the turn."""
        return None

    async def before_request(self, step: int) -> None:
        """Raise `Halt` to end the turn."""
        return

    async def before_text(self, text: str) -> str:
        """What people see in place of a reply's text. The model keeps the original."""
        return text

    async def review(self, invocation: Invocation) -> None:
        """Before the user is asked: rewrite the arguments, approve the call, or raise `ToolError` to block it."""
        return

    async def before_tool(self, invocation: Invocation, tool: Tool) -> None:
        """The call is approved, and runs when this returns."""
        return

    async def after_tool(self, invocation: Invocation) -> None:
        """Follows `before_tool` however the call ended. After an abort it gets only as far as its first wait."""
        return

    async def after_prompt(self, prompt: Prompt) -> None:
        """Runs however the turn ended, and cannot be aborted: be brief."""
        return


@frozen
class Kit:
    """What an agent works with. It holds for a whole turn."""

    system: str
    tools: Sequence[Tool] = ()
    guards: Sequence[Guard] = ()
    insist: bool = False  # the user chose `system` or `tools` just now, so they replace the stored ones

    @property
    def preamble(self) -> Preamble:
        return Preamble(self.system, tuple(tool.spec for tool in self.tools))


@frozen
class Replaced:
    """The transcript is now these messages."""

    messages: tuple[Message, ...]


# A ToolResult is one that came in before the rest of its step. A Preamble starts a new prefix.
# A FileState says what the model knows of a file, where no result does.
Entry = Message | ToolResult | FileState | Spent | Replaced | Preamble | ModelInfo | Renamed


class Journal(Protocol):
    def append(self, entries: Sequence[Entry]) -> None:
        """Hand all of `entries` to the system or, raising `OSError`, none of them."""

    def sync(self) -> None:
        """Block until all that was appended would survive a power cut. Called from a thread."""

    @property
    def dirty(self) -> bool:
        """Whether `sync` has anything to do."""


@frozen
class Past:
    """What a journal's entries add up to."""

    messages: tuple[Message, ...] = ()
    preamble: Preamble | None = None
    total: Usage = Usage()
    measured: tuple[int, int] = (0, 0)  # the context size last reported, and how many messages it covered
    title: str = ""


class Surroundings(Protocol):
    """What a summary says of the world outside the transcript."""

    def jobs(self) -> Sequence[str]:
        """A line for each background job that is running."""

    def archive(self, dropped: Iterable[str]) -> str:
        """The path of a file in which the model can look up the `dropped` paragraphs."""
