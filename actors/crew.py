"""What an agent is made from, and the helpers that it lends to each turn."""

from collections.abc import Callable, Sequence

from attrs import frozen

from actors.approvals import Approvals
from actors.broadcast import Broadcast
from actors.commands import Level
from actors.compactor import Compactor
from actors.failures import Refused
from actors.history import History
from actors.limits import Limits
from actors.messages import Preamble
from actors.ports import Guard, Journal, Model, Past, Surroundings, Tool
from actors.session_writer import SessionWriter
from actors.tool_executor import ToolExecutor


@frozen(kw_only=True)
class Setup:
    model: Model
    find_model: Callable[[str, str], Model]  # by provider and id; raises a Failure if it cannot be used
    system: str
    journal: Journal
    surroundings: Surroundings
    reasoning: Level = ""
    tools: Sequence[Tool] = ()
    guards: Sequence[Guard] = ()
    past: Past = Past()
    limits: Limits = Limits()
    confirm: bool = False  # ask before each tool call
    insist: bool = False  # the user chose `system` or `tools` for this run, so they replace the stored ones


class Crew:
    """The agent changes this only between turns, and a turn only while it runs."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.reasoning = setup.reasoning
        if len({tool.spec.name for tool in setup.tools}) < len(setup.tools):
            raise Refused("two tools have the same name")
        self.events = Broadcast()
        self.writer = SessionWriter(setup.journal)
        preamble = Preamble(setup.system, tuple(tool.spec for tool in setup.tools))
        self.history = History(setup.past, preamble, self.writer, self.events)
        self.approvals = Approvals(self.events, required=setup.confirm)
        self.executor = ToolExecutor(setup.tools, setup.guards, self.approvals, self.history, self.writer, self.events)
        self.compactor = Compactor(self.history, setup.surroundings, self.events, self.check_cost)
        self.use(setup.model)

    def use(self, model: Model) -> None:
        self.setup.limits.admit(model.info)
        self.model = model
        self.window = model.info.window  # until its host says otherwise
        self.writer.record(model.info)

    def check_limits(self, step: int) -> None:
        self.setup.limits.check_step(step)
        self.check_cost()

    def check_cost(self) -> None:
        self.setup.limits.check_cost(self.history.total.cost - self.setup.past.total.cost)
