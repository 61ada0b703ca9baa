"""What the chat sees of an agent's events: one message of progress, questions with buttons, and then the answer."""

import logging
from collections.abc import Callable, Sequence

from attrs import define, field

from actors import events as e
from actors.commands import Abort, Answer, Choice, Command, Compact, Prompt, Work
from actors.messages import Image, Message, ToolCall
from actors.telegram_bridge import ORIGIN, Chat, Dm
from zot.display import count, dollars, headline, one_line, plural, typed
from zot.frontends.telegram.courier import Card
from zot.frontends.telegram.line import Line

log = logging.getLogger("zot.telegram")
RECENT_CALLS, TAIL = 8, 600  # calls, and characters of text, that the progress shows
MAX_WHY = 120  # characters of the reason why a call did not run
REMARK = 200  # characters up to which the words before a call, or before a stop, show only in the progress
OUTCOMES: dict[Choice | None, str] = {
    "once": "Allowed",
    "tool": "Allowed from now on",
    "session": "Allowed, with every tool from now on",
    "deny": "Denied",
    None: "Not run, as the turn ended",
}
CHOICES: dict[str, Choice] = {choice: choice for choice in OUTCOMES if choice}


@define
class _Turn:
    work: Work
    card: Card
    recent: dict[str, str] = field(factory=dict)  # a line for each of the latest calls, by its id
    unstarted: dict[str, ToolCall] = field(factory=dict)  # of the latest reply
    calls: int = 0
    doing: str = ""  # when it is more than just working
    tail: str = ""  # the end of the latest text
    said: str = ""  # the latest whole text, until it is posted

    def add(self, call: ToolCall, mark: str, note: str = "") -> None:
        self.calls += 1
        self.unstarted.pop(call.id, None)
        self.recent = dict([*self.recent.items(), (call.id, f"{mark} {headline(call)}{note}")][-RECENT_CALLS:])


