"""The actor that makes room in the context window. The transcript changes only once a summary is in hand."""

from collections.abc import Awaitable, Callable, Sequence

from attrs import evolve

from actors import summary, tokens
from actors.broadcast import Broadcast
from actors.draft import Draft
from actors.events import Compacted, Compacting, Notice, Retrying
from actors.failures import Failure, Halt, ModelError
from actors.history import History
from actors.mailbox import Mailbox
from actors.messages import Message, Preamble, Usage
from actors.ports import Model, Request, Surroundings
from actors.provider_stream import Batch, stream_reply
from actors.values import frozen

KEEP_MESSAGES = 4
KEEP_SHARE = 0.25  # of the window, at most, for the messages that stay
QUOTE_SHARE, MAX_QUOTE = 0.1, 12_000  # of the window, and in tokens, for the user's own words
PAGE_SHARES = (0.5, 0.2, 0.08)  # of the window for each request; the later ones if the host refuses the first


class NoSummary(Failure):
    """The model answered, but with nothing that could stand for the transcript."""


@frozen
class Order:
    model: Model
    window: int
    cut: int  # how many messages to replace
    focus: str = ""


def choose_cut(messages: Sequence[Message], window: int) -> int:
    """How many messages a summary should replace; 0 if none can be.

    The last few stay, as far as they are small. A call stays with its results, and a prompt that has had no
    answer stays whatever its size.
    """
    last = len(messages) - (bool(messages) and messages[-1].is_prompt)
    cuts = range(max(len(messages) - KEEP_MESSAGES, 2), last)
    fitting = (
        n for n in cuts if messages[n].role != "tool" and tokens.of_messages(messages[n:]) <= window * KEEP_SHARE
    )
    cut = next(fitting, last)
    return 0 if cut == 1 and "compaction" in messages[0].meta else cut


class Compactor:
    def __init__(
        self,
        history: History,
        surroundings: Surroundings,
        events: Broadcast,
        check_cost: Callable[[], None],
        screen: Callable[[str], Awaitable[str]],
    ) -> None:
        self._check_cost, self._screen = check_cost, screen
        self._history, self._surroundings, self._events = history, surroundings, events
        self.mailbox = Mailbox[Order]()

    async def run(self) -> None:
        await self.mailbox.serve(self._compact)

    async def _compact(self, order: Order) -> None:
        dropped, kept = self._history.messages[: order.cut], self._history.messages[order.cut :]
        self._events.post(Compacting(self._history.tokens))
        account = await self._summarise(dropped, order)
        shown = await self._screen(account)
        archive = self._surroundings.archive(summary.render(dropped))
        quota = min(int(order.window * QUOTE_SHARE), MAX_QUOTE) * tokens.BYTES_PER_TOKEN
        message = summary.compose(account, dropped, self._surroundings.jobs(), archive, quota)
        if shown != account:
            message = evolve(message, meta={**message.meta, "shown": message.text.replace(account, shown, 1)})
        self._history.restart([message, *kept])
        self._events.post(Compacted(shown, self._history.tokens))

    async def _summarise(self, dropped: Sequence[Message], order: Order, attempt: int = 0) -> str:
        account = ""
        try:
            for page in summary.pages(dropped, int(order.window * PAGE_SHARES[attempt])):
                account = await self._ask(order.model, summary.question(page, account, order.focus))
        except ModelError as error:
            if error.fault in ("overflow", "bulk") and attempt + 1 < len(PAGE_SHARES):
                return await self._summarise(dropped, order, attempt + 1)
            raise Halt("error", f"could not compact: {error}") from error
        return account

    async def _ask(self, model: Model, question: Message) -> str:
        self._check_cost()
        draft = Draft()

        async def take(batch: Batch) -> None:
            retries = (event for event in draft.take(batch) if isinstance(event, Retrying))
            self._events.post(*(Notice(f"{retry.error}; trying the summary again") for retry in retries))

        try:
            await stream_reply(model, Request(Preamble(summary.SYSTEM), [question], cache=False), take)
        finally:
            if (usage := draft.usage + draft.wasted) != Usage():
                self._history.spend(usage, auxiliary=True)
        if draft.stop == "refusal" or not (account := Message("assistant", draft.content()).text.strip()):
            raise NoSummary("could not compact: the model wrote no summary")
        if draft.stop == "length":
            self._events.post(Notice("the summary was cut off at the model's output limit"))
        return account
