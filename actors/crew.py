"""What an agent is made from, and the helpers that it lends to each turn."""

from collections.abc import Awaitable, Callable, Sequence

from actors.approvals import Approvals
from actors.broadcast import Broadcast
from actors.commands import Level, Tell
from actors.compactor import Compactor
from actors.failures import Refused
from actors.history import History
from actors.limits import Limits
from actors.messages import FileState
from actors.ports import Guard, Journal, Kit, Model, Past, Surroundings
from actors.session_writer import SessionWriter
from actors.tool_executor import ToolExecutor
from actors.values import frozen


@frozen(kw_only=True)
class Setup:
    model: Model
    find_model: Callable[[str, str], Model]  # by provider and id; raises a Failure if it cannot be used
    kit: Kit
    refit: Callable[[], Awaitable[Kit]] | None = None  # asked before each turn, for a kit that may have changed
    guards: Callable[[], Sequence[Guard]] | None = None  # those of this moment, for text that is made between turns
    journal: Journal
    surroundings: Surroundings
    reasoning: Level = ""
    past: Past = Past()
    limits: Limits = Limits()
    confirm: bool = False  # ask before each tool call
    attended: bool = False  # someone is there to answer; if not, a call that needs an answer is refused


class Crew:
    """The agent changes this only between turns, and a turn only while it runs."""

    def __init__(
        self,
        setup: Setup,
        events: Broadcast | None = None,
        writer: SessionWriter | None = None,
        approvals: Approvals | None = None,
    ) -> None:
        self.setup = setup
        self.reasoning = setup.reasoning
        self.title = setup.past.title
        self.untold: list[Tell] = []  # notes that wait for the step to end
        self.kit = _checked(setup.kit)
        self.events = events or Broadcast()
        self.writer = writer or SessionWriter(setup.journal)
        self.history = History(setup.past, self.kit.preamble, self.writer, self.events)
        self.approvals = approvals or Approvals(self.events, setup.confirm, setup.attended)
        self.executor = ToolExecutor(self.approvals, self.history, self.writer, self.events)
        self.compactor = Compactor(self.history, setup.surroundings, self.events, self.check_cost, self.screen)
        self.use(setup.model)

    def use(self, model: Model) -> None:
        self.setup.limits.admit(model.info)
        self.model = model
        self.window = model.info.window  # until its host says otherwise
        self.writer.record(model.info)

    async def refit(self) -> None:
        if self.setup.refit:
            self.kit = _checked(await self.setup.refit())
        self.history.brief(self.kit.preamble, self.kit.insist)

    @property
    def screens_text(self) -> bool:
        return bool(self._screens())

    async def screen(self, text: str) -> str:
        """What people may see of the model's `text`."""
        for guard in self._screens():
            text = text and await guard.before_text(text)
        return text

    def _screens(self) -> list[Guard]:
        return [
            guard for guard in (self.setup.guards() if self.setup.guards else self.kit.guards) if guard.screens_text
        ]

    def tell(self) -> None:
        """Put the waiting notes in the transcript. No call may be open."""
        for note in self.untold:
            if note.text:
                self.history.note(note.topic, note.text)
            for path in note.unseen:
                self.writer.record(FileState(path, ""))
        self.untold.clear()

    def check_limits(self, step: int) -> None:
        self.setup.limits.check_step(step)
        self.check_cost()

    def check_cost(self) -> None:
        self.setup.limits.check_cost(self.history.total.cost - self.setup.past.total.cost)


def _checked(kit: Kit) -> Kit:
    if len({tool.spec.name for tool in kit.tools}) < len(kit.tools):
        raise Refused("two tools have the same name")
    return kit
