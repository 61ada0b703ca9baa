"""Orders that a front end sends to an agent."""

import os
from typing import Literal

from attrs import field, frozen

from actors.messages import Image

Level = Literal["", "off", "minimum", "low", "medium", "high", "xhigh", "max"]  # "" leaves it to the provider
Choice = Literal["once", "tool", "session", "deny"]


def new_id() -> str:
    return os.urandom(6).hex()


@frozen
class Prompt:
    """Starts a turn, after those that wait.

    With `steer`, it joins the running turn when the current step ends, and is withdrawn if that turn stops first.
    When there is no turn to join, it counts as a plain prompt.
    """

    text: str
    images: tuple[Image, ...] = ()
    steer: bool = False
    origin: str = ""
    id: str = field(factory=new_id)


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
class Clear:
    """Empties the transcript. Refused while the agent is busy, as are the two below."""


@frozen
class SetModel:
    provider: str
    model: str


@frozen
class SetReasoning:
    level: Level


Work = Prompt | Compact
Command = Work | Withdraw | Abort | Answer | Clear | SetModel | SetReasoning
