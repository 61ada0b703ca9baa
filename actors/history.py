"""The transcript. Every change to it is recorded and announced here, at once and without waiting.

Between calls to `restart`, the preamble and the earlier messages never change: the provider's cache and the
signatures on its reasoning depend on that.
"""

import hashlib
from collections.abc import Iterable

from attrs import evolve

from actors import tokens
from actors.broadcast import Broadcast
from actors.events import AssistantMessage, Notice, Spent, ToolFinished, UserMessage
from actors.messages import Block, Image, Message, Preamble, Text, ToolCall, ToolResult, Usage
from actors.ports import Past, Replaced
from actors.session_writer import SessionWriter

NEW_INSTRUCTIONS = "Your instructions have changed. These replace the system prompt:\n\n"
IMAGE_REMOVED = Text("[An image was here. The provider refused it, so it was removed.]")


class History:
    def __init__(self, past: Past, wanted: Preamble, writer: SessionWriter, events: Broadcast) -> None:
        self._writer, self._events = writer, events
        self._wanted = wanted
        self._begun = past.preamble is not None
        self.preamble = past.preamble or wanted
        self._hold(past.messages)
        self.total = past.total
        self._open: dict[str, ToolResult | None] = {}  # the last reply's calls, until all have a result
        self._announced = 0  # how many of them have had their ToolFinished
        self._told = next(
            (message.meta["digest"] for message in reversed(self.messages) if "digest" in message.meta),
            _digest(self.preamble.system),
        )
        size, covered = past.measured
        self.tokens = size + tokens.of_messages(self.messages[covered:]) if size else self._estimate()

    def brief(self, wanted: Preamble, insist: bool) -> None:
        """Bring the model's instructions and tools up to date, keeping the prefix unless the user would `insist`."""
        self._wanted = wanted
        new_tools = {tool.name for tool in self._wanted.tools} - {tool.name for tool in self.preamble.tools}
        if not self._begun or new_tools or (self.preamble != self._wanted and (insist or not self.messages)):
            if self.messages and self._begun and new_tools and not insist:
                self._events.post(Notice(f"this session now has more tools: {', '.join(sorted(new_tools))}"))
            self.restart()
        elif self._told != (digest := _digest(self._wanted.system)):
            self._told = digest
            self.note("instructions", NEW_INSTRUCTIONS + self._wanted.system, digest=digest)

    def restart(self, messages: Iterable[Message] | None = None) -> None:
        """Start a new prefix, with the current instructions and tools, over `messages` or the present ones."""
        given = self.messages if messages is None else messages
        kept = [message for message in given if "digest" not in message.meta]  # the new system prompt outdates those
        if kept != self.messages:
            self._writer.record(Replaced(tuple(kept)))
        self._hold(map(Message.unsigned, kept))
        self.preamble, self._begun, self._told = self._wanted, True, _digest(self._wanted.system)
        self.tokens = self._estimate()
        self._writer.record(self.preamble)

    def remove_images(self) -> bool:
        """Put a note in place of every image. Return whether there was one."""
        messages = [evolve(message, content=tuple(map(_imageless, message.content))) for message in self.messages]
        if found := messages != self.messages:
            self.restart(messages)
        return found

    def add_user(self, message: Message) -> None:
        self._append(message)
        self._events.post(UserMessage(message))

    def note(self, topic: str, text: str, **meta: str) -> None:
        """Tell the model something in zot's own voice."""
        self.add_user(Message("user", (Text(text),), {"note": topic, **meta}))

    def add_reply(self, reply: Message, usage: Usage) -> None:
        """Each of the reply's calls now needs `add_result`, before any other message."""
        self._append(reply)
        self._open, self._announced = dict.fromkeys(call.id for call in reply.calls), 0
        self.call_ids.update(self._open)
        measured = usage.tokens if usage.tokens > usage.output else 0  # some hosts count no input
        self.tokens = measured or self.tokens
        self.spend(usage, measured)
        self._events.post(AssistantMessage(reply.as_shown()))

    def add_result(self, result: ToolResult) -> None:
        """Results are stored as they come, and announced in the order of their calls."""
        self._open[result.call_id] = result
        results = list(self._open.values())
        while self._announced < len(results) and (due := results[self._announced]):
            self._events.post_part(ToolFinished(due))
            self._announced += 1
        if self._announced < len(results):
            self._writer.record(result)
        else:
            self._open = {}
            self._append(Message("tool", tuple(filter(None, results))))

    def fail_open_calls(self, why: str) -> None:
        for call_id in [call_id for call_id, result in self._open.items() if result is None]:
            self.add_result(ToolResult(call_id, (Text(why),), is_error=True))

    def spend(self, usage: Usage, context: int = 0, auxiliary: bool = False) -> None:
        self.total += usage
        spent = Spent(usage, self.total, context, auxiliary)
        self._writer.record(spent)
        self._events.post(spent)

    def spend_aside(self, usage: Usage) -> None:
        """Count `usage` without a record of its own."""
        self.total += usage
        self._events.post(Spent(usage, self.total, 0, auxiliary=True))

    def _hold(self, messages: Iterable[Message]) -> None:
        self.messages = list(messages)
        self.shown = list(map(Message.as_shown, self.messages))
        self.call_ids = {call.id for message in self.messages for call in message.calls}

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self.shown.append(message.as_shown())
        self.tokens += tokens.of_messages([message])
        self._writer.record(message)
        self._events.settle()

    def _estimate(self) -> int:
        return tokens.of_preamble(self.preamble) + tokens.of_messages(self.messages)


def fingerprint(call: ToolCall) -> int:
    """Equal for two calls that ask for the same thing."""
    return hash((call.name, repr(sorted(call.arguments.items()))))


def _digest(system: str) -> str:
    return hashlib.sha256(system.encode(errors="replace")).hexdigest()[:16]


def _imageless(block: Block) -> Block:
    if isinstance(block, ToolResult):
        return evolve(block, content=tuple(IMAGE_REMOVED if isinstance(p, Image) else p for p in block.content))
    return IMAGE_REMOVED if isinstance(block, Image) else block
