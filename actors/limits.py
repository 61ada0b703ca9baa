"""What stops a turn that would otherwise go on: caps on steps, spend and time, and going round in circles."""

import math

from actors.failures import Halt, Refused
from actors.history import fingerprint
from actors.messages import Message, ModelInfo
from actors.values import frozen

COMPACT_AT = 0.85
WARN_AFTER, STOP_AFTER = 4, 10  # steps in a row that brought nothing new
REPEATING = (
    "Your last steps repeated earlier calls and got the same results. Try another way, or say what blocks you. "
    "If you are waiting for something, wait for it inside one command."
)


@frozen
class Limits:
    steps: float = math.inf  # per turn
    seconds: float = math.inf  # per turn
    cost: float = math.inf  # US dollars, since the agent was opened
    buffer: int | None = None  # tokens of the window to keep free, in place of the usual share
    pause: bool = False  # end a turn that has had to be compacted midway

    def full(self, window: int) -> float:
        """The size at which to compact. A buffer that suits a large window must leave a small one some room."""
        return window * COMPACT_AT if self.buffer is None else max(window - self.buffer, window / 2)

    def admit(self, model: ModelInfo) -> None:
        if self.cost != math.inf and not model.priced:
            raise Refused(f"the price of {model.id} is not known, so a cap on cost cannot be kept")

    def check_step(self, step: int) -> None:
        if step > self.steps:
            raise Halt("max_steps", f"max steps ({self.steps}) exceeded")

    def check_cost(self, spent: float) -> None:
        if spent >= self.cost:
            raise Halt("max_cost", f"max cost (${self.cost:g}) reached: ${spent:.4f} spent")


class Rut:
    """Notices when a turn's steps only repeat calls that it has made, with the results that it has had."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._stale_steps = 0

    def warrants_warning(self, reply: Message, answer: Message) -> bool:
        """Take in one step. Raise `Halt` if the warning went unheeded."""
        pairs = {hash((fingerprint(c), r.content)) for c, r in zip(reply.calls, answer.results, strict=True)}
        self._stale_steps = self._stale_steps + 1 if pairs <= self._seen else 0
        self._seen |= pairs
        if self._stale_steps >= STOP_AFTER:
            raise Halt("stuck", f"stopped: for {STOP_AFTER} steps the model repeated its calls, to the same results")
        return self._stale_steps == WARN_AFTER