class View(Chat):
    """In a session that a terminal shares, the terminal's side is mirrored as `you:` and `zot:`."""

    def __init__(self, line: Line, order: Callable[[Command], None], waiting: Callable[[], int]) -> None:
        self._line, self._courier, self._order, self._waiting = line, line.courier, order, waiting
        self._turn: _Turn | None = None
        self._questions: dict[str, tuple[Card, e.ApprovalAsked]] = {}

    def join(self, snapshot: e.Snapshot) -> None:
        if snapshot.running:
            self.see([e.Started(snapshot.running), *snapshot.unfinished, *snapshot.approvals])

    def see(self, events: Sequence[e.Event]) -> None:
        for event in events:
            self._see(event)
            if self._turn:
                self._see_turn(self._turn, event)
        self.redraw()

    def leave(self) -> None:
        self._end_turn()
        for card, _ in self._questions.values():
            self._courier.close(card, keep=False)
        self._questions.clear()

    def tell(self, text: str, about: Dm | None = None) -> None:
        self._courier.post(text, reply_to=about.ids[0] if about else 0)

    def redraw(self) -> None:
        if not (turn := self._turn):
            return
        state = "Waiting for your answer" if self._questions else turn.doing or "Working"
        heading = f"{state}…" + (f" ({waiting} more waiting)" if (waiting := self._waiting()) else "")
        tail = self._line.account.redact(turn.tail).strip()
        parts = heading, _trail(turn), "…" * (len(tail) > TAIL) + tail[-TAIL:]
        self._courier.draw(turn.card, "\n\n".join(filter(None, parts)), buttons=[[("Stop", "")]])
        self._courier.show_typing(not self._questions)

    def _see(self, event: e.Event) -> None:
        post = self._courier.post
        match event:
            case e.Started(work):
                self._turn = _Turn(work, self._courier.card(lambda _: self._order(Abort(work.id)), routine=True))
            case e.Withdrawn(Prompt(origin=origin)) if origin == ORIGIN and not self._line.daemon:
                post("Your message was taken out of the queue, and did not run.")
            case e.UserMessage(message) if message.is_prompt and self._mirrors(message.meta.get("origin", "")):
                post(typed(message) + " [image]" * _images(message), lead="you: ", quiet=True)
            case e.Spent(usage) if self._line.daemon and usage.cost:
                self._line.ledger.spend(usage.cost)
            case e.ApprovalAsked():
                self._ask(event)
            case e.ApprovalSettled(id, choice) if id in self._questions:
                card, asked = self._questions.pop(id)
                self._courier.draw(card, f"{OUTCOMES[choice]}: {headline(asked.call)}")
                self._courier.close(card, keep=True)
            case e.Cleared():
                post("The conversation is empty now.")
            case e.Rewound(dropped):
                post(typed(dropped), lead="The conversation is back to before this prompt:\n\n")
            case e.ModelChanged(model, reasoning):
                post(f"The model is {model.key}" + (f", with reasoning {reasoning}." if reasoning else "."))
            case e.Notice(text):
                log.info("%s", text)
                post(text, quiet=True)
            case e.Noted(source, _, text) if source != ORIGIN:
                post(f"{source}: {text}", quiet=True)

    def _see_turn(self, turn: _Turn, event: e.Event) -> None:
        match event:
            case e.ReplyStarted():
                turn.doing = turn.tail = ""
            case e.TextDelta(text):
                turn.tail = (turn.tail + text)[-2 * TAIL :]  # more than is shown, so that a token is hidden whole
            case e.Retrying(error):
                turn.doing, turn.tail = f"{error[:TAIL]}; trying again", ""
            case e.Compacting():
                turn.doing = "Compacting the conversation"
            case e.Compacted(_, tokens) if isinstance(turn.work, Compact):
                self._courier.post(f"Compacted to about {count(tokens)} tokens.")
            case e.AssistantMessage(message):
                turn.said = message.text.strip() or turn.said
                turn.unstarted = {call.id: call for call in message.calls}
            case e.ReplyEnded("end" | "length" | "refusal"):
                self._pass_on(turn)
            case e.ReplyEnded() if len(turn.said) > REMARK:  # it may be the answer, with only a "Done." to follow
                self._pass_on(turn, quiet=True)
            case e.ToolStarted(call):
                log.info("tool %s", call.name)
                turn.add(call, "▸")
            case e.ToolFinished(result) if result.call_id in turn.unstarted:  # a guard, the policy or the user said no
                turn.add(turn.unstarted[result.call_id], "✗", f" ({one_line(result.text, MAX_WHY)})")
            case e.ToolFinished(result) if result.call_id in turn.recent:
                turn.recent[result.call_id] = "✓✗"[result.is_error] + turn.recent[result.call_id][1:]
            case e.Done(_, reason, error, usage):
                log.info("done: %s, %s tokens, %s", error or reason, count(usage.tokens), dollars(usage.cost))
                if reason != "end":
                    verdict, why = "Failed" if reason == "error" else "Stopped", error.removeprefix("stopped: ")
                    self._courier.post(f"{verdict}: {why}" if why else f"{verdict}.")
                self._end_turn()

    def _pass_on(self, turn: _Turn, *, quiet: bool = False) -> None:
        mirrored = isinstance(turn.work, Prompt) and self._mirrors(turn.work.origin)
        self._courier.post(turn.said, "markdown", lead="zot: " * bool(mirrored and turn.said), quiet=quiet)
        turn.said = turn.tail = ""

    def _end_turn(self) -> None:
        """The progress stays as a record of the calls, if there were any."""
        if turn := self._turn:
            self._courier.draw(turn.card, _trail(turn))
            self._courier.close(turn.card, keep=bool(turn.calls))
            self._courier.show_typing(False)
            self._turn = None

    def _ask(self, asked: e.ApprovalAsked) -> None:
        def press(value: str) -> None:
            self._order(Answer(asked.id, CHOICES.get(value, "deny")))

        name, courier = asked.call.name, self._courier
        question = f"Allow {name}?" + (f" {asked.doubt[:TAIL]}" if asked.doubt else "")
        syntax = "diff" if name in ("edit", "write") else "text"
        if not courier.fits(asked.preview, syntax, question):  # nobody should approve what they cannot read
            courier.post_as_file(asked.preview, "call.txt")
            question += "\nThis is only its start; it goes on in call.txt, above."
        buttons = [[("Yes", "once"), ("No", "deny")], [(f"Always {name}", "tool"), ("Always, any tool", "session")]]
        card = courier.card(press)
        courier.draw(card, asked.preview, syntax, lead=question, buttons=buttons)
        self._questions[asked.id] = card, asked

    def _mirrors(self, origin: str) -> bool:
        return origin != ORIGIN and not self._line.daemon


def _trail(turn: _Turn) -> str:
    earlier = turn.calls - len(turn.recent)
    return "\n".join((*[plural(earlier, "earlier call")] * (earlier > 0), *turn.recent.values()))


def _images(message: Message) -> int:
    return sum(isinstance(block, Image) for block in message.content)
