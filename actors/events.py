"""Facts that an agent reports.

Every accepted `Prompt` or `Compact` has one of three fates: `Started` and later one `Done`; `Withdrawn`; or,
for a steering prompt, a `UserMessage` inside the turn that it joined.
"""

from typing import Literal

from actors.commands import Choice, Level, Work
from actors.messages import Message, ModelInfo, Preamble, ToolCall, ToolResult, Usage
from actors.values import frozen

Stop = Literal["end", "tool_use", "length", "refusal", "error", "aborted"]
Reason = Literal[
    "end", "length", "refusal", "error", "aborted", "blocked", "stuck", "max_steps", "max_cost", "max_time"
]

# The queue


@frozen
class Queued:
    work: Work


@frozen
class Withdrawn:
    work: Work


@frozen
class Started:
    work: Work


@frozen
class Done:
    """The last event of a piece of work. By now it is on disk, and the agent takes any command."""

    id: str
    reason: Reason
    error: str  # one line for the user, unless the reason is `end` or `aborted`
    usage: Usage
    total: Usage


# One step


@frozen
class UserMessage:
    message: Message


@frozen
class StepStarted:
    step: int


@frozen
class ReplyStarted:
    """The provider has accepted the request."""


@frozen
class TextDelta:
    text: str


@frozen
class ReasoningDelta:
    text: str


@frozen
class CallStarted:
    id: str
    name: str


@frozen
class CallDelta:
    id: str
    text: str  # a piece of the arguments' JSON


@frozen
class CallEnded:
    id: str


@frozen
class Retrying:
    """Every delta since the step started is void. The request goes out again after `delay` seconds."""

    error: str
    delay: float = 0


@frozen
class Spent:
    usage: Usage
    total: Usage
    context: int  # tokens in the window after this call; 0 if the call does not tell
    auxiliary: bool = False  # the call was for a summary, a child agent or a side chat


@frozen
class AssistantMessage:
    message: Message


@frozen
class ReplyEnded:
    """The model's part of a step is over. If it called tools, they run next."""

    stop: Stop
    error: str = ""


@frozen
class ApprovalAsked:
    id: str
    call: ToolCall  # with the arguments that would run
    preview: str
    doubt: str = ""  # why it is asked, if not because every call is, and for which child agent


@frozen
class ApprovalSettled:
    id: str
    choice: Choice | None  # None if the turn ended first


@frozen
class ToolStarted:
    call: ToolCall


@frozen
class ToolProgress:
    call_id: str
    text: str


@frozen
class ToolFinished:
    result: ToolResult


# The session as a whole


@frozen
class Compacting:
    tokens: int


@frozen
class Compacted:
    summary: str
    tokens: int


@frozen
class Cleared:
    pass


@frozen
class Rewound:
    dropped: Message  # the first of them


@frozen
class Renamed:
    title: str


@frozen
class ModelChanged:
    model: ModelInfo
    reasoning: Level


@frozen
class Touched:
    """Something that a status line shows may have changed, and has no event of its own."""


@frozen
class Notice:
    """Something that the user should know, and that ends nothing."""

    text: str


# What plug-ins put on the screen. None of it is stored.


@frozen
class Noted:
    source: str
    level: Literal["info", "success", "warn", "error"]
    text: str


@frozen
class NotesCleared:
    source: str


@frozen
class PanelDrawn:
    """Opens the panel, or replaces what it shows. It takes the keys until it closes."""

    id: str
    title: str
    lines: tuple[str, ...]
    footer: str


@frozen
class PanelClosed:
    id: str


Delta = ReplyStarted | TextDelta | ReasoningDelta | CallStarted | CallDelta | CallEnded
QueueEvent = Queued | Withdrawn | Started | Done
ReplyEvent = StepStarted | Delta | Retrying | Spent | AssistantMessage | ReplyEnded
ToolEvent = ApprovalAsked | ApprovalSettled | ToolStarted | ToolProgress | ToolFinished
SessionEvent = Compacting | Compacted | Cleared | Rewound | Renamed | ModelChanged | Touched | Notice
PluginEvent = Noted | NotesCleared | PanelDrawn | PanelClosed
Event = QueueEvent | UserMessage | ReplyEvent | ToolEvent | SessionEvent | PluginEvent


@frozen
class Snapshot:
    """All that a front end needs to join in mid-turn. The events that it reads afterwards continue from here."""

    model: ModelInfo
    reasoning: Level
    messages: tuple[Message, ...]
    unfinished: tuple[Event, ...]  # the deltas, progress and results of the message that is being made
    running: Work | None
    queued: tuple[Work, ...]
    approvals: tuple[ApprovalAsked, ...]
    total: Usage
    context: int
    preamble: Preamble
    confirm: bool
    title: str
    ended: Done | None  # of the latest work, until more starts or the transcript shrinks
