"""Orders that a front end sends to an agent."""

import os
from typing import Literal

from attrs import field

from actors.messages import Image
from actors.values import frozen

Level = Literal["", "off", "minimum", "low", "medium", "high", "xhigh", "max"]  # "" leaves it to the provider
Choice = Literal["once", "tool", "session", "deny"]


def new_id() -> str:
    return os.urandom(6).hex()


@frozen
class Prompt:
    """Starts a turn, after those that wait.

    With `steer`, it joins the running turn when the current step ends, and is withdrawn if that turn stops first.
    When there is no turn to join, it counts as a plain prompt. With `again`, a turn that failed is taken up where it
    stopped, and no words are added unless the model had the last one.
    """

    text: str
    images: tuple[Image, ...] = ()
    steer: bool = False
    origin: str = ""
    id: str = field(factory=new_id)
    label: str = ""  # what people see in place of `text`, such as the slash command that made it
    again: bool = False


@frozen
class Compact:
    """Replaces older messages with a summary. It queues like a prompt."""

    focus: str = ""
    id: str = field(factory=new_id)


@frozen
class Withdraw:
    """Takes back a prompt or compaction that still waits."""

    id: str


@frozen
class Abort:
    """Ends what is running; given an `id`, only if that is what runs. `everything` withdraws all that waits too."""

    id: str | None = None
    everything: bool = False


@frozen
class Answer:
    """Allows one call, that tool from now on, or all tools from now on; or denies the call."""

    id: str
    choice: Choice


@frozen
class Tell:
    """Adds a note for the model, and starts no turn. A running turn gets it when its step ends."""

    topic: str
    text: str
    unseen: tuple[str, ...] = ()  # files whose present version the model does not know, in later runs too


@frozen
class Rename:
    title: str


@frozen
class SetConfirm:
    """Whether tool calls wait for the user's yes. Turning it off allows the call that waits now."""

    required: bool


@frozen
class Clear:
    """Empties the transcript. Refused while the agent is busy, as are the two below."""


@frozen
class Rewind:
    """Drops the prompt at this index of the transcript, and all that follows it."""

    index: int


@frozen
class SetModel:
    provider: str
    model: str


@frozen
class SetReasoning:
    """A running turn keeps the level that it began with."""

    level: Level


Work = Prompt | Compact
Command = Work | Withdraw | Abort | Answer | Tell | Rename | SetConfirm | Clear | Rewind | SetModel | SetReasoning
